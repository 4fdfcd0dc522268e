"""Who bears the cost of one rule, and what a threshold for each segment would change."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine._intervals import Estimate
from engine.costs._limits import Limits
from engine.costs._sweep import Sweep
from engine.costs._tally import Counts, Tally


@dataclass(frozen=True)
class Segment:
    name: str
    counts: Counts
    cost: Estimate  # per case
    own_threshold: float  # the cheapest for this segment alone
    own_cost: float
    levelled_cost: float  # at the highest threshold that misses no larger a share than the rule does overall


def segments(tally: Tally, scores: np.ndarray, groups: pd.Categorical) -> list[Segment]:
    overall = tally.counts.sensitivity
    level = Limits(sensitivity=overall.value if overall.is_known else 0)
    members = pd.Series(scores).groupby(groups, observed=True).indices
    return [
        _segment(name, tally.at(members[name]), scores[members[name]], level)
        for name in groups.categories
        if name in members
    ]


def _segment(name: str, tally: Tally, scores: np.ndarray, level: Limits) -> Segment:
    sweep = Sweep.of(tally.events, scores)
    own = float(sweep.thresholds[sweep.cheapest(tally.prices.average(tally.events))])
    levelled = sweep.thresholds[level.allowed(sweep)[0]]
    own_cost, levelled_cost = (tally.of(scores >= cut).cost.value for cut in (own, levelled))
    return Segment(name, tally.counts, tally.cost, own, own_cost, levelled_cost)
