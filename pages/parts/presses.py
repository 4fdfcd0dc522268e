"""Ignoring a press that cannot have been meant for the question on the screen."""

import time

import streamlit as st

# Nobody reads two cards this fast: such a press is the rest of a double click, or a held key.
_TOO_SOON_SECONDS = 0.5


def note_shown(question_key: str) -> None:
    if st.session_state.get("shown") != question_key:
        st.session_state.update(shown=question_key, last_event=time.monotonic())


def is_deliberate() -> bool:
    """Call it once for each press."""
    now = time.monotonic()
    since, st.session_state["last_event"] = now - st.session_state.get("last_event", 0), now
    return since >= _TOO_SOON_SECONDS
