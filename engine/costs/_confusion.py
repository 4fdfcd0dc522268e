"""The confusion matrix of a set of decisions, with its rates (sensitivity, specificity, PPV, NPV) and its cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import pandas as pd

from engine.costs._costs import Costs, PerCaseCosts, Reviewer, extra_costs
from engine.costs._curve import ThresholdSweep
from engine.costs._rules import DEFER, FLAG, PASS, Limits
from engine.errors import InputError
from engine.intervals import Estimate, Share, design_effect, mean_estimate
from engine.outcomes import CaseWeights
from engine.tables import members_of
from engine.wording import quoted

Rate = Literal[
    "prevalence",
    "flag_rate",
    "missed",
    "false_alarms",
    "sensitivity",
    "false_alarm_rate",
    "predictive_value",
    "negative_predictive_value",
]


@dataclass(frozen=True)
class ConfusionCounts:
    """Whole numbers, unless weights or a fallible reviewer make them estimates."""

    caught: float
    missed: float
    false_alarms: float
    cleared: float
    design_effects: dict[str, float] = field(default_factory=dict)  # by rate, where cases are weighted or share an id

    @property
    def cells(self) -> tuple[float, float, float, float]:
        return self.caught, self.missed, self.false_alarms, self.cleared

    @property
    def events(self) -> float:
        return self.caught + self.missed

    @property
    def others(self) -> float:
        return self.false_alarms + self.cleared

    @property
    def flagged(self) -> float:
        return self.caught + self.false_alarms

    @property
    def rows(self) -> int:
        return round(self.events + self.others)

    def share(self, rate: Rate) -> Share:
        """A rate's count and total, as they weigh after its design effect."""
        count, total = self.fraction(rate)
        effect = self.design_effects.get(rate, 1)
        return Share(count / effect, total / effect)

    def fraction(self, rate: Rate) -> tuple[float, float]:
        return {
            "prevalence": (self.events, self.rows),
            "flag_rate": (self.flagged, self.rows),
            "missed": (self.missed, self.rows),
            "false_alarms": (self.false_alarms, self.rows),
            "sensitivity": (self.caught, self.events),
            "false_alarm_rate": (self.false_alarms, self.others),
            "predictive_value": (self.caught, self.flagged),
            "negative_predictive_value": (self.cleared, self.cleared + self.missed),
        }[rate]

    @property
    def prevalence(self) -> Estimate:
        return self.share("prevalence").estimate

    @property
    def flag_rate(self) -> Estimate:
        return self.share("flag_rate").estimate

    @property
    def sensitivity(self) -> Estimate:
        return self.share("sensitivity").estimate

    @property
    def miss_rate(self) -> Estimate:
        return self.share("sensitivity").estimate.complement

    @property
    def false_alarm_rate(self) -> Estimate:
        return self.share("false_alarm_rate").estimate

    @property
    def specificity(self) -> Estimate:
        return self.share("false_alarm_rate").estimate.complement

    @property
    def predictive_value(self) -> Estimate:
        return self.share("predictive_value").estimate

    @property
    def negative_predictive_value(self) -> Estimate:
        return self.share("negative_predictive_value").estimate

    def per(self, people: int) -> "ConfusionCounts":
        """Scale the counts to so many people.

        Counts that will be shown as whole numbers are rounded so that they still add up.
        """
        caught, missed, false_alarms, cleared = (count * people / self.rows for count in self.cells)

        def split(flagged: float, passed: float, whole: int) -> tuple[float, float]:
            if 0 < flagged < 10 or 0 < passed < 10:
                return flagged, passed
            return (whole - round(passed), round(passed)) if flagged else (0, whole)

        events = round(caught + missed)
        return ConfusionCounts(*split(caught, missed, events), *split(false_alarms, cleared, people - events))

    def at_prevalence(self, prevalence: float) -> "ConfusionCounts":
        """The same sensitivity and specificity in another population of the same size."""
        with_event, without = prevalence * self.rows / self.events, (1 - prevalence) * self.rows / self.others
        return ConfusionCounts(
            self.caught * with_event, self.missed * with_event, self.false_alarms * without, self.cleared * without
        )


