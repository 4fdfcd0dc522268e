"""The page's title, and the menus beside it."""

import streamlit as st

from engine._wording import counted, named
from engine.policies._column_kinds import label_columns, number_columns
from engine.policies._guesses import likely_events
from engine.policies._terms import Noun, Practice, Words
from engine.study._catalogue import StudyRow
from engine.tables._labels import label_counts
from pages.parts import forms, studies
from pages.parts.costs.view import View, open_view
from pages.parts.layout import ask_before_deleting, title_row
from pages.parts.text import explained, plain

_NOUNS = {
    "case": ("One row is a", "patient"),
    "miss": ("An event that is not flagged is a", "missed sepsis"),
    "false_alarm": ("A flag without the event is a", "needless work-up"),
}


def draw(study: StudyRow) -> View:
    view = open_view(study)
    with title_row("Whom should we flag?"):
        if len(names := list(view.analysis.fitted)) > 1:
            name = view.analysis.score_name(view.terms.score)
            tie = view.tied("score", name, lambda score: view.set(score=score, threshold=None))
            st.selectbox("Score", names, names.index(name), label_visibility="collapsed", width=240, **tie)
        if st.button("Your words"):
            _words(view)
        if st.button("Current practice"):
            _practice(view)
        if not view.listing.recipe.is_found and st.button(
            "See the room" if view.desk.workshop.is_planned else "Ask a room"
        ):
            studies.go_to(study.name, "workshop", workshop=view.listing.id)
        with st.popover("Set-up"):
            _analyses(view)
    return view


def _analyses(view: View) -> None:
    names = [listing.name for listing in view.analyses.listings]
    st.selectbox(
        "This study's analyses", names, None, key="analysis", bind="query-params", placeholder=view.listing.name
    )
    st.caption(f"From {plain(view.listing.table)}, {counted(len(view.analysis.table.frame), 'row')}.")
    st.button("Change the set-up", on_click=forms.show, args=("costs", "change"), width="stretch")
    st.button("New analysis", on_click=forms.show, args=("costs",), width="stretch")
    if st.button("Delete this analysis", width="stretch"):
        _delete(view)


@st.dialog("Your words")
def _words(view: View) -> None:
    with st.form("words", border=False):
        nouns = {}
        for field, (label, example) in _NOUNS.items():
            before: Noun = getattr(view.words, field)
            left, right = st.columns([3, 2])
            one = " ".join(left.text_input(label, before.one, max_chars=40, placeholder=example).split()) or before.one
            many = right.text_input("Plural", max_chars=50, placeholder=before.many, key=f"plural-{field}").strip()
            nouns[field] = Noun(one, many) if many else before if one == before.one else Noun.of(one)
        unit = st.text_input("Costs are in", view.words.unit, max_chars=20, placeholder="€, bed-days, or nothing")
        if st.form_submit_button("Save", type="primary") and view.set(words=Words(**nouns, unit=unit.strip())):
            st.rerun()


@st.dialog("What is done today?")
def _practice(view: View) -> None:
    table, before = view.analysis.table, view.terms.practice
    st.markdown("Name the column that shows who is flagged today, and the finding is set against that.")
    numbers = number_columns(table)
    usable = {*numbers, *label_columns(table)} - {view.analysis.recipe.outcome.column}
    columns = [name for name in table.frame if name in usable]
    column = st.selectbox("Column", columns, columns.index(before.column) if before else None)
    before = before if before and before.column == column else None
    practice = None
    with explained():
        if column in numbers and table.frame[column].nunique() > 2:
            left, right = st.columns(2)
            rises = left.selectbox(
                "Flagged when it is",
                (True, False),
                int(bool(before and not before.rises)),
                {True: "at least", False: "at most"}.__getitem__,
            )
            threshold = right.number_input("This value", value=before.threshold if before else None, format="%g")
            practice = None if threshold is None else Practice(column, threshold=threshold, rises=rises)
        elif column:
            labels = list(label_counts(table.frame[column], purpose="a record of flags"))
            chosen = st.multiselect("Flagged when it is", labels, before.labels if before else likely_events(labels))
            practice = Practice(column, tuple(chosen)) if chosen else None
    st.caption("A blank counts as not flagged.")
    with st.container(horizontal=True):
        if st.button("Compare with this", type="primary"):
            if practice is None:
                st.error("Say which column shows the flags, and when it means a flag.")
            elif view.set(practice=practice):
                st.rerun()
        if view.terms.practice and st.button("Stop comparing") and view.set(practice=None):
            st.rerun()


def _delete(view: View) -> None:
    def delete() -> None:
        view.analyses.delete(view.listing.id)
        studies.choose(view.study.name, analysis=None)

    if users := view.analyses.users(view.listing.id):
        st.warning(plain(f"The shortlist needs this analysis, for {named(users)}. Remove those first."))
        return
    lost = f"**{plain(view.listing.name)}** will be erased, with its models and costs. Its table stays in the study."
    ask_before_deleting("Delete the analysis?", lost, delete)
