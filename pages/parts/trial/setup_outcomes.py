"""Asking for the safety outcomes and the objective. Neither a direction nor a margin is guessed."""

from collections.abc import Collection

import streamlit as st

from engine.policies._column_kinds import number_columns
from engine.trials._baseline import check_graded
from engine.trials._protocol import MOST_SAFETY_OUTCOMES, Measure
from pages.parts.choices import kept
from pages.parts.numbers import number_box
from pages.parts.tables.chosen import ChosenTable
from pages.parts.text import plain

_RANGES = "If it should stay near a target, as an INR should, add a column with its distance from that, and use it."


def ask_measures(history: ChosenTable, taken: Collection[str]) -> tuple[tuple[Measure, ...], Measure] | None:
    table, key = history.table, history.source
    numbers = number_columns(table)
    offered = [
        name
        for name in table.frame
        if name not in taken and (name in numbers or table.frame[name].head(5_000).nunique() == 2)
    ]
    left, right = st.columns(2, gap="large")
    with left:
        names = st.multiselect(
            "What must not get much worse?",
            offered,
            **kept(f"safety-{key}"),
            max_selections=MOST_SAFETY_OUTCOMES,
            select_all=False,
        )
        for name in names:
            check_graded(name, table.frame[name].dropna().unique())
        safety = [_ask_measure(history, name, has_margin=True) for name in names]
    with right:
        goal = st.selectbox(
            "What should improve?", offered, None, **kept(f"objective-{key}"), help="It may be a safety outcome too."
        )
        objective = (
            None
            if goal is None
            else safety[names.index(goal)]
            if goal in names
            else _ask_measure(history, goal, has_margin=False)
        )
    if not names or objective is None or None in safety:
        st.info("Name a safety outcome with its margin, and an objective, and say which way is better.")
        return None
    return tuple(filter(None, safety)), objective


def _ask_measure(history: ChosenTable, name: str, *, has_margin: bool) -> Measure | None:
    key, unit, margin = f"{history.source}-{name}", history.table.units.get(name, ""), 0.0
    with st.container(horizontal=True, gap="medium"):
        ways = ("higher", "lower") if history.table.kinds[name] == "number" else ("yes", "no")
        way = st.radio(f"Better {plain(name)} is", ways, None, horizontal=True, help=_RANGES, **kept(f"way-{key}"))
        if has_margin:
            about = "How much worse than under standard care one case may do, in this column's units."
            typed = number_box(
                "Tolerable margin",
                unit=unit,
                low=0,
                **kept(f"margin-{key}"),
                help=about,
                width=200,
            )
            if typed is None:
                return None
            margin = typed
    return None if way is None else Measure(name, way == ways[1], margin, unit)