def design_effects(
    events: np.ndarray,
    flags: np.ndarray,
    ids: np.ndarray | None,
    rates: Sequence[Rate] = get_args(Rate),
    weights: CaseWeights | None = None,
) -> dict[str, float]:
    """Compute each rate's design effect. Without ids or weights there are none."""
    if ids is None and weights is None:
        return {}
    everyone = np.ones(len(events), bool)
    counted: dict[Rate, tuple[np.ndarray, np.ndarray]] = {
        "prevalence": (events, everyone),
        "flag_rate": (flags, everyone),
        "missed": (events & ~flags, everyone),
        "false_alarms": (~events & flags, everyone),
        "sensitivity": (flags, events),
        "false_alarm_rate": (flags, ~events),
        "predictive_value": (events, flags),
        "negative_predictive_value": (events, ~flags),
    }

    def effect(marks: np.ndarray, among: np.ndarray) -> float:
        if weights:
            size = weights.share(marks, among, ids).total
            return float(weights.values @ among) / size if size else 1
        assert ids is not None
        return design_effect(marks[among].astype(float), ids[among])

    return {rate: effect(*counted[rate]) for rate in rates}


@dataclass(frozen=True, eq=False)
class DecisionOutcomes:
    events: np.ndarray
    actions: np.ndarray
    case_costs: PerCaseCosts
    reviewer: Reviewer | None = None
    ids: np.ndarray | None = None  # numbered, where a person has several cases; every interval allows for that
    weights: CaseWeights | None = None

    def of(self, actions: np.ndarray | int) -> "DecisionOutcomes":
        """Judge other decisions on the same cases."""
        return replace(self, actions=np.broadcast_to(np.int8(actions), self.events.shape))

    def at(self, rows: np.ndarray) -> "DecisionOutcomes":
        ids = None if self.ids is None else self.ids[rows]
        costs, weights = self.case_costs.at(rows), self.weights and self.weights.at(rows)
        return DecisionOutcomes(self.events[rows], self.actions[rows], costs, self.reviewer, ids, weights)

    @property
    def without_outcomes(self) -> "DecisionOutcomes":
        """The same cases, for flag rates alone: those are known of the censored too."""
        return replace(self, weights=self.weights.without_censoring) if self.weights else self

    @property
    def size(self) -> float:
        """How much of the population these cases stand for, against other parts of the same sample."""
        return float(self.weights.sampling.sum()) if self.weights else len(self.events)

    @cached_property
    def _cells(self) -> np.ndarray:
        """Each case's place in a table of outcomes by actions, read row by row."""
        return self.events * np.int8(3) + self.actions

    @cached_property
    def table(self) -> np.ndarray:
        """Counts, with a row for no event and one for the event, and a column for each action."""
        if self.weights:
            return np.bincount(self._cells, self.weights.values, 6).reshape(2, 3)
        return _counted(self._cells, (2, 3))

    @property
    def _acted(self) -> np.ndarray:
        """The chance of being acted on, in each cell of the table."""
        reviewer = self.reviewer or Reviewer(0)
        return np.array([[0, 1, 1 - reviewer.specificity], [0, 1, reviewer.sensitivity]])

    @property
    def deferred(self) -> int:
        return round(self.table[:, DEFER].sum())

    @cached_property
    def counts(self) -> ConfusionCounts:
        false_alarms, caught = (self.table * self._acted).sum(axis=1).tolist()
        others, events = self.table.sum(axis=1).tolist()
        effects = design_effects(self.events, self.actions != PASS, self.ids, weights=self.weights)
        return ConfusionCounts(caught, events - caught, false_alarms, others - false_alarms, effects)

    @property
    def _cell_costs(self) -> np.ndarray:
        """Each cell's cost. If costs do not vary by case, estimates need only these and the counts."""
        return self.case_costs.expected(np.array([[0], [1]]), self._acted) + self._review_costs

    @property
    def _review_costs(self) -> np.ndarray:
        return np.array([0, 0, self.reviewer.cost if self.reviewer else 0])

    @cached_property
    def row_costs(self) -> np.ndarray:
        if not self.case_costs.vary:
            return self._cell_costs.ravel()[self._cells]
        return (
            self.case_costs.expected(self.events, self._acted.ravel()[self._cells]) + self._review_costs[self.actions]
        )

    @cached_property
    def average_costs(self) -> Costs:
        return self.case_costs.average(self.events, self.weights.values if self.weights else None)

    @cached_property
    def cost(self) -> Estimate:
        """The mean cost per case."""
        average = self.average_costs
        possible = [average.false_negative, average.true_negative] if self._ever(PASS) else []
        possible += [average.true_positive, average.false_positive] if self._ever(FLAG) else []
        if self._needs_rows:
            return _mean(self.row_costs, None, possible, self.ids, self.weights)
        return _mean(self._cell_costs, self.table, possible)

    def saving_over(self, other: "DecisionOutcomes") -> Estimate:
        """Estimate the saving per case. It is paired, so what both sets of decisions get wrong adds no noise."""
        false_alarm, miss = extra_costs(self.average_costs)
        pairs = _counted(self._cells * np.int8(3) + other.actions, (2, 3, 3))  # outcome, our action, theirs
        possible = [0.0]
        possible += [miss, -false_alarm] if pairs[:, [FLAG, DEFER], PASS].any() else []
        possible += [-miss, false_alarm] if pairs[:, [PASS, DEFER], FLAG].any() else []
        if self._needs_rows:
            return _mean(other.row_costs - self.row_costs, None, possible, self.ids, self.weights)
        return _mean(other._cell_costs[:, None, :] - self._cell_costs[:, :, None], pairs, possible)

    def cost_at_prevalence(self, prevalence: float) -> float:
        if self.case_costs.vary:
            weights = self.weights.values if self.weights else 1
            means = (np.bincount(self.events, weights * self.row_costs) / self.table.sum(axis=1)).tolist()
        else:
            means = np.average(self._cell_costs, axis=1, weights=self.table).tolist()
        return float(np.dot([1 - prevalence, prevalence], means))

    @property
    def _needs_rows(self) -> bool:
        return self.case_costs.vary or self.ids is not None or self.weights is not None

    def _ever(self, action: int) -> bool:
        return bool(self.table[:, [action, DEFER]].any())

    def by_group(self, scores: np.ndarray, groups: pd.Categorical) -> "list[GroupCosts]":
        overall = self.counts.sensitivity
        level = Limits(sensitivity=overall.value if overall.is_known else 0)
        parts = []
        for name, members in members_of(groups).items():
            try:
                parts.append(_of_one(name, self.at(members), scores[members], level))
            except InputError as error:
                raise InputError(f"The cost in {quoted(name)} cannot be estimated. {error}") from error
        return parts


