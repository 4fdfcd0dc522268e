"""The buttons under two cards, and ignoring a press that cannot have been meant for the question on the screen."""

import time
from collections.abc import Callable

import streamlit as st

from engine.analyses.thresholds import Words
from engine.costs import Dilemma
from engine.preferences import Verdict
from pages.parts.card_html import dilemma_html

# Nobody reads two cards this fast: such a press is the rest of a double click, or a held key.
_TOO_SOON_SECONDS = 0.5
_BUTTONS: dict[Verdict, tuple[str, str]] = {
    "first": ("First", "Left"),
    "equal": ("About equal", "E"),
    "second": ("Second", "Right"),
}


def draw_buttons(
    key: str,
    answer: Callable[[Verdict, float], object] | None,
    undo: Callable[[], object] | None,
    *,
    must_choose: bool = False,
) -> None:
    """Draw the buttons that answer a question.

    Each question has a `key` of its own, so a press can only ever reach the question that it was made on.
    """
    if st.session_state.get("shown") != key:
        st.session_state.update(shown=key, shown_at=time.monotonic(), last_event=time.monotonic())
    if answer:
        verdicts = [verdict for verdict in _BUTTONS if verdict != "equal" or not must_choose]
        columns = st.container(key="answers").columns(len(verdicts), gap="xsmall", wrap=False)
        for verdict, column in zip(verdicts, columns, strict=True):
            label, shortcut = _BUTTONS[verdict]
            column.button(
                label,
                f"{verdict}-{key}",
                on_click=_answer,
                args=(answer, verdict),
                shortcut=shortcut,
                type="secondary" if verdict == "equal" else "primary",
                width="stretch",
            )
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        st.button(
            "Undo", f"undo-{key}", on_click=_press, args=(undo,), shortcut="U", type="tertiary", disabled=not undo
        )
        if answer and not must_choose:
            st.button("Skip", f"skip-{key}", on_click=_answer, args=(answer, "skip"), shortcut="S", type="tertiary")


def _answer(answer: Callable[[Verdict, float], object], verdict: Verdict) -> None:
    _press(lambda: answer(verdict, round(time.monotonic() - st.session_state["shown_at"], 2)))


def _press(action: Callable[[], object]) -> None:
    if is_deliberate():
        action()


def is_deliberate() -> bool:
    """Call it once for each press."""
    now = time.monotonic()
    since, st.session_state["last_event"] = now - st.session_state.get("last_event", 0), now
    return since >= _TOO_SOON_SECONDS


def draw_dilemma(dilemma: Dilemma, words: Words) -> None:
    st.html(dilemma_html(dilemma, words))
