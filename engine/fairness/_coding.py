"""A table as a matrix with one number for each cell, and back again. A blank is NaN."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from engine._wording import quoted
from engine.errors import InputError
from engine.tables._quantities import as_days, as_numbers

_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")
_DAY = pd.Timedelta(days=1)


@dataclass(frozen=True, eq=False)
class Coding:
    names: pd.Index
    levels: dict[Hashable, pd.Index]  # of the columns that are neither numbers nor dates
    dates: dict[Hashable, Any]  # their types
    is_categorical: np.ndarray

    @classmethod
    def learn(cls, cases: pd.DataFrame, reference: pd.DataFrame, categorical: Collection[Hashable]) -> "Coding":
        cases, reference = cases.infer_objects(), reference.infer_objects()
        for name in cases:
            if len({_sort_of(each[name]) for each in (cases, reference) if each[name].notna().any()}) > 1:
                raise InputError(
                    f"{quoted(name)} holds {_sort_of(cases[name])} in cases, but {_sort_of(reference[name])} in "
                    "reference. Give it one type in both."
                )
        both = {name: _joined(reference[name], cases[name]) for name in cases}
        levels = {name: pd.factorize(both[name], sort=True)[1] for name in both if _sort_of(both[name]) == "labels"}
        dates = {name: both[name].dtype for name in both if _sort_of(both[name]) == "dates"}
        is_categorical = [name in levels or name in categorical or both[name].nunique() <= 2 for name in both]
        return cls(cases.columns, levels, dates, np.array(is_categorical))

    def coded(self, frame: pd.DataFrame) -> np.ndarray:
        return np.column_stack([self._coded(name, frame[name]) for name in self.names])

    def _coded(self, name: Hashable, column: pd.Series) -> np.ndarray:
        if name in self.levels:
            return np.where(column.isna(), np.nan, self.levels[name].get_indexer(column))
        if name in self.dates:
            return as_days(pd.to_datetime(column, utc=True))
        return as_numbers(column, purpose="a feature")

    def decoded(self, matrix: np.ndarray) -> pd.DataFrame:
        """Numbers come back as floats. A code between two levels takes the nearer."""
        frame = pd.DataFrame(matrix, columns=self.names)
        for name, levels in self.levels.items():
            codes = np.nan_to_num(np.rint(frame[name].to_numpy()).clip(0, len(levels) - 1), nan=-1).astype(int)
            cells = levels.array.take(codes, allow_fill=True)
            frame[name] = pd.Series(cells, dtype=cells.dtype)
        for name, dtype in self.dates.items():
            since = pd.to_timedelta((frame[name] * _DAY.total_seconds()).round(), unit="s")
            frame[name] = (_EPOCH + since).dt.tz_convert(getattr(dtype, "tz", None)).astype(dtype)
        return frame


def _joined(reference: pd.Series, cases: pd.Series) -> pd.Series:
    """In the type that the model was trained on."""
    both = pd.concat([own for own in (reference, cases) if own.notna().any()] or [reference], ignore_index=True)
    if isinstance(reference.dtype, pd.CategoricalDtype):
        known = reference.cat.categories
        return both.astype(
            pd.CategoricalDtype([*known, *both[~both.isin(known)].dropna().unique()], reference.cat.ordered)
        )
    return both


def _sort_of(column: pd.Series) -> str:
    return "numbers" if column.dtype.kind in "iuf" else "dates" if column.dtype.kind == "M" else "labels"
