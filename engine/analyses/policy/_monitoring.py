"""A policy in use, judged period by period, and its revision on recent cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import takewhile
from typing import Literal

import numpy as np
import pandas as pd

from engine.analyses.policy._exports import DAY_COLUMN, ID_COLUMN, REASON_COLUMN, MonitoredRule
from engine.analyses.thresholds import (
    Analysis,
    CostSettings,
    Fitted,
    OperatingPoint,
    Role,
    Sample,
    Split,
    choose_operating_point,
    highest,
    with_group_thresholds,
)
from engine.costs import Limits, limited_cut
from engine.errors import InputError
from engine.intervals import ShownAsTable
from engine.models import calibrate
from engine.tables import (
    Table,
)
from engine.validation import (
    ControlCharts,
    InputShift,
    PeriodCases,
    PeriodLength,
    by_period,
    input_shifts,
)

Remedy = Literal["recalibration", "threshold"]
_FEWEST_TO_REVISE = 30  # cases with the event, and without


@dataclass(frozen=True, eq=False, repr=False)
class Monitoring(ShownAsTable):
    """A policy's periods, from the merged rows of every export."""

    rule: MonitoredRule
    rows: pd.DataFrame
    length: PeriodLength

    @classmethod
    def of(
        cls,
        rule: MonitoredRule,
        exports: Sequence[pd.DataFrame],
        length: PeriodLength,
        after: date | None = None,
        until: date | None = None,
    ) -> "Monitoring":
        """Keep the cases dated `after` one day, and `until` another."""
        rows = rule.merged(exports)
        days = rows[DAY_COLUMN].dt.normalize()
        return cls(
            rule,
            rows[(days > pd.Timestamp(after or pd.Timestamp.min)) & (days <= pd.Timestamp(until or pd.Timestamp.max))],
            length,
        )

    @property
    def table(self) -> pd.DataFrame:
        """A row for each period, as `engine.validation.monitor` gives it, with the cost per case."""
        return self.charts.table

    @property
    def is_alerting(self) -> bool:
        return bool(self.charts.standing_alerts)

    @property
    def _title(self) -> str:
        return f"Monitoring of {self.rule.policy.name}: {'alert' if self.is_alerting else 'no alert'}"

    @cached_property
    def _points(self) -> dict[pd.Period, tuple[OperatingPoint, OperatingPoint | None]]:
        points = {}
        for period, places in by_period(self.rows[DAY_COLUMN], self.length).items():
            if everyone := self.rule.point_on(rows := self.rows.iloc[places], with_outcomes=False):
                points[period] = everyone, self.rule.point_on(rows, with_outcomes=True)
        return points

    @cached_property
    def charts(self) -> ControlCharts:
        rule = self.rule
        periods = [
            PeriodCases(period, rule.flagged(everyone), rule.flagged(known) if known else None)
            for period, (everyone, known) in self._points.items()
        ]
        first, left_out = rule.flagged(rule.baseline), rule.analysis.rows.left_out.get("without an outcome", 0)
        usually_known = len(rule.analysis.rows) / (len(rule.analysis.rows) + left_out)
        # With a reviewer, a case that goes for review counts as flagged here, which the decision's limits do not mean.
        limits = Limits() if rule.policy.rule.reviewer else rule.policy.settings.limits
        return ControlCharts(first, usually_known, periods, self.length, limits)

    @cached_property
    def shifts(self) -> list[InputShift]:
        periods = {period: self.rule.inputs(everyone) for period, (everyone, _) in self._points.items()}
        return list(input_shifts(self.rule.inputs(self.rule.baseline), periods, self.rule.analysis.table.units))

    @property
    def settled(self) -> list[pd.Period]:
        return [each.period for each in self.charts.periods if self.charts.is_settled(each)]

    @property
    def changed_since(self) -> pd.Period | None:
        """The first of the unbroken run of alerting periods that ends with a standing alert."""
        last = max((each.period for each in self.charts.standing_alerts), default=None)
        alerting = list(
            takewhile(self.charts.alerts, (each for each in reversed(self.settled) if last and each <= last))
        )
        return alerting[-1] if alerting else None

    def revised(self, remedy: Remedy, since: pd.Period) -> "Revision":
        """Recalibrate the score, or choose the threshold again, on the settled periods from this one."""
        rule, periods = self.rule, [each for each in self.settled if each >= since]
        places = by_period(self.rows[DAY_COLUMN], self.length)
        rows = self.rows.iloc[np.concatenate([[], *(places[each] for each in periods)]).astype(int)]
        rows = rows[rows[REASON_COLUMN] == ""]
        old = rule.point_on(rows, with_outcomes=True) if len(rows) else None
        if old is None or min(old.sample.seen) < _FEWEST_TO_REVISE:
            raise InputError(
                f"A new version needs at least {_FEWEST_TO_REVISE} cases with the event and as many without. Start "
                "from an earlier period, or wait for more outcomes."
            )
        analysis = _refitted(
            rule.analysis, old.sample, rows.drop(columns=[DAY_COLUMN, ID_COLUMN, REASON_COLUMN]), remedy
        )
        settings = rule.policy.settings
        if settings.practice and settings.practice.column not in analysis.table.frame:
            settings = replace(settings, practice=None)
        return Revision(
            rule.policy.id,
            analysis,
            old,
            _new_point(analysis.sample(), replace(settings, threshold=None), old, remedy),
            periods[0],
            periods[-1],
            rows[DAY_COLUMN].max().date(),
        )


