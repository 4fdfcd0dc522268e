"""The page's title, whose decisions it shows, and how they are split into groups."""

import streamlit as st

from engine.policies._slider_stops import as_typed, from_typed, typed_range
from engine.study._catalogue import StudyRow
from pages.parts import forms, studies
from pages.parts.choices import bound_choice
from pages.parts.fairness.subjects import Subject
from pages.parts.fairness.view import View, open_view
from pages.parts.groups import ask_groups
from pages.parts.layout import ask_before_deleting, title_row
from pages.parts.numbers import number_box
from pages.parts.text import plain

TITLE = "Is every group treated alike?"


def draw(study: StudyRow, subjects: dict[str, Subject]) -> View:
    with title_row(TITLE):
        titles = {subject.key: title for title, subject in subjects.items()}
        title = titles[bound_choice("Whose decisions", titles, next(iter(titles)), key="subject", width=440)]
        view = open_view(study, title, subjects[title])
        st.button("Add decisions", on_click=forms.show, args=("fairness",))
        if view.subject.log and st.button("Delete", type="tertiary"):
            _delete(view)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        ask_groups(
            view.subject.id,
            view.table,
            view.columns,
            view.lens.grouping,
            view.set,
            lambda grouping: grouping.of(view.table.frame, view.table.units),
            lambda: ([group.name for group in view.breakdown.groups], view.breakdown.reference.name),
        )
        if view.subject.log:
            _terms_of_a_log(view)
    return view


def _terms_of_a_log(view: View) -> None:
    decided, name = view.decided, view.subject.id
    if (scorer := decided.scorer) and decided.threshold is not None and decided.scores is not None:
        typed = as_typed(scorer, decided.threshold)
        label = "Flag from a risk of (%)" if scorer.is_risk else "Flag from" if scorer.rises else "Flag up to"
        low, high = typed_range(scorer, decided.scores)
        number_box(
            label,
            typed,
            key=f"threshold-{name}",
            low=low,
            high=high,
            required=True,
            save=lambda new: view.set(threshold=from_typed(scorer, new)),
            width=170,
        )
    if decided.is_known.any():
        worth = float(view.lens.worth_of_a_miss)
        help_text = "In false alarms. It sets the cost and the net benefit, not who is flagged."
        number_box(
            "A miss is worth",
            worth,
            key=f"worth-{name}",
            low=0,
            high=1e9,
            required=True,
            save=lambda new: view.set(worth_of_a_miss=new),
            help=help_text,
            width=170,
        )


def _delete(view: View) -> None:
    def delete() -> None:
        view.contents.logs.delete(view.subject.id)
        studies.choose(view.study.name, subject=None)

    lost = (
        f"**{plain(view.title)}** will be erased, with its model and audits. Its table stays in the study, until you "
        "delete it on Home."
    )
    ask_before_deleting("Delete these decisions?", lost, delete)
