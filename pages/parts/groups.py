"""Asking how cases are split into groups, and which group the others are compared with."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import pandas as pd
import streamlit as st

from engine._wording import quoted
from engine.errors import InputError
from engine.fairness._groups import Grouping
from engine.policies._column_kinds import number_columns
from engine.tables._table import Table
from engine.tables._typed import typed_numbers
from pages.parts.choices import tied
from pages.parts.memory import remembered
from pages.parts.text import plain

_MOST_COLUMNS = 4
Save = Callable[..., None]  # takes `grouping`, `reference` or both


def ask_groups(
    key: str,
    table: Table,
    offered: list[str],
    grouping: Grouping,
    save: Save,
    labels: Callable[[Grouping], pd.Categorical],
    groups_and_reference: Callable[[], tuple[list[str], str]],
) -> None:
    """A grouping that cannot be used is not explained here. The page says why, where its result would be."""
    _columns(key, offered, grouping, save)
    if not grouping.columns:
        return
    reference_box = st.container(width=220)
    with suppress(InputError):
        with st.popover("Bands and groups"):
            for column in grouping.columns:
                if column in number_columns(table):
                    _bands(key, column, grouping, save)
            _left_out(key, labels, grouping, save)
        names, reference = groups_and_reference()
        tie = tied(f"reference-{key}-{grouping}", reference, lambda new: save(reference=new))
        reference_box.selectbox("Compared with", names, names.index(reference), **tie)


def _columns(key: str, offered: list[str], before: Grouping, save: Save) -> None:
    def change(columns: list[str]) -> None:
        cuts = {name: own for name, own in before.cuts.items() if name in columns}
        save(grouping=Grouping(tuple(columns), cuts), reference=None)

    st.multiselect(
        "Groups by",
        offered,
        before.columns,
        max_selections=_MOST_COLUMNS,
        select_all=False,
        help="Several columns give their intersections. A number is cut into bands, and blanks are a group.",
        width=360,
        **tied(f"columns-{key}", list(before.columns), change),
    )


def _bands(key: str, column: str, grouping: Grouping, save: Save) -> None:
    shown = "; ".join(f"{cut:.15g}" for cut in grouping.cuts.get(column, ()))

    def change(typed: str) -> None:
        try:
            save(
                grouping=Grouping(grouping.columns, grouping.cuts | {column: tuple(sorted(set(typed_numbers(typed))))}),
                reference=None,
            )
        except InputError as error:  # a callback would draw it above the title
            st.session_state[f"cut-error-{column}"] = error

    tie = tied(f"cuts-{key}-{column}", shown, change)
    st.text_input(f"Cut {plain(quoted(column))} at", shown, placeholder="Automatic, or such as 25; 45; 65", **tie)
    if problem := st.session_state.pop(f"cut-error-{column}", None):
        st.error(plain(problem))


def _left_out(key: str, labels: Callable[[Grouping], pd.Categorical], grouping: Grouping, save: Save) -> None:
    every = replace(grouping, left_out=())
    names = remembered("group-names", (key, every), lambda: list(labels(every).categories))
    left_out = [name for name in grouping.left_out if name in names]
    tie = tied(f"left-out-{key}-{every}", left_out, lambda new: save(grouping=replace(grouping, left_out=tuple(new))))
    st.multiselect("Leave out these groups", names, left_out, select_all=False, width=380, **tie)
