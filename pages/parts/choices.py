"""A multiselect whose picks outlive changes to what it offers."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import streamlit as st

T = TypeVar("T", bound=Hashable)


def lasting_multiselect(
    label: str,
    offered: Sequence[T],
    *,
    key: str,
    default: Sequence[T] = (),
    format_func: Callable[[T], str] = str,
    help: str | None = None,
) -> list[T]:
    """What the user added or removed is kept under `key`, and applied to whatever is offered later."""
    wishes: dict[T, bool] = st.session_state.setdefault(f"wishes-{key}", {})
    wanted = dict.fromkeys(default, True) | wishes
    picks = [item for item, is_wanted in wanted.items() if is_wanted and item in offered]
    widget = f"{key}-{hash((tuple(offered), tuple(default)))}"

    def note_change() -> None:
        now = st.session_state[widget]
        for item in [*(item for item in picks if item not in now), *(item for item in now if item not in picks)]:
            wishes.pop(item, None)
            wishes[item] = item in now
        for item in withdrawn(key, offered):
            del wishes[item]

    return st.multiselect(label, offered, picks, format_func, key=widget, help=help, on_change=note_change)


def withdrawn(key: str, offered: Sequence[T]) -> list[T]:
    """Picks that are no longer on offer. The user's next change clears them."""
    wishes = st.session_state.get(f"wishes-{key}", {})
    return [item for item, is_wanted in wishes.items() if is_wanted and item not in offered]
