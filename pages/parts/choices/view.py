"""What every tab is about: one choice model, with the menus and the key figures above it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import streamlit as st

from engine.choices import ChoiceModel
from engine.storage import StudyRow
from engine.study import ChoicePlan
from engine.tables import as_csv, as_excel
from engine.text import choices as text
from pages.parts import forms, studies
from pages.parts.display import bullets, download, plain
from pages.parts.forms import bound_choice, tied
from pages.parts.layout import View, ask_before_deleting, draw_finding, title_row

TITLE = "Choice study"


@dataclass(frozen=True)
class ChoiceView(View):
    subject: str

    @cached_property
    def everyone(self) -> ChoiceModel:
        with st.spinner("Fitting the choices…"):
            model = self.contents.choice_model(self.subject)
            _ = model.quality
        return model

    @cached_property
    def plan(self) -> ChoicePlan:
        return self.contents.choices.plan(self.subject)

    @property
    def model(self) -> ChoiceModel:
        return self.plan.applied_to(self.everyone)

    @property
    def per(self) -> str | None:
        return text.likely_per(self.model, self.plan.per)

    def set(self, **fields: Any) -> None:
        self.save(lambda: self.contents.choices.change_plan(self.subject, **fields))

    def tied_to(self, field: str, value: object) -> dict[str, Any]:
        return tied(f"{field}-{self.subject}", value, lambda new: self.set(**{field: new}))


def draw_header(study: StudyRow, subjects: dict[str, str]) -> ChoiceView:
    with title_row(TITLE):
        view = ChoiceView(study, bound_choice("Choices", subjects, list(subjects)[-1], key="choices", width=340))
        with st.popover("Data"):
            _menu(view, subjects[view.subject])
        if st.button("Write the report", type="primary"):
            studies.go_to(study.name, "report")
    return view


def _menu(view: ChoiceView, name: str) -> None:
    contents, subject = view.contents, view.subject

    def results() -> bytes:
        everyone, plan = contents.choice_model(subject), contents.choices.plan(subject)
        model = plan.applied_to(everyone)
        return as_excel(text.exports(everyone, model, text.likely_per(model, plan.per)))

    download("Choices, in long format (CSV)", "choices.csv", lambda: as_csv(contents.long_table(subject)))
    download("Results (Excel)", "choice-results.xlsx", results)
    st.button("Import other choices", on_click=forms.show, args=("choices",), width="stretch")
    if any(each.id == subject for each in contents.choices.listings) and st.button("Delete these", width="stretch"):

        def delete() -> None:
            contents.choices.delete(subject)
            studies.choose(view.study.name, choices=None)

        ask_before_deleting("Delete these choices?", f"**{plain(name)}** will be removed. Its table stays.", delete)


def draw_summary(view: ChoiceView) -> None:
    everyone, model = view.everyone, view.model
    draw_finding(text.finding(model), text.key_figures(everyone, model, view.per))
    with st.container(horizontal=True, vertical_alignment="center"):
        if everyone.without_flagged is not everyone:
            is_on = view.plan.without_flagged
            st.toggle("Leave out the flagged", is_on, **view.tied_to("without_flagged", is_on))
        if model.notes:
            st.warning(plain(model.notes[0]) if len(model.notes) == 1 else bullets(model.notes), width="stretch")
