"""Reading a file, with the user's corrections and answers to doubts."""

from dataclasses import replace
from typing import Any, cast, get_args

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine._wording import listed, named, quoted
from engine.tables._columns import Kind
from engine.tables._conventions import Doubt
from engine.tables._files import load_grid
from engine.tables._grid import Grid
from engine.tables._labels import MOST_LABELS, as_labels
from engine.tables._merging import likely_merges
from engine.tables._reading import Reading, interpret
from engine.tables._table import Table
from engine.tables._typed import typed_list
from engine.tables._values import Corrections
from pages.parts.choices import kept, lasting_multiselect
from pages.parts.memory import remembered
from pages.parts.numbers import number_box
from pages.parts.tables.chosen import ChosenTable, Upload
from pages.parts.tables.preview import KIND_NAMES, draw_preview
from pages.parts.text import explained, plain


def read_file(slot: str, file: Upload, as_text: bool, first_sheet: str | None = None) -> ChosenTable | None:
    # The corrections stand below the preview, but are needed first, and stay in reach when reading fails.
    result = st.container()
    with st.expander("Correct how it was read"):
        rows_box, columns_box = st.container(horizontal=True), st.container()
    key = f"{slot}-{file.id}"
    encoding = rows_box.text_input("Text encoding", **kept(f"{key}-encoding"), placeholder="Automatic").strip() or None
    with result, explained():
        grid = _grid(slot, key, file.raw, encoding, first_sheet)
        key = f"{key}-{grid.sheet}-{encoding}"
        with rows_box:
            corrections = _row_corrections(key)
        reading = first = _reading(f"{slot}-first", key, grid, corrections)
        with columns_box:
            left_out, types = _column_corrections(key, first)
            missing = _missing_codes(key, first)
        if as_text:
            types = {column: types.get(column, "text") for column in first.table.kinds}
        if types or missing:
            corrections = replace(corrections, types=types, missing=missing)
            reading = _reading(f"{slot}-typed", key, grid, corrections)
        if doubts := reading.without(left_out).doubts:
            if (settled := _settled(key, corrections, doubts)) is None:
                return None
            corrections = settled
            reading = _reading(f"{slot}-settled", key, grid, corrections)
        if hidden := [name for name in reading.hidden if name in left_out]:
            st.warning(
                f"Left out {plain(named(hidden))}, which the sheet hides. **Correct how it was read** can undo that."
            )
        reading = reading.without(left_out)
        table = replace(reading.table, frame=reading.table.frame.set_axis(pd.Index(reading.row_numbers, name="Row")))
        identity = f"{key}-{hash((repr(corrections), *left_out))}"
        levels = {} if as_text else remembered(f"{slot}-levels", identity, lambda: _few_levels(reading.table))
        merges = _merges(key, levels, columns_box)
        if merges:
            unmerged, identity = table, f"{identity}-{hash(repr(merges))}"
            table = remembered(f"{slot}-merged", identity, lambda: unmerged.with_merged_levels(merges))
        if len(first.table.kinds) == 1 and reading.header_row and corrections.header_row is None:
            st.warning(
                f"{plain(quoted(first.table.frame.columns[0]))} is taken as the list's heading. If it belongs to the "
                "list, set the header row to 0 under **Correct how it was read**."
            )
        draw_preview(table, reading)
        chosen = ChosenTable(file.name, table, f"{slot}-{file.id}", identity)
        if not (others := tuple(sheet for sheet in grid.sheets if sheet != grid.sheet)):
            return chosen
        return replace(chosen, name=f"{file.name}, {grid.sheet}", workbook=file, other_sheets=others)
    return None


def _grid(slot: str, key: str, raw: bytes, encoding: str | None, first_sheet: str | None) -> Grid:
    with st.spinner("Opening the file…"):
        grid = remembered(f"{slot}-grid", (key, encoding), lambda: load_grid(raw, sheet=first_sheet, encoding=encoding))
    if len(grid.sheets) < 2:
        return grid
    sheet = st.selectbox("Sheet", grid.sheets, grid.sheets.index(grid.sheet), **kept(f"{key}-sheet"), width=320)
    if sheet == grid.sheet:
        return grid
    return remembered(f"{slot}-sheet", (key, sheet), lambda: load_grid(raw, sheet=sheet))


