"""Estimates with their intervals, design effects, and a permutation test."""

import html
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

Z = 1.959963984540054
FEWEST_IN_A_ROLE = 3
_SHUFFLES = 999


@dataclass(frozen=True)
class Estimate:
    """The interval is of 95%, unless its maker says otherwise. What cannot be estimated is NaN."""

    value: float
    low: float
    high: float

    @property
    def is_known(self) -> bool:
        return not math.isnan(self.value)

    @property
    def numbers(self) -> tuple[float, float, float]:
        return self.value, self.low, self.high

    def times(self, factor: float) -> "Estimate":
        return Estimate(self.value * factor, *sorted((self.low * factor, self.high * factor)))

    def minus(self, other: "Estimate") -> "Estimate":
        """Subtract an independent estimate, with Newcombe's (1998) interval."""
        gap = self.value - other.value
        below = math.hypot(self.value - self.low, other.high - other.value)
        above = math.hypot(self.high - self.value, other.value - other.low)
        return Estimate(gap, gap - below, gap + above)

    def over(self, other: "Estimate") -> "Estimate":
        """Divide by an independent share, with Newcombe's interval on the logarithms."""
        if not (self.is_known and other.value > 0):
            return UNKNOWN
        if self.value == 0:
            return Estimate(0, 0, self.high / other.low)
        numerator, denominator = (Estimate(*map(math.log, share.numbers)) for share in (self, other))
        return Estimate(*map(math.exp, numerator.minus(denominator).numbers))

    @property
    def complement(self) -> "Estimate":
        """One less this share."""
        return Estimate(1 - self.value, 1 - self.high, 1 - self.low)

    def within(self, low: float, high: float) -> "Estimate":
        return Estimate(*np.clip([self.value, self.low, self.high], low, high).tolist())

    @property
    def clearance(self) -> float:
        """How far the interval stays from 0. It is negative if it holds 0, and NaN if not known."""
        return max(self.low, -self.high)

    @property
    def p_value(self) -> float:
        """Against a true value of 0, by the normal curve that the interval implies."""
        return float(2 * scipy.special.ndtr(-Z * abs(self.value) / max(abs(self.value) - self.clearance, 1e-12)))


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def wilson(count: float, total: float) -> Estimate:
    """A share. Unlike a bootstrap, the interval does not collapse on 3 of 3."""
    if total <= 0:
        return UNKNOWN
    centre = (count + Z**2 / 2) / (total + Z**2)
    half = Z * math.sqrt(max(count * (total - count), 0) / total + Z**2 / 4) / (total + Z**2)
    share = count / total
    return Estimate(share, min(max(centre - half, 0), share), max(min(centre + half, 1), share))


def on_logit_scale(share: float, variance: float) -> Estimate:
    """Give a share between 0 and 1 the interval that is normal on the logit scale."""
    half = Z * math.sqrt(variance) / (share * (1 - share))
    return Estimate(share, *scipy.special.expit(scipy.special.logit(share) + np.array([-half, half])).tolist())


def normal(value: float, variance: float) -> Estimate:
    return Estimate(value, value - Z * math.sqrt(variance), value + Z * math.sqrt(variance))


