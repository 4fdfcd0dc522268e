"""Monitoring a score from a table of dated cases, and the shift of its inputs, which needs no outcomes."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real

import numpy as np
import pandas as pd
import scipy

from engine.checks import check_choice, listed_names
from engine.errors import InputError, InputWarning
from engine.outcomes import yes_or_no
from engine.tables import (
    BaselineGroups,
    as_numbers,
    members_of,
    shown,
    with_columns,
)
from engine.validation._cases import ScoredCases
from engine.validation._control_limits import (
    PERIODS_IN_TWO_YEARS,
    ControlCharts,
    FlaggedCases,
    PeriodCases,
    PeriodLength,
)
from engine.wording import counted, quoted

_MOST_PERIODS = 600
_BINS, _MATERIAL, _CLEAR = 10, 0.1, 0.001  # for the population stability index, and its test


def by_period(dates: pd.Series, length: PeriodLength) -> dict[pd.Period, np.ndarray]:
    """List the rows of each period that has any, in order. A time counts on the day that its own clock shows."""
    periods = dates.dt.tz_localize(None).dt.to_period(length[0].upper())
    codes, distinct = pd.factorize(periods, sort=True)
    if len(distinct) > _MOST_PERIODS:
        raise InputError(
            f"The dates make {len(distinct):,} periods, and the limit is {_MOST_PERIODS}. Use longer ones."
        )
    rows = pd.Series(codes).groupby(codes).indices
    return {period: rows[code] for code, period in enumerate(distinct)}


def grouped(columns: Sequence[BaselineGroups], frame: pd.DataFrame) -> dict[str, np.ndarray]:
    """List the rows of each group, in those of the columns that the frame has."""
    return {
        f"{each.column}: {name}": rows
        for each in columns
        if each.column in frame and frame[each.column].notna().any()
        for name, rows in members_of(each.later(frame[each.column])).items()
    }


@dataclass(frozen=True)
class InputShift:
    """How one column's values in a period differ from the baseline's."""

    period: pd.Period
    column: str
    index: float  # the population stability index
    is_clear: bool  # large, and beyond chance
    level: str  # the one whose share has grown most
    before: float
    now: float


def input_shifts(
    baseline: pd.DataFrame, periods: Mapping[pd.Period, pd.DataFrame], units: Mapping[str, str]
) -> Iterator[InputShift]:
    """Compare each column's shares, by level or in tenths, with the baseline's.

    PSI = Σ (now − before) ln(now / before).
    """
    for name in map(str, baseline):
        bins = BaselineGroups.of(baseline[name], units.get(name, ""), bands=_BINS)
        first = bins.later(baseline[name]).value_counts()
        for period, frame in periods.items():
            counts = pd.DataFrame(
                {"before": first.rename(str), "now": bins.later(frame[name]).value_counts().rename(str)}
            ).fillna(0)
            counts = counts[counts.sum(axis=1) > 0]
            shares, smoothed = counts / counts.sum(), (counts + 0.5) / (counts + 0.5).sum()
            index = float(((smoothed["now"] - smoothed["before"]) * np.log(smoothed["now"] / smoothed["before"])).sum())
            is_clear = index > _MATERIAL and scipy.stats.chi2_contingency(counts).pvalue < _CLEAR
            level = (shares["now"] - shares["before"]).idxmax()
            yield InputShift(period, name, index, bool(is_clear), level, *shares.loc[level].tolist())


def _period_cases(
    period: pd.Period,
    frame: pd.DataFrame,
    outcome: str,
    score: str,
    threshold: float,
    groups: list[BaselineGroups],
    is_risk: bool,
) -> PeriodCases:
    scores, has_outcome = frame[score].to_numpy(), frame[outcome].notna().to_numpy()

    def flagged(rows: np.ndarray) -> FlaggedCases:
        own = scores[rows]
        cases = ScoredCases(frame[outcome].to_numpy()[rows] == 1, own, own if is_risk else None)
        return FlaggedCases(cases, own >= threshold, groups=grouped(groups, frame[rows]))

    everyone = flagged(np.ones(len(frame), bool))
    return PeriodCases(
        period, everyone, everyone if has_outcome.all() else flagged(has_outcome) if has_outcome.any() else None
    )


def _read(argument: str, frame: pd.DataFrame, outcome: str, score: str, others: Sequence[str]) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise InputError(f"{argument} must be a DataFrame with at least one row.")
    frame = with_columns(frame.rename(columns=str), [outcome, score, *others])
    events, is_known = np.full(len(frame), np.nan), frame[outcome].notna().to_numpy()
    if is_known.any():
        events[is_known] = yes_or_no(
            f"{quoted(outcome)} of {argument}", frame[outcome][is_known].infer_objects(), meaning="the event"
        )
    frame = frame.assign(**{outcome: events, score: as_numbers(frame[score], purpose="a score")})
    if not (has_score := np.isfinite(frame[score])).all():
        if not has_score.any():
            raise InputError(f"No row of {argument} has {quoted(score)}. Check that column.")
        warnings.warn(
            f"Left out {counted(int((~has_score).sum()), 'row')} of {argument} without a score.",
            InputWarning,
            stacklevel=3,
        )
    return frame[has_score]


def as_dates(column: pd.Series) -> pd.Series:
    """Take a column of dates, or of text in the form 2026-03-31, with none blank."""
    dates = (
        column if column.dtype.kind == "M" else pd.to_datetime(column.astype("str"), format="ISO8601", errors="coerce")
    )
    if (is_unread := dates.isna() | (column.dtype.kind in "iuf")).any():
        raise InputError(
            f"{quoted(column.name)} must hold a date in every row, but row {is_unread.idxmax()} holds "
            f"{quoted(shown(column[is_unread].iloc[0]))}. Correct it, or read the column as dates."
        )
    return dates.dt.tz_localize(None)


def monitor(
    cases: pd.DataFrame,
    *,
    baseline: pd.DataFrame,
    outcome: str,
    score: str,
    date: str,
    threshold: float,
    period: PeriodLength = "quarter",
    groups: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """Check each period's cases against those of a validation.

    The limits allow for the baseline's own sampling error. While nothing changes, the chance of any alert in two
    years is at most 5%, over all measures and groups. docs/monitoring.md gives the method.

    Parameters
    ----------
    cases, baseline : a row for each case, in any order. Only `cases` need the `date`.
    outcome : a column with 1 or True for the event. A blank is pending, and a period's outcomes are tested only once
        nearly all are in.
    score, threshold : a case is flagged from the threshold upwards. Scores from 0 to 1 are taken as risks.
    period : "week", "month", "quarter" or "year".
    groups : a column, or several, whose groups are checked too.

    Returns
    -------
    A row for each period, in order: `period`, `cases`, `flags`, `pending`, `flag_rate`, `prevalence`, `sensitivity`,
    `ppv`, `observed_expected`, `auc`, whether there is an `alert`, and the measures and groups that `alerts` names.
    """
    check_choice("period", period, PERIODS_IN_TWO_YEARS)
    if not isinstance(threshold, Real) or math.isnan(threshold):
        raise InputError(f"threshold must be a number on the score's scale, not {threshold!r}.")
    names = () if groups is None else listed_names(groups)
    old, new = _read("baseline", baseline, outcome, score, names), _read("cases", cases, outcome, score, [*names, date])
    if old[outcome].nunique() < 2:
        raise InputError("The baseline needs cases with the event and without. Bring the cases of the validation.")
    if (is_risk := bool(old[score].between(0, 1).all())) and not new[score].between(0, 1).all():
        raise InputError(
            f"{quoted(score)} holds risks from 0 to 1 in the baseline, but not in cases. Give both in one unit."
        )
    if not is_risk and new[score].between(0, 1).all() and old[score].between(0, 1).mean() < 0.5 < len(new) / 100:
        raise InputError(f"{quoted(score)} runs from 0 to 1 in cases, but not in the baseline. Give both in one unit.")
    columns = [BaselineGroups.of(old[name]) for name in names]
    read = partial(_period_cases, outcome=outcome, score=score, threshold=threshold, groups=columns, is_risk=is_risk)
    periods = [read(own, new.iloc[rows]) for own, rows in by_period(as_dates(new[date]), period).items()]
    is_known = old[outcome].notna()
    return ControlCharts(read(pd.NaT, old[is_known]).everyone, is_known.mean(), periods, period).table