@dataclass(frozen=True, eq=False)
class Revision:
    """A new version of a policy, beside the old one on the same recent cases."""

    policy: str  # the id of the version that it would replace
    analysis: Analysis
    old: OperatingPoint
    new: OperatingPoint
    first: pd.Period
    last: pd.Period
    last_day: date


def _new_point(sample: Sample, settings: CostSettings, old: OperatingPoint, remedy: Remedy) -> OperatingPoint:
    """After a recalibration one threshold keeps its risk. Any other rule is chosen as it first was."""

    def at_the_same_risk(threshold: float) -> float:
        risk = old.sample.scorer.risk_at(threshold)
        return threshold if risk is None else sample.scorer.threshold_for(risk, sample.sweep.thresholds[1:])

    keeps_risks = remedy == "recalibration" and not old.rule.on_gain and old.sample.scorer.risk_at(old.rule.threshold)
    if keeps_risks:
        threshold = limited_cut(sample.sweep, settings.limits, at_the_same_risk(old.rule.threshold))[0]
        settings = replace(settings, threshold=threshold)
    point = choose_operating_point(sample, settings)
    if not (by_group := old.rule.by_group):
        return point
    if (separate := with_group_thresholds(point, by_group)) is None:
        raise InputError(
            "On these cases, no thresholds for the groups keep the policy's limits. Start from an earlier period, or "
            "search again on Fairness."
        )
    return separate


def _refitted(first: Analysis, sample: Sample, frame: pd.DataFrame, remedy: Remedy) -> Analysis:
    """Make recent cases an analysis of the same score. All are for choosing, since later periods will test it."""
    scorer, rows = sample.scorer, sample.rows
    case_of_row = rows.cases()[1]
    raw = highest(scorer.raw(frame.iloc[rows.positions]), case_of_row)[case_of_row]
    if remedy == "recalibration":
        weights = sample.weights.values if sample.weights else None
        stated = scorer.stated(raw[sample.firsts])
        scorer = replace(
            scorer,
            calibrator=calibrate(
                "platt", stated, sample.events, are_probabilities=scorer.states_risks, weights=weights
            ),
        )
    risks, old, ids = scorer.risks(raw), first.table, first.config.ids
    config = replace(
        first.config,
        outcome=replace(first.config.outcome, prevalence=None),
        columns=tuple(each for each in first.config.columns if each.name == scorer.name),
        learners=tuple(each for each in first.config.learners if each.name == scorer.name),
        calibration="platt" if remedy == "recalibration" else first.config.calibration,
        ids=ids if ids and ids.column in frame else None,
        split=Split(0),
        other_ids=(),
    )
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="Row"))
    units = {name: unit for name, unit in old.units.items() if name in frame}
    table = Table(frame, Table.of(frame).kinds, units, [], old.steps, (0,) * len(old.steps))
    fitted = {scorer.name: Fitted(scorer, scorer.scores(raw, risks), risks)}
    return Analysis(config, table, rows, np.full(len(rows), Role.CHOOSE, np.int8), fitted)
