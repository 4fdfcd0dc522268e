"""For people who cannot name a cost: which of two outcomes would they rather have?"""

from collections.abc import Callable
from functools import partial
from html import escape

import streamlit as st

from engine._rounding import rounded
from engine._wording import counted
from engine.costs._either_or import HIGHEST, LOWEST, QUESTIONS, Choice, Dilemma, EitherOr
from engine.policies._findings import so_many
from engine.policies._terms import Words
from pages.parts.costs.sliders import use_ratio
from pages.parts.costs.view import View, set_mode
from pages.parts.presses import is_deliberate, note_shown
from pages.parts.text import explained, plain


def draw(view: View) -> None:
    state = view.desk.either_or()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(f"How bad is one {plain(view.words.miss.one)}?", width="stretch")
        st.button("Back", on_click=set_mode, args=(None,))
    key = view.key("either-or", state)
    note_shown(key)
    with st.container(key="pair", width=760):
        if state.is_finished:
            _result(view, state)
        else:
            _question(view, state, key)
        undo = partial(view.desk.undo, state)
        st.button(
            "Undo",
            f"undo-{key}",
            on_click=_press,
            args=(undo,),
            shortcut="U",
            type="tertiary",
            disabled=not state.choices,
        )
        st.progress(len(state.choices) / QUESTIONS, f"{len(state.choices)} of {counted(QUESTIONS, 'answer')} saved")


def _press(write: Callable[[], None]) -> None:
    if is_deliberate():
        with explained():
            write()


def _question(view: View, state: EitherOr, key: str) -> None:
    dilemma = state.ask(view.sample.prevalence)
    st.subheader(f"Out of {dilemma.people:,} {plain(view.words.case.many)}, which would you rather have?")
    st.html(_cards(dilemma, view.words))
    with st.container(key="answers"):
        for column, label, shortcut in zip(
            st.columns(2, wrap=False), ("First", "Second"), ("Left", "Right"), strict=True
        ):
            choose = partial(view.desk.choose, state, Choice(dilemma, took_first=label == "First"))
            column.button(
                label,
                f"{label.lower()}-{key}",
                on_click=_press,
                args=(choose,),
                shortcut=shortcut,
                type="primary",
                width="stretch",
            )
    st.caption("If they seem equally bad, take either. The answers are weighed together, so one slip does little harm.")


def _cards(dilemma: Dilemma, words: Words) -> str:
    cards = [
        f'<section class="card" aria-label="{side} outcome" style="grid-row: span 2">'
        + "".join(
            f'<p class="errors"><b>{count:,}</b> {escape(noun.one if count == 1 else noun.many)}</p>'
            for count, noun in ((errors.missed, words.miss), (errors.false_alarms, words.false_alarm))
        )
        + "</section>"
        for side, errors in (("First", dilemma.first), ("Second", dilemma.second))
    ]
    return f'<div class="cards">{"".join(cards)}</div>'


def _result(view: View, state: EitherOr) -> None:
    ratio, words = state.ratio, view.words
    st.subheader(plain(f"To you, one {words.miss.one} is worth about {so_many(ratio.value, words.false_alarm)}."))
    st.markdown(f"Your answers put it between {rounded(ratio.low)} and {rounded(ratio.high)} (an 80% interval).")
    if state.is_one_sided:
        st.warning(
            f"All your answers went one way. The questions cover {LOWEST:g} to {HIGHEST:,}, and your ratio "
            "may lie beyond."
        )
    elif state.contrary > 1:
        st.warning(f"{state.contrary} of your answers go against this range, so it may be too narrow.")

    def use() -> None:
        use_ratio(view, ratio.value)
        set_mode(None)

    with st.container(horizontal=True):
        st.button("Set the sliders to this", type="primary", on_click=_press, args=(use,))
        st.button("Start again", on_click=_press, args=(partial(view.desk.undo, state, len(state.choices)),))
