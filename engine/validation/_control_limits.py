"""Control charts of a rule in use: each period's measures against limits that are predicted from a baseline."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import gammaln, softmax

from engine.costs import Limits
from engine.validation._calibration import Calibration
from engine.validation._cases import ScoredCases

PeriodLength = Literal["week", "month", "quarter", "year"]
Against = Literal["baseline", "run", "limit"]  # a run is this period and the one before, against the baseline
PERIODS_IN_TWO_YEARS: dict[PeriodLength, int] = {"week": 104, "month": 24, "quarter": 8, "year": 2}
# By measure, whether a fall and whether a rise is an alert.
MONITORED = {
    "flag_rate": (True, True),
    "prevalence": (True, True),
    "sensitivity": (True, False),
    "ppv": (True, False),
    "observed_expected": (True, True),
    "auc": (True, False),
    "cost": (False, True),
}
FALSE_ALERTS = 0.05  # the chance of any in two years, while nothing changes
_SHARES = {"level": 0.25, "run": 0.25, "others": 0.2, "groups": 0.25, "limits": 0.05}  # of that chance
_SETTLED = 0.95  # of the baseline's share of known outcomes
_FEWEST = 10  # baseline cases that a measure must rest on
_EXACT = 1e9  # cases, for a limit, which has no sampling error


@dataclass(frozen=True, eq=False)
class FlaggedCases:
    """Scored cases, with what a rule did and cost."""

    cases: ScoredCases
    flagged: np.ndarray
    costs: np.ndarray | None = None
    groups: Mapping[str, np.ndarray] = field(default_factory=dict)  # each one's rows

    def of_group(self, name: str) -> "FlaggedCases | None":
        if not name:
            return self
        if (rows := self.groups.get(name)) is None:
            return None
        return FlaggedCases(self.cases.at(rows), self.flagged[rows], None if self.costs is None else self.costs[rows])


@dataclass(frozen=True, eq=False)
class PeriodCases:
    period: pd.Period
    everyone: FlaggedCases
    known: FlaggedCases | None  # those with an outcome

    @property
    def count(self) -> int:
        return len(self.everyone.cases)

    @property
    def pending(self) -> int:
        return self.count - (len(self.known.cases) if self.known else 0)


@dataclass(frozen=True)
class _Statistic:
    """A measure as a mean from 0 to 1. Its value is `offset + mean / per`."""

    mean: float
    count: float
    independent: float = math.nan  # the number of independent yes/no cases that would be as precise
    per: float = 1
    offset: float = 0

    def value_at(self, mean: float) -> float:
        return self.offset + mean / self.per

    def plus(self, other: "_Statistic") -> "_Statistic":
        weights = self.count, other.count
        mean, per = np.average([(each.mean, each.per) for each in (self, other)], axis=0, weights=weights).tolist()
        return replace(self, mean=mean, per=per, count=sum(weights))


def _statistic(measure: str, own: FlaggedCases | None, baseline: _Statistic | None = None) -> _Statistic | None:
    """Work a measure out, or give None if the cases cannot tell. Only a baseline's own precision is needed."""
    if own is None or not (measure == "flag_rate" or own.cases.is_followed_up):
        return None
    cases, is_known = own.cases, own.cases.weights.is_known
    count, per, offset = float(is_known.sum()), 1.0, 0.0
    if measure in ("flag_rate", "prevalence", "sensitivity", "ppv"):
        marks = own.flagged if measure in ("flag_rate", "sensitivity") else cases.events
        among = {"sensitivity": cases.events, "ppv": own.flagged}.get(measure)
        if not (
            count := len(cases) if measure == "flag_rate" else count if among is None else int((among & is_known).sum())
        ):
            return None
        share = cases.share(marks, among, needs_outcome=measure != "flag_rate")
        return _Statistic(share.count / share.total, count, share.total) if share.total else None
    if measure == "observed_expected" and cases.risks is not None:
        if not (per := Calibration(cases, cases.risks).expected.value):
            return None
        mean = cases.mean(cases.events).value
        error = (
            None
            if baseline
            else cases.mean(cases.events).minus(cases.mean(cases.risks * mean / per, needs_outcome=False))
        )
    elif measure == "auc" and cases.has_both_outcomes:
        mean, count = cases.sweep.auc.value, 1 / (1 / cases.event_count + 1 / cases.other_count)
        error = None if baseline else cases.linearised_auc
    elif measure == "cost" and own.costs is not None and (baseline or np.ptp(own.costs)):
        offset, per = (baseline.offset, baseline.per) if baseline else (own.costs.min(), 1 / np.ptp(own.costs))
        error = cases.mean((own.costs - offset) * per)
        mean = error.value
    else:
        return None
    variance = cases.variance(error) if error and not baseline else 0
    return _Statistic(mean, count, mean * (1 - mean) / variance if variance > 1e-18 else count, per, offset)


