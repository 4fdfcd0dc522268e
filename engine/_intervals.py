"""Estimates with their intervals."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

Z = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """The interval is of 95%, unless its maker says otherwise. What cannot be estimated is NaN."""

    value: float
    low: float
    high: float

    @property
    def is_known(self) -> bool:
        return not math.isnan(self.value)

    def times(self, factor: float) -> "Estimate":
        return Estimate(self.value * factor, *sorted((self.low * factor, self.high * factor)))

    def minus(self, other: "Estimate") -> "Estimate":
        """For independent estimates (Newcombe, 1998)."""
        gap = self.value - other.value
        below = math.hypot(self.value - self.low, other.high - other.value)
        above = math.hypot(self.high - self.value, other.value - other.low)
        return Estimate(gap, gap - below, gap + above)

    def over(self, other: "Estimate") -> "Estimate":
        """The ratio of independent shares: the same recipe, on the logarithms."""
        if not (self.is_known and other.value > 0):
            return UNKNOWN
        if self.value == 0:
            return Estimate(0, 0, self.high / other.low)
        logs = (Estimate(*map(math.log, vars(each).values())) for each in (self, other))
        return Estimate(*map(math.exp, vars(next(logs).minus(next(logs))).values()))

    def within(self, low: float, high: float) -> "Estimate":
        return Estimate(*np.clip([self.value, self.low, self.high], low, high).tolist())

    @property
    def clearance(self) -> float:
        """How far the interval stays from 0. It is negative if it holds 0, and NaN if not known."""
        return max(self.low, -self.high)

    def is_clear_among(self, count: int) -> bool:
        """Whether it would stay clear of 0 with its interval widened for that many comparisons (Bonferroni)."""
        return abs(self.value) > (abs(self.value) - self.clearance) * scipy.special.ndtri(1 - 0.025 / count) / Z


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def wilson(count: float, total: float) -> Estimate:
    """A share. Unlike a bootstrap, the interval does not collapse on 3 of 3."""
    if total <= 0:
        return UNKNOWN
    centre = (count + Z**2 / 2) / (total + Z**2)
    half = Z * math.sqrt(max(count * (total - count), 0) / total + Z**2 / 4) / (total + Z**2)
    share = count / total
    return Estimate(share, min(max(centre - half, 0), share), max(min(centre + half, 1), share))


def mean_estimate(values: np.ndarray, extremes: tuple[float, float], repeats: np.ndarray | None = None) -> Estimate:
    """A normal interval, after adding one row at each of the `extremes` that a row could take.

    Without those two rows, a dear error that happened not to occur would look impossible.
    """
    rows = len(values) if repeats is None else int(repeats.sum())
    mean = float(np.average(values, weights=repeats))
    centre = (mean * rows + sum(extremes)) / (rows + 2)
    squares = rows * np.average((values - centre) ** 2, weights=repeats) + sum((end - centre) ** 2 for end in extremes)
    half = Z * math.sqrt(squares / (rows + 2) / (rows + 1))
    return Estimate(mean, min(max(centre - half, min(extremes)), mean), max(min(centre + half, max(extremes)), mean))


def student_margin(values: np.ndarray, coverage: float = 0.95) -> np.ndarray:
    """Half of Student's interval for the mean along the first axis. One value gives none."""
    if (count := len(values)) < 2:
        return np.full(values.shape[1:], np.inf)
    return scipy.special.stdtrit(count - 1, (1 + coverage) / 2) * values.std(axis=0, ddof=1) / np.sqrt(count)


def student(values: np.ndarray) -> Estimate:
    mean, half = float(values.mean()), float(student_margin(values))
    return Estimate(mean, mean - half, mean + half)
