"""Widgets whose choices outlive changes around them."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

import streamlit as st

from engine.wording import distinct_names
from pages.parts import address, drafts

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
    wishes: dict[T, bool] = dict(drafts.value(f"wishes-{key}", {}))
    wanted = dict.fromkeys(default, True) | wishes
    picks = [item for item, is_wanted in wanted.items() if is_wanted and item in offered]
    widget = f"{key}-{drafts.current_id()}-{hash((tuple(offered), tuple(default)))}"

    def note_change() -> None:
        now = st.session_state[widget]
        for item in [*(item for item in picks if item not in now), *(item for item in now if item not in picks)]:
            wishes.pop(item, None)
            wishes[item] = item in now
        for item in withdrawn(key, offered):
            del wishes[item]
        drafts.keep(f"wishes-{key}", wishes)

    return st.multiselect(label, offered, picks, format_func, key=widget, help=help, on_change=note_change)


def has_picks(key: str) -> bool:
    """Whether a `lasting_multiselect` has a choice in force, so that the fold around it should stay open."""
    wishes: dict[object, bool] = drafts.value(f"wishes-{key}", {})
    return any(wishes.values())


def withdrawn(key: str, offered: Sequence[T]) -> list[T]:
    """Picks that are no longer on offer. The user's next change clears them."""
    wishes: dict[T, bool] = drafts.value(f"wishes-{key}", {})
    return [item for item, is_wanted in wishes.items() if is_wanted and item not in offered]


def tied(name: str, value: object, save: Callable[[Any], object]) -> dict[str, Any]:
    """The key and callback of a widget that shows a stored value.

    When something else changes the value, the widget gets a new key, so the browser cannot send the old one back.
    """
    renewals = st.session_state.setdefault("renewals", Counter())
    renewals[name] += st.session_state.get(f"{name}-{renewals[name]}", value) != value
    key = f"{name}-{renewals[name]}"
    return {"key": key, "on_change": lambda: save(st.session_state[key])}


def optional_column(
    label: str, columns: list[str], default: str | None, key: str, *, none: str = "(none)"
) -> str | None:
    index = columns.index(default) + 1 if default in columns else 0
    return st.selectbox(
        label, [None, *columns], index, lambda name: none if name is None else name, **kept(f"{key}-{default}")
    )


def bound_choice(label: str, titles: Mapping[str, str], default: str, *, key: str, width: int) -> str:
    """Pick what the page is about, among `titles` by id. Returns the id, which `address.chosen` keeps."""
    current = address.chosen(key, titles, default)
    ids = dict(zip(distinct_names(titles.values()), titles, strict=True))
    position = list(titles).index(current)
    tie = tied(f"picker-{key}", list(ids)[position], lambda title: st.session_state.update({key: ids[title]}))
    st.selectbox(label, list(ids), position, label_visibility="collapsed", width=width, **tie)
    return current


def kept(key: str) -> dict[str, Any]:
    """Give the keywords that make a widget's value outlive being hidden and a reload, within its study."""
    return {"key": drafts.widget_key(key), "persist_state": "session"}
