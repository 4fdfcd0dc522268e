"""Asking how the history differs from the cases to come, which decides how its rows are weighed."""

from collections.abc import Collection

import pandas as pd
import streamlit as st

from engine.policies._column_kinds import number_columns
from engine.policies._guesses import likely_time
from engine.trials._history import as_times
from engine.trials._protocol import Change, Shift
from pages.parts import studies
from pages.parts.choices import kept
from pages.parts.numbers import number_box
from pages.parts.tables.chosen import ChosenTable
from pages.parts.tables.step import is_left_out, table_step
from pages.parts.text import plain

_ESTIMATED, _RANDOM, _LOGGED = (
    "By judgement; estimate the chances",
    "At random, alike for all",
    "With chances that were logged",
)
_CHANGES: dict[Change, str] = {
    "none": "Nothing",
    "population": "The kind of case, at one time",
    "outcomes": "Standard care's outcomes, at one time",
    "drift": "Its outcomes, gradually",
}


def ask_shift(history: ChosenTable, taken: Collection[str]) -> tuple[Shift, ChosenTable | None] | None:
    """With a sample of the population to come. None while a question is open."""
    key, numbers = history.source, [name for name in number_columns(history.table) if name not in taken]
    left, right = st.columns(2, gap="large")
    with left:
        how = st.radio(
            "Where past cases did not get standard care, that was decided",
            (_ESTIMATED, _RANDOM, _LOGGED),
            **kept(f"policy-{key}"),
        )
        chance = (
            st.selectbox("The chance of the action taken is in", numbers, None, **kept(f"chance-{key}"))
            if how == _LOGGED
            else None
        )
    with right:
        change = st.radio(
            "What changed during the history?", list(_CHANGES), 0, _CHANGES.__getitem__, **kept(f"change-{key}")
        )
        timing = (None, 0.0) if change == "none" else _ask_timing(history, change, taken)
    population = None
    if change != "population":
        st.markdown("If the cases to come are another population, bring a sample of them, with the context columns.")
        population = table_step(
            "target", example="Weight\n88\n93", study=studies.open_contents(), beside=history, sheet_names="popul"
        )
        if population is None and not is_left_out("target", history):
            return None
    if timing is None or (how == _LOGGED and chance is None):
        return None
    return Shift(how == _RANDOM, chance, change, *timing), population


def _ask_timing(history: ChosenTable, change: Change, taken: Collection[str]) -> tuple[str, float] | None:
    table, key = history.table, history.source
    offered = [name for name, kind in table.kinds.items() if kind in ("date", "number") and name not in taken]
    guess = likely_time(offered) or next((name for name in offered if table.kinds[name] == "date"), None)
    if (
        name := st.selectbox(
            "The date or order of a case is in", offered, offered.index(guess) if guess else None, **kept(f"time-{key}")
        )
    ) is None:
        return None
    if change == "drift":
        st.caption("Older rows then count less, and the trial needs about one new control row for each case.")
        return name, 0
    label, column = f"The change holds from {plain(name)}", table.frame[name]
    if table.kinds[name] == "number":
        since = number_box(label, **kept(f"since-{key}-{name}"))
        return None if since is None else (name, since)
    day = st.date_input(label, None, column.min(), column.max(), **kept(f"since-{key}-{name}"))
    return None if day is None else (name, float(as_times(pd.Series([pd.Timestamp(day)]))[0]))
