"""Checking what is said of cases: before acting, and afterwards."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from engine._wording import named, quoted
from engine.errors import InputError
from engine.tables._labels import as_labels, respelt
from engine.tables._matching import folded, matched
from engine.tables._quantities import as_numbers

Cell = float | str | None
YES_OR_NO = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


@dataclass(frozen=True)
class Field:
    """A column that describes a case."""

    name: str
    levels: tuple[str, ...] | None  # None for numbers

    @classmethod
    def learn(cls, column: pd.Series) -> "Field":
        if column.dtype.kind == "M":
            raise InputError(
                f"{quoted(column.name)} holds dates, and every new case would lie beyond them. Leave it out, or use "
                "a number such as an age."
            )
        return cls(str(column.name), None if column.dtype.kind in "iuf" else tuple(as_labels(column).categories))

    def as_in_history(self, column: pd.Series) -> pd.Series:
        if self.levels is None:
            return pd.Series(as_numbers(column, purpose="part of a case, as in the history"), column.index)
        return respelt(column, self.levels)


def as_in_history(frame: pd.DataFrame, fields: Sequence[Field]) -> pd.DataFrame:
    """Numbers as floats, and categories in the history's spelling."""
    found = matched([field.name for field in fields], frame.columns)
    if missing := [field.name for field in fields if field.name not in found]:
        raise InputError(f"Nothing is said of {named(missing)}. Give a value for each, or a blank if it is not known.")
    return pd.DataFrame({field.name: field.as_in_history(frame[found[field.name]]) for field in fields}, frame.index)


def cells_of(case: object, fields: Sequence[Field]) -> dict[str, Cell]:
    if not isinstance(case, Mapping | pd.Series):
        raise InputError(f"A case must map each column to its value, as a dict does, not be a {type(case).__name__}.")
    given = {str(name): value for name, value in case.items()}
    theirs = matched([field.name for field in fields], given)
    for field in fields:
        value = given.get(theirs.get(field.name, ""))
        if not pd.api.types.is_scalar(value):
            raise InputError(f"{quoted(field.name)} must be one value, not {quoted(value)}.")
        if field.levels is None and not pd.isna(value):
            given[theirs[field.name]] = number(value, field.name, words={"true": 1, "false": 0})
    row = as_in_history(pd.DataFrame([{name: given[name] for name in theirs.values()}]), fields).iloc[0]
    return {
        str(name): None if pd.isna(cell) else cell if isinstance(cell, str) else float(cell)
        for name, cell in row.items()
    }


def as_frame(cases: Sequence[Mapping[str, Cell]], fields: Sequence[Field]) -> pd.DataFrame:
    columns = {
        field.name: pd.Series([case[field.name] for case in cases], dtype=float if field.levels is None else "str")
        for field in fields
    }
    return pd.DataFrame(columns, range(len(cases)))


def number(value: Any, column: str, words: Mapping[str, float]) -> float:
    """True and false count only if they are among the `words`."""
    found = words.get(folded(value), math.nan)
    if not isinstance(value, bool | np.bool_):
        with suppress(TypeError, ValueError, OverflowError):
            found = float(value)
    if not math.isfinite(found):
        given = "missing" if value is None else quoted(value)
        raise InputError(f"{quoted(column)} must be a finite number, and it is {given}. Nothing was changed.")
    return found


def outcome_values(column: pd.Series) -> np.ndarray:
    """Yes counts as 1 and no as 0."""
    if column.dtype.kind not in "iufbM" and {folded(label) for label in column.dropna().unique()} <= set(YES_OR_NO):
        return column.map(lambda cell: YES_OR_NO[folded(cell)], na_action="ignore").to_numpy(float, na_value=np.nan)
    return as_numbers(column, purpose="an outcome")
