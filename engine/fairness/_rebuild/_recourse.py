"""What following the advice would take. It needs no rebuild."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine._intervals import UNKNOWN, Estimate
from engine.fairness._rebuild._counterfactuals import Counterfactuals
from engine.tables._quantities import is_ordered

FEWEST_FOR_A_RATIO = 10
_RESAMPLES = 999
_MOST_RESAMPLED = 2_000


@dataclass(frozen=True, eq=False)
class Recourse:
    """By case in the log."""

    costs: np.ndarray  # of its cheapest counterfactual; NaN with none
    is_impossible: np.ndarray  # every one of its counterfactuals changes something that cannot be changed

    @classmethod
    def of(cls, log: pd.DataFrame, given: Counterfactuals, spread_of: pd.DataFrame, fixed: list[str]) -> "Recourse":
        """A change costs its size in standard deviations of `spread_of`, or 1 for a category or a blank filled in."""
        changes, before = given.changes(log), log.iloc[given.cases].set_axis(given.rows.index)
        costs = changes.astype(float)
        for place, name in enumerate(log):
            if is_ordered(log[name]) and spread_of[name].nunique() > 1:
                sizes = np.abs((given.rows[name].array - before[name].array) / spread_of[name].std(ddof=0))
                costs[:, place] = np.where(np.isnan(sizes), costs[:, place], sizes)
        cheapest, possible = np.full(len(log), np.nan), np.zeros(len(log), bool)
        np.fmin.at(cheapest, given.cases, costs.sum(axis=1))
        possible[given.cases[~changes[:, log.columns.isin(fixed)].any(axis=1)]] = True
        return cls(cheapest, ~np.isnan(cheapest) & ~possible)


def ratio_of_means(own: np.ndarray, other: np.ndarray) -> Estimate:
    """With a percentile bootstrap."""
    if min(len(own), len(other)) < FEWEST_FOR_A_RATIO:
        return UNKNOWN
    rng = np.random.default_rng(0)

    def resampled(costs: np.ndarray) -> np.ndarray:
        size = min(len(costs), _MOST_RESAMPLED)  # beyond that, the spread of the mean is simply rescaled
        means = rng.choice(costs, (_RESAMPLES, size)).mean(axis=1)
        return costs.mean() + (means - costs.mean()) * np.sqrt(size / len(costs))

    return Estimate(
        float(own.mean() / other.mean()), *np.quantile(resampled(own) / resampled(other), [0.025, 0.975]).tolist()
    )
