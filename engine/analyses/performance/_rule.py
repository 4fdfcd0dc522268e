"""A validated score at its threshold, beside the analysis's other scores and current practice."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.analyses.performance._plan import ValidationPlan
from engine.analyses.performance._score import ValidatedScore
from engine.analyses.performance._subgroups import Subgroups
from engine.analyses.thresholds import (
    PRACTICE,
    CostSettings,
    OperatingPoint,
    Practice,
    Words,
    points_by_score,
    shared_cases,
)
from engine.costs import Costs, cost_ratio
from engine.errors import InputError
from engine.fairness import holm
from engine.intervals import Estimate
from engine.validation import Flagging, Validation


@dataclass(frozen=True, eq=False)
class Rival:
    """Another score, or current practice: on its own cases, and against ours on the cases that have both."""

    name: str
    validation: Validation | None  # None for current practice, which is only a set of flags
    flagging: Flagging | None  # None if the settings allow the score no threshold
    shared: int
    differences: dict[str, Estimate]  # ours less theirs: auc, brier and net_benefit


@dataclass(frozen=True, eq=False)
class ValidatedRule:
    """All that the Validation page and the report say of a score at one threshold."""

    score: ValidatedScore
    point: OperatingPoint
    plan: ValidationPlan

    @property
    def validation(self) -> Validation:
        return self.score.validation

    @property
    def words(self) -> Words:
        return self.point.settings.words

    @cached_property
    def flagging(self) -> Flagging:
        return Flagging(self.score.cases, self.score.flags(self.point))

    @cached_property
    def _judged_by(self) -> CostSettings:
        """The costs that rules are compared at. Where none were stated, they are those that the threshold implies."""
        settings = self.point.settings
        risk = self.point.sample.scorer.risk_at(self.point.rule.threshold) if settings.has_no_costs else None
        if risk is None or not 0 < risk < 1:
            return settings
        return replace(settings, costs=Costs(false_positive=risk, false_negative=1 - risk))

    @property
    def acting_risk(self) -> float | None:
        """The risk from which acting pays, or None if one action is always best."""
        costs = self.point.costs if self.point.case_costs.vary else self._judged_by.costs
        return costs.threshold if cost_ratio(costs) else None

    @cached_property
    def subgroups(self) -> Subgroups:
        return Subgroups.of(self.score, self.flagging.flags, self.plan)

    @cached_property
    def candidates(self) -> dict[float, Flagging]:
        """What each of a few round thresholds would do."""
        cases = self.score.cases
        return {float(cut): Flagging(cases, cases.scores >= cut) for cut in self.score.candidate_thresholds}

    @cached_property
    def cases_per_day(self) -> float | None:
        """None without dates, and for a sample, which does not show how many come in a day."""
        outcome = self.score.analysis.config.outcome
        if self.plan.date is None or outcome.weights or outcome.prevalence:
            return None
        dates = self.score.sample.columns([self.plan.date])[self.plan.date].dt.normalize()
        return len(dates) / ((dates.max() - dates.min()).days + 1) if dates.notna().any() else None

    @cached_property
    def rivals(self) -> list[Rival]:
        analysis = self.score.analysis
        points = points_by_score(analysis, self._judged_by) if len(analysis.fitted) > 1 else {}
        others = [ValidatedScore.of(analysis, name) for name in analysis.fitted if name != self.score.name]
        rivals = [self._other_score(other, points.get(other.name)) for other in others if other.cases.is_followed_up]
        practice = self.point.settings.practice
        return rivals + ([self._practice(practice)] if practice and self.score.sample.shows(practice) else [])

    @cached_property
    def unjudged(self) -> list[str]:
        """Name the other scores of whose cases too few reach the horizon."""
        judged = {self.score.name, *(rival.name for rival in self.rivals)}
        return [name for name in self.score.analysis.fitted if name not in judged]

    def _other_score(self, other: ValidatedScore, point: OperatingPoint | None) -> Rival:
        ours, theirs = shared_cases(self.score.sample, other.sample)
        flagging = Flagging(other.cases, other.flags(point)) if point else None
        differences: dict[str, Estimate] = {}
        with suppress(InputError):  # too few of the shared cases reach the horizon
            if len(ours):
                shared = Validation(self.score.cases.at(ours).as_sample())
                differences = shared.differences(Validation(other.cases.at(theirs)))
                differences |= self._gain_over(flagging.flags[theirs], ours) if flagging else {}
        return Rival(other.name, other.validation, flagging, len(ours), differences)

    def _practice(self, practice: Practice) -> Rival:
        flags, is_recorded = self.score.sample.flagged_by(practice)
        rows = np.flatnonzero(is_recorded)
        flagging = Flagging(self.score.cases.at(rows).as_sample(), flags[rows])
        return Rival(PRACTICE, None, flagging, len(rows), self._gain_over(flags[rows], rows))

    def _gain_over(self, flags: np.ndarray, rows: np.ndarray) -> dict[str, Estimate]:
        if (risk := self.acting_risk) is None:
            return {}
        cases = self.score.cases.at(rows).as_sample()
        ours, theirs = (
            Flagging(cases, marks).linearised_net_benefit(risk) for marks in (self.flagging.flags[rows], flags)
        )
        return {"net_benefit": cases.interval(ours.minus(theirs))}

    @property
    def validations(self) -> dict[str, Validation]:
        """Each score's validation by name, with this one first."""
        others = {rival.name: rival.validation for rival in self.rivals if rival.validation}
        return {self.score.name: self.validation} | others

    def is_clear(self, rival: Rival, measure: str) -> bool:
        """Whether a difference is more than chance, allowing for the number of rivals (Holm)."""
        p_values = {
            other.name: other.differences[measure].p_value for other in self.rivals if measure in other.differences
        }
        return rival.name in holm(p_values)
