"""A participant's page: joining, waiting, answering and finishing."""

from contextlib import suppress

import streamlit as st

from engine._addresses import reachable_hosts
from engine.errors import InputError, StorageError
from engine.study._links import note_reached
from engine.study._seats import Person
from pages.parts import studies
from pages.parts.access import gate, rules
from pages.parts.participant import joining
from pages.parts.participant.questions import questions_for
from pages.parts.participant.room import Room, find_room, try_saving
from pages.parts.text import plain

# How often a page looks for a pause or a new round. A press also finds out, so someone who is answering can look less.
_ANSWERING_SECONDS, _WAITING_SECONDS = 10, 4
_ON_HOLD = {
    "paused": "The facilitator has paused the questions. They come back here by themselves.",
    "finished": "The workshop has finished. Thank you.",
}


def draw(token: str) -> None:
    with st.container(key="narrow"):
        if attempt := st.session_state.get("unsaved"):
            st.title("Not saved yet")
            st.error(
                "Your last answer was not saved, because the server cannot store it just now. Your earlier answers "
                "are safe."
            )
            st.button("Try again", type="primary", on_click=try_saving, args=(attempt,), width="stretch")
            st.caption("If this goes on, tell the facilitator. The server's disk may be full, or its database down.")
        elif (browser := gate.browser()) is None:
            st.error(gate.NO_COOKIE)
        else:
            try:
                _draw_room(token, browser)
            except StorageError:
                st.error("The server cannot reach its database just now. The answers that it showed as saved are safe.")
                st.button("Try again", type="primary", width="stretch")


def _draw_room(token: str, browser: str) -> None:
    if (room := find_room(token, browser)) is None:
        st.title("This link is not open")
        st.markdown("It has been closed or replaced, or was mistyped. Scan the code again, or ask the facilitator.")
        return
    st.title(plain(room.question))
    with st.container():  # always there, so that what follows keeps its place
        if notice := st.session_state.pop("notice", None):
            st.warning(plain(notice))
    is_answering = False
    if room.person and room.workshop.has_joined(room.person):
        is_answering = _draw_seat(room, room.person)
    elif room.plan.phase == "finished":
        st.info(_ON_HOLD["finished"])
    else:
        joining.draw(room)
    _note_arrival(room)
    st.fragment(_watch, run_every=_ANSWERING_SECONDS if is_answering else _WAITING_SECONDS)(room)


def _is_this_computer() -> bool:
    client = st.context.ip_address
    return not rules.public_url() and (client is None or client in reachable_hosts(rules.listening_on()))


def _note_arrival(room: Room) -> None:
    if "is_signed_in" not in st.session_state:
        st.session_state["is_signed_in"] = gate.is_facilitator()
        if not st.session_state["is_signed_in"] and not _is_this_computer():
            with suppress(StorageError):
                note_reached(studies.database(), room.link)
    if st.session_state["is_signed_in"] and gate.has_login() and gate.is_facilitator():
        st.warning("This browser is signed in as a facilitator. Sign out before you pass it round.")
        gate.draw_sign_out()


def _draw_seat(room: Room, person: Person) -> bool:
    """Returns whether a question is on the screen."""
    questions, plan = questions_for(room, person), room.plan
    if is_answering := plan.phase == "open" and not questions.is_done:
        with st.container(key="pair", gap="xsmall"):
            _ask(room, person)
    elif plan.phase == "paused" and not questions.is_done:
        _announce(_ON_HOLD["paused"], key="paused")
        st.progress(questions.answered / questions.total, f"{questions.answered} of {questions.total} saved")
    else:
        _announce(
            _ON_HOLD["finished"] if plan.phase == "finished" else "That was the last question. Thank you.", key="done"
        )
        st.markdown(
            f"Answers saved: {questions.answered}."
            + " Keep this page, in case of another round." * (plan.phase != "finished")
        )
        if plan.shows_own_result and questions.answered:
            questions.draw_result()
        if plan.phase == "open":
            with st.container(key="pair"):
                questions.draw_undo()
    joining.draw_hand_over(room, person, is_done=questions.is_done)
    return is_answering


@st.fragment
def _ask(room: Room, person: Person) -> None:
    """A press redraws only this, unless something else has to be said."""
    questions = None
    with suppress(StorageError, InputError):
        questions = questions_for(room, person)
    if questions is None or questions.is_done or {"unsaved", "notice"} & set(st.session_state):
        st.rerun()
    round, number = room.plan.round, questions.answered + 1
    _announce(f"Round {round}. " * (round > 1) + f"Question {number} of {questions.total}", key=f"{round}-{number}")
    questions.draw_question()
    st.progress(questions.answered / questions.total, f"{questions.answered} of {questions.total} saved")


def _announce(text: str, *, key: str) -> None:
    """answer_guard.js moves the focus here when the key changes, so that a screen reader starts at the new question."""
    st.html(f'<h2 class="asking" tabindex="-1" data-key="{key}">{text}</h2>')


def _watch(shown: Room) -> None:
    with suppress(StorageError, InputError):
        if st.session_state.get("watched") is not shown:  # just drawn, so there is nothing to look up
            st.session_state["watched"] = shown
        elif (now := find_room(shown.link.token, shown.browser)) != shown:
            if now and shown.person and not now.person:
                st.session_state["notice"] = (
                    f"This device no longer answers as {shown.person.name}. To carry on, ask the facilitator."
                )
            st.rerun()
