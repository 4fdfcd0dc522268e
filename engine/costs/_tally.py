"""What a set of decisions did, and what it cost."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine._intervals import Estimate, mean_estimate, wilson
from engine.costs._costs import extra_costs
from engine.costs._prices import Prices, Reviewer
from engine.costs._rules import DEFER, FLAG, PASS


@dataclass(frozen=True)
class Counts:
    """Whole numbers, unless a fallible reviewer makes them expectations."""

    caught: float
    missed: float
    false_alarms: float
    cleared: float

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

    @property
    def prevalence(self) -> Estimate:
        return wilson(self.events, self.rows)

    @property
    def flag_rate(self) -> Estimate:
        return wilson(self.flagged, self.rows)

    @property
    def sensitivity(self) -> Estimate:
        return wilson(self.caught, self.events)

    @property
    def miss_rate(self) -> Estimate:
        return wilson(self.missed, self.events)

    @property
    def specificity(self) -> Estimate:
        return wilson(self.cleared, self.others)

    @property
    def predictive_value(self) -> Estimate:
        return wilson(self.caught, self.flagged)

    @property
    def negative_predictive_value(self) -> Estimate:
        return wilson(self.cleared, self.cleared + self.missed)

    def per(self, people: int) -> "Counts":
        """For showing. Counts that will be shown as whole numbers are rounded so that they still add up."""
        caught, missed, false_alarms, cleared = (count * people / self.rows for count in vars(self).values())

        def split(flagged: float, passed: float, whole: int) -> tuple[float, float]:
            if 0 < flagged < 10 or 0 < passed < 10:
                return flagged, passed
            return (whole - round(passed), round(passed)) if flagged else (0, whole)

        events = round(caught + missed)
        return Counts(*split(caught, missed, events), *split(false_alarms, cleared, people - events))

    def at_prevalence(self, prevalence: float) -> "Counts":
        """The same sensitivity and specificity in another population of the same size."""
        with_event, without = prevalence * self.rows / self.events, (1 - prevalence) * self.rows / self.others
        return Counts(
            self.caught * with_event, self.missed * with_event, self.false_alarms * without, self.cleared * without
        )


@dataclass(frozen=True, eq=False)
class Tally:
    events: np.ndarray
    actions: np.ndarray
    prices: Prices
    reviewer: Reviewer | None = None

    def of(self, actions: np.ndarray | int) -> "Tally":
        """Other decisions on the same cases."""
        return Tally(self.events, np.broadcast_to(np.int8(actions), self.events.shape), self.prices, self.reviewer)

    def at(self, rows: np.ndarray) -> "Tally":
        return Tally(self.events[rows], self.actions[rows], self.prices.at(rows), self.reviewer)

    @cached_property
    def _cells(self) -> np.ndarray:
        """Each case's place in a table of outcomes by actions, read row by row."""
        return self.events * np.int8(3) + self.actions

    @cached_property
    def table(self) -> np.ndarray:
        """Counts, with a row for no event and one for the event, and a column for each action."""
        return np.bincount(self._cells, minlength=6).reshape(2, 3)

    @property
    def _acted(self) -> np.ndarray:
        """The chance of being acted on, in each cell of the table."""
        reviewer = self.reviewer or Reviewer(0)
        return np.array([[0, 1, 1 - reviewer.specificity], [0, 1, reviewer.sensitivity]])

    @property
    def deferred(self) -> int:
        return int(self.table[:, DEFER].sum())

    @property
    def counts(self) -> Counts:
        false_alarms, caught = (self.table * self._acted).sum(axis=1).tolist()
        others, events = self.table.sum(axis=1).tolist()
        return Counts(caught, events - caught, false_alarms, others - false_alarms)

    @cached_property
    def row_costs(self) -> np.ndarray:
        reviews = np.tile([0, 0, self.reviewer.cost if self.reviewer else 0], 2)
        if not self.prices.vary:
            return (self.prices.expected(np.repeat([0, 1], 3), self._acted.ravel()) + reviews)[self._cells]
        return self.prices.expected(self.events, self._acted.ravel()[self._cells]) + reviews[self._cells]

    @cached_property
    def cost(self) -> Estimate:
        """Per case."""
        average = self.prices.average(self.events)
        possible = [average.false_negative, average.true_negative] if self._ever(PASS) else []
        possible += [average.true_positive, average.false_positive] if self._ever(FLAG) else []
        lowest, highest = self.row_costs.min(), self.row_costs.max()
        return mean_estimate(self.row_costs, (float(min(lowest, *possible)), float(max(highest, *possible))))

    def saving_over(self, other: "Tally") -> Estimate:
        """Per case. It is paired, so what both sets of decisions get wrong adds no noise."""
        false_alarm, miss = extra_costs(self.prices.average(self.events))
        possible = [0.0]
        possible += [miss, -false_alarm] if (self.actions[other.actions == PASS] != PASS).any() else []
        possible += [-miss, false_alarm] if (self.actions[other.actions == FLAG] != FLAG).any() else []
        savings = other.row_costs - self.row_costs
        return mean_estimate(savings, (float(min(savings.min(), *possible)), float(max(savings.max(), *possible))))

    def cost_at_prevalence(self, prevalence: float) -> float:
        costs = self.row_costs
        return float(prevalence * costs[self.events].mean() + (1 - prevalence) * costs[~self.events].mean())

    def _ever(self, action: int) -> bool:
        return bool(self.table[:, [action, DEFER]].any())
