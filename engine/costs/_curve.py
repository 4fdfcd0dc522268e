"""The counts at every threshold, and what follows: the cheapest cut, the ROC curve, its convex hull and the AUC."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike

from engine.costs._costs import Costs, extra_costs
from engine.errors import InputError
from engine.intervals import UNKNOWN, Estimate, ShownAsTable, design_effect, on_logit_scale, widened, wilson_arrays
from engine.outcomes import CaseWeights, finite_numbers, weighted_outcomes

# Without it, costs (1, 3) and (0.1, 0.3) would break ties differently.
_SAME_COST = 1e-12
_RATES = {
    "sensitivity": ("true_positives", "false_negatives"),
    "specificity": ("true_negatives", "false_positives"),
    "ppv": ("true_positives", "false_positives"),
    "npv": ("true_negatives", "false_negatives"),
}
NEARLY = 0.05  # within this share of the cheapest cost, a cut is nearly as good


@dataclass(frozen=True, eq=False, repr=False)
class ThresholdSweep:
    """Cuts are numbered from 0, "flag nobody", down to "flag everybody". Equal scores always move together."""

    thresholds: np.ndarray
    caught: np.ndarray
    false_alarms: np.ndarray

    @classmethod
    def of(cls, events: np.ndarray, scores: np.ndarray, weights: CaseWeights | None = None) -> "ThresholdSweep":
        """Count at every cut. With weights, the counts are sums of them, and a censored case makes no cut."""
        if weights:
            known = weights.is_known
            thresholds, cuts = np.unique(-scores[known], return_inverse=True)
            caught, false_alarms = (
                np.append(0, np.bincount(cuts, (weights.values * marks)[known]).cumsum()) for marks in (events, ~events)
            )
            return cls(np.append(np.inf, -thresholds + 0.0), caught, false_alarms)
        thresholds, counts = np.unique(scores, return_counts=True)
        event_scores = np.sort(scores[events])
        caught = np.append(0, len(event_scores) - np.searchsorted(event_scores, thresholds)[::-1])
        flagged = np.append(0, np.cumsum(counts[::-1]))
        return cls(np.append(np.inf, thresholds[::-1]), caught, flagged - caught)

    @property
    def events(self) -> float:
        return self.caught[-1].item()

    @property
    def others(self) -> float:
        return self.false_alarms[-1].item()

    @property
    def rows(self) -> int:
        return round(self.events + self.others)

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

    def table_at(self, threshold: float) -> np.ndarray:
        """Give the counts without the event and with it, by action: passed, flagged, and none reviewed."""
        cut = self.cut_at(threshold)
        alarms, caught = self.false_alarms[cut], self.caught[cut]
        return np.array([[self.others - alarms, alarms, 0], [self.events - caught, caught, 0]])

    def within(self, capacity: int) -> int:
        """The last cut that flags no more than that."""
        return int(np.searchsorted(self.flagged, min(capacity, self.rows) + 1e-6, "right")) - 1

    def cost(self, costs: Costs, cuts: np.ndarray | int) -> np.ndarray:
        """Give the cuts' cost per row."""
        false_alarm, miss = extra_costs(costs)
        passing_all = costs.false_negative * float(self.events) + costs.true_negative * float(self.others)
        return (passing_all + false_alarm * self.false_alarms[cuts] - miss * self.caught[cuts]) / self.rows

    def cheapest(self, costs: Costs, among: np.ndarray | None = None) -> int:
        """Find the cheapest cut, and of equally cheap ones that which flags fewest. `among` must be in rising order."""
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
        """The cuts where the ROC curve turns.

        Unlike its convex hull, they hold the best cut under every capacity too.
        """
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
        """Choose enough cuts to draw a curve: evenly spread over the events, the other rows and the first few flags."""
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
        return on_logit_scale(area, variance)

    def auc_terms(self, events: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Give each case's part in the error of the AUC, for one unit of its weight (DeLong and others, 1988)."""
        cuts = np.maximum(self.cut_at(scores), 1)
        others_below = 1 - (self.false_alarms[cuts] + self.false_alarms[cuts - 1]) / 2 / self.others
        events_above = (self.caught[cuts] + self.caught[cuts - 1]) / 2 / self.events
        area = self.auc.value
        return np.where(events, (others_below - area) / self.events, (events_above - area) / self.others)

    def auc_of(
        self, events: np.ndarray, scores: np.ndarray, weights: CaseWeights | None, ids: np.ndarray | None
    ) -> Estimate:
        """Give the AUC of the cases that were counted, with an interval that allows for weights and shared ids."""
        auc = self.auc
        if not auc.is_known or (weights is None and ids is None):
            return auc
        if min(auc.value, 1 - auc.value) < 1e-12:
            known, people = weights.is_known if weights else True, np.arange(len(events)) if ids is None else ids
            slack = 3 / min(len(np.unique(people[marks & known])) for marks in (events, ~events))
            return Estimate(auc.value, auc.value - slack, auc.value + slack).within(0, 1)
        terms = self.auc_terms(events, scores)
        if weights:
            return on_logit_scale(auc.value, weights.variance(weights.influence(terms), ids))
        assert ids is not None
        return widened(auc, design_effect(terms, ids)).within(0, 1)

    @cached_property
    def average_precision(self) -> float:
        """The area under the precision-recall curve, as a sum of steps."""
        if not self.events:
            return math.nan
        return float(np.diff(self.caught) @ (self.caught[1:] / self.flagged[1:]) / self.events)

    def cost_envelope(self) -> tuple[np.ndarray, np.ndarray]:
        """The corners of the cost curve (Drummond and Holte, 2006): the lowest of the lines FNR x + FPR (1 - x)."""
        cuts = self.hull()
        hits, alarms = self.caught[cuts] / self.events, self.false_alarms[cuts] / self.others
        shares = np.diff(alarms) / (np.diff(alarms) + np.diff(hits))
        costs = (1 - hits[1:]) * shares + alarms[1:] * (1 - shares)
        return np.concatenate([[0], shares, [1]]), np.concatenate([[0], costs, [0]])


@dataclass(frozen=True)
class RocHull:
    """The errors of every cut that some ratio of costs makes the cheapest. A false alarm costs 1 here."""

    thresholds: np.ndarray
    missed: np.ndarray
    false_alarms: np.ndarray

    @classmethod
    def of(cls, sweep: ThresholdSweep, among: np.ndarray | None = None) -> "RocHull":
        cuts = sweep.hull(among)
        return cls(sweep.thresholds[cuts], sweep.events - sweep.caught[cuts], sweep.false_alarms[cuts])

    def best(self, ratios: np.ndarray) -> np.ndarray:
        return (self.false_alarms + ratios[:, None] * self.missed).argmin(axis=1)

    def holding_range(self, missed: float, false_alarms: float, *, slack: float = 0) -> tuple[float, float] | None:
        """The ratios r at which false_alarms + r missed is within `slack` of every rival's cost. None if none."""
        slopes = missed - (1 + slack) * self.missed
        room = (1 + slack) * self.false_alarms - false_alarms
        if (room[slopes == 0] < 0).any():
            return None
        low = np.max(room[slopes < 0] / slopes[slopes < 0], initial=0)
        high = np.min(room[slopes > 0] / slopes[slopes > 0], initial=math.inf)
        return (float(low), float(high)) if low <= high * (1 + 1e-12) else None


def share_at_stake(costs: Costs, prevalence: float) -> float:
    """The cost curve's x: the events' share of the cost of getting every case wrong."""
    false_alarm, miss = extra_costs(costs)
    return prevalence * miss / (prevalence * miss + (1 - prevalence) * false_alarm)


def reweighed(costs: Costs, observed: float, prevalence: float) -> Costs:
    """Costs under which rows with the `observed` prevalence choose and cost as they would at another."""
    with_event, without = prevalence / observed, (1 - prevalence) / (1 - observed)
    return Costs(
        false_positive=costs.false_positive * without,
        false_negative=costs.false_negative * with_event,
        true_positive=costs.true_positive * with_event,
        true_negative=costs.true_negative * without,
    )


@dataclass(frozen=True)
class Cut:
    threshold: float  # flag when score >= threshold; infinite for "flag nobody"
    cost: float  # per row
    flagged: int


@dataclass(frozen=True, eq=False, repr=False)
class CostCurve(ShownAsTable):
    """Get one from `cost_curve`."""

    _events: np.ndarray
    _scores: np.ndarray
    _weights: CaseWeights | None
    _sweep: ThresholdSweep
    _mean_weight: float = 1

    @cached_property
    def _flagged(self) -> np.ndarray:
        """The number of rows that each cut flags, whatever they weigh."""
        if self._weights is None:
            return self._sweep.flagged
        return len(self._scores) - np.searchsorted(np.sort(self._scores), self._sweep.thresholds)

    def best(self, costs: Costs, *, capacity: int | None = None) -> Cut:
        """The cheapest cut on these rows, as `.threshold`, `.cost` (per row) and `.flagged` (a count).

        Among equally cheap cuts it takes the one that flags fewest. With `capacity`, at most that many rows are
        flagged; equal scores always move together, so a tied block that does not fit is left out.

        The cost is optimistic, because the cut was chosen on the same rows. Judge it on others.
        """
        if not isinstance(costs, Costs):
            raise InputError(f"costs must be Costs(false_positive=..., false_negative=...), not {costs!r}.")
        if capacity is not None and (not isinstance(capacity, Integral) or isinstance(capacity, bool) or capacity < 0):
            raise InputError(f"capacity must be a whole number of rows, 0 or more, not {capacity!r}.")
        sweep = self._sweep
        room = len(self._scores) if capacity is None else min(capacity, len(self._scores))
        cut = sweep.cheapest(costs, sweep.candidates(int(np.searchsorted(self._flagged, room, "right")) - 1))
        return Cut(float(sweep.thresholds[cut]), float(sweep.cost(costs, cut)), int(self._flagged[cut]))

    @property
    def table(self) -> pd.DataFrame:
        """A row for each cut, by `threshold`, from flagging nobody to flagging everybody.

        The columns are the counts `flagged`, `true_positives`, `false_positives`, `false_negatives` and
        `true_negatives`, and the rates `sensitivity`, `specificity`, `ppv` and `npv`. Each rate has `_low` and `_high`,
        the ends of its 95% Wilson interval. With weights, the four counts are sums of weights, `flagged` still counts
        rows, and the intervals are on the effective sample size.
        """
        sweep = self._sweep
        cells = _cells(sweep.caught, sweep.false_alarms)
        columns = {"flagged": self._flagged} | {name: count * self._mean_weight for name, count in cells.items()}
        mean_weights = self._mean_weights(cells)
        for name, (right, wrong) in _RATES.items():
            totals = cells[right] + cells[wrong]
            effects = (mean_weights[right] * cells[wrong] + mean_weights[wrong] * cells[right]) / (
                totals + (totals == 0)
            )
            effects = np.where(totals > 0, effects, 1)
            ends = wilson_arrays(cells[right] / effects, totals / effects)
            columns |= dict(zip((name, f"{name}_low", f"{name}_high"), ends, strict=True))
        return pd.DataFrame(columns, pd.Index(sweep.thresholds, name="threshold"))

    def _mean_weights(self, cells: dict[str, np.ndarray]) -> dict[str, np.ndarray | float]:
        """Give the typical weight in each cell at each cut. A rate's design effect lies between those of its cells."""
        if (weights := self._weights) is None:
            return dict.fromkeys(cells, 1)
        cuts, size = self._sweep.cut_at(self._scores), self._sweep.last + 1
        squares = _cells(
            *(np.bincount(cuts, weights.values**2 * marks, size).cumsum() for marks in (self._events, ~self._events))
        )
        return {
            name: np.divide(squares[name], count, out=np.full(size, weights.typical), where=count > 1e-6)
            for name, count in cells.items()
        }

    @property
    def auc(self) -> Estimate:
        """The area under the ROC curve, as `.value`, with DeLong's 95% interval as `.low` and `.high`."""
        return self._sweep.auc_of(self._events, self._scores, self._weights, None)

    def cost(self, costs: Costs) -> pd.Series:
        """Give the cost per row of every cut, by threshold."""
        sweep = self._sweep
        by_cut = sweep.cost(costs, np.arange(sweep.last + 1))
        return pd.Series(by_cut, pd.Index(sweep.thresholds, name="threshold"), name="cost")

    @property
    def _title(self) -> str:
        return f"CostCurve of {self._sweep.rows:,} rows, {self._events.sum():,} with the event"


def _cells(caught: np.ndarray, false_alarms: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "true_positives": caught,
        "false_positives": false_alarms,
        "false_negatives": caught[-1] - caught,
        "true_negatives": false_alarms[-1] - false_alarms,
    }


def cost_curve(
    y_true: ArrayLike,
    y_score: ArrayLike,
    *,
    time: ArrayLike | None = None,
    horizon: float | None = None,
    sample_weight: ArrayLike | None = None,
    censoring_groups: ArrayLike | None = None,
) -> CostCurve:
    """Count the events caught and the false alarms at every distinct score.

    Parameters
    ----------
    y_true : 1 or True for the event. One class alone is allowed. With `time`, 0 is censored and 2 a competing event.
    y_score : any numbers that rise with the risk; they need not be probabilities.
    time, horizon : when each case's follow-up ended, and the time by which an event counts.
    sample_weight : how many of the population each case stands for.
    censoring_groups : a group for each case, such as its site, if follow-up differs between them.
    """
    events, weights, kept = weighted_outcomes(
        y_true, time=time, horizon=horizon, sample_weight=sample_weight, censoring_groups=censoring_groups
    )
    scores = finite_numbers("y_score", y_score, len(kept))[kept]
    weights = weights and weights.as_sample(scores)
    mean_weight = 1 if sample_weight is None else float(np.asarray(sample_weight, float)[kept].mean())
    return CostCurve(events, scores, weights, ThresholdSweep.of(events, scores, weights), mean_weight)
