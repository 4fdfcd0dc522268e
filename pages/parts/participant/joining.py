"""Joining a workshop, and passing the device on."""

import streamlit as st

from engine._wording import counted
from engine.errors import InputError, StorageError
from engine.study._seats import MOST_NAME_LENGTH, Person
from pages.parts.participant.room import Room
from pages.parts.text import plain, plain_lines

WHAT_IS_STORED = (
    "Your name, role and answers are stored with their times, and the facilitator can see and erase them. A cookie "
    "lets this device carry on where you were."
)


def draw(room: Room) -> None:
    plan = room.plan
    if plan.introduction:
        st.markdown(plain_lines(plan.introduction))
    st.markdown(f"There are up to {counted(plan.questions, 'question')}. Each asks you to choose between two things.")
    with st.form(f"join-{st.session_state.get('hand_overs', 0)}", border=False):
        name = ""
        if room.person:
            st.markdown(f"You are **{plain(room.person.name)}**.")
        else:
            name = st.text_input(
                "Your name, or nothing to stay anonymous", max_chars=MOST_NAME_LENGTH, autocomplete="off"
            )
        role = st.radio("Your role", plan.roles, None, plain) if plan.roles else None
        problem = st.container()  # above the button, where a small screen still shows it
        st.caption(WHAT_IS_STORED)
        if st.form_submit_button("Start", type="primary", width="stretch"):
            with problem:
                _join(room, name, role)
    if room.person:
        draw_hand_over(room, room.person, is_done=False)


def _join(room: Room, name: str, role: str | None) -> None:
    try:
        room.workshop.join(room.browser, name, role)
    except InputError as error:
        st.error(plain(error))
    except StorageError:
        st.error("You could not be added, because the server cannot store anything just now. Press Start again.")
    else:
        st.rerun()


def draw_hand_over(room: Room, person: Person, *, is_done: bool) -> None:
    def hand_over(_key: str) -> None:
        room.workshop.seats.hand_over(person, room.browser)
        st.session_state["hand_overs"] = st.session_state.get("hand_overs", 0) + 1

    with st.expander(
        f"You are {plain(person.name)}. Sharing this device?", expanded=is_done and "hand_overs" in st.session_state
    ):
        st.markdown(
            "Your answers stay saved, and the next person cannot see them. For another round, type "
            f"**{plain(person.name)}** as your name on this device."
        )
        if not is_done:
            st.markdown("**You have not finished.** To carry on afterwards, you would have to ask the facilitator.")
        st.button("Pass it to the next person", on_click=room.save, args=(hand_over,), width="stretch")
