"""From a grid to a typed table, with an account of everything that was decided on the way."""

import warnings
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.errors import InputError, InputWarning
from engine.tables._codebook import Codebook, redcap_codebook
from engine.tables._columns import Column, Doubt, Kind, examine
from engine.tables._files import Source, load_grid, read_bytes
from engine.tables._grid import Grid, check_shape
from engine.tables._labels import TRUTHS, as_labels, folded, matched
from engine.tables._layout import Layout, find_layout
from engine.tables._missing import MISSING
from engine.tables._table import Table, note_on_rows, notes_without
from engine.tables._values import Corrections, Typist
from engine.wording import counted, listed, named, quoted, shortened


@dataclass(frozen=True)
class Reading:
    table: Table
    header_row: int  # 0: none
    row_numbers: np.ndarray  # of each row of the table, in the user's file
    notes: list[str]  # what was tidied
    cautions: list[str]  # what was lost, or may be wrong
    doubts: list[Doubt]  # to be settled before the table is used
    codes: dict[str, list[str]]  # by column, the values that the reader took to mean blank
    bounds: dict[str, int]  # by column, how many cells such as <5 it has
    hidden: list[str]  # the columns that the sheet hides
    codebook: Codebook  # what the file or its dictionary labels; the table still has its codes

    def without(self, columns: list[str]) -> "Reading":
        return replace(
            self,
            table=self.table.without(columns),
            notes=notes_without(self.notes, columns),
            cautions=notes_without(self.cautions, columns),
            doubts=[doubt for doubt in self.doubts if doubt.column not in columns],
        )


class DoubtError(InputError):
    """It keeps the doubt, so that the command can name its own flags."""

    def __init__(self, doubt: Doubt) -> None:
        super().__init__(doubt)
        self.doubt = doubt

    def __str__(self) -> str:
        return f"{self.doubt} Say which with {' or '.join(self.doubt.arguments)}."


