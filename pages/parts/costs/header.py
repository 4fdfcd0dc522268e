"""The page's title, and the menus beside it."""

from dataclasses import replace

import streamlit as st

from engine._wording import counted, named
from engine.policies._cautions import reversed_practice
from engine.policies._column_kinds import label_columns, number_columns
from engine.policies._guesses import likely_events
from engine.policies._terms import Noun, Practice, Words
from engine.study._catalogue import StudyRow
from engine.tables._labels import label_counts
from pages.parts import forms, studies
from pages.parts.choices import bound_choice
from pages.parts.costs.view import View, open_view
from pages.parts.layout import ask_before_deleting, title_row
from pages.parts.numbers import number_box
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
            tie = view.tied("score", name, view.use_score)
            st.selectbox("Score", names, names.index(name), label_visibility="collapsed", width=240, **tie)
        if st.button("Your words"):
            _words(view)
        if st.button("Current practice"):
            _practice(view)
        room = view.analyses.room_of(view.listing.id)
        if not view.listing.recipe.is_found and st.button("See the room" if room.is_planned else "Ask a room"):
            studies.go_to(study.name, "workshop", workshop=room.subject)
        with st.popover("Set-up"):
            _analyses(view)
    return view


def _analyses(view: View) -> None:
    titles = {listing.id: listing.name for listing in view.analyses.listings}
    bound_choice("This study's analyses", titles, view.listing.id, key="analysis", width=360)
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
    column = st.selectbox(
        "Column", columns, columns.index(before.column) if before and before.column in columns else None
    )
    before = before if before and before.column == column else None
    practice = None
    with explained():
        practice = _flags_in(view, column, before) if column else None
        if practice and table.frame[column].hasnans:
            is_no_flag = st.checkbox(
                "A blank means that the case was not flagged",
                bool(before and before.blank_is_no_flag),
                help="Otherwise the two are compared on the cases with a value.",
            )
            practice = replace(practice, blank_is_no_flag=is_no_flag)
        if practice and view.sample.is_reversed(practice):
            st.warning(plain(reversed_practice(practice)))
    with st.container(horizontal=True):
        if forms.submit("Compare with this", type="primary"):
            if practice is None:
                st.error("Say which column shows the flags, and when it means a flag.")
            elif view.set(practice=practice):
                st.rerun()
        if view.terms.practice and st.button("Stop comparing") and view.set(practice=None):
            st.rerun()


def _flags_in(view: View, name: str, before: Practice | None) -> Practice | None:
    """The first guess is the one under which the flagged have the event more often."""
    table = view.analysis.table
    column = table.frame[name]
    if table.kinds[name] != "number" or column.nunique() <= 2:
        labels = list(label_counts(column, purpose="a record of flags"))
        guess = likely_events(labels)
        if view.sample.is_reversed(Practice(name, tuple(guess))):
            guess = []
        chosen = st.multiselect(
            "Flagged when it is", labels, [each for each in before.labels if each in labels] if before else guess
        )
        return Practice(name, tuple(chosen)) if chosen else None
    falls = not before.rises if before else view.sample.is_reversed(Practice(name, threshold=float(column.median())))
    left, right = st.columns(2)
    rises = left.selectbox(
        "Flagged when it is",
        (True, False),
        int(falls),
        {True: "at least", False: "at most"}.__getitem__,
        key=f"rises-{name}",
    )
    with right:
        threshold = number_box(
            "This value",
            before.threshold if before else None,
            key=f"practice-{name}",
            unit=table.units.get(name, ""),
            low=column.min(),
            high=column.max(),
        )
    return None if threshold is None else Practice(name, threshold=threshold, rises=rises)


def _delete(view: View) -> None:
    def delete() -> None:
        view.analyses.delete(view.listing.id)
        studies.choose(view.study.name, analysis=None)

    if users := studies.contents(view.study.id).users_of_analysis(view.listing.id):
        st.warning(plain(f"This analysis is needed for {named(users)}. Remove those first."))
        return
    people = sum(bool(each.rounds) for each in view.desk.workshop.attendees())
    answers = f" **So will the either-or answers of {counted(people, 'person', 'people')}.**" if people else ""
    lost = (
        f"**{plain(view.listing.name)}** will be erased, with its models, costs, audits and searches.{answers} Its "
        "table stays in the study, until you delete it on Home."
    )
    ask_before_deleting("Delete the analysis?", lost, delete)