def _counted(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Count each cell. For so few values in single bytes, this is several times faster than bincount."""
    return np.array([np.count_nonzero(cells == cell) for cell in range(math.prod(shape))]).reshape(shape)


def _mean(
    values: np.ndarray,
    repeats: np.ndarray | None,
    possible: list[float],
    ids: np.ndarray | None = None,
    weights: CaseWeights | None = None,
) -> Estimate:
    if repeats is not None:
        values, repeats = values[repeats > 0], repeats[repeats > 0]
    extremes = float(min(values.min(), *possible)), float(max(values.max(), *possible))
    return weights.mean(values, extremes, ids) if weights else mean_estimate(values, extremes, repeats, ids)


@dataclass(frozen=True)
class GroupCosts:
    name: str
    size: float
    counts: ConfusionCounts
    cost: Estimate  # per case
    own_threshold: float  # the cheapest for this group alone
    own_cost: float
    levelled_cost: float  # at the highest threshold that misses no larger a share than the rule does overall


def _of_one(name: str, tally: DecisionOutcomes, scores: np.ndarray, level: Limits) -> GroupCosts:
    sweep = ThresholdSweep.of(tally.events, scores, tally.weights)
    own = float(sweep.thresholds[sweep.cheapest(tally.average_costs)])
    levelled = sweep.thresholds[level.allowed(sweep)[0]]
    own_cost, levelled_cost = (tally.of(scores >= cut).cost.value for cut in (own, levelled))
    return GroupCosts(name, tally.size, tally.counts, tally.cost, own, own_cost, levelled_cost)
