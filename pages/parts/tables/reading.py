"""Reading a file on the page: its preview, and the corrections that the user can make."""

from dataclasses import dataclass, field, replace
from typing import Any, cast, get_args

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.tables import (
    MOST_LABELS,
    Corrections,
    Doubt,
    Grid,
    Kind,
    Reading,
    Table,
    Translation,
    as_labels,
    interpret,
    likely_merges,
    load_grid,
    typed_list,
    with_dictionary,
)
from engine.wording import counted, listed, named, quoted
from pages.parts.display import explained, plain, show_rows
from pages.parts.drafts import remembered
from pages.parts.forms import kept, lasting_multiselect, number_box

_PREVIEW_ROWS = 50
_MOST_NOTES = 10
KIND_NAMES = {"number": "Numbers", "date": "Dates", "category": "Categories", "text": "Text or identifiers"}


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


def draw_preview(table: Table, reading: Reading | None = None) -> None:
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
            KIND_NAMES[table.kinds[name]] + (f" ({table.units[name]})" if name in table.units else "") for name in frame
        ],
        "Blanks": [int(frame[name].isna().sum()) for name in frame],
    }
    codes = [Translation(table.steps, ()).name(name) for name in frame]
    if codes != list(frame):
        summary["In the file"] = codes
    if reading is not None and any(code in reading.bounds for code in codes):
        summary["Bounds"] = [reading.bounds.get(code, 0) for code in codes]
    left.dataframe(pd.DataFrame(summary), hide_index=True, height=height, alt="Each column's type and blanks")
    with right:
        show_rows(frame.head(_PREVIEW_ROWS), height=height, hide_index=False, alt="The first rows")


def read_file(
    slot: str, file: Upload, as_text: bool, first_sheet: str | None = None, dictionary: Upload | None = None
) -> ChosenTable | None:
    # The corrections stand below the preview, but are needed first, and stay in reach when reading fails.
    result = st.container()
    with st.expander("Correct how it was read"):
        rows_box, columns_box = st.container(horizontal=True), st.container()
    key = f"{slot}-{file.id}"
    encoding = rows_box.text_input("Text encoding", **kept(f"{key}-encoding"), placeholder="Automatic").strip() or None
    with result, explained():
        grid = _grid(slot, key, file.raw, encoding, first_sheet)
        key = f"{key}-{grid.sheet}-{encoding}"
        if dictionary:
            bare, key = grid, f"{key}-{dictionary.id}"
            grid = remembered(f"{slot}-dictionary", key, lambda: with_dictionary(bare, dictionary.raw))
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
        if reading.codebook and not as_text:
            coded = table
            table = remembered(f"{slot}-labelled", identity, lambda: coded.with_step(reading.codebook))
        levels = {} if as_text else remembered(f"{slot}-levels", identity, lambda: _few_levels(table))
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
