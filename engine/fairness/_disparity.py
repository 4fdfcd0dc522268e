"""Whether the groups' stabilities differ, and by more than chance."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from engine._intervals import Estimate
from engine.fairness._comparisons import FEW as FEW
from engine.fairness._comparisons import LEVEL

SHUFFLES = 999
FEWEST_FOR_INTERVAL = 10
_LEAST_VARIANCE = 1e-18  # below it, stabilities differ only by rounding
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Disparity:
    value: float  # GESD
    p_value: float
    least_stable: int  # the group, after allowing for blanks


def disparity(values: np.ndarray, groups: np.ndarray, blanks: np.ndarray, random_state: int = 0) -> Disparity:
    """GESD is the gap between two groups' means, or the variance of more. `groups` counts from 0, with no gap.

    A blank is not perturbed, so it looks stable. The test therefore compares, and shuffles, only among rows with
    equally many blanks.
    """
    means = group_means(values, groups)
    strata = np.unique(blanks, return_inverse=True)[1]
    residuals = values - group_means(values, strata)[strata]
    value = np.ptp(means) if len(means) == 2 else means.var()
    if len(np.unique(strata * len(means) + groups)) == strata.max() + 1:  # no two groups have like rows
        return Disparity(float(value), math.nan, int(means.argmin()))
    p_value = _p_value(residuals, groups, strata, np.random.default_rng(random_state))
    return Disparity(float(value), p_value, int(group_means(residuals, groups).argmin()))


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.bincount(groups, values) / np.bincount(groups)


def welch_statistic(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each row of `values`: the spread of the groups' means, each weighed by its precision. For two, t squared."""
    sizes, members = np.bincount(groups), np.eye(groups.max() + 1)[groups]
    means = values @ members / sizes
    variances = (values - means[..., groups]) ** 2 @ members / (sizes - 1)
    weights = sizes / np.maximum(variances, _LEAST_VARIANCE)
    return (weights * (means - np.average(means, -1, weights, keepdims=True)) ** 2).sum(axis=-1)


def _p_value(values: np.ndarray, groups: np.ndarray, strata: np.ndarray, rng: np.random.Generator) -> float:
    if values.var() < _LEAST_VARIANCE:
        return 1.0
    seen, as_extreme = welch_statistic(values, groups), 0
    for batch in np.array_split(np.arange(SHUFFLES), math.ceil(SHUFFLES * len(values) / _CELLS_AT_ONCE)):
        shuffled = np.tile(values, (len(batch), 1))
        for stratum in range(strata.max() + 1):
            shuffled[:, strata == stratum] = rng.permuted(shuffled[:, strata == stratum], axis=1)
        as_extreme += int((welch_statistic(shuffled, groups) >= seen * (1 - 1e-9) - 1e-12).sum())
    return (1 + as_extreme) / (1 + SHUFFLES)


def comparable_share(groups: np.ndarray, blanks: np.ndarray) -> float:
    """Of the group that has fewest such: the share of its rows that another group matches in its number of blanks."""
    is_shared = [len(np.unique(groups[blanks == count])) > 1 for count in range(blanks.max() + 1)]
    return float(group_means(np.array(is_shared)[blanks], groups).min())


def mean_or_gap(own: np.ndarray, other: np.ndarray | None = None, *, comparisons: int = 1) -> Estimate:
    """A mean, or its signed gap to another's, with Welch's interval among that many. Too few rows get none."""
    samples = [own] if other is None else [own, -other]
    value, sizes = float(sum(sample.mean() for sample in samples)), np.array([len(sample) for sample in samples])
    if sizes.min() < FEWEST_FOR_INTERVAL:
        return Estimate(value, math.nan, math.nan)
    variances = np.maximum([sample.var(ddof=1) for sample in samples], _LEAST_VARIANCE) / sizes
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    half = float(stdtrit(freedom, 1 - LEVEL / 2 / comparisons) * math.sqrt(variances.sum()))
    return Estimate(value, value - half, value + half)
