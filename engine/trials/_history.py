"""Past and new cases, checked and read as the protocol says."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.tables import as_days, as_labels, as_numbers, folded, has_label, matched, respelt, shown, with_columns
from engine.trials._actions import UNLISTED
from engine.trials._protocol import YES_OR_NO, Measure, Protocol
from engine.wording import counted, listed, named, quoted

Cell = float | str | None
_MOST_ON_STANDARD_CARE = 10_000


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
    """Copy the cases with numbers as floats, and categories in the history's spelling."""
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
    """Read one value as a number. True and false count only if they are among the `words`."""
    found = words.get(folded(value), math.nan)
    if not isinstance(value, bool | np.bool_):
        with suppress(TypeError, ValueError, OverflowError):
            found = float(value)
    if not math.isfinite(found):
        given = "missing" if value is None else quoted(value)
        raise InputError(f"{quoted(column)} must be a finite number, and it is {given}. Nothing was changed.")
    return found


def yes_no_words(measure: Measure) -> dict[str, float]:
    return {folded(label): float(value) for value, label in enumerate(measure.labels)} or YES_OR_NO


def outcome_values(column: pd.Series, measure: Measure) -> np.ndarray:
    """Yes counts as 1 and no as 0."""
    words = yes_no_words(measure)
    if column.dtype.kind not in "iufbM" and {folded(label) for label in column.dropna().unique()} <= set(words):
        return column.map(lambda cell: words[folded(cell)], na_action="ignore").to_numpy(float, na_value=np.nan)
    if measure.labels:
        values = np.select([has_label(column, [label]) for label in measure.labels], [0, 1], -1.0)
        values[column.isna().to_numpy()] = np.nan
    else:
        values = as_numbers(column, purpose="an outcome")
    if measure.is_yes_no and (is_other := ~np.isin(values, (0, 1)) & ~np.isnan(values)).any():
        raise InputError(
            f"{quoted(measure.column)} must be {named(measure.labels or ('yes', 'no'), last='or')}, and row "
            f"{column.index[is_other.argmax()]} holds {quoted(column.iloc[is_other.argmax()])}. Correct it."
        )
    return values


@dataclass(frozen=True, eq=False)
class History:
    cases: pd.DataFrame
    taken: np.ndarray
    standards: np.ndarray
    values: np.ndarray  # by row and measure; higher is better
    times: np.ndarray
    chances: np.ndarray  # of the logged action; 1 if they were not logged
    fields: tuple[Field, ...]
    notes: tuple[str, ...]
    dated_by: str | None = None  # the column that `times` came from; otherwise they number the rows
    amounts: np.ndarray | None = None  # given, also between the allowed ones, if an action is one number

    def __len__(self) -> int:
        return len(self.taken)

    @property
    def is_complete(self) -> np.ndarray:
        return ~np.isnan(self.values).any(axis=1)

    @property
    def is_standard(self) -> np.ndarray:
        """Had standard care, with known outcomes."""
        return (self.taken == self.standards) & self.is_complete

    @property
    def is_departure(self) -> np.ndarray:
        return (self.taken != self.standards) & (self.taken != UNLISTED) & self.is_complete

    def at(self, keep: np.ndarray) -> "History":
        """Take some rows. `keep` marks rows, or lists their places."""
        by_row = {name: getattr(self, name)[keep] for name in ("taken", "standards", "values", "times", "chances")}
        amounts = None if self.amounts is None else self.amounts[keep]
        return replace(self, cases=self.cases.iloc[keep], amounts=amounts, **by_row)


