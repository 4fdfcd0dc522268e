"""Giving each column its values, with a note of every cell that was read otherwise than it was written."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import InputError
from engine.tables._columns import (
    Column,
    Doubt,
    Kind,
    agreed,
    day_order,
    decimal_mark,
    merged_spellings,
    says_no_value,
    text_kind,
)
from engine.tables._dates import Dates, in_likely_century
from engine.tables._grid import Grid, as_mask
from engine.tables._layout import Layout
from engine.tables._missing import codes_among_dates, codes_among_numbers, codes_among_words
from engine.tables._numbers import Numbers
from engine.wording import counted, listed, named, quoted


@dataclass(frozen=True)
class Corrections:
    """What the user has said about a file. None leaves the matter to the reader."""

    header_row: int | None = None
    last_row: int | None = None
    decimal: str | None = None
    day_first: bool | None = None
    types: Mapping[str, Kind] = field(default_factory=dict)
    missing: Mapping[str, Collection[object]] = field(default_factory=dict)  # by column, the codes that mean blank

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
        if not isinstance(self.missing, Mapping) or not all(map(pd.api.types.is_list_like, self.missing.values())):
            raise InputError(f"missing must give a list by column name, as in {{'age': [999]}}, not {self.missing!r}.")


class Typist:
    """Gives each column its values, and keeps the account. A note starts with its column: see `notes_without`."""

    def __init__(self, grid: Grid, layout: Layout, corrections: Corrections, columns: dict[str, Column]) -> None:
        self.columns, self.corrections, self.separator = columns, corrections, grid.separator
        self.grid, self.layout, self.row_numbers = grid, layout, layout.rows + 1
        parsed = [column.parsed for column in columns.values()]
        self.file_mark = agreed(p.proven_marks for p in parsed if isinstance(p, Numbers))
        self.file_order = agreed(p.proven_orders for p in parsed if isinstance(p, Dates))
        self.kinds: dict[str, Kind] = {}
        self.units = dict(layout.units)
        self.doubts: list[Doubt] = []
        self.notes: list[str] = []
        self.cautions: list[str] = []
        self.codes: dict[str, list[str]] = {}
        self.bounds: dict[str, int] = {}

    def values(self, name: str) -> np.ndarray | pd.Series:
        column = self.columns[name]
        if formulas := self.layout.count_among(self.grid.uncalculated.get(self.layout.columns[name], ())):
            self.cautions.append(
                f"{quoted(name)} has {counted(formulas, 'formula')} that the file holds no result for, read as blank. "
                "Open the file in a spreadsheet program, let it calculate, and save it."
            )
        if not len(column.cells) and (kind := self.corrections.types.get(name)) in ("number", "date"):
            self.kinds[name] = kind
            return np.full(len(column.present), np.nan if kind == "number" else np.datetime64("NaT", "us"))
        if not isinstance(column.parsed, Numbers | Dates):
            return self._words(name, column)
        strays = np.flatnonzero(~column.parsed.readable)
        is_code = says_no_value(column.cells.take(strays))
        self._note_blanked(name, column.cells.take(strays[is_code]))
        strays = strays[~is_code]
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

    def _note_blanked(self, name: str, cells: pa.Array, remedy: str = "") -> None:
        if len(cells):
            self.cautions.append(f"In {quoted(name)}, read {_tally(cells)} as blank.{remedy}")

    def _note_codes(self, name: str, cells: pa.Array, codes: list[str]) -> None:
        if codes:
            self.codes[name] = codes
            self._note_blanked(name, cells, " If that is a real value, correct the column's codes for missing values.")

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
        values[column.present] = self._without_codes(name, column, numbers, numbers.by_mark[mark or "."])
        if numbers.is_bound is not None:
            self.bounds[name] = int(numbers.is_bound.sum())
            self.notes.append(
                f"In {quoted(name)}, read {counted(self.bounds[name], 'bound')} as the number itself: "
                f"{_tally(column.cells.filter(numbers.is_bound))}."
            )
        whole = (np.abs(values) < 2**53).all() and (values == np.round(values)).all()
        return values.astype(np.int64) if whole else values

    def _without_codes(self, name: str, column: Column, numbers: Numbers, values: np.ndarray) -> np.ndarray:
        exact = values if numbers.is_bound is None else np.where(numbers.is_bound, np.nan, values)  # >999 is no code
        if name in self.corrections.missing:
            return np.where(np.isin(exact, _numbers_among(self.corrections.missing[name])), np.nan, values)
        codes = codes_among_numbers(exact, f"{name} {self.units.get(name, '')}")
        if codes.doubtful:
            first = int(np.isin(exact, codes.doubtful).argmax())
            readings = {
                _tidy(codes.sure + codes.doubtful): "a code for a missing value",
                _tidy(codes.sure): "a real value",
            }
            self.doubts.append(Doubt("missing", name, *self._at(name, first), readings))
        if not codes.sure:
            return values
        is_code = np.isin(exact, codes.sure)
        self._note_codes(name, column.cells.filter(is_code), list(map(str, _tidy(codes.sure))))
        return np.where(is_code, np.nan, values)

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
        moments = dates.read(day_first is not False)
        if dates.has_short_year is not None and (short := dates.has_short_year & dates.readable).any():
            moments[short] = in_likely_century(moments[short], name, date.today())
            first_year, last_year = pd.DatetimeIndex([moments[short].min(), moments[short].max()]).year
            span = str(first_year) if first_year == last_year else f"{first_year} to {last_year}"
            self.notes.append(f"In {quoted(name)}, read two-digit years as {span}.")
        values[column.present] = moments
        if name not in self.corrections.missing and (is_code := codes_among_dates(moments)).any():
            cells = column.cells.filter(is_code)
            self._note_codes(name, cells, cells.unique().to_pylist())
            values[np.flatnonzero(column.present)[is_code]] = np.datetime64("NaT", "us")
        return values

    def _words(self, name: str, column: Column) -> pd.Series:
        cells, position = column.cells, self.layout.columns[name]
        levels = self.grid.levels.get(position)
        self.kinds[name] = self.corrections.types.get(name) or ("category" if levels else text_kind(column.parsed))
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
        if self.kinds[name] == "category" and len(cells) and not levels:
            merged, changes = merged_spellings(column.parsed)
            if changes:
                cells = merged
                merges = (f"{quoted(old)} as {quoted(new)}" for old, new in changes.items())
                self.notes.append(f"In {quoted(name)}, read {listed(merges, most=3)}.")
            is_readers_choice = name not in self.corrections.missing and position not in self.grid.types
            if is_readers_choice and (codes := codes_among_words(column.cells.unique().to_pylist())):
                is_code = as_mask(pc.is_in(column.cells, pa.array(codes)))
                self._note_codes(name, column.cells.filter(is_code), codes)
                cells = pc.if_else(is_code, None, cells.cast(pa.string()))
        if not column.present.all():
            cells = pc.take(cells, pa.array(np.cumsum(column.present) - 1, mask=~column.present))
        words = pd.Series(cells, dtype="str")
        if levels and self.kinds[name] == "category":
            return words.astype(pd.CategoricalDtype(levels, self.grid.types[position].ordered))
        return words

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


def _tally(cells: pa.Array) -> str:
    """The commonest cells, each with its count."""
    counts = cells.to_pandas().value_counts()
    commonest = (f"{quoted(cell)} in {counted(count, 'row')}" for cell, count in counts.head(4).items())
    return listed(commonest, total=len(counts))


def _tidy(codes: list[float]) -> tuple[float, ...]:
    return tuple(int(code) if code == int(code) else float(code) for code in sorted(codes))


def _numbers_among(codes: Collection[object]) -> list[float]:
    numbers = []
    for code in codes:
        with suppress(ValueError):  # a word, which was blanked as text
            numbers.append(float(str(code).replace("−", "-")))
    return numbers
