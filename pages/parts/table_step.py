"""The one way that a table enters the app: choose it, see what was understood, correct it."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, get_args

import pandas as pd
import streamlit as st

from engine._wording import counted, quoted
from engine.study._contents import Contents
from engine.tables._columns import Kind
from engine.tables._conventions import Doubt
from engine.tables._files import load_grid
from engine.tables._grid import Grid
from engine.tables._reading import Corrections, Reading, Table, interpret
from pages.parts.charts import show_table
from pages.parts.choices import lasting_multiselect
from pages.parts.memory import remembered
from pages.parts.text import explained, plain

_UPLOAD, _PASTE, _STORED = "Upload a file", "Paste or type", "From this study"
_NONE, _SIBLING = "None", "Another sheet of that file"
_PREVIEW_ROWS = 50
_MOST_NOTES = 10
_KINDS = {"number": "Numbers", "date": "Dates", "category": "Categories", "text": "Text or identifiers"}


@dataclass(frozen=True)
class Upload:
    name: str
    id: str
    raw: bytes = field(repr=False)


@dataclass(frozen=True)
class ChosenTable:
    name: str
    table: Table  # its frame is indexed by the row numbers in the user's file
    source: str  # the same for as long as the file is, so that choices about its columns outlive corrections
    identity: str  # changes whenever the table does
    is_stored: bool = False
    workbook: Upload | None = None  # its file, if that has other sheets
    other_sheets: tuple[str, ...] = ()


def table_step(
    key: str,
    *,
    example: str,
    study: Contents | None = None,
    as_text: bool = False,
    beside: ChosenTable | None = None,
    sheet_names: str = "",
) -> ChosenTable | None:
    """None until there is a table with no open doubt. Nothing is stored here.

    With `as_text`, cells are kept as they were written, for tables that hold names. A table `beside` another is
    optional, and may be a sheet of the same file: at first one whose name matches the pattern `sheet_names`.
    """
    stored = study.table_names if study else []
    sources = [_UPLOAD, _PASTE, *([_STORED] if stored else [])]
    siblings = beside.other_sheets if beside else ()
    likely = next((name for name in siblings if re.search(sheet_names, name, re.IGNORECASE)), None)
    if beside:
        sources = [_NONE, *([_SIBLING] if siblings else []), *sources]
    source = st.radio(
        "Where is the table?",
        sources,
        int(likely is not None),
        horizontal=True,
        key=_source_key(key, beside),
        persist_state="page",
        label_visibility="collapsed",
    )
    if source == _NONE:
        return None
    if beside and beside.workbook and source == _SIBLING:
        return _read(key, beside.workbook, as_text, first_sheet=likely or siblings[0])
    if study and source == _STORED:
        name = st.selectbox("Table", stored, key=f"{key}-stored")
        table = remembered(f"{key}-table", (study.id, name), lambda: study.table(name))
        _preview(table)
        return ChosenTable(name, table, f"{study.id}-{name}", f"{study.id}-{name}", is_stored=True)
    if source == _PASTE:
        text = st.text_area(
            "Paste cells from a spreadsheet, or type rows with commas between the cells",
            key=f"{key}-text",
            persist_state="page",
            placeholder=example,
            height=160,
        )
        st.button("Read the table", key=f"{key}-read")  # any press hands the text over
        return _read(key, Upload("Typed table", str(hash(text)), text.encode()), as_text) if text.strip() else None
    # Any kind is let through, so that a wrong file gets a message that names the cause.
    file = st.file_uploader("CSV, TSV, text, Excel, OpenDocument or Parquet", key=f"{key}-file")
    return _read(key, Upload(file.name, file.file_id, file.getvalue()), as_text) if file else None


def _source_key(key: str, beside: ChosenTable | None) -> str:
    return f"{key}-source" + (f"-{beside.workbook.id}" if beside and beside.workbook else "")


def is_left_out(key: str, beside: ChosenTable) -> bool:
    """Whether the user wants no such table, as opposed to having one that is not ready."""
    return st.session_state[_source_key(key, beside)] == _NONE


def preselecting(key: str, stored_name: str) -> dict[str, str]:
    """The session state that opens that step on one of the study's tables."""
    return {f"{key}-source": _STORED, f"{key}-stored": stored_name}


