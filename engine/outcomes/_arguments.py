"""Reading the library's arguments: outcomes, scores, times, weights and ids, all matched by position."""

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from engine.errors import InputError
from engine.outcomes._censoring import FollowUpTimes
from engine.outcomes._weights import CaseWeights
from engine.tables import BLANK, as_labels
from engine.wording import counted, listed, named

_CENSORED, _EVENT, _COMPETING = 0, 1, 2


def weighted_outcomes(
    y_true: ArrayLike,
    *,
    time: ArrayLike | None = None,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
    prevalence: float | None = None,
    censoring_groups: ArrayLike | None = None,
) -> tuple[np.ndarray, CaseWeights | None, np.ndarray]:
    """Read outcomes with whatever weighs them.

    Returns the events and their weights, which are None if all weigh the same, and a mark on the rows that these are
    for: all but those with a `sample_weight` of 0.
    """
    if (time is None) != (horizon is None) or (time is None and censoring_groups is not None):
        raise InputError("A time to the event needs both time and horizon, in one unit. Give both, or neither.")
    if time is not None and horizon is not None:
        events, follow_up = _by_the_horizon(y_true, time, horizon, censoring_groups)
    else:
        events, follow_up = yes_or_no("y_true", y_true, meaning="the event"), None
    if follow_up is None and sample_weight is None and prevalence is None:
        return events, None, np.ones(len(events), bool)
    sampling = np.ones(len(events))
    if sample_weight is not None:
        sampling = _not_negative("sample_weight", sample_weight, len(events))
    if not (kept := sampling > 0).any():
        raise InputError("Every sample_weight is 0, so no case is left. Check the weights.")
    events, weights = events[kept], CaseWeights(sampling / sampling.max(), follow_up).at(kept)
    if weights.follow_up:
        weights.follow_up.check_reached()
    if prevalence is None:
        return events, weights, kept
    if follow_up or not isinstance(prevalence, Real) or not 0 < prevalence < 1:
        raise InputError(
            f"prevalence must be a share between 0 and 1, for a case-control sample without times, not {prevalence!r}. "
            "With times, give each case's sample_weight instead."
        )
    return events, weights.at_prevalence(events, float(prevalence)), kept


def _by_the_horizon(
    y_true: ArrayLike, time: ArrayLike, horizon: float, groups: ArrayLike | None
) -> tuple[np.ndarray, FollowUpTimes]:
    if not isinstance(horizon, Real) or not 0 < horizon < math.inf:
        raise InputError(f"horizon must be a number above 0, in the unit of time, not {horizon!r}.")
    status = _column("y_true", y_true)
    status = status.astype(int) if status.dtype.kind == "b" else status
    if not status.isin([_CENSORED, _EVENT, _COMPETING]).all():
        raise InputError(
            "With time, y_true must be 1 for the event, 0 for censored and 2 for a competing event, but it holds "
            f"{named(status.unique()[:6].tolist(), most=5)}. Recode it."
        )
    codes, times, labels = status.to_numpy(int), _not_negative("time", time, len(status)), None
    if groups is not None:
        if np.shape(groups) != codes.shape:
            raise InputError(f"censoring_groups must be one column of {len(codes):,} rows. Give a group for each case.")
        labels = as_labels(pd.Series(groups, dtype=object).fillna(BLANK))
    return (codes == _EVENT) & (times <= horizon), FollowUpTimes.of(times, codes != _CENSORED, float(horizon), labels)


def finite_numbers(name: str, values: ArrayLike, rows: int) -> np.ndarray:
    """Read an argument that holds a number for each of so many rows."""
    if len(column := _column(name, values)) != rows:
        raise InputError(f"y_true has {rows:,} rows and {name} {len(column):,}. Give one for each outcome.")
    numbers = pd.to_numeric(column, errors="coerce") if column.dtype.kind not in "mM" else column.map(lambda _: np.nan)
    floats = numbers.to_numpy(float, na_value=np.nan)
    if len(bad := np.flatnonzero(~np.isfinite(floats))):
        raise InputError(
            f"{name} must hold finite numbers, but position {bad[0]:,} holds {column.iloc[bad[0]]!s}. Correct or "
            "drop such rows."
        )
    return floats


def _not_negative(name: str, values: ArrayLike, rows: int) -> np.ndarray:
    numbers = finite_numbers(name, values, rows)
    if len(bad := np.flatnonzero(numbers < 0)):
        raise InputError(
            f"{name} cannot be negative, but position {bad[0]:,} holds {numbers[bad[0]]:g}. Correct or drop such rows."
        )
    return numbers


def yes_or_no(name: str, values: ArrayLike, *, meaning: str) -> np.ndarray:
    column = _column(name, values)
    if column.dtype.kind != "b" and not ((column == 0) | (column == 1)).all():
        labels = column.unique()[:6].tolist()
        example = f"{name} >= 0.5" if column.dtype.kind == "f" and len(labels) > 2 else f"{name} == {labels[0]!r}"
        raise InputError(
            f"{name} must be 1 or True for {meaning} and 0 or False otherwise, but it holds {named(labels, most=5)}. "
            f"Say which label is {meaning}, as in {example}."
        )
    return column.to_numpy(bool)


def _column(name: str, values: ArrayLike) -> pd.Series:
    try:
        shape = np.shape(values)
    except ValueError:  # rows of different lengths
        shape = ()
    if len(shape) != 1 or not shape[0]:
        hint = " From predict_proba, pass the event's column." if name == "y_score" and len(shape) == 2 else ""
        raise InputError(f"{name} must be one column with at least one row, but its shape is {shape}.{hint}")
    column = pd.Series(values)
    if len(blanks := np.flatnonzero(column.isna())):
        raise InputError(
            f"{name} has {counted(len(blanks), 'blank')}, at position {listed(blanks[:3], total=len(blanks))}. "
            "Drop those rows from every argument."
        )
    return column


def numbered_ids(ids: pd.Series) -> np.ndarray:
    """Number the ids, so that equal ones get equal numbers. Each blank is a person of its own."""
    codes, values = pd.factorize(ids)
    is_blank = np.array([*(isinstance(value, str) and not value.strip() for value in values), True])[codes]
    return np.where(is_blank, len(values) + np.arange(len(codes)), codes)


def given_ids(ids: Any, rows: int) -> np.ndarray:
    """The library's `ids` argument, as a number for each row."""
    if not pd.api.types.is_list_like(ids) or np.ndim(ids) != 1:
        raise InputError("ids must be a column with each row's id, such as the patient's.")
    if len(column := pd.Series(ids)) != rows:
        raise InputError(f"ids has {len(column):,} rows, and there are {rows:,} cases. Give one id for each.")
    return numbered_ids(column)
