"""Each person's own result, and leaving out or erasing them. It never reaches the projector."""

from functools import partial
from typing import Any

import streamlit as st

from engine._rounding import rounded, with_interval
from engine._wording import counted
from engine.costs._room import ratios_table
from engine.preferences._exports import described
from engine.preferences._interview import Interview
from engine.preferences._progress import beats_chance, leading_options
from engine.preferences._room._exports import all_answers, ranking_table
from engine.study._participants import NOT_IN_THE_ROOM
from engine.study._seats import Person
from engine.study._workshop import Attendee
from engine.study._workshop_kinds import PairWorkshop
from pages.parts.downloads import table_downloads
from pages.parts.layout import ask_before_deleting
from pages.parts.preferences.tree import draw_tree
from pages.parts.text import bullets, explained, plain
from pages.parts.workshop.view import View


def draw(view: View) -> None:
    attendees, by_round = view.results()
    if not attendees:
        st.info("Nobody has joined yet.")
        st.button("Look again")
        return
    by_id = {each.person.id: each for each in attendees}
    left, right = st.columns([9, 11], gap="medium")
    with left:
        attendee = by_id[
            st.selectbox(
                "Participant", list(by_id), format_func=lambda each: by_id[each].person.name, key="participant"
            )
        ]
        _actions(view, attendee)
        _summary(view, attendee)
        st.button(
            "Bring this tab up to date",
            type="tertiary",
            icon=":material/refresh:",
            help="It stays still while you read.",
        )
        _downloads(view, attendees, by_round)
    if attendee.rounds and isinstance(latest := attendee.rounds[max(attendee.rounds)], Interview):
        with right:
            draw_tree(latest)


def _actions(view: View, attendee: Attendee[Any]) -> None:
    person, workshop = attendee.person, view.workshop
    with st.container(horizontal=True, gap="xsmall"), explained():
        if st.button("Leave out of the results" if attendee.is_counted else "Count in the results"):
            workshop.set_counted(person, not attendee.is_counted)
            st.rerun()
        if person.name in NOT_IN_THE_ROOM:
            return
        if st.button(
            "Let back in",
            help="For someone who has changed device, or lost their page. Their old device is signed out.",
        ):
            workshop.seats.let_back_in(person)
            st.success(f"They can now open the link on any device, and type **{plain(person.name)}** as their name.")
        if st.button("Erase", type="tertiary"):
            _erase(view, person)


def _summary(view: View, attendee: Attendee[Any]) -> None:
    if not attendee.is_counted:
        st.info("Their answers are kept, but left out of the room's results.")
    lines = [f"Role: {attendee.role}"] if attendee.role else []
    for number, state in attendee.rounds.items():
        line = f"Round {number}: {counted(view.workshop.count(state), 'answer')}."
        if not isinstance(state, Interview):
            line += f" Their ratio is {with_interval(state.ratio, rounded)}."
        elif len(state.duels):
            line += f" First for them: {described(state, leading_options(state, 1))[0]}."
            line += " The model foresaw their answers better than chance." * beats_chance(state)
        lines.append(line)
    st.markdown(bullets(lines) or "No answers yet.")


def _downloads(view: View, attendees: list[Attendee[Any]], by_round: dict[int, Any]) -> None:
    rounds = {
        (each.person.name, each.role, number): state
        for each in attendees
        if each.is_counted
        for number, state in each.rounds.items()
    }
    if not rounds:
        return
    if isinstance(view.workshop, PairWorkshop):
        rankings = {f"Ranking, round {number}": partial(ranking_table, group) for number, group in by_round.items()}
        table_downloads("everyone's answers", {"Answers": partial(all_answers, rounds), **rankings})
    else:
        table_downloads("everyone's ratios", {"Ratios": partial(ratios_table, rounds)})


def _erase(view: View, person: Person) -> None:
    lost = (
        f"**{plain(person.name)}** will be erased from this study, with their name, role and every answer to any of "
        "its questions. This cannot be undone.\n\n:small[Downloads and exports made earlier still hold them.]"
    )
    ask_before_deleting("Erase this participant?", lost, lambda: view.workshop.seats.erase(person))
