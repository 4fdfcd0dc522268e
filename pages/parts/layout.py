"""Arrangements that several pages share."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import streamlit as st

from engine.demos._blurbs import Blurb
from engine.demos._costs import CostDemo
from pages.parts.text import explained

V = TypeVar("V")


def draw_open_tab(tabs: Mapping[str, Callable[[V], None]], view: V, *, key: str, first: str | None = None) -> None:
    """The others are not computed. The open one is kept in the address."""
    for draw, tab in zip(
        tabs.values(), st.tabs(list(tabs), default=first, key=key, on_change="rerun", bind="query-params"), strict=True
    ):
        if tab.open:
            with tab, explained():
                draw(view)


def back_or_demos(
    set_mode: Callable[[None], None],
    demos: Mapping[str, Blurb | CostDemo],
    button: Callable[..., None],
    *,
    can_go_back: bool,
) -> None:
    """Beside the title of a set-up."""
    if can_go_back:
        st.button("Back", on_click=set_mode, args=(None,))
        return
    for key, demo in demos.items():
        button(key, label=f"Demo: {demo.title.lower()}")


def is_deletion_confirmed() -> bool:
    """The buttons of a dialog."""
    with st.container(horizontal=True):
        if st.button("Keep it"):
            st.rerun()
        return st.button("Delete for good", type="primary")