def predicted_range(centre: float, baseline_size: float, size: float, tail: float) -> tuple[float, float]:
    """Give the shares between which a new sample falls, but for a chance of at most `tail` on each side.

    The count is beta-binomial, from Jeffreys's prior and a baseline of that size, so the baseline's own error counts.
    """
    size = min(max(round(size), 1), 200_000)
    counts, yes, no = np.arange(size + 1), centre * baseline_size + 0.5, (1 - centre) * baseline_size + 0.5
    chances = softmax(
        gammaln(counts + yes) + gammaln(size - counts + no) - gammaln(counts + 1) - gammaln(size - counts + 1)
    )
    below, above = (int(np.searchsorted(own.cumsum(), tail, "right")) for own in (chances, chances[::-1]))
    # Half a case of slack, since an effective size is rounded and a weighted share lies between counts.
    return max((below - 0.5) / size, 0), min((size - above + 0.5) / size, 1)


@dataclass(frozen=True)
class ControlCheck:
    """One measure in one period, for all cases or for a group. Without limits it was not tested."""

    period: pd.Period
    group: str
    measure: str
    against: Against
    value: float
    count: int  # of the cases that it rests on; for the AUC, about those of the rarer outcome
    centre: float
    low: float = math.nan
    high: float = math.nan

    @property
    def is_tested(self) -> bool:
        return not (math.isnan(self.low) and math.isnan(self.high))

    @property
    def is_alert(self) -> bool:
        return self.value < self.low - 1e-12 or self.value > self.high + 1e-12


