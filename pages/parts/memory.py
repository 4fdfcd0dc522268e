"""Keeping one slow result between reruns."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

T = TypeVar("T")


def remembered(slot: str, inputs: object, compute: Callable[[], T]) -> T:
    """Each slot holds only its latest result, so a large table is never in memory twice."""
    slots = st.session_state.setdefault("remembered", {})
    if slot not in slots or slots[slot][0] != inputs:
        slots.pop(slot, None)
        slots[slot] = inputs, compute()
    return slots[slot][1]


def forget_all() -> None:
    st.session_state.pop("remembered", None)
