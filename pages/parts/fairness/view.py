"""What every tab is about: some decisions, and the groups that they are split by."""

from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from engine.models._model import Model
from engine.policies._advice import advise, judge
from engine.policies._breakdown import Breakdown
from engine.policies._decided import Decided
from engine.policies._lens import Lens, lens_for, offered_groups
from engine.policies._terms import Terms
from engine.study._catalogue import StudyRow
from engine.study._contents import Contents
from engine.study._requests import Request, Searching
from engine.tables._table import Table
from pages.parts import studies
from pages.parts.fairness.subjects import Subject
from pages.parts.memory import remembered
from pages.parts.text import explained


@dataclass(frozen=True)
class View:
    study: StudyRow
    contents: Contents
    title: str
    subject: Subject
    terms: Terms
    table: Table
    columns: list[str]  # that could make groups
    lens: Lens

    @property
    def decided(self) -> Decided:
        inputs = self.subject, self.terms, self.lens.threshold, self.lens.worth_of_a_miss
        return remembered("decided", inputs, self._decide)

    def _decide(self) -> Decided:
        if self.subject.log:
            return Decided.of_log(self.table, self.subject.log.recipe, self.lens)
        sample, rule = self.contents.analyses.open(self.subject.id).sample(self.terms.score), self.subject.rule
        return Decided.of_advice(judge(sample, self.terms, rule) if rule else advise(sample, self.terms), self.table)

    @property
    def breakdown(self) -> Breakdown:
        decided = self.decided
        return remembered("breakdown", (decided, self.lens), lambda: Breakdown.of(decided, self.lens))

    @property
    def score_name(self) -> str | None:
        return self.decided.scorer.name if self.decided.scorer else None

    @property
    def has_a_model(self) -> bool:
        if log := self.subject.log:
            return bool(log.recipe.model or log.recipe.demo_model)
        return bool(self.decided.scorer and isinstance(self.decided.scorer.source, Model))

    def set(self, **fields: Any) -> None:
        with explained():
            self.contents.logs.set_lens(self.subject.id, replace(self.lens, **fields))

    def start(self, request: Request) -> None:
        with explained():
            job = self.contents.jobs.start(request)
            self.pin(**({"search": job.id} if isinstance(request, Searching) else {}))
            st.session_state["scroll_to_top"] = True
            st.rerun()

    def pin(self, **more: object) -> None:
        """Keep this subject and its groups, whatever is added to the study next."""
        self.set()
        studies.choose(self.study.name, subject=self.subject.key, **more)


def open_view(study: StudyRow, title: str, subject: Subject) -> View:
    contents = studies.contents(study.id)
    with st.spinner("Opening the table…"):
        if log := subject.log:
            table, terms = remembered("log-table", log.id, lambda: contents.table(log.table)), Terms()
            labels = [log.recipe.outcome, log.recipe.flags]
        else:
            analysis = contents.analyses.open(subject.id)
            table, terms = analysis.table, subject.terms or contents.analyses.desk(subject.id).terms
            labels = [analysis.recipe.outcome]
    columns = remembered("group-columns", subject.id, lambda: offered_groups(table, *labels))
    lens = lens_for(subject.id, table, columns, contents.logs.lenses) if log else contents.decision.lens(subject.id)
    return View(study, contents, title, subject, terms, table, columns, lens)
