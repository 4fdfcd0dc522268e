"""What a miss is worth to the room, and whether the disagreement matters."""

import streamlit as st

from engine._rounding import rounded
from engine.costs._room import CostRoom
from engine.figures._estimates import estimates_chart
from engine.figures._room import ratios_chart
from engine.policies._advice import advise
from engine.policies._terms import Source, Terms
from engine.policies._worth import (
    Stakes,
    at_ratio,
    check_one_cost_of_a_miss,
    ratio_name,
    room_basis,
    room_worth,
    worth_by_role,
    worth_moved,
)
from pages.parts import studies
from pages.parts.charts import show_table
from pages.parts.memory import remembered
from pages.parts.text import plain
from pages.parts.workshop.view import View


def _set_up(view: View) -> str:
    """The analysis whose sliders are in use, which may have replaced the one that the room was opened on."""
    return view.contents.analyses.lineage(view.workshop.subject)[-1].id


def _terms(view: View) -> Terms:
    return view.contents.analyses.desk(_set_up(view)).terms


def _axis(view: View) -> str:
    return ratio_name(_terms(view).words)


def draw_worth(view: View) -> None:
    room: CostRoom | None = view.result()
    if room is None:
        return
    st.subheader(plain(room_worth(room, _terms(view).words)))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(room_basis(room), width="stretch")
        if not view.is_projected and st.button(
            f"Set the sliders to {rounded(room.spread.value)}", key="use-room", type="primary"
        ):
            _use(view, room)
    view.chart(ratios_chart(room, _axis(view)), key="ratios", alt="Each person's ratio, lowest first")
    st.caption("Bars are each person's 80% interval.")


def _use(view: View, room: CostRoom) -> None:
    analyses, subject = view.contents.analyses, _set_up(view)

    def change(terms: Terms) -> Terms:
        check_one_cost_of_a_miss(terms)
        changed = at_ratio(terms, room.spread.value, Source(room.spread, len(room)))
        return advise(
            analyses.open(subject).sample(terms.score), changed
        ).terms  # terms that lead to no rule are refused

    analyses.desk(subject).change(change)
    studies.go_to(view.study.name, "costs", analysis=subject)


def draw_stakes(view: View) -> None:
    room: CostRoom | None = view.result()
    if room is None:
        return
    terms = _terms(view)
    sample = view.contents.analyses.open(_set_up(view)).sample(terms.score)
    stakes = remembered("stakes", (room, terms, _set_up(view)), lambda: Stakes.of(room, sample, terms))
    st.subheader(plain(stakes.finding))
    show_table(stakes.table, alt="The rule that each ratio leads to")
    st.caption(plain(f"Counted on the {len(sample):,} {terms.words.case.many} that thresholds are chosen on."))


def draw_roles(view: View) -> None:
    room: CostRoom | None = view.result()
    if room is None:
        return
    st.subheader(plain(worth_by_role(room)))
    if len(room.by_role) > 1:
        _spreads(view, room.by_role, key="role-ratios")


def draw_moves(view: View) -> None:
    if rounds := view.last_two_rounds():
        st.subheader(worth_moved(*rounds))
        _spreads(view, dict(zip(("Before", "After"), rounds, strict=True)), key="round-ratios")


def _spreads(view: View, rooms: dict[str, CostRoom], *, key: str) -> None:
    figure = estimates_chart(list(rooms), [room.spread for room in rooms.values()], axis_title=_axis(view))
    view.chart(figure, key=key, alt="The middle ratio of each")
    st.caption("A dot is the median, and its bar holds the middle half of the people.")
