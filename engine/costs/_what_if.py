"""How a choice fares when the costs, or the prevalence, are not what was assumed."""

import math
from dataclasses import dataclass

import numpy as np

from engine.costs._costs import Costs, extra_costs
from engine.costs._sweep import Sweep

NEARLY = 0.05  # within this share of the cheapest cost, a cut is nearly as good


@dataclass(frozen=True)
class Rivals:
    """The errors of every cut that some ratio of costs makes the cheapest. A false alarm costs 1 here."""

    thresholds: np.ndarray
    missed: np.ndarray
    false_alarms: np.ndarray

    @classmethod
    def of(cls, sweep: Sweep, among: np.ndarray | None = None) -> "Rivals":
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


def cost_envelope(sweep: Sweep) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the cost curve (Drummond and Holte, 2006): the lowest of the lines FNR x + FPR (1 - x)."""
    cuts = sweep.hull()
    hits, alarms = sweep.caught[cuts] / sweep.events, sweep.false_alarms[cuts] / sweep.others
    shares = np.diff(alarms) / (np.diff(alarms) + np.diff(hits))
    costs = (1 - hits[1:]) * shares + alarms[1:] * (1 - shares)
    return np.concatenate([[0], shares, [1]]), np.concatenate([[0], costs, [0]])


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
