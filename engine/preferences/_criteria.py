"""How much a pair is worth asking about."""

import numpy as np
from scipy.special import entr, ndtr

from engine.preferences._probit import win_chance
from engine.preferences._settings import Goal


def expected_best(first: np.ndarray, second: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """EUBO: the expected value of the better of two options, from their means and the variance of their gap."""
    spread = np.sqrt(np.maximum(variance, 1e-14))
    gap = first - second
    return second + gap * ndtr(gap / spread) + spread * np.exp(-0.5 * (gap / spread) ** 2) / np.sqrt(2 * np.pi)


def information(first: np.ndarray, second: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """What the answer is expected to tell about the gap, in bits (Houlsby et al., 2011)."""
    gap, c = first - second, np.pi * np.log(2)
    chance = win_chance(gap, variance)
    entropy = (entr(chance) + entr(1 - chance)) / np.log(2)
    return entropy - np.sqrt(c / (c + variance)) * np.exp(-(gap**2) / (2 * (c + variance)))


def best_pair(
    means: np.ndarray, covariance: np.ndarray, allowed: np.ndarray, goal: Goal, rng: np.random.Generator
) -> tuple[int, int] | None:
    """The best of the pairs that `allowed` marks, for the goal "best" or "rank". Ties are drawn."""
    first, second = np.nonzero(np.triu(allowed, 1))
    if not len(first):
        return None
    own = np.diag(covariance)
    variance = np.maximum(own[first] + own[second] - 2 * covariance[first, second], 0)
    worth = (expected_best if goal == "best" else information)(means[first], means[second], variance)
    chosen = rng.choice(np.flatnonzero(worth >= worth.max() - 1e-9))
    return int(first[chosen]), int(second[chosen])
