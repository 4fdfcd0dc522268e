"""What the three ways of giving options have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import streamlit as st

from engine._wording import named, quoted
from engine.errors import InputError
from engine.preferences._directions import Way
from engine.preferences._range_space import RangeSpace
from engine.preferences._settings import Goal
from engine.preferences._table_space import TableSpace
from engine.tables._table import Table
from pages.parts import drafts
from pages.parts.choices import has_picks, lasting_multiselect
from pages.parts.tables.chosen import ChosenTable
from pages.parts.text import plain

T = TypeVar("T")
_MOST_LEVELS_OFFERED = 12


@dataclass(frozen=True)
class Draft:
    make_space: Callable[[], TableSpace | RangeSpace]
    goal: Goal = "both"
    name_column: str | None = None
    table: ChosenTable | None = None


def row_count(key: str, *, start: int, most: int) -> int:
    return min(start + drafts.value(f"{key}-added", 0), most)


def add_row_button(key: str, label: str) -> None:
    added = f"{key}-added", drafts.value(f"{key}-added", 0) + 1
    st.button(label, type="tertiary", icon=":material/add:", on_click=drafts.keep, args=added)


def by_name(rows: list[tuple[str, T]]) -> dict[str, T]:
    names = [name for name, _ in rows]
    if repeats := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{quoted(repeats[0])} is named twice. Give each line a name of its own.")
    return dict(rows)


def point_out_unfinished(names: list[str], needs: str) -> None:
    if names:
        st.warning(plain(f"Not used yet: {named(names)}. Each line needs {needs}."))


def ask_directions(table: Table, attributes: list[str], key: str) -> dict[str, Way]:
    ordered = [name for name in attributes if table.kinds[name] in ("number", "date")]
    levels = [
        (name, level)
        for name in attributes
        if name not in ordered and len(found := table.frame[name].dropna().unique()) <= _MOST_LEVELS_OFFERED
        for level in found
    ]
    with st.expander(
        "Say which way is better (optional)", any(has_picks(f"{way}-{key}") for way in ("higher", "lower", "best"))
    ):
        st.caption("This gives the model a head start. Answers that go the other way overrule it, and are pointed out.")
        left, middle, right = st.columns(3)
        with left:
            higher = lasting_multiselect("Higher (or later) is better", ordered, key=f"higher-{key}")
        with middle:
            others = [name for name in ordered if name not in higher]
            lower = lasting_multiselect("Lower (or earlier) is better", others, key=f"lower-{key}")
        with right:
            best = lasting_multiselect(
                "Best levels, from the top down", levels, key=f"best-{key}", format_func=": ".join
            )
    directions: dict[str, Way] = dict.fromkeys(higher, "higher") | dict.fromkeys(lower, "lower")
    return directions | {name: [level for other, level in best if other == name] for name, _ in best}
