"""The page's title, whose decisions it shows, and how they are split into groups."""

from dataclasses import replace

import streamlit as st

from engine._wording import quoted
from engine.errors import InputError
from engine.fairness._groups import Grouping, cuts_from
from engine.policies._guesses import number_columns
from engine.policies._slider_stops import as_typed, from_typed
from engine.study._catalogue import StudyRow
from pages.parts import studies
from pages.parts.choices import tied
from pages.parts.fairness.subjects import Subject
from pages.parts.fairness.view import View, open_view, set_mode
from pages.parts.memory import remembered
from pages.parts.text import explained, plain

TITLE = "Is every group treated alike?"
_MOST_COLUMNS = 4


def draw(study: StudyRow, subjects: dict[str, Subject]) -> View:
    titles, wanted = list(subjects), st.session_state.get("subject") or st.query_params.get("subject")
    st.session_state["subject"] = wanted if wanted in subjects else titles[0]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.container(key="title").title(TITLE)
        title = st.selectbox(
            "Whose decisions",
            titles,
            None,
            key="subject",
            bind="query-params",
            label_visibility="collapsed",
            width=440,
        )
        view = open_view(study, title or titles[0], subjects[title or titles[0]])
        st.button("Bring others", on_click=set_mode, args=("new",))
        if view.subject.log and st.button("Delete", type="tertiary"):
            _delete(view)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _columns(view)
        with explained():
            if view.lens.grouping.columns:
                _groups(view)
        if view.subject.log:
            _terms_of_a_log(view)
    return view


def _columns(view: View) -> None:
    before = view.lens.grouping

    def save(columns: list[str]) -> None:
        cuts = {name: own for name, own in before.cuts.items() if name in columns}
        view.set(grouping=Grouping(tuple(columns), cuts), reference=None)

    st.multiselect(
        "Groups by",
        view.columns,
        before.columns,
        max_selections=_MOST_COLUMNS,
        select_all=False,
        help="Several columns give their intersections. A number is cut into bands, and blanks are a group.",
        width=360,
        **tied(f"columns-{view.subject.id}", list(before.columns), save),
    )


def _groups(view: View) -> None:
    grouping, reference_box = view.lens.grouping, st.container(width=240)
    with st.popover("Bands and groups"):
        for column in grouping.columns:
            if column in number_columns(view.table):
                _bands(view, column)
        every = replace(grouping, left_out=())
        names = remembered(
            "group-names",
            (view.subject.id, every),
            lambda: list(every.of(view.table.frame, view.table.units).categories),
        )
        left_out = [name for name in grouping.left_out if name in names]
        tie = tied(
            f"left-out-{view.subject.id}-{every}",
            left_out,
            lambda new: view.set(grouping=replace(grouping, left_out=tuple(new))),
        )
        st.multiselect("Leave out these groups", names, left_out, select_all=False, width=380, **tie)
    try:
        names, reference = [group.name for group in view.breakdown.groups], view.breakdown.reference.name
    except InputError:
        return  # the page says why, below
    tie = tied(f"reference-{view.subject.id}-{grouping}", reference, lambda new: view.set(reference=new))
    reference_box.selectbox("Compared with", names, names.index(reference), **tie)


def _bands(view: View, column: str) -> None:
    grouping = view.lens.grouping
    shown = "; ".join(f"{cut:.15g}" for cut in grouping.cuts.get(column, ()))

    def save(typed: str) -> None:
        with explained():
            view.set(grouping=Grouping(grouping.columns, grouping.cuts | {column: cuts_from(typed)}), reference=None)

    tie = tied(f"cuts-{view.subject.id}-{column}", shown, save)
    st.text_input(f"Cut {plain(quoted(column))} at", shown, placeholder="Automatic, or such as 25; 45; 65", **tie)


def _terms_of_a_log(view: View) -> None:
    decided, name = view.decided, view.subject.id
    if (scorer := decided.scorer) and decided.threshold is not None:
        typed = as_typed(scorer, decided.threshold)
        label = "Flag from a risk of (%)" if scorer.is_risk else "Flag from" if scorer.rises else "Flag up to"
        tie = tied(f"threshold-{name}", typed, lambda new: view.set(threshold=from_typed(scorer, new)))
        st.number_input(label, value=typed, step=1.0, format="%g", width=170, **tie)
    if decided.is_known.any():
        worth = float(view.lens.worth_of_a_miss)
        tie = tied(f"worth-{name}", worth, lambda new: view.set(worth_of_a_miss=new))
        help_text = "In false alarms. It sets the cost and the net benefit, not who is flagged."
        st.number_input("A miss is worth", 0.0, 1e9, worth, 1.0, "%g", help=help_text, width=170, **tie)


@st.dialog("Delete these decisions?")
def _delete(view: View) -> None:
    st.markdown(f"**{plain(view.title)}** will be erased, with its model and audits. Its table stays in the study.")
    with st.container(horizontal=True), explained():
        if st.button("Keep it"):
            st.rerun()
        if st.button("Delete for good", type="primary"):
            view.contents.logs.delete(view.subject.id)
            studies.choose(view.study.name, subject=None)
            st.rerun()
