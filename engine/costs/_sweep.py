"""Every cut that the scores allow, counted once, so that new costs only reweigh the counts."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from engine._intervals import UNKNOWN, Estimate, Z
from engine.costs._costs import Costs, extra_costs

# Without it, costs (1, 3) and (0.1, 0.3) would break ties differently.
_SAME_COST = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """Cuts are numbered from 0, "flag nobody", down to "flag everybody". Equal scores always move together."""

    thresholds: np.ndarray
    caught: np.ndarray
    false_alarms: np.ndarray

    @classmethod
    def of(cls, events: np.ndarray, scores: np.ndarray) -> "Sweep":
        thresholds, counts = np.unique(scores, return_counts=True)
        event_scores = np.sort(scores[events])
        caught = np.append(0, len(event_scores) - np.searchsorted(event_scores, thresholds)[::-1])
        flagged = np.append(0, np.cumsum(counts[::-1]))
        return cls(np.append(np.inf, thresholds[::-1]), caught, flagged - caught)

    @property
    def events(self) -> int:
        return int(self.caught[-1])

    @property
    def others(self) -> int:
        return int(self.false_alarms[-1])

    @property
    def rows(self) -> int:
        return self.events + self.others

    @property
    def last(self) -> int:
        return len(self.thresholds) - 1

    @cached_property
    def flagged(self) -> np.ndarray:
        return self.caught + self.false_alarms

    @cached_property
    def _rising(self) -> np.ndarray:
        return np.ascontiguousarray(self.thresholds[:0:-1])

    def cut_at(self, threshold: float | np.ndarray) -> np.ndarray:
        """The cut that flags the same rows as `threshold`."""
        return np.asarray(self.last - np.searchsorted(self._rising, threshold))

    def within(self, capacity: int) -> int:
        """The last cut that flags no more than that."""
        return int(np.searchsorted(self.flagged, min(capacity, self.rows), "right")) - 1

    def cost(self, costs: Costs, cuts: np.ndarray | int) -> np.ndarray:
        """Per row."""
        false_alarm, miss = extra_costs(costs)
        passing_all = costs.false_negative * float(self.events) + costs.true_negative * float(self.others)
        return (passing_all + false_alarm * self.false_alarms[cuts] - miss * self.caught[cuts]) / self.rows

    def cheapest(self, costs: Costs, among: np.ndarray | None = None) -> int:
        """Of equally cheap cuts, the one that flags fewest. `among` must be in rising order."""
        cuts = self.candidates(self.last) if among is None else among
        false_alarm, miss = extra_costs(costs)
        spent, saved = false_alarm * self.false_alarms[cuts], miss * self.caught[cuts]
        added = spent - saved
        cheapest = added.argmin()
        tolerance = _SAME_COST * (abs(spent[cheapest]) + abs(saved[cheapest]))
        return int(cuts[np.argmax(added <= added[cheapest] + tolerance)])

    def candidates(self, last: int) -> np.ndarray:
        """The cuts up to `last` that some costs can make the cheapest of those."""
        return np.append(self._corners[: np.searchsorted(self._corners, last)], last)

    @cached_property
    def _corners(self) -> np.ndarray:
        """Where the ROC curve turns. Unlike its convex hull, they hold the best cut under every capacity too."""
        up, across = np.diff(self.caught), np.diff(self.false_alarms)
        return np.append(0, 1 + np.flatnonzero(up[:-1] * across[1:] != up[1:] * across[:-1]))

    def hull(self, among: np.ndarray | None = None) -> np.ndarray:
        """The cuts on the ROC curve's convex hull: each is the cheapest for some ratio of costs."""
        if among is None:
            return self._whole_hull
        if len(among) < 3:
            return among
        sizes = np.diff(self.flagged[among])
        rates = np.diff(self.caught[among]) / sizes
        return among[scipy.optimize.isotonic_regression(rates, weights=sizes, increasing=False).blocks]

    @cached_property
    def _whole_hull(self) -> np.ndarray:
        return self.hull(self.candidates(self.last))

    def thinned(self, *keep: int, most: int = 400) -> np.ndarray:
        """Enough cuts to draw a curve: evenly spread over the events, the other rows and the first few flags."""
        if self.last < 2 * most:
            return np.arange(self.last + 1)
        steps = np.linspace(0, 1, most)
        spread = [
            np.searchsorted(counts, (steps * counts[-1]).astype(int)) for counts in (self.caught, self.false_alarms)
        ]
        return np.unique(
            np.concatenate([*spread, np.geomspace(1, self.last, most // 4).astype(int), [*keep, self.last]])
        )

    @cached_property
    def auc(self) -> Estimate:
        """The area under the ROC curve, with DeLong's standard error on the logit scale."""
        if not self.events or not self.others:
            return UNKNOWN
        up, across = np.diff(self.caught), np.diff(self.false_alarms)
        others_below = 1 - (self.false_alarms[1:] - across / 2) / self.others
        events_above = (self.caught[1:] - up / 2) / self.events
        area = float(up @ others_below / self.events)
        variance = (
            up @ (others_below - area) ** 2 / self.events**2 + across @ (events_above - area) ** 2 / self.others**2
        )
        if min(area, 1 - area) < 1e-12:  # no spread to go by, so the rule of three
            slack = min(3 / min(self.events, self.others), 1)
            return Estimate(area, max(area - slack, 0), min(area + slack, 1))
        factor = math.exp(Z * math.sqrt(variance) / (area * (1 - area)))
        return Estimate(area, area / (area + (1 - area) * factor), area / (area + (1 - area) / factor))

    def auc_influence(self, events: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        """Each case's part in the error of the AUC, given the first cut that flags it."""
        others_below = 1 - (self.false_alarms[cuts] + self.false_alarms[cuts - 1]) / 2 / self.others
        events_above = (self.caught[cuts] + self.caught[cuts - 1]) / 2 / self.events
        area = self.auc.value
        return np.where(events, (others_below - area) / self.events, (events_above - area) / self.others)

    @cached_property
    def average_precision(self) -> float:
        """The area under the precision-recall curve, as a sum of steps."""
        if not self.events:
            return math.nan
        return float(np.diff(self.caught) @ (self.caught[1:] / self.flagged[1:]) / self.events)
