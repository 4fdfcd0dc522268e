"""Reading a file, with the user's corrections and answers to doubts."""

from dataclasses import replace
from typing import Any, get_args

import pandas as pd
import streamlit as st

from engine._wording import quoted
from engine.tables._columns import Kind
from engine.tables._conventions import Doubt
from engine.tables._files import load_grid
from engine.tables._grid import Grid
from engine.tables._reading import Corrections, Reading, interpret
from engine.tables._table import Table
from pages.parts.choices import kept, lasting_multiselect
from pages.parts.memory import remembered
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
            left_out, types = _column_corrections(key, first.table)
        if as_text:
            types = {column: types.get(column, "text") for column in first.table.kinds}
        if types:
            corrections = replace(corrections, types=types)
            reading = _reading(f"{slot}-typed", key, grid, corrections)
        doubts = {doubt.option: doubt for doubt in reversed(reading.doubts) if doubt.column not in left_out}
        if doubts:
            settled = {option: _ask_about(key, doubt) for option, doubt in doubts.items()}
            if None in settled.values():
                return None
            corrections = replace(corrections, **settled)
            reading = _reading(f"{slot}-settled", key, grid, corrections)
        table = reading.table.without(left_out)
        table = replace(table, frame=table.frame.set_axis(pd.Index(reading.row_numbers, name="Row")))
        if len(first.table.kinds) == 1 and reading.header_row and corrections.header_row is None:
            st.warning(
                f"{plain(quoted(first.table.frame.columns[0]))} is taken as the list's heading. If it belongs to the "
                "list, set the header row to 0 under **Correct how it was read**."
            )
        draw_preview(table, reading)
        chosen = ChosenTable(file.name, table, f"{slot}-{file.id}", f"{key}-{hash((repr(corrections), *left_out))}")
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
    header_row = st.number_input(
        "Header row (0 if none)", 0, value=None, **kept(f"{key}-header"), placeholder="Automatic"
    )
    last_row = st.number_input("Last row of data", 1, value=None, **kept(f"{key}-last"), placeholder="Automatic")
    return Corrections(header_row, last_row)


def _column_corrections(key: str, table: Table) -> tuple[list[str], dict[str, Kind]]:
    left, right = st.columns(2)
    with left:
        left_out = lasting_multiselect("Leave out columns", list(table.kinds), key=f"{key}-left-out")
    with right:
        retyped = lasting_multiselect("Change the type of columns", list(table.kinds), key=f"{key}-retyped")
    kinds = list(get_args(Kind))
    types = {
        name: right.selectbox(
            f"Read {plain(name)} as",
            kinds,
            kinds.index(table.kinds[name]),
            KIND_NAMES.__getitem__,
            key=f"{key}-type-{name}",
            persist_state="session",
        )
        for name in retyped
    }
    return left_out, types


def _ask_about(key: str, doubt: Doubt) -> Any:
    return st.radio(
        f"{plain(doubt)} Which is meant?",
        list(doubt.readings),
        index=None,
        format_func=lambda reading: plain(doubt.readings[reading]),
        horizontal=True,
        **kept(f"{key}-{doubt.option}"),
    )
