"""The steps that make a cohort from a table. They are plain data, so they are stored and replayed, never evaluated."""

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal, get_args

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.tables._codebook import Codebook
from engine.tables._labels import as_labels, banded, matched, merged_levels, respelt, shown
from engine.tables._numbers import as_days, as_numbers
from engine.wording import listed, named, quoted

Comparison = Literal["one of", "not one of", "at least", "above", "at most", "under", "not blank"]
Operation = Literal["complement", "difference", "ratio"]
_COMPARE = {"at least": operator.ge, "above": operator.gt, "at most": operator.le, "under": operator.lt}


def _check_among(argument: str, value: str, allowed: Sequence[str]) -> None:
    if value not in allowed:
        raise InputError(f"{argument} must be {named(allowed, last='or')}, not {value!r}.")


@dataclass(frozen=True)
class Keep:
    """Keep the rows in which a column passes a test: against `labels`, a number `value`, or a `day` as 2024-12-31.

    A blank passes only the test "not one of".
    """

    column: str
    test: Comparison
    value: float | None = None
    labels: tuple[str, ...] = ()
    day: str | None = None
    step: Literal["keep"] = "keep"

    def __post_init__(self) -> None:
        _check_among("test", self.test, get_args(Comparison))
        if self.test in _COMPARE and (self.value is None) == (self.day is None):
            raise InputError(f"Give the number or the day that {quoted(self.column)} must be {self.test}.")
        if self.day and pd.isna(pd.to_datetime(self.day, format="ISO8601", errors="coerce")):
            raise InputError(f"day must be written as 2024-12-31, not {self.day!r}.")
        if self.test.endswith("one of") and (isinstance(self.labels, str) or not self.labels):
            raise InputError(f"Give a list of the labels that {quoted(self.column)} must be {self.test}.")

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def text(self) -> str:
        if self.test.endswith("one of"):
            which = f"{'not ' if self.test.startswith('not') else ''}{named(self.labels, most=12, last='or')}"
        elif self.day:
            ways = {"at least": "on or after", "above": "after", "at most": "on or before", "under": "before"}
            which = f"{ways[self.test]} {shown(pd.Timestamp(self.day))}"
        else:
            which = self.test if self.value is None else f"{self.test} {shown(self.value)}"
        return f"{quoted(self.column)} is {which}"

    def passes(self, column: pd.Series) -> np.ndarray:
        if self.test == "not blank":
            return column.notna().to_numpy()
        if self.test.endswith("one of"):
            labels = list(as_labels(pd.Series(self.labels, dtype=object)).categories)
            return respelt(column, labels).isin(labels).to_numpy() == (self.test == "one of")
        if self.value is not None:
            return _COMPARE[self.test](as_numbers(column, purpose=f"{self.test} {shown(self.value)}"), self.value)
        return _COMPARE[self.test](np.floor(_days(column)), _days(pd.Series([pd.Timestamp(self.day)]))[0])


@dataclass(frozen=True)
class Merge:
    """Give some levels of a column new names. Those that get the same name become one."""

    column: str
    new_names: dict[str, str]
    step: Literal["merge"] = "merge"

    def __post_init__(self) -> None:
        if not self.new_names or not all(str(name).strip() for name in self.new_names.values()):
            raise InputError(f"Give the levels of {quoted(self.column)} to merge, and their new name.")

    @property
    def name(self) -> str:
        return self.column

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def text(self) -> str:
        pairs = (f"{quoted(old)} into {quoted(new)}" for old, new in self.new_names.items())
        return f"In {quoted(self.column)}, merged {listed(pairs, most=12)}"

    def values(self, column: pd.Series) -> pd.Series:
        return merged_levels(column, self.new_names)[0]


@dataclass(frozen=True)
class Bands:
    """Add a column `name` with the band of a number. Each of the `cuts` begins a band."""

    name: str
    column: str
    cuts: tuple[float, ...]
    step: Literal["bands"] = "bands"

    def __post_init__(self) -> None:
        if not len(self.cuts) or not all(map(math.isfinite, self.cuts)):
            raise InputError(f"Give the numbers at which to cut {quoted(self.column)}, such as 45; 65.")

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def text(self) -> str:
        return f"{quoted(self.name)} is {quoted(self.column)}, cut at {listed(map(shown, sorted(self.cuts)), most=12)}"

    def values(self, column: pd.Series) -> pd.Series:
        numbers = pd.Series(as_numbers(column, purpose="cut into bands"), column.index)
        return pd.Series(banded(numbers, "", sorted(set(self.cuts))), column.index)


