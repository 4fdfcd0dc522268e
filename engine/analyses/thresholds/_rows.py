"""Which rows of a table can be used, and which of them make up one case."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from engine.analyses.thresholds._config import Ids, Outcome
from engine.errors import InputError
from engine.models import joined
from engine.outcomes import CaseWeights, FollowUpTimes
from engine.tables import as_groups, as_numbers, has_label, is_ordered
from engine.wording import counted, listed, quoted

_FEWEST_UNITS = 30


@dataclass(frozen=True, eq=False)
class Rows:
    positions: np.ndarray  # in the table
    events: np.ndarray  # the case's outcome
    units: np.ndarray  # numbered by id; a unit's rows are never split up
    one_decision: bool = False
    left_out: dict[str, int] = field(default_factory=dict)  # rows, by reason
    case_ids: np.ndarray | None = None  # with one decision for each id, where a unit holds several cases
    weights: CaseWeights | None = None  # a censored row is among the rows, without the event, and weighs nothing

    def __len__(self) -> int:
        return len(self.positions)

    def at(self, keep: np.ndarray) -> "Rows":
        case_ids = None if self.case_ids is None else self.case_ids[keep]
        arrays = {"positions": self.positions[keep], "events": self.events[keep], "units": self.units[keep]}
        return replace(self, **arrays, case_ids=case_ids, weights=self.weights and self.weights.at(keep))

    @property
    def is_known(self) -> np.ndarray:
        """Mark the rows that are not censored."""
        return self.weights.is_known if self.weights else np.ones(len(self), bool)

    def with_weights(self, frame: pd.DataFrame, outcome: Outcome) -> "Rows":
        """Weigh these rows, which `usable_rows` has found, as the outcome's follow-up and sampling ask."""
        if not outcome.is_weighted:
            return self
        sampling, follow_up = np.ones(len(self)), None
        if outcome.weights:
            sampling = _amounts(frame[outcome.weights], "a weight")[self.positions]
        if timing := outcome.follow_up:
            has_ended = has_label(frame[outcome.column], (*outcome.events, *timing.competing))[self.positions]
            groups = as_groups(frame[timing.differs_by])[self.positions] if timing.differs_by else None
            times = _amounts(frame[timing.time], "a time")[self.positions]
            follow_up = FollowUpTimes.of(times, has_ended, timing.horizon, groups)
        weights = CaseWeights(sampling / sampling.max(), follow_up)
        return replace(
            self, weights=weights.at_prevalence(self.events, outcome.prevalence) if outcome.prevalence else weights
        )

    def kept_together(self, frame: pd.DataFrame, columns: Sequence[str]) -> "Rows":
        """Join the units that share a value in any of these id columns, such as one patient's admissions."""
        units = self.units
        for name in columns:
            wider = joined(units, pd.factorize(frame[name])[0][self.positions])
            # An id of a few sites, or of doctors who share patients, leaves too few units to split.
            sizes = np.bincount(wider)
            if np.count_nonzero(sizes) >= _FEWEST_UNITS and sizes.max() <= len(self) / 4:
                units = wider
        if units is self.units or len(np.unique(units)) == len(np.unique(self.units)):
            return self
        return replace(self, units=units, case_ids=self.units if self.one_decision else None)

    def without(self, drop: np.ndarray, reason: str) -> "Rows":
        if not drop.any():
            return self
        left_out = self.left_out | {reason: self.left_out.get(reason, 0) + int(drop.sum())}
        if drop.all():
            raise InputError(f"No row is left to use: {left_out_text(left_out)}. Check the columns that you chose.")
        return replace(self.at(~drop), left_out=left_out)

    def cases(self) -> tuple[np.ndarray, np.ndarray]:
        """The first row of each case, and the case of each row. Cases are in the order of the table."""
        if not self.one_decision:
            return np.arange(len(self)), np.arange(len(self))
        case_of_row = pd.factorize(self.units if self.case_ids is None else self.case_ids)[0]
        return np.unique(case_of_row, return_index=True)[1], case_of_row


def highest(values: np.ndarray, case_of_row: np.ndarray) -> np.ndarray:
    """Take the highest value of each case's rows. A case reaches a threshold if any of its rows does."""
    result = np.full(case_of_row.max(initial=-1) + 1, -np.inf)
    np.maximum.at(result, case_of_row, values)
    return result


def varies_within(codes: np.ndarray, case_of_row: np.ndarray) -> np.ndarray:
    """Mark the rows of each case whose rows do not all have one code."""
    return pd.Series(codes).groupby(case_of_row).transform("nunique").to_numpy() > 1


def left_out_text(left_out: dict[str, int]) -> str:
    return listed((f"{counted(count, 'row')} {reason}" for reason, count in left_out.items()), most=12)


