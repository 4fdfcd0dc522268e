"""What every tab is about: one analysis, its terms, and the advice that follows from them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from engine.policies._advice import Advice, advise
from engine.policies._analysis import Analysis
from engine.policies._findings import per_thousand
from engine.policies._sample import Sample
from engine.policies._terms import Terms, Words
from engine.study._analyses import Analyses, AnalysisListing
from engine.study._catalogue import StudyRow
from engine.study._desk import Desk
from pages.parts import address, studies
from pages.parts.choices import tied
from pages.parts.memory import remembered
from pages.parts.text import explained


@dataclass(frozen=True)
class View:
    study: StudyRow
    analyses: Analyses
    listing: AnalysisListing
    analysis: Analysis
    desk: Desk
    terms: Terms

    @property
    def words(self) -> Words:
        return self.terms.words

    @property
    def advice(self) -> Advice:
        return self._advice(self.terms)

    @property
    def sample(self) -> Sample:
        return self.advice.sample

    def _advice(self, terms: Terms) -> Advice:
        return remembered("advice", (self.listing.id, terms), lambda: advise(self.analysis.sample(terms.score), terms))

    def cost_per_1000(self, cost_per_case: float) -> str:
        return per_thousand(cost_per_case, self.words)

    def change(self, change: Callable[[Terms], Terms]) -> bool:
        """Terms that lead to no rule are refused, with the reason."""

        def checked(terms: Terms) -> Terms:
            self._advice(changed := change(terms))
            return changed

        with explained():
            self.desk.change(checked)
            return True
        return False

    def set(self, **fields: Any) -> bool:
        return self.change(lambda terms: replace(terms, **fields))

    def set_threshold(self, threshold: float | None) -> None:
        self.set(threshold=threshold)

    def use_score(self, name: str) -> None:
        self.set(score=name, threshold=None)

    def confirm_costs(self) -> None:
        self.set(costs_are_confirmed=True)

    def tied(self, name: str, value: object, save: Callable[[Any], object]) -> dict[str, Any]:
        return tied(f"{name}-{self.listing.id}", value, save)

    def key(self, name: str, *shown: object) -> str:
        """For a form's widget, which starts afresh when what it shows is changed."""
        return f"{name}-{self.listing.id}-{hash(repr(shown))}"


def open_view(study: StudyRow) -> View:
    analyses = studies.contents(study.id).analyses
    latest = analyses.set_ups or analyses.listings  # one that a search added opens only when it is asked for
    listing = analyses.listing(
        address.chosen("analysis", {each.id: each.name for each in analyses.listings}, latest[-1].id)
    )
    with st.spinner("Opening the analysis…"):
        analysis = analyses.open(listing.id)
    desk = analyses.desk(listing.id)
    return View(study, analyses, listing, analysis, desk, desk.terms)


def has_both_outcomes(view: View) -> bool:
    if not view.sample.has_both_outcomes:
        st.info("This needs cases with the event and cases without it, and only one kind is here.")
    return view.sample.has_both_outcomes