def _read(slot: str, file: Upload, as_text: bool, first_sheet: str | None = None) -> ChosenTable | None:
    # The corrections stand below the preview, but are needed first, and stay in reach when reading fails.
    result = st.container()
    with st.expander("Correct how it was read"):
        rows_box, columns_box = st.container(horizontal=True), st.container()
    key = f"{slot}-{file.id}"
    encoding = rows_box.text_input("Text encoding", key=f"{key}-encoding", placeholder="Automatic").strip() or None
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
        _preview(table, reading)
        chosen = ChosenTable(file.name, table, file.id, f"{key}-{hash((repr(corrections), *left_out))}")
        if not (others := tuple(sheet for sheet in grid.sheets if sheet != grid.sheet)):
            return chosen
        return replace(chosen, name=f"{file.name}, {grid.sheet}", workbook=file, other_sheets=others)
    return None


def _grid(slot: str, key: str, raw: bytes, encoding: str | None, first_sheet: str | None) -> Grid:
    with st.spinner("Opening the file…"):
        grid = remembered(f"{slot}-grid", (key, encoding), lambda: load_grid(raw, sheet=first_sheet, encoding=encoding))
    if len(grid.sheets) < 2:
        return grid
    sheet = st.selectbox("Sheet", grid.sheets, grid.sheets.index(grid.sheet), key=f"{key}-sheet", width=320)
    if sheet == grid.sheet:
        return grid
    return remembered(f"{slot}-sheet", (key, sheet), lambda: load_grid(raw, sheet=sheet))


def _reading(slot: str, key: str, grid: Grid, corrections: Corrections) -> Reading:
    with st.spinner("Reading the table…"):
        return remembered(slot, (key, corrections), lambda: interpret(grid, corrections))


def _row_corrections(key: str) -> Corrections:
    header_row = st.number_input("Header row (0 if none)", 0, value=None, key=f"{key}-header", placeholder="Automatic")
    last_row = st.number_input("Last row of data", 1, value=None, key=f"{key}-last", placeholder="Automatic")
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
            _KINDS.__getitem__,
            key=f"{key}-type-{name}",
            persist_state="page",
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
        key=f"{key}-{doubt.option}",
    )


def _preview(table: Table, reading: Reading | None = None) -> None:
    frame = table.frame
    account = f"**{counted(len(frame), 'row')} and {counted(len(frame.columns), 'column')}.**"
    if reading is not None:
        account += f" The header is row {reading.header_row}." if reading.header_row else " There is no header."
        account += "".join(f" {plain(note)}" for note in reading.notes[:_MOST_NOTES])
    else:
        account += "".join(f" {plain(note)}" for note in table.notes[:_MOST_NOTES])
    st.markdown(account)
    if reading is not None and reading.cautions:
        with st.container(height=200 if len(reading.cautions) > 3 else "content", border=False):
            for caution in reading.cautions:
                st.warning(plain(caution))
    left, right = st.columns([2, 3])
    height = min(38 + 35 * max(len(frame), len(frame.columns)), 248)
    summary = {
        "Column": list(frame),
        "Type": [
            _KINDS[table.kinds[name]] + (f" ({table.units[name]})" if name in table.units else "") for name in frame
        ],
        "Blanks": [int(frame[name].isna().sum()) for name in frame],
    }
    left.dataframe(pd.DataFrame(summary), hide_index=True, height=height, alt="Each column's type and blanks")
    with right:
        show_table(frame.head(_PREVIEW_ROWS), height=height, hide_index=False, alt="The first rows")