def read_history(protocol: Protocol, frame: pd.DataFrame, known: tuple[Field, ...] | None = None) -> History:
    """Read past cases as the protocol says. `known` are the fields of an earlier table that this one adds to."""
    shift, actions = protocol.shift, protocol.actions
    extra = [name for name in (shift.time_column, None if known else shift.chance_column) if name]
    dates = None if shift.time_column else _dates_in(frame)
    frame = with_columns(frame, [*protocol.case_columns, *actions.columns, *protocol.outcome_columns, *extra])
    own = known or tuple(Field.learn(frame[name].infer_objects()) for name in protocol.case_columns)
    cases = as_in_history(frame, own)
    values = protocol.oriented({name: outcome_values(frame[name], each) for name, each in protocol.by_column.items()})
    taken, standards = actions.find_all(frame[list(actions.columns)]), protocol.standard.of(cases, actions)
    times = as_times(frame[shift.time_column]) if shift.time_column in extra else np.arange(len(frame), dtype=float)
    if dates is not None:
        times = as_times(dates.fillna(dates.median()))
    chances = np.ones(len(frame))
    if shift.chance_column in extra:
        chances = _chances(frame[shift.chance_column], taken == standards)
    reasons = {
        "whose standard of care is not known, or is not an allowed action": standards == UNLISTED,
        "without an action": frame[list(actions.columns)].isna().any(axis=1).to_numpy(),
        f"without {quoted(shift.time_column)}": np.isnan(times),
    }
    notes = [f"Left out {_rows(frame, marks)} {why}." for why, marks in reasons.items() if marks.any()]
    is_usable = ~np.any(list(reasons.values()), axis=0)
    if (unlisted := is_usable & (taken == UNLISTED)).any():
        remedy = (
            "That is usual for amounts between the steps."
            if actions.are_numbers
            else "If that is only another spelling, correct it."
        )
        examples = frame[list(actions.columns)][unlisted].drop_duplicates().head(3).map(shown).agg(", ".join, axis=1)
        notes.append(
            f"Took {_rows(frame, unlisted)} as not on standard care, for an action that is not among the allowed, "
            f"such as {named(examples, last='or')}. {remedy}"
        )
    if (lacking := is_usable & (taken == standards) & np.isnan(values).any(axis=1)).any():
        notes.append(
            f"Left out {_rows(frame, lacking)} on standard care without an outcome. If good outcomes are the likelier "
            "to be missing, the bound is too low."
        )
    found = History(
        cases,
        taken,
        standards,
        values,
        times,
        chances,
        own,
        tuple(notes),
        shift.time_column if dates is None else str(dates.name),
        None
        if actions.amounts is None
        else pd.to_numeric(frame[actions.columns[0]], errors="coerce").to_numpy(float, na_value=np.nan),
    ).at(is_usable)
    return found if known else _thinned(found, protocol)


def _dates_in(frame: pd.DataFrame) -> pd.Series | None:
    """The column that says when each case was treated, if one plainly does."""
    for name, column in frame.items():
        if re.search(r"birth|dob|death|died|follow|last|end", folded(name)):
            continue
        if column.dtype.kind in "iuf" and folded(name) in ("date", "year", "month", "week", "period", "order"):
            return column
        if column.dtype.kind == "O":
            column = pd.to_datetime(column.astype("str"), format="ISO8601", errors="coerce", utc=True)
        if column.dtype.kind == "M" and column.count() > 0.9 * len(column) and column.nunique() > 2:
            return column
    return None


def _rows(frame: pd.DataFrame, marks: np.ndarray) -> str:
    return f"{counted(int(marks.sum()), 'row')} ({listed(frame.index[marks][:3], total=int(marks.sum()))})"


def as_times(column: pd.Series) -> np.ndarray:
    if column.dtype.kind != "M":
        return as_numbers(column, purpose="the time of a case")
    return as_days(column)


def _chances(column: pd.Series, is_needed: np.ndarray) -> np.ndarray:
    chances = as_numbers(column, purpose="the chance of the action")
    if (is_wrong := is_needed & ~((chances > 0) & (chances <= 1))).any():
        raise InputError(
            f"{quoted(column.name)} must hold chances above 0 and up to 1, but row {column.index[is_wrong.argmax()]} "
            f"holds {quoted(column.iloc[is_wrong.argmax()])}. Correct it, or have the chances estimated."
        )
    return chances


def _thinned(history: History, protocol: Protocol) -> History:
    """Keep only as many rows as are of use.

    More rows would hardly move the bound. Where time matters, the latest are kept.
    """
    if history.is_standard.sum() <= _MOST_ON_STANDARD_CARE:
        return history
    order = np.random.default_rng(protocol.random_state).permutation(len(history))
    if protocol.shift.change != "none":
        order = np.argsort(np.lexsort((order, -history.times)))
    return history.at(order <= np.sort(order[history.is_standard])[_MOST_ON_STANDARD_CARE - 1])