@dataclass(frozen=True, eq=False)
class ControlCharts:
    """Periods against a baseline. While nothing changes, any alert in two years has a chance of at most 5%."""

    baseline: FlaggedCases  # with outcomes
    usually_known: float  # the share of the baseline's cases that had one
    periods: Sequence[PeriodCases]
    length: PeriodLength
    limits: Limits = field(default_factory=Limits)

    def is_settled(self, period: PeriodCases) -> bool:
        """Whether its outcomes are in. Until then they would mislead, as events tend to be known first."""
        return period.known is not None and 1 - period.pending / period.count >= _SETTLED * self.usually_known

    @cached_property
    def _baselines(self) -> dict[str, dict[str, _Statistic]]:
        found = {}
        for group in ("", *self.baseline.groups):
            own = self.baseline.of_group(group)
            statistics = {measure: _statistic(measure, own) for measure in MONITORED}
            found[group] = {measure: each for measure, each in statistics.items() if each and each.count >= _FEWEST}
        return found

    @property
    def groups(self) -> list[str]:
        return [group for group, measures in self._baselines.items() if group and measures]

    @property
    def measures(self) -> list[str]:
        return list(self._baselines[""])

    @property
    def level(self) -> str:
        """The measure that shows a change in the odds of the event soonest."""
        return "observed_expected" if "observed_expected" in self.measures else "prevalence"

    def _chance(self, group: str, measure: str) -> float:
        """Share the chance of a false alert among the checks, by Bonferroni's rule."""
        if group:
            return _SHARES["groups"] / sum(len(self._baselines[each]) for each in self.groups)
        return _SHARES["level"] if measure == self.level else _SHARES["others"] / max(len(self.measures) - 1, 1)

    def _check(
        self, period: pd.Period, group: str, measure: str, own: _Statistic, against: Against, chance: float
    ) -> ControlCheck:
        base, (falls, rises), size = self._baselines[group][measure], MONITORED[measure], None
        centre = base.value_at(base.mean)
        if against == "limit":
            centre, falls, rises, size = self._limits[measure], measure != "flag_rate", measure == "flag_rate", _EXACT
        check = ControlCheck(period, group, measure, against, own.value_at(own.mean), math.ceil(own.count), centre)
        if not chance:
            return check
        tail = FALSE_ALERTS * chance / PERIODS_IN_TWO_YEARS[self.length] / (falls + rises)
        mean = min(max((centre - own.offset) * own.per, 0), 1)
        low, high = predicted_range(mean, size or base.independent, own.count * base.independent / base.count, tail)
        return replace(
            check, low=own.value_at(low) if falls else math.nan, high=own.value_at(high) if rises else math.nan
        )

    @cached_property
    def _limits(self) -> dict[str, float]:
        capacity = self.limits.capacity
        stated = {
            "flag_rate": min(capacity.flags / capacity.cases, 1) if capacity else 0,
            "sensitivity": self.limits.sensitivity,
            "ppv": self.limits.predictive_value,
        }
        return {measure: limit for measure, limit in stated.items() if limit}

    @cached_property
    def checks(self) -> list[ControlCheck]:
        found, before = [], None
        for period in self.periods:
            is_settled, level = self.is_settled(period), None
            for group, baselines in self._baselines.items():
                for measure, cases in _cases_by_measure(period, group):
                    if measure not in baselines or not (own := _statistic(measure, cases, baselines[measure])):
                        continue
                    is_tested = is_settled or measure == "flag_rate"
                    found.append(
                        self._check(
                            period.period, group, measure, own, "baseline", is_tested * self._chance(group, measure)
                        )
                    )
                    if is_tested and not group and measure in self._limits:
                        found.append(
                            self._check(period.period, "", measure, own, "limit", _SHARES["limits"] / len(self._limits))
                        )
                    level = own if is_tested and not group and measure == self.level else level
            if level and before:
                found += self._run(period.period, level, before)
            before = level
        return found

    def _run(self, period: pd.Period, level: _Statistic, before: _Statistic) -> list[ControlCheck]:
        """Test two periods together, unless the later one is nearer to the baseline than halfway to the earlier."""
        check = self._check(period, "", self.level, level.plus(before), "run", _SHARES["run"])
        now, then = (each.value_at(each.mean) - check.centre for each in (level, before))
        return [check] if now * then > 0 and abs(now) > abs(then) / 2 else []

    @cached_property
    def _series(self) -> dict[tuple[str, str], list[ControlCheck]]:
        found = defaultdict(list)
        for check in self.checks:
            if check.against == "baseline":
                found[check.measure, check.group].append(check)
        return found

    def series(self, measure: str, group: str = "") -> list[ControlCheck]:
        """List a measure's checks against the baseline, in order."""
        return self._series.get((measure, group), [])

    def centre(self, measure: str, group: str = "") -> float:
        """Give a measure's value at baseline."""
        base = self._baselines[group][measure]
        return base.value_at(base.mean)

    def is_its_own(self, check: ControlCheck) -> bool:
        """Whether a group has moved over twice as far as all cases have, and so does not merely follow them."""
        overall = next((each for each in self.series(check.measure) if each.period == check.period), None)
        return bool(check.group) and (
            not overall or abs(check.value - check.centre) > 2 * abs(overall.value - overall.centre)
        )

    def alerts(self, period: pd.Period) -> list[ControlCheck]:
        return [check for check in self.checks if check.period == period and check.is_alert]

    def current(self, *, with_outcomes: bool) -> list[pd.Period]:
        """List the periods that still speak for the present, because those since have under half as many cases."""
        found, since = [], 0
        for each in reversed(self.periods):
            if not with_outcomes or self.is_settled(each):
                found += [each.period] if since < each.count / 2 else []
                since += each.count
        return found[::-1]

    @property
    def standing_alerts(self) -> list[ControlCheck]:
        """The alerts that call for action. A few later cases cannot clear one."""
        current = {with_outcomes: self.current(with_outcomes=with_outcomes) for with_outcomes in (False, True)}
        return [each for each in self.checks if each.is_alert and each.period in current[each.measure != "flag_rate"]]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each period, with its figures for all cases, and what alerted."""
        rows = []
        for each in self.periods:
            own = (check for check in self.checks if check.period == each.period and check.against == "baseline")
            values = {check.measure: check.value for check in own if not check.group}
            alerts = dict.fromkeys(
                f"{check.measure} ({check.group})".removesuffix(" ()") for check in self.alerts(each.period)
            )
            rows.append(
                {
                    "period": str(each.period),
                    "cases": each.count,
                    "flags": int(each.everyone.flagged.sum()),
                    "pending": each.pending,
                }
                | {
                    measure: values.get(measure, math.nan)
                    for measure in MONITORED
                    if measure != "cost" or measure in self.measures
                }
                | {"alert": bool(alerts), "alerts": "; ".join(alerts)}
            )
        return pd.DataFrame(rows)


def _cases_by_measure(period: PeriodCases, group: str) -> Iterator[tuple[str, FlaggedCases | None]]:
    everyone, known = period.everyone.of_group(group), period.known and period.known.of_group(group)
    return ((measure, everyone if measure == "flag_rate" else known) for measure in MONITORED)