def usable_rows(frame: pd.DataFrame, outcome: Outcome | None, ids: Ids | None) -> Rows:
    """Find and weigh the rows that have an outcome and an id, and were scored before their case's event.

    With no `outcome`, none has the event.
    """
    if outcome is None or not outcome.is_weighted:
        return _with_outcomes(frame, outcome, ids)
    timing = outcome.follow_up
    if timing and (outcome.prevalence or outcome.cut or not 0 < timing.horizon < np.inf):
        raise InputError(
            "A time to the event needs a status with labels, a horizon above 0, and sampling weights in place of a "
            "stated prevalence."
        )
    if timing and ids and ids.one_decision:
        raise InputError(
            "A time to the event is counted from each row's own score. Choose one decision for each row, or keep one "
            "row for each id."
        )
    rows = _with_outcomes(frame, outcome, ids)
    if timing:
        times = _amounts(frame[timing.time], "a time")[rows.positions]
        rows = replace(rows, events=rows.events & (times <= timing.horizon)).without(np.isnan(times), "without a time")
    if outcome.weights:
        rows = rows.without(~(_amounts(frame[outcome.weights], "a weight")[rows.positions] > 0), "without a weight")
    rows = rows.with_weights(frame, outcome)
    if rows.weights and rows.weights.follow_up:
        rows.weights.follow_up.check_reached()
    return rows


def _amounts(column: pd.Series, purpose: str) -> np.ndarray:
    values = as_numbers(column, purpose=purpose)
    if len(negative := column.index[values < 0]):
        raise InputError(
            f"{quoted(column.name)} is {purpose}, which cannot be negative, but it is in "
            f"{counted(len(negative), 'row')} "
            f"({listed(negative[:3], total=len(negative))}). Correct those cells, or leave the rows out of the cohort."
        )
    return values


def _with_outcomes(frame: pd.DataFrame, outcome: Outcome | None, ids: Ids | None) -> Rows:
    events, known = read_labels(frame, outcome)
    known |= outcome is None
    positions = np.arange(len(frame))
    if ids is None:
        return Rows(positions, events, positions).without(~known, "without an outcome")
    units = pd.factorize(frame[ids.column], sort=True)[0]
    rows = Rows(positions, events, units, ids.one_decision).without(units < 0, "without an id")
    if not ids.one_decision:
        return rows.without(~known[rows.positions], "without an outcome")
    rows = rows.without(~_any_in_unit(known[rows.positions], rows.units), "without an outcome")
    return _before_the_event(frame, rows, known, ids)


def _any_in_unit(marks: np.ndarray, units: np.ndarray) -> np.ndarray:
    return np.bincount(units, marks)[units] > 0


def _before_the_event(frame: pd.DataFrame, rows: Rows, known: np.ndarray, ids: Ids) -> Rows:
    marked = np.zeros(len(frame), bool)
    marked[rows.positions] = rows.events
    rows = replace(rows, events=_any_in_unit(rows.events, rows.units))
    times = frame[ids.time] if ids.time else pd.Series(np.arange(len(frame)), index=frame.index)
    _check_times(times, frame[ids.event_time] if ids.event_time else None, ids)
    rows = rows.without(times.isna().to_numpy()[rows.positions], "without a time")
    # In order of time within each case, so that a case's first row is its earliest.
    rows = rows.at(np.lexsort((times.iloc[rows.positions].rank(method="first"), pd.factorize(rows.units)[0])))
    if ids.event_time:
        is_timed = _any_in_unit(frame[ids.event_time].notna().to_numpy()[rows.positions], rows.units)
        rows = rows.without(rows.events & ~is_timed, "of cases whose event has no time")
    times = times.iloc[rows.positions]
    if ids.event_time:
        onset = frame[ids.event_time].iloc[rows.positions].groupby(rows.units).transform("min")
        if times.dtype.kind == onset.dtype.kind == "M" and (times == times.dt.normalize()).all():
            onset = onset.dt.normalize()  # a score of the event's own day may have followed it
    elif (known & ~marked)[rows.positions][rows.events].any():
        # An outcome that changes within a case marks when the event came. One that never does is the case's own.
        onset = times.where(marked[rows.positions]).groupby(rows.units).transform("min")
    else:
        return rows
    late = (times >= onset).to_numpy(bool, na_value=False) & rows.events
    unscored = rows.events & ~_any_in_unit(~late, rows.units)
    cases = counted(len(np.unique(rows.units[unscored])), "case")
    rows = rows.without(unscored, f"of {cases} with no score before the event")
    return rows.without(late[~unscored], "scored at or after the event")


def _check_times(times: pd.Series, event_times: pd.Series | None, ids: Ids) -> None:
    if event_times is not None and not ids.time:
        raise InputError("To find the scores before the event, also choose the column with the time of each score.")
    columns = [column for column in (times, event_times) if column is not None and column.notna().any()]
    for column in columns:
        if not is_ordered(column):
            raise InputError(f"{quoted(column.name)} must hold dates or numbers to be a time. Correct its type.")
    if len({(column.dtype.kind == "M", getattr(column.dtype, "tz", None) is None) for column in columns}) > 1:
        raise InputError(
            f"{quoted(ids.time)} and {quoted(ids.event_time)} cannot be compared. Give both as numbers, or both as "
            "dates, with or without a time zone alike."
        )


def read_labels(frame: pd.DataFrame, labels: Outcome | None) -> tuple[np.ndarray, np.ndarray]:
    """Mark which rows say yes, and which say anything. Without the column, none does."""
    if labels is None or labels.column not in frame:
        return np.zeros(len(frame), bool), np.zeros(len(frame), bool)
    column = frame[labels.column]
    if cut := labels.cut:
        values = as_numbers(column, purpose=f"{labels.event_text} or not")
        return values < cut.at if cut.is_under else values >= cut.at, ~np.isnan(values)
    competing = labels.follow_up.competing if labels.follow_up else ()
    return has_label(column, labels.events), has_label(column, (*labels.events, *labels.others, *competing))