def read_table(
    path_or_binary_file: Source,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    last_row: int | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    types: Mapping[str, Kind] | None = None,
    missing: Mapping[str, Collection[object]] | None = None,
    merge_levels: Mapping[str, Mapping[str, str]] | None = None,
    hidden_columns: bool = False,
    dictionary: Source | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, text, Excel, OpenDocument, Parquet, SPSS, Stata or SAS file as it was saved or typed.

    The keywords are needed only to correct the reader.

    Parameters
    ----------
    sheet : name of the sheet; by default the first visible one that holds a table.
    encoding : for text that is not UTF-8, UTF-16 or Windows-1252.
    header_row, last_row : row numbers as a spreadsheet shows them. Header row 0 means no header.
    decimal : "." or ",", for cells such as 1,250 that can be read both ways.
    day_first : for dates such as 01/02/2024 that can be read both ways.
    types : "number", "date", "category" or "text", by column name.
    missing : by column name, the codes that stand for a missing value, as in {"age": [999]}. They replace those that
        the reader would find there, so an empty list keeps a real 999.
    merge_levels : by column name, the new name of each level that changes, as in {"sex": {"F": "female"}}.
    hidden_columns : whether to read the columns that a sheet hides.
    dictionary : the REDCap data dictionary of an export.

    Returns
    -------
    DataFrame
        If any column has a unit, `attrs["units"]` gives the units by column name. Labelled codes are read as their
        labels, unless `types` asks for numbers. `attrs["labels"]` and `attrs["value_labels"]` hold the labels.

    Raises
    ------
    InputError
        If the file is empty, damaged, too large or ambiguous.

    Warns
    -----
    InputWarning
        If a cell, such as a word among numbers or an age of 999, was read as blank, or a row or column was left out.
    """
    corrections = Corrections(header_row, last_row, decimal, day_first, types or {}, missing or {})
    merges = merge_levels or {}
    if not isinstance(merges, Mapping) or not all(isinstance(names, Mapping) for names in merges.values()):
        raise InputError(
            f"merge_levels must give new names by column, as in {{'sex': {{'F': 'female'}}}}, not {merge_levels!r}."
        )
    grid = load_grid(read_bytes(path_or_binary_file), sheet=sheet, encoding=encoding)
    if dictionary is not None:
        grid = with_dictionary(grid, read_bytes(dictionary))
    reading = interpret(grid, corrections)
    durations = _durations(grid, reading)
    cautions = []
    if reading.hidden and not hidden_columns:
        cautions.append(f"Left out {named(reading.hidden)}, which the sheet hides. hidden_columns=True reads them.")
        reading = reading.without(reading.hidden)
    for argument, given in {"types": corrections.types, "missing": corrections.missing, "merge_levels": merges}.items():
        if unknown := [name for name in given if name not in reading.table.kinds]:
            raise InputError(f"{argument} names {named(unknown)}, but the columns are {named(reading.table.kinds)}.")
    if reading.doubts:
        raise DoubtError(reading.doubts[0])
    codebook = reading.codebook.for_columns(reading.table.kinds)
    table = reading.table.with_step(Codebook(values=codebook.values))
    for name, new_names in merges.items():
        levels = as_labels(table.frame[name]).categories
        if unknown := [old for old in new_names if not matched(levels, [str(old)])]:
            cautions.append(f"{quoted(name)} has no level {named(unknown)} to merge. It has {named(levels)}.")
    for caution in cautions + reading.cautions:
        warnings.warn(caution, InputWarning, stacklevel=2)
    frame = _in_pandas_types(table.with_merged_levels(merges), durations, as_given=corrections.types)
    frame.attrs |= {
        key: labels for key, labels in (("labels", codebook.names), ("value_labels", codebook.values)) if labels
    }
    return frame


def with_dictionary(grid: Grid, raw: bytes) -> Grid:
    """Add the labels of a REDCap data dictionary to its export."""
    dictionary = load_grid(raw)
    codebook = redcap_codebook(dictionary.rows(range(len(dictionary))))
    if not codebook.for_columns({cell for row in grid.rows(range(min(len(grid), 20))) for cell in row}):
        raise InputError(
            f"The dictionary describes {named(codebook.names, most=3)}, and the table has none of those columns. Bring "
            "the same project's dictionary, and its export as raw data, not as labels."
        )
    return replace(grid, labels=grid.labels | codebook.names, value_labels=grid.value_labels | codebook.values)


def _usable_labels(grid: Grid, layout: Layout, corrections: Corrections) -> Codebook:
    """Keep the labels of codes for the columns that hold little else, and that the user has not typed otherwise."""
    codebook = Codebook(grid.labels, grid.value_labels).for_columns(layout.columns)

    def is_coded(name: str) -> bool:
        counts = _take(grid.columns[layout.columns[name]], layout.rows).value_counts()
        by_cell = dict(zip(counts.field(0).to_pylist(), counts.field(1).to_pylist(), strict=True))
        filled = {cell: count for cell, count in by_cell.items() if cell not in MISSING}
        return corrections.types.get(name, "category") == "category" and codebook.covers(name, filled)

    return Codebook(codebook.names, {name: labels for name, labels in codebook.values.items() if is_coded(name)})


def _durations(grid: Grid, reading: Reading) -> list[str]:
    """The columns that the file declares to be durations. Such a file has no column that the reader skips."""
    return [
        name for name, kind in zip(reading.table.kinds, grid.types.values(), strict=False) if pa.types.is_duration(kind)
    ]


def _in_pandas_types(table: Table, durations: list[str], *, as_given: Collection[str]) -> pd.DataFrame:
    """Pages show TRUE as a label and a duration in hours. A program expects booleans and timedeltas."""
    frame, units = table.frame, dict(table.units)
    for name, kind in table.kinds.items():
        if name in as_given:
            continue
        if name in durations and kind == "number":
            frame[name] = pd.to_timedelta((frame[name] * 3.6e9).round(), unit="us")
            del units[name]
        elif kind == "category" and frame[name].dtype == "str" and (truths := _as_truths(frame[name])) is not None:
            frame[name] = truths
    if units:
        frame.attrs["units"] = units
    return frame


def _as_truths(column: pd.Series) -> pd.Series | None:
    first = column.first_valid_index()
    if first is None or folded(column[first]) not in TRUTHS:
        return None
    numbers = column.map({label: TRUTHS.get(folded(label)) for label in column.dropna().unique()})
    return numbers.astype("boolean" if column.hasnans else bool) if numbers.count() == column.count() else None


def interpret(grid: Grid, corrections: Corrections) -> Reading:
    layout = find_layout(grid, header_row=corrections.header_row, last_row=corrections.last_row)
    check_shape(len(layout.rows), len(layout.columns))
    codebook = _usable_labels(grid, layout, corrections)
    # Where a file says what its codes mean, none is taken for a missing value by a guess.
    declared = dict.fromkeys([*codebook.values, *grid.declared_missing], ())
    corrections = replace(corrections, missing={**declared, **corrections.missing})

    def examined(name: str) -> Column:
        position = layout.columns[name]
        stored_as_text = "string" in str(grid.types.get(position))
        blanks = [str(code) for code in corrections.missing.get(name, ())]
        return examine(_take(grid.columns[position], layout.rows), corrections.types.get(name), stored_as_text, blanks)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow works without holding Python's lock
        columns = dict(zip(layout.columns, pool.map(examined, layout.columns), strict=True))
    typist = Typist(grid, layout, corrections, columns)
    frame = pd.DataFrame({name: typist.values(name) for name in columns}, copy=False)
    notes, cautions = _account_of_rows(grid, layout, corrections)
    notes += [
        f"In {quoted(name)}, the file declares {listed(codes)} as missing."
        for name, codes in grid.declared_missing.items()
    ]
    notes, cautions = notes + typist.notes, cautions + typist.cautions
    hidden = [name for name, position in layout.columns.items() if position in grid.hidden_columns]
    return Reading(
        Table(frame, typist.kinds, typist.units, cautions + notes),
        0 if layout.header is None else layout.header + 1,
        layout.rows + 1,
        notes,
        cautions,
        typist.doubts,
        typist.codes,
        typist.bounds,
        hidden if len(hidden) < len(columns) else [],
        codebook,
    )


def _take(cells: pa.Array, rows: np.ndarray) -> pa.Array:
    unbroken = rows[-1] - rows[0] + 1 == len(rows)
    return cells.slice(rows[0], len(rows)) if unbroken else cells.take(rows)


def _account_of_rows(grid: Grid, layout: Layout, corrections: Corrections) -> tuple[list[str], list[str]]:
    notes: list[str] = []
    cautions: list[str] = []
    if layout.header is None and corrections.header_row is None:
        cautions.append(
            f"Row {layout.rows[0] + 1} looks like data, so the table is read without a header. If that row "
            "names the columns, set it as the header row."
        )
    for reason in dict.fromkeys(layout.left_out.values()):
        rows = sorted(row for row, why in layout.left_out.items() if why == reason)
        starts = (shortened(" ".join(filter(None, cells)), 40) for cells in grid.rows(rows[:3]))
        places = (f"row {row + 1:,} ({quoted(start)})" for row, start in zip(rows, starts, strict=False))
        (cautions if reason.is_guess else notes).append(note_on_rows(reason.text, places, len(rows)))
    if grid.far_rows:
        places = (f"row {row + 1:,}" for row in grid.far_rows[:3])
        cautions.append(note_on_rows("stray cells far below the table", places, len(grid.far_rows)))
    if hidden := layout.count_among(grid.hidden_rows):
        cautions.append(
            f"The table includes {counted(hidden, 'row')} that the sheet hides or filters out. To do without such "
            "rows, copy the visible ones to a new sheet."
        )
    if layout.blank_rows:
        notes.append(f"Skipped {counted(layout.blank_rows, 'blank row')}.")
    return notes, cautions
