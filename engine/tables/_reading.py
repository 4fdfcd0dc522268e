"""From a grid to a typed table, with an account of everything that was decided on the way."""

import warnings
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine._wording import counted, listed, named, quoted, shortened
from engine.errors import InputError, InputWarning
from engine.tables._columns import Column, Kind, examine, merged_spellings, text_kind
from engine.tables._conventions import Doubt, agreed, day_order, decimal_mark
from engine.tables._dates import Dates
from engine.tables._files import Source, load_grid, read_bytes
from engine.tables._grid import Grid
from engine.tables._layout import Layout, find_layout
from engine.tables._limits import check_shape
from engine.tables._numbers import Numbers
from engine.tables._table import Table


@dataclass(frozen=True)
class Corrections:
    """What the user has said about a file. None leaves the matter to the reader."""

    header_row: int | None = None
    last_row: int | None = None
    decimal: str | None = None
    day_first: bool | None = None
    types: Mapping[str, Kind] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        for name, row in (("header_row", self.header_row), ("last_row", self.last_row)):
            if row is not None and (not isinstance(row, int) or row < 0):
                raise InputError(f"{name} must be a row number, counted from 1, not {row!r}.")
        for column, kind in self.types.items():
            if kind not in get_args(Kind):
                allowed = named(get_args(Kind), last="or")
                raise InputError(f"The type of {quoted(column)} must be {allowed}, not {kind!r}.")


@dataclass(frozen=True)
class Reading:
    table: Table
    header_row: int  # 0: none
    row_numbers: np.ndarray  # of each row of the table, in the user's file
    notes: list[str]  # what was tidied
    cautions: list[str]  # what was lost, or may be wrong
    doubts: list[Doubt]  # to be settled before the table is used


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
) -> pd.DataFrame:
    """Read a CSV, TSV, text, Excel, OpenDocument or Parquet file as it was saved or typed.

    The keywords are needed only to correct the reader.

    Parameters
    ----------
    sheet : name of the sheet; by default the first visible one that holds a table.
    encoding : for text that is not UTF-8, UTF-16 or Windows-1252.
    header_row, last_row : row numbers as a spreadsheet shows them. Header row 0 means no header.
    decimal : "." or ",", for cells such as 1,250 that can be read both ways.
    day_first : for dates such as 01/02/2024 that can be read both ways.
    types : "number", "date", "category" or "text", by column name.

    Raises
    ------
    InputError
        If the file is empty, damaged, too large or ambiguous.

    Warns
    -----
    InputWarning
        If a cell, such as a word among numbers, was read as blank, or a row was taken for a note or total.
    """
    corrections = Corrections(header_row, last_row, decimal, day_first, types or {})
    grid = load_grid(read_bytes(path_or_binary_file), sheet=sheet, encoding=encoding)
    reading = interpret(grid, corrections)
    if unknown := corrections.types.keys() - reading.table.kinds.keys():
        raise InputError(f"types names {named(sorted(unknown))}, but the columns are {named(reading.table.kinds)}.")
    if reading.doubts:
        doubt = reading.doubts[0]
        raise InputError(f"{doubt} Say which with {' or '.join(f'{doubt.option}={v!r}' for v in doubt.readings)}.")
    for caution in reading.cautions:
        warnings.warn(caution, InputWarning, stacklevel=2)
    return reading.table.frame


def interpret(grid: Grid, corrections: Corrections) -> Reading:
    layout = find_layout(grid, header_row=corrections.header_row, last_row=corrections.last_row)
    check_shape(len(layout.rows), len(layout.columns))
    cells = (_take(grid.columns[position], layout.rows) for position in layout.columns.values())
    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow works without holding Python's lock
        stored_as_text = (position in grid.text_columns for position in layout.columns.values())
        examined = pool.map(examine, cells, map(corrections.types.get, layout.columns), stored_as_text)
        columns = dict(zip(layout.columns, examined, strict=True))
    typist = _Typist(grid, layout, corrections, columns)
    frame = pd.DataFrame({name: typist.values(name) for name in columns}, copy=False)
    return Reading(
        Table(frame, typist.kinds, typist.units, typist.cautions + typist.notes),
        0 if layout.header is None else layout.header + 1,
        layout.rows + 1,
        typist.notes,
        typist.cautions,
        typist.doubts,
    )


def _take(cells: pa.Array, rows: np.ndarray) -> pa.Array:
    unbroken = rows[-1] - rows[0] + 1 == len(rows)
    return cells.slice(rows[0], len(rows)) if unbroken else cells.take(rows)


