"""Who bears the cost of one rule, and what a threshold for each group would change."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine._intervals import Estimate
from engine.costs._limits import Limits
from engine.costs._sweep import Sweep
from engine.costs._tally import Counts, Tally
from engine.tables._groups import members_of


@dataclass(frozen=True)
class GroupCosts:
    name: str
    counts: Counts
    cost: Estimate  # per case
    own_threshold: float  # the cheapest for this group alone
    own_cost: float
    levelled_cost: float  # at the highest threshold that misses no larger a share than the rule does overall


def costs_by_group(tally: Tally, scores: np.ndarray, groups: pd.Categorical) -> list[GroupCosts]:
    overall = tally.counts.sensitivity
    level = Limits(sensitivity=overall.value if overall.is_known else 0)
    return [_of_one(name, tally.at(own), scores[own], level) for name, own in members_of(groups).items()]


def _of_one(name: str, tally: Tally, scores: np.ndarray, level: Limits) -> GroupCosts:
    sweep = Sweep.of(tally.events, scores)
    own = float(sweep.thresholds[sweep.cheapest(tally.prices.average(tally.events))])
    levelled = sweep.thresholds[level.allowed(sweep)[0]]
    own_cost, levelled_cost = (tally.of(scores >= cut).cost.value for cut in (own, levelled))
    return GroupCosts(name, tally.counts, tally.cost, own, own_cost, levelled_cost)
