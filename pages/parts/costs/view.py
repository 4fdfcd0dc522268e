"""What every tab is about: one analysis, its cost settings, and the operating point that follows from them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from engine.analyses.thresholds import (
    Analysis,
    CostSettings,
    OperatingPoint,
    Sample,
    Words,
    choose_operating_point,
    moved,
)
from engine.storage import StudyRow
from engine.study import Analyses, AnalysisListing, SettingsStore
from engine.text.costs import per_thousand
from pages.parts import drafts, studies
from pages.parts.display import explained
from pages.parts.drafts import remembered
from pages.parts.forms import tied
from pages.parts.layout import View


@dataclass(frozen=True)
class CostsView(View):
    listing: AnalysisListing
    analysis: Analysis
    settings_store: SettingsStore
    settings: CostSettings

    @property
    def analyses(self) -> Analyses:
        return self.contents.analyses

    @property
    def words(self) -> Words:
        return self.settings.words

    @property
    def point(self) -> OperatingPoint:
        return self._point(self.settings)

    @property
    def sample(self) -> Sample:
        return self.point.sample

    def _point(self, settings: CostSettings) -> OperatingPoint:
        return remembered(
            "advice",
            (self.listing.id, settings),
            lambda: choose_operating_point(self.analysis.sample(settings.score), settings),
        )

    def cost_per_1000(self, cost_per_case: float) -> str:
        return per_thousand(cost_per_case, self.words)

    def change(self, change: Callable[[CostSettings], CostSettings]) -> bool:
        """Settings that lead to no rule are refused, with the reason."""

        def checked(settings: CostSettings) -> CostSettings:
            self._point(changed := change(settings))
            return changed

        with explained():
            self.settings_store.change(checked)
            return True
        return False

    def set(self, **fields: Any) -> bool:
        return self.change(lambda settings: replace(settings, **fields))

    def move(self, slider: str, value: float) -> None:
        self.change(lambda settings: moved(settings, slider, value))

    def set_threshold(self, threshold: float | None) -> None:
        self.set(threshold=threshold)

    def use_score(self, name: str) -> None:
        self.set(score=name, threshold=None)

    def confirm_costs(self) -> None:
        self.set(costs_are_confirmed=True)

    def tied(self, name: str, value: object, save: Callable[[Any], object]) -> dict[str, Any]:
        return tied(f"{name}-{self.listing.id}", value, save)

    def key(self, name: str, *shown: object) -> str:
        """Make a key for a form's widget, which starts afresh when what it shows is changed."""
        return f"{name}-{self.listing.id}-{hash(repr(shown))}"


def open_view(study: StudyRow) -> CostsView:
    analyses = studies.contents(study.id).analyses
    latest = analyses.set_ups or analyses.listings  # one that a search added opens only when it is asked for
    listing = analyses.listing(
        drafts.chosen_in_address("analysis", {each.id: each.name for each in analyses.listings}, latest[-1].id)
    )
    with st.spinner("Opening the analysis…"):
        analysis = analyses.open(listing.id)
    settings_store = analyses.settings_store(listing.id)
    return CostsView(study, listing, analysis, settings_store, settings_store.settings)


def has_both_outcomes(view: CostsView) -> bool:
    if not view.sample.has_both_outcomes:
        st.info("This needs cases with the event and cases without it, and only one kind is here.")
    return view.sample.has_both_outcomes