class _Typist:
    """Gives each column its values, and keeps the account."""

    def __init__(self, grid: Grid, layout: Layout, corrections: Corrections, columns: dict[str, Column]) -> None:
        self.columns, self.corrections, self.separator = columns, corrections, grid.separator
        self.row_numbers = layout.rows + 1
        parsed = [column.parsed for column in columns.values()]
        self.file_mark = agreed(p.proven_marks for p in parsed if isinstance(p, Numbers))
        self.file_order = agreed(p.proven_orders for p in parsed if isinstance(p, Dates))
        self.kinds: dict[str, Kind] = {}
        self.units = dict(layout.units)
        self.doubts: list[Doubt] = []
        self.notes, self.cautions = _account_of_rows(grid, layout, corrections)

    def values(self, name: str) -> np.ndarray | pd.Series:
        column = self.columns[name]
        if not len(column.cells) and (kind := self.corrections.types.get(name)) in ("number", "date"):
            self.kinds[name] = kind
            return np.full(len(column.present), np.nan if kind == "number" else np.datetime64("NaT", "us"))
        if not isinstance(column.parsed, Numbers | Dates):
            return self._words(name, column)
        strays = np.flatnonzero(~column.parsed.readable)
        self.kinds[name] = "number" if isinstance(column.parsed, Numbers) else "date"
        if len(strays):
            places = (f"{quoted(cell)} in row {row:,}" for row, cell in (self._at(name, i) for i in strays[:5]))
            self.cautions.append(
                f"{quoted(name)} holds {self.kinds[name]}s, except for {listed(places, total=len(strays))}, "
                "read as blank. Correct the file, or change the column's type"
                + (" or the header row." if column.present[0] and strays[0] == 0 else ".")
            )
        if isinstance(column.parsed, Numbers):
            return self._numbers(name, column, column.parsed)
        return self._dates(name, column, column.parsed)

    def _at(self, name: str, position: int) -> tuple[int, str]:
        column = self.columns[name]
        return int(self.row_numbers[column.present][position]), column.cells[int(position)].as_py()

    def _numbers(self, name: str, column: Column, numbers: Numbers) -> np.ndarray:
        mark = self.corrections.decimal or decimal_mark(
            column.cells, numbers, separator=self.separator, elsewhere=self.file_mark
        )
        if mark is None:
            first = int(numbers.doubtful.argmax())
            readings: dict[str | bool, str] = {m: f"{v[first]:.15g}" for m, v in numbers.by_mark.items()}
            self.doubts.append(Doubt("decimal", name, *self._at(name, first), readings))
        if numbers.unit:
            self.units[name] = numbers.unit
        if numbers.some_lack_unit:
            self.cautions.append(
                f"In {quoted(name)} some numbers have no {quoted(numbers.unit)}, and are read as if they had. "
                "Check that they are on the same scale."
            )
        values = np.full(len(column.present), np.nan)
        values[column.present] = numbers.by_mark[mark or "."]
        whole = (np.abs(values) < 2**53).all() and (values == np.round(values)).all()
        return values.astype(np.int64) if whole else values

    def _dates(self, name: str, column: Column, dates: Dates) -> np.ndarray:
        day_first = self.corrections.day_first
        if day_first is None:
            day_first = day_order(dates, elsewhere=self.file_order)
        if day_first is None:
            first = int(dates.doubtful.argmax())
            days = {order: pd.Timestamp(values[first]) for order, values in dates.by_order.items()}
            readings: dict[str | bool, str] = {order: f"{day.day} {day:%B %Y}" for order, day in days.items()}
            self.doubts.append(Doubt("day_first", name, *self._at(name, first), readings))
        values = np.full(len(column.present), "NaT", "datetime64[us]")
        values[column.present] = dates.read(day_first is not False)
        return values

    def _words(self, name: str, column: Column) -> pd.Series:
        cells = column.cells
        self.kinds[name] = self.corrections.types.get(name) or text_kind(column.parsed)
        if column.mixed_units:
            self.cautions.append(
                f"{quoted(name)} mixes the units {named(column.mixed_units)}, so it is not read as numbers. "
                "Write it in one unit."
            )
        if (merged_row := self._swallowed_rows(column.parsed)) is not None:
            self.cautions.append(
                f"The cell in row {self._at(name, merged_row)[0]:,} of {quoted(name)} seems to hold whole rows, "
                'because it starts with a quotation mark ("). If that mark is a stray one, remove it.'
            )
        if self.kinds[name] == "category" and len(cells):
            merged, changes = merged_spellings(column.parsed)
            if changes:
                cells = merged
                merges = (f"{quoted(old)} as {quoted(new)}" for old, new in changes.items())
                self.notes.append(f"In {quoted(name)}, read {listed(merges, most=3)}.")
        if not column.present.all():
            cells = pc.take(cells, pa.array(np.cumsum(column.present) - 1, mask=~column.present))
        return pd.Series(cells, dtype="str")

    def _swallowed_rows(self, words: pa.DictionaryArray) -> int | None:
        """The first cell that has a row's worth of separators for each of its line breaks."""
        if self.separator is None or len(self.columns) < 2:
            return None
        breaks = pc.count_substring(words.dictionary, "\n").to_numpy()
        if not breaks.any():
            return None
        separators = pc.count_substring(words.dictionary, self.separator).to_numpy()
        suspect = ((breaks > 0) & (separators == breaks * (len(self.columns) - 1)))[words.indices.to_numpy()]
        return int(suspect.argmax()) if suspect.any() else None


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
        (cautions if reason.is_guess else notes).append(
            f"Left out as {reason.text}: {listed(places, total=len(rows))}."
        )
    if layout.blank_rows:
        notes.append(f"Skipped {counted(layout.blank_rows, 'blank row')}.")
    return notes, cautions