def _reading(slot: str, key: str, grid: Grid, corrections: Corrections) -> Reading:
    with st.spinner("Reading the table…"):
        return remembered(slot, (key, corrections), lambda: interpret(grid, corrections))


def _row_corrections(key: str) -> Corrections:
    header_row, last_row = (
        number_box(label, low=low, whole=True, placeholder="Automatic", **kept(f"{key}-{label}"))
        for label, low in (("Header row (0 if none)", 0), ("Last row of data", 1))
    )
    return Corrections(cast(int | None, header_row), cast(int | None, last_row))


def _column_corrections(key: str, reading: Reading) -> tuple[list[str], dict[str, Kind]]:
    table = reading.table
    left, right = st.columns(2)
    with left:
        left_out = lasting_multiselect(
            "Leave out columns", list(table.kinds), key=f"{key}-left-out", default=reading.hidden
        )
    with right:
        retyped = lasting_multiselect("Change the type of columns", list(table.kinds), key=f"{key}-retyped")
    kinds = list(get_args(Kind))
    types = {
        name: right.selectbox(
            f"Read {plain(name)} as",
            kinds,
            kinds.index(table.kinds[name]),
            KIND_NAMES.__getitem__,
            **kept(f"{key}-type-{name}"),
        )
        for name in retyped
    }
    return left_out, types


def _missing_codes(key: str, reading: Reading) -> dict[str, list[str]]:
    names = lasting_multiselect(
        "Set the codes for missing values in",
        list(reading.table.kinds),
        key=f"{key}-coded",
        help="Such as 999 or UNK. An empty box keeps every value of the column.",
    )
    return {
        name: typed_list(
            st.text_input(
                f"Codes for missing values in {plain(name)}, with semicolons between them",
                "; ".join(reading.codes.get(name, [])),
                **kept(f"{key}-codes-{name}"),
            )
        )
        for name in names
    }


def _merges(key: str, levels: dict[str, list[str]], box: DeltaGenerator) -> dict[str, dict[str, str]]:
    """The new name of each level that changes, by column. Spellings such as F and female are asked about."""
    merges: dict[str, dict[str, str]] = {}
    for name, known in levels.items():
        if likely := likely_merges(known):
            pairs = listed(f"{quoted(old)} as {quoted(new)}" for old, new in likely.items())
            if st.checkbox(f"In {plain(quoted(name))}, read {plain(pairs)}", True, **kept(f"{key}-likely-{name}")):
                merges[name] = likely
    with box:
        for name in lasting_multiselect("Merge levels of", list(levels), key=f"{key}-merged"):
            st.caption(f"Levels of {plain(name)} that get the same name become one.")
            with st.container(horizontal=True):
                typed = {
                    level: st.text_input(
                        plain(level),
                        placeholder=merges.get(name, {}).get(level, level),
                        width=160,
                        max_chars=100,
                        **kept(f"{key}-level-{name}-{level}"),
                    ).strip()
                    for level in levels[name]
                }
            merges[name] = merges.get(name, {}) | {old: new for old, new in typed.items() if new}
    return merges


def _few_levels(table: Table) -> dict[str, list[str]]:
    columns = (table.frame[name] for name, kind in table.kinds.items() if kind != "date")
    few = (
        column for column in columns if column.head(1_000).nunique() <= MOST_LABELS and column.nunique() <= MOST_LABELS
    )
    return {str(column.name): list(as_labels(column).categories) for column in few}


def _settled(key: str, corrections: Corrections, doubts: list[Doubt]) -> Corrections | None:
    """Ask about the file's conventions once, and about each column's codes. None until all are answered."""
    conventions = {doubt.option: doubt for doubt in reversed(doubts) if doubt.option != "missing"}
    answers: dict[str, Any] = {option: _ask_about(key, doubt) for option, doubt in conventions.items()}
    codes = {doubt.column: _ask_about(f"{key}-{doubt.column}", doubt) for doubt in doubts if doubt.option == "missing"}
    if None in [*answers.values(), *codes.values()]:
        return None
    return replace(corrections, **answers, missing={**corrections.missing, **codes})


def _ask_about(key: str, doubt: Doubt) -> Any:
    return st.radio(
        f"{plain(doubt)} Which is meant?",
        list(doubt.readings),
        index=None,
        format_func=lambda reading: plain(doubt.readings[reading]),
        horizontal=True,
        **kept(f"{key}-{doubt.option}"),
    )
