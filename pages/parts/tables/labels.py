"""Typing labels for a table's columns and codes."""

from dataclasses import replace
from functools import partial

import streamlit as st

from engine.tables import Codebook, Table, as_labels
from pages.parts.display import plain
from pages.parts.drafts import remembered
from pages.parts.forms import has_picks, kept, lasting_multiselect
from pages.parts.tables.reading import ChosenTable

_MOST_TYPED = 20  # codes of one column


def draw_labels(chosen: ChosenTable, first: Codebook | None = None) -> ChosenTable:
    """Let the user label a table, and give it with the labels in place of its codes. At first they are those given."""
    table, key, first = chosen.table, f"labels-{chosen.source}", first or Codebook()
    names, values = {}, {}
    with st.expander("Labels: your own words for columns and codes", expanded=bool(first) or has_picks(key)):
        default = list(dict.fromkeys([*first.names, *first.values]))
        for column in lasting_multiselect("Label these columns", list(table.frame), key=key, default=default):
            with st.container(horizontal=True):
                names[column] = _typed(f"**{plain(column)}**", first.names.get(column, ""), f"{key}-{column}", 320)
                known = first.values.get(column, {})
                codes = remembered(f"codes-{column}", chosen.identity, partial(_codes, table, column))
                values[column] = {
                    code: _typed(plain(code), known.get(code, ""), f"{key}-{column}={code}", 150) for code in codes
                }
    if not (codebook := Codebook(names, values).for_columns(table.frame)):
        return chosen
    identity = f"{chosen.identity}-{hash(repr(codebook))}"
    return replace(chosen, table=remembered(key, identity, lambda: table.with_step(codebook)), identity=identity)


def _typed(label: str, first: str, key: str, width: int) -> str:
    return st.text_input(label, first, max_chars=70, placeholder="As it is", width=width, **kept(key))


def _codes(table: Table, column: str) -> list[str]:
    cells = table.frame[column]
    return list(as_labels(cells).categories) if table.kinds[column] != "date" and cells.nunique() <= _MOST_TYPED else []