@dataclass(frozen=True)
class Derived:
    """Add a column `name`: 1 less a column, one less another (in days, for dates), or one divided by another."""

    name: str
    operation: Operation
    first: str
    second: str = ""
    step: Literal["derived"] = "derived"

    def __post_init__(self) -> None:
        _check_among("operation", self.operation, get_args(Operation))

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.first,) if self.operation == "complement" else (self.first, self.second)

    @property
    def text(self) -> str:
        if self.operation == "complement":
            return f"{quoted(self.name)} is 1 − {quoted(self.first)}"
        return (
            f"{quoted(self.name)} is {quoted(self.first)} {'/' if self.operation == 'ratio' else '−'} "
            f"{quoted(self.second)}"
        )

    def values(self, *columns: pd.Series) -> pd.Series:
        are_dates = self.operation == "difference" and any(column.dtype.kind == "M" for column in columns)
        first, *others = (
            _days(column) if are_dates else as_numbers(column, purpose=f"part of {quoted(self.name)}")
            for column in columns
        )
        if self.operation == "complement":
            if ((first < 0) | (first > 1)).any():
                raise InputError(f"1 − x is for probabilities, and {quoted(self.first)} is not all between 0 and 1.")
            values = np.round(1 - first, 14)  # so that 1 - 0.8 is 0.2
        elif self.operation == "difference":
            values = np.round(first - others[0], 9)
        else:
            values = first / np.where(others[0] == 0, np.nan, others[0])
        return pd.Series(values, columns[0].index)


def _days(column: pd.Series) -> np.ndarray:
    if column.isna().all():
        return np.full(len(column), np.nan)
    if column.dtype.kind != "M":
        raise InputError(f"{quoted(column.name)} must hold dates for this step. Correct the column's type.")
    return as_days(column)


Step = Codebook | Keep | Merge | Bands | Derived


def source_columns(steps: Sequence[Step], names: Iterable[str]) -> list[str]:
    """Trace columns back to those of the file that they are made from, and add those that choose the rows."""
    needed = list(names)
    for step in reversed(steps):
        if isinstance(step, Codebook):
            codes = {label: code for code, label in step.names.items()}
            needed = [codes.get(name, name) for name in needed]
        elif isinstance(step, Keep):
            needed.append(step.column)
        else:
            needed = [source for name in needed for source in (step.inputs if name == step.name else (name,))]
    return list(dict.fromkeys(needed))


@dataclass(frozen=True, eq=False)
class Replay:
    """A later table after an earlier one's steps. It keeps every row."""

    OUTSIDE = "it is outside the cohort"

    frame: pd.DataFrame
    units: dict[str, str]
    outside: np.ndarray  # by row, why it is not in the cohort, or ""
    unchecked: list[str]  # the conditions whose column it lacks

    @classmethod
    def of(cls, frame: pd.DataFrame, units: Mapping[str, str], steps: Sequence[Step]) -> "Replay":
        """Take the steps in order. The table may be in codes or in labels, and may have derived columns already."""
        frame, units = frame.copy(deep=False), dict(units)
        outside, unchecked = np.full(len(frame), "", object), []
        for number, step in enumerate(steps):
            if isinstance(step, Codebook):
                renaming = step.renaming(frame)
                frame, units = step.apply(frame), {renaming.get(name, name): unit for name, unit in units.items()}
                continue
            later = [other for other in steps[number:] if isinstance(other, Codebook)]
            columns = [_column_in(frame, name, later) for name in step.inputs]
            if any(column is None for column in columns):
                unchecked += [step.text] if isinstance(step, Keep) else []
            elif isinstance(step, Keep):
                labels = [
                    each for label in step.labels for each in (label, _later_label(step, label, columns[0], later))
                ]
                fails = ~replace(step, labels=tuple(labels)).passes(columns[0])
                outside[fails & (outside == "")] = f"{cls.OUTSIDE}, where {step.text}"
            elif isinstance(step, Merge):
                relabelled = (
                    tuple(_later_label(step, label, columns[0], later) for label in pair)
                    for pair in step.new_names.items()
                )
                new_names = {old: new for old, new in relabelled if old not in step.new_names} | step.new_names
                frame[columns[0].name] = replace(step, new_names=new_names).values(columns[0])
            elif _column_in(frame, step.name, later) is None or matched([step.name], frame):
                frame[matched([step.name], frame).get(step.name, step.name)] = step.values(*columns)
        return cls(frame, units, outside, unchecked)


def _column_in(frame: pd.DataFrame, name: str, later: list[Codebook]) -> pd.Series:
    """Find a column by its name, or by a label that it gets later. None if it is under neither."""
    names = list(accumulate(later, lambda old, codebook: codebook.names.get(old, old), initial=name))
    return next((frame[found] for found in matched(names, frame).values()), None)


def _later_label(step: Keep | Merge, code: str, column: pd.Series, later: list[Codebook]) -> str:
    """Give the label that a step's code gets later, which a table may hold already, unless it holds numbers."""
    name = step.column
    for codebook in later if column.dtype.kind not in "iuf" else ():
        code, name = codebook.value_of(name, code), codebook.names.get(name, name)
    return code


@dataclass(frozen=True)
class Translation:
    """From the labels that some steps gave a file to those that other steps give it."""

    old: Sequence[Step]
    new: Sequence[Step]

    def name(self, column: str) -> str:
        return self._translated(column, "")[0]

    def label(self, column: str, label: str) -> str:
        return self._translated(column, label)[1]

    def _translated(self, column: str, label: str) -> tuple[str, str]:
        for step in reversed(self.old):
            if isinstance(step, Codebook):
                column = next((code for code, name in step.names.items() if name == column), column)
                label = next((code for code, name in step.values.get(column, {}).items() if name == label), label)
        for step in self.new:
            if isinstance(step, Codebook):
                column, label = step.names.get(column, column), step.value_of(column, label)
        return column, label