def wilson_arrays(counts: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compute `wilson` for many shares at once, as their values, lower ends and upper ends."""
    totals = np.where(totals > 0, totals, np.nan)
    shares, centres = counts / totals, (counts + Z**2 / 2) / (totals + Z**2)
    halves = Z * np.sqrt(counts * np.maximum(1 - shares, 0) + Z**2 / 4) / (totals + Z**2)
    return shares, np.clip(centres - halves, 0, shares), np.clip(centres + halves, shares, 1)


def mean_estimate(
    values: np.ndarray, extremes: tuple[float, float], repeats: np.ndarray | None = None, ids: np.ndarray | None = None
) -> Estimate:
    """A normal interval, after adding one row at each of the `extremes` that a row could take.

    Without those two rows, a dear error that happened not to occur would look impossible. Rows that share one of
    the `ids` widen it by their design effect.
    """
    rows = len(values) if repeats is None else int(repeats.sum())
    mean = float(np.average(values, weights=repeats))
    centre = (mean * rows + sum(extremes)) / (rows + 2)
    squares = rows * np.average((values - centre) ** 2, weights=repeats) + sum((end - centre) ** 2 for end in extremes)
    half = Z * math.sqrt(squares / (rows + 2) / (rows + 1) * (1 if ids is None else design_effect(values, ids)))
    return Estimate(mean, min(max(centre - half, min(extremes)), mean), max(min(centre + half, max(extremes)), mean))


def student_margin(values: np.ndarray, coverage: float = 0.95) -> np.ndarray:
    """Half of Student's interval for the mean along the first axis. One value gives none."""
    if (count := len(values)) < 2:
        return np.full(values.shape[1:], np.inf)
    return scipy.special.stdtrit(count - 1, (1 + coverage) / 2) * values.std(axis=0, ddof=1) / np.sqrt(count)


def student(values: np.ndarray) -> Estimate:
    mean, half = float(values.mean()), float(student_margin(values))
    return Estimate(mean, mean - half, mean + half)


def design_effect(values: np.ndarray, ids: np.ndarray) -> float:
    """How many times the variance of a mean exceeds that of as many independent rows.

    It is the ratio of the jackknife variances by id and by row, raised for few ids as Korn and Graubard do. It lies
    between 1 and its value when each id's rows are copies, and takes the latter where the rows cannot tell.
    `ids` are numbers from 0.
    """
    sizes, rows = np.bincount(ids), len(values)
    occurs = sizes > 0
    sizes = sizes[occurs]
    if len(sizes) == rows:
        return 1.0
    of_copies, residuals = float(sizes @ sizes / rows), values - values.mean()
    if len(sizes) == 1 or np.ptp(values) == 0:
        return of_copies
    by_id = ((np.bincount(ids, residuals)[occurs] / (rows - sizes)) ** 2).sum()
    by_row = (residuals**2).sum() / (rows - 1) ** 2
    few_ids = (scipy.special.stdtrit(max(rows / of_copies - 1, 1), 0.975) / scipy.special.stdtrit(rows - 1, 0.975)) ** 2
    return float(np.clip(by_id / by_row * few_ids, 1, of_copies))


def widened(mean: Estimate, effect: float) -> Estimate:
    """Widen a mean's interval by a design effect."""
    below, above = (math.sqrt(effect) * half for half in (mean.value - mean.low, mean.high - mean.value))
    return Estimate(mean.value, mean.value - below, mean.value + above)


@dataclass(frozen=True)
class Share:
    """A count out of a total, both divided by the design effect, so that they weigh as independent cases do."""

    count: float
    total: float

    @classmethod
    def of(cls, marks: np.ndarray, ids: np.ndarray) -> "Share":
        effect = design_effect(marks.astype(float), ids)
        return cls(float(marks.sum()) / effect, len(marks) / effect)

    @property
    def estimate(self) -> Estimate:
        return wilson(self.count, self.total)

    def p_value(self, other: "Share") -> float:
        """Fisher's exact test (mid-p), with the smaller tail doubled.

        Unlike a normal one, it holds for a few rare flags."""
        size, rest = (max(round(each.total), 1) for each in (self, other))
        seen = round(size * self.count / self.total)
        hits = seen + round(rest * other.count / other.total)
        own = np.arange(max(0, hits - rest), min(size, hits) + 1)
        chances = scipy.special.softmax(
            -sum(scipy.special.gammaln(cell + 1) for cell in (own, size - own, hits - own, rest - hits + own))
        )
        return min(float(2 * min(chances[own < seen].sum(), chances[own > seen].sum()) + chances[own == seen].sum()), 1)


def repeating(ids: np.ndarray) -> np.ndarray | None:
    """The numbered ids if any is shared, or else None, which spares the work on design effects."""
    return ids if len(ids) and np.bincount(ids).max() > 1 else None


def roles_p_value(by_role: Sequence[np.ndarray]) -> float | None:
    """Test by permutation whether roles differ, from each role's array of people by measures.

    None with fewer than two roles.
    """
    if len(by_role) < 2:
        return None
    people = np.concatenate(by_role).astype(float)
    people -= people.mean(axis=0)
    labels = np.repeat(np.arange(len(by_role)), [len(own) for own in by_role])
    shuffled = np.vstack([labels, np.random.default_rng(0).permuted(np.tile(labels, (_SHUFFLES, 1)), axis=1)])
    between = np.sum(
        [(((shuffled == role) @ people) ** 2).sum(axis=1) / len(own) for role, own in enumerate(by_role)], axis=0
    )
    return float((between >= between[0] - 1e-9).mean())


def estimates_table(estimates: Mapping[str, Estimate]) -> pd.DataFrame:
    """Tabulate named estimates, with the columns `estimate`, `low` and `high`."""
    return pd.DataFrame([each.numbers for each in estimates.values()], list(estimates), ["estimate", "low", "high"])


def with_ends(name: str, estimate: Estimate) -> dict[str, float]:
    """Spread an estimate over the three columns `name`, `name_low` and `name_high`."""
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


class ShownAsTable(ABC):
    """A result that prints, and shows in a notebook, as its title above its table."""

    @property
    @abstractmethod
    def table(self) -> pd.DataFrame: ...

    @property
    def _title(self) -> str:
        return type(self).__name__

    def __repr__(self) -> str:
        return f"{self._title}\n{self.table.round(4)}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self._title)}</p>{self.table.round(4).to_html(max_rows=20)}"
