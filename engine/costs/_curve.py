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
from engine.intervals import UNKNOWN, Estimate, ShownAsTable, Z, wilson_arrays
from engine.wording import counted, listed, named

# Without it, costs (1, 3) and (0.1, 0.3) would break ties differently.
_SAME_COST = 1e-12
NEARLY = 0.05  # within this share of the cheapest cost, a cut is nearly as good


def outcomes_and_scores(y_true: ArrayLike, y_score: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Booleans and floats, matched by position."""
    outcomes, scores = yes_or_no("y_true", y_true, meaning="the event"), _column("y_score", y_score)
    if len(outcomes) != len(scores):
        raise InputError(f"y_true has {len(outcomes):,} rows and y_score {len(scores):,}. Give one score per outcome.")
    numbers = pd.to_numeric(scores, errors="coerce") if scores.dtype.kind not in "mM" else scores.map(lambda _: np.nan)
    values = numbers.to_numpy(float, na_value=np.nan)
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        raise InputError(
            f"y_score must hold finite numbers, but position {bad[0]:,} holds {scores.iloc[bad[0]]!s}. Correct or "
            "drop such rows."
        )
    return outcomes, values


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


@dataclass(frozen=True, eq=False, repr=False)
class ThresholdSweep:
    """Cuts are numbered from 0, "flag nobody", down to "flag everybody". Equal scores always move together."""

    thresholds: np.ndarray
    caught: np.ndarray
    false_alarms: np.ndarray

    @classmethod
    def of(cls, events: np.ndarray, scores: np.ndarray) -> "ThresholdSweep":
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
        factor = math.exp(Z * math.sqrt(variance) / (area * (1 - area)))
        return Estimate(area, area / (area + (1 - area) * factor), area / (area + (1 - area) / factor))

    def auc_influence(self, events: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        """Give each case's part in the error of the AUC, given the first cut that flags it."""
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

    _sweep: ThresholdSweep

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
        cut = sweep.cheapest(costs, sweep.candidates(sweep.last if capacity is None else sweep.within(capacity)))
        return Cut(float(sweep.thresholds[cut]), float(sweep.cost(costs, cut)), int(sweep.flagged[cut]))

    @property
    def table(self) -> pd.DataFrame:
        """A row for each cut, by `threshold`, from flagging nobody to flagging everybody.

        The columns are the counts `flagged`, `true_positives`, `false_positives`, `false_negatives` and
        `true_negatives`, and the rates `sensitivity`, `specificity`, `ppv` and `npv`. Each rate has `_low` and `_high`,
        the ends of its 95% Wilson interval.
        """
        sweep = self._sweep
        missed, cleared = sweep.events - sweep.caught, sweep.others - sweep.false_alarms
        columns = {
            "flagged": sweep.flagged,
            "true_positives": sweep.caught,
            "false_positives": sweep.false_alarms,
            "false_negatives": missed,
            "true_negatives": cleared,
        }
        rates = {
            "sensitivity": (sweep.caught, missed),
            "specificity": (cleared, sweep.false_alarms),
            "ppv": (sweep.caught, sweep.false_alarms),
            "npv": (cleared, missed),
        }
        for name, (right, wrong) in rates.items():
            columns |= dict(
                zip((name, f"{name}_low", f"{name}_high"), wilson_arrays(right, right + wrong), strict=True)
            )
        return pd.DataFrame(columns, pd.Index(sweep.thresholds, name="threshold"))

    @property
    def auc(self) -> Estimate:
        """The area under the ROC curve, as `.value`, with DeLong's 95% interval as `.low` and `.high`."""
        return self._sweep.auc

    def cost(self, costs: Costs) -> pd.Series:
        """Give the cost per row of every cut, by threshold."""
        sweep = self._sweep
        by_cut = sweep.cost(costs, np.arange(sweep.last + 1))
        return pd.Series(by_cut, pd.Index(sweep.thresholds, name="threshold"), name="cost")

    @property
    def _title(self) -> str:
        return f"CostCurve of {self._sweep.rows:,} rows, {self._sweep.events:,} with the event"


def cost_curve(y_true: ArrayLike, y_score: ArrayLike) -> CostCurve:
    """Count the events caught and the false alarms at every distinct score.

    Parameters
    ----------
    y_true : 1 or True for the event. One class alone is allowed.
    y_score : any numbers that rise with the risk; they need not be probabilities.
    """
    return CostCurve(ThresholdSweep.of(*outcomes_and_scores(y_true, y_score)))
