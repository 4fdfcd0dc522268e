"""Checking a table of options, and deciding which of its columns are attributes."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

import numpy as np
import pandas as pd

from engine._wording import distinct_names, named, quoted
from engine.errors import InputError
from engine.tables._display import shown
from engine.tables._table import Table

T = TypeVar("T")
MAX_OPTIONS = 100_000
MAX_ATTRIBUTES = 200


def checked_options(options: pd.DataFrame) -> pd.DataFrame:
    """A copy with text for column names, and one kind of value in each column."""
    if not isinstance(options, pd.DataFrame):
        raise InputError(f"options must be a DataFrame with a row per option, not {type(options).__name__}.")
    check_count(len(options))
    ids = options.index.to_flat_index()
    if ids.hasnans:
        raise InputError("Some options have a blank id. Give each an id, or use options.reset_index().")
    if ids.has_duplicates:
        repeats = named(ids[ids.duplicated()].unique(), most=5)
        raise InputError(f"Option ids must differ, but these repeat: {repeats}. Use options.reset_index().")
    return tidied(options)


def check_count(count: int) -> None:
    if count < 2:
        raise InputError(
            f"A comparison needs at least 2 options, and there {'is 1' if count else 'are none'}. Add more."
        )
    if count > MAX_OPTIONS:
        raise InputError(f"There are {count:,} options, and the limit is {MAX_OPTIONS:,}. Use a shortlist or a sample.")


def tidied(options: pd.DataFrame) -> pd.DataFrame:
    options = options.set_axis(pd.Index(list(map(str, options.columns)), dtype="str"), axis="columns")
    if options.columns.has_duplicates:
        repeats = named(options.columns[options.columns.duplicated()].unique())
        raise InputError(f"Column names must differ, but these repeat: {repeats}. Rename them.")
    for name in options:
        options[name] = _tidied_column(options[name])
    return options


def _tidied_column(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.rename_categories(distinct_names(map(shown, column.cat.categories)))
    if column.dtype == object:
        content = pd.api.types.infer_dtype(column)
        if content in ("integer", "floating", "mixed-integer-float", "decimal"):
            column = pd.to_numeric(column.where(column.notna(), np.nan))
        elif content in ("date", "datetime"):
            column = pd.to_datetime(column, utc=True).dt.tz_convert(None)
        elif content == "boolean":
            column = column.astype("boolean")
    if column.dtype.kind == "f" and np.isinf(infinite := column.to_numpy(float, na_value=0)).any():
        raise InputError(
            f"{quoted(column.name)} is infinite for option {quoted(column.index[np.isinf(infinite).argmax()])}. "
            "Give a number, or leave the cell blank."
        )
    if column.dtype.kind in "iufMb" or isinstance(column.dtype, pd.StringDtype):
        return column
    return column.map(str, na_action="ignore").astype("str")


def check_columns(argument: str, wanted: Iterable[str], available: Iterable[str]) -> None:
    available = list(available)
    if unknown := [name for name in wanted if name not in available]:
        raise InputError(f"{argument} names {named(unknown)}, but the choice is among {named(available) or 'none'}.")


def by_column(argument: str, given: Mapping[str, T] | None, available: Iterable[str]) -> dict[str, T]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"{argument} must be a mapping by column name, not {given!r}.")
    result = {str(name): value for name, value in (given or {}).items()}
    check_columns(argument, result, available)
    return result


def checked_units(units: Mapping[str, str] | None, available: Iterable[str]) -> dict[str, str]:
    return {name: str(unit) for name, unit in by_column("units", units, available).items()}


def as_names(column: pd.Series) -> list[str]:
    """Empty where blank. A blank turns a column of ids into floats, but 7.0 is still called 7."""
    whole = (int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in column.tolist())
    return ["" if pd.isna(cell) else shown(cell) if isinstance(cell, pd.Timestamp) else str(cell) for cell in whole]


def with_names(table: Table, name_column: str | None) -> pd.DataFrame:
    """The table, indexed by names that differ."""
    numbered = [f"Option {number}" for number in range(1, len(table.frame) + 1)]
    if name_column is not None:
        cells = zip(as_names(table.frame[name_column]), numbered, strict=True)
        numbered = [name or fallback for name, fallback in cells]
    return table.frame.set_axis(pd.Index(distinct_names(numbered), name="option"))
