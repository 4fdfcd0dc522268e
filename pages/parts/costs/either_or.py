"""For people who cannot name a cost: which of two outcomes would they rather have?"""

from collections.abc import Callable
from functools import partial

import streamlit as st

from engine._wording import counted
from engine.costs._either_or import QUESTIONS, Choice, EitherOr
from engine.policies._terms import Source
from engine.policies._worth import own_cautions, own_range, own_worth, worth_question
from engine.preferences._answers import Verdict
from pages.parts import forms
from pages.parts.answering import draw_buttons, draw_dilemma, is_deliberate
from pages.parts.costs.sliders import use_ratio
from pages.parts.costs.view import View
from pages.parts.layout import title_row
from pages.parts.text import explained, plain


def draw(view: View) -> None:
    state = view.desk.either_or()
    with title_row(worth_question(view.words)):
        st.button("Back", on_click=forms.close)
    key = view.key("either-or", state)
    undo = partial(_write, view.desk.undo, state) if state.choices else None
    with st.container(key="pair", width=760):
        if state.is_finished:
            _result(view, state)
            draw_buttons(key, None, undo)
        else:
            dilemma = state.ask(view.sample.prevalence)

            def choose(verdict: Verdict) -> None:
                _write(view.desk.choose, state, Choice(dilemma, took_first=verdict == "first"))

            draw_dilemma(dilemma, view.words)
            draw_buttons(key, choose, undo, must_choose=True)
            st.caption(
                "If they seem equally bad, take either. The answers are weighed together, so one slip does little harm."
            )
        st.progress(len(state.choices) / QUESTIONS, f"{len(state.choices)} of {counted(QUESTIONS, 'answer')} saved")


def _write(write: Callable[..., None], *arguments: object) -> None:
    with explained():
        write(*arguments)


def _result(view: View, state: EitherOr) -> None:
    st.subheader(plain(own_worth(state, view.words)))
    st.markdown(own_range(state))
    for caution in own_cautions(state):
        st.warning(caution)

    def use() -> None:
        if is_deliberate():
            use_ratio(view, state.ratio.value, Source(state.ratio))
            forms.close()

    def start_again() -> None:
        if is_deliberate():
            _write(view.desk.undo, state, len(state.choices))

    with st.container(horizontal=True):
        st.button("Set the sliders to this", type="primary", on_click=use)
        st.button("Start again", on_click=start_again)
