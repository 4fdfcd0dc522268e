"""A simulated person answers a demo, so that an audience can watch the tree find a known rule."""

from functools import partial

import streamlit as st

from engine.demos._preferences import SLIP_RATE, Demo
from engine.preferences._interview import Interview
from engine.preferences._presses import undo_of
from engine.preferences._progress import BUDGET
from pages.parts.preferences.view import View

PACE_SECONDS = 0.15


def is_playing(view: View) -> bool:
    return st.session_state.get("playing") == view.key


def step(view: View) -> None:
    if view.simulated and is_playing(view):
        if len(view.read().answers) >= st.session_state["play_until"] or view.read().ask() is None:
            _play(None)
        view.write(view.simulated.simulated_answer)


def _play(key: str | None, until: int = 0) -> None:
    st.session_state.update(playing=key, play_until=until)
    st.rerun()  # the whole page, because that is what starts and stops the timer


def draw_controls(view: View, demo: Demo, interview: Interview) -> None:
    answered = len(interview.answers)
    with st.container(horizontal=True):
        if is_playing(view):
            if st.button("Pause", type="primary"):
                _play(None)
        else:
            remaining = BUDGET - answered % BUDGET
            if st.button(f"Play {remaining} answers" if remaining > 1 else "Play", type="primary"):
                _play(view.key, answered + remaining)
            st.button("One answer", on_click=view.write, args=(demo.simulated_answer,))
            start_again = partial(undo_of, shown=interview, count=answered)
            st.button("Start again", on_click=view.write, args=(start_again,), disabled=not answered)
    st.caption("A program answers here by a rule that the model is not told. Its answers are kept apart from yours.")
    with st.expander("Reveal the hidden rule"):
        st.markdown(f"{demo.hidden_rule} About {SLIP_RATE:.0%} of the answers are slips.")
        if answered:
            st.markdown(
                f"By that rule, the model's first choice ranks "
                f"{demo.true_rank_of_leader(interview)} of {len(interview.options)}."
            )
