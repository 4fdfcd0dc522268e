"""Calibration: O:E, the intercept and slope, the smooth curve with its ICI, the Brier score, and the ECE."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from engine.intervals import UNKNOWN, Estimate, Z, on_logit_scale
from engine.validation._cases import Linearised, ScoredCases

CLIP = 1e-6  # risks are kept this far from 0 and 1, where the logit is infinite
_BINS = 10
_POINTS = 100
_KNOTS = {3: (0.1, 0.5, 0.9), 4: (0.05, 0.35, 0.65, 0.95)}  # quantiles, as Harrell places them
_FEWEST_FOR_KNOTS = {4: 100, 3: 20}  # of the rarer outcome
_FEWEST_FOR_A_SLOPE = 20  # of the rarer outcome; with fewer, the interval misses its 95%
_NEWTON_STEPS = 60


@dataclass(frozen=True, eq=False)
class LogisticFit:
    coefficients: np.ndarray
    influence: np.ndarray  # by coefficient and case

    def __getitem__(self, place: int) -> Linearised:
        return Linearised(float(self.coefficients[place]), self.influence[place])


def fit_logistic(cases: ScoredCases, columns: np.ndarray, offset: np.ndarray | float = 0) -> LogisticFit | None:
    """Fit logit P = offset + coefficients @ columns by Newton's method. None if there is no finite solution."""
    weights, events = cases.weights.values, cases.events
    coefficients = np.zeros(len(columns))

    def deviance(log_odds: np.ndarray) -> float:
        return float(weights @ (np.logaddexp(0, log_odds) - events * log_odds))

    log_odds = coefficients @ columns + offset
    least = deviance(log_odds)
    for _ in range(_NEWTON_STEPS):
        fitted = expit(log_odds)
        information = (columns * (weights * fitted * (1 - fitted))) @ columns.T
        if np.linalg.cond(information) > 1e12 or least < 1e-6:
            return None
        step = np.linalg.solve(information, columns @ (weights * (events - fitted)))
        if abs(step).max() < 1e-7:
            terms = np.linalg.solve(information, np.eye(len(columns))) @ columns * (events - fitted)
            return LogisticFit(coefficients + step, np.array([cases.weights.influence(row) for row in terms]))
        while not (reached := deviance(log_odds := (coefficients + step) @ columns + offset)) <= least * (1 + 1e-12):
            step /= 2
        coefficients, least = coefficients + step, reached
    return None


def _spline(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Give the basis of a restricted cubic spline, with its constant. Without knots it is a line."""
    columns = [np.ones(len(values)), values]
    if len(knots):
        cubes = [np.maximum(values - knot, 0) ** 3 / (knots[-1] - knots[0]) ** 2 for knot in knots]
        before_last, last = knots[-2:]
        columns += [
            cube - (cubes[-2] * (last - knot) - cubes[-1] * (before_last - knot)) / (last - before_last)
            for knot, cube in zip(knots[:-2], cubes, strict=False)
        ]
    return np.array(columns)


@dataclass(frozen=True, eq=False)
class Calibration:
    """How well the stated risks come true. Every interval is the sandwich's, which holds for a miscalibrated score."""

    cases: ScoredCases
    risks: np.ndarray

    @cached_property
    def logits(self) -> np.ndarray:
        return logit(np.clip(self.risks, CLIP, 1 - CLIP))

    @property
    def is_clipped(self) -> np.ndarray:
        return (self.risks < CLIP) | (self.risks > 1 - CLIP)

    @cached_property
    def slope_without_clipped(self) -> Estimate:
        kept = ~self.is_clipped
        return Calibration(self.cases.at(kept), self.risks[kept]).slope if kept.any() else UNKNOWN

    @cached_property
    def expected(self) -> Linearised:
        return self.cases.mean(self.risks, needs_outcome=False)

    @cached_property
    def observed_expected(self) -> Estimate:
        """The observed risk over the mean stated one, with its interval on the log scale."""
        cases, expected = self.cases, self.expected
        if not expected.value:
            return UNKNOWN
        if not cases.has_both_outcomes:
            return cases.observed.times(1 / expected.value)
        observed = cases.mean(cases.events)
        log_ratio = Linearised(
            math.log(observed.value / expected.value),
            observed.influence / observed.value - expected.influence / expected.value,
        )
        return Estimate(*map(math.exp, cases.interval(log_ratio).numbers))

    @cached_property
    def intercept(self) -> Estimate:
        """Calibration in the large: a in logit P = a + logit p."""
        if not self.cases.has_both_outcomes:
            return UNKNOWN
        fit = fit_logistic(self.cases, np.ones((1, len(self.cases))), self.logits)
        return self.cases.interval(fit[0] if fit else None)

    @cached_property
    def line(self) -> LogisticFit | None:
        """The fit of logit P = a + b logit p."""
        return fit_logistic(self.cases, _spline(self.logits, np.empty(0))) if self.cases.has_both_outcomes else None

    @property
    def slope(self) -> Estimate:
        slope = self.cases.interval(self.line[1] if self.line else None)
        if min(self.cases.event_count, self.cases.other_count) < _FEWEST_FOR_A_SLOPE:
            return Estimate(slope.value, math.nan, math.nan)
        return slope

    @cached_property
    def linearised_brier(self) -> Linearised:
        return self.cases.mean((self.risks - self.cases.events) ** 2)

    @property
    def brier(self) -> Estimate:
        brier = self.linearised_brier
        if not 0 < brier.value < 1:
            return Estimate(brier.value, math.nan, math.nan)
        return on_logit_scale(brier.value, self.cases.variance(brier))

    @property
    def scaled_brier(self) -> Estimate:
        """1 - Brier / the Brier score of giving every case the observed risk."""
        if not self.cases.has_both_outcomes:
            return UNKNOWN
        brier, observed = self.linearised_brier, self.cases.mean(self.cases.events)
        null = observed.value * (1 - observed.value)
        influence = (brier.value * (1 - 2 * observed.value) / null * observed.influence - brier.influence) / null
        return self.cases.interval(Linearised(1 - brier.value / null, influence)).within(-math.inf, 1)

    @cached_property
    def _smooth(self) -> tuple[np.ndarray, LogisticFit] | None:
        """Fit a spline in logit p, with as many knots as the events and the distinct risks allow."""
        rarer = min(self.cases.event_count, self.cases.other_count)
        for count, fewest in _FEWEST_FOR_KNOTS.items():
            knots = np.unique(np.quantile(self.logits, _KNOTS[count]))
            is_possible = rarer >= fewest and len(knots) == count
            if is_possible and (fit := fit_logistic(self.cases, _spline(self.logits, knots))):
                return knots, fit
        return (np.empty(0), self.line) if self.line else None

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The `observed` risk at each stated `risk`, from `low` to `high`, over the middle 99% of the risks."""
        if self._smooth is None:
            return pd.DataFrame(columns=["risk", "observed", "low", "high"], dtype=float)
        knots, fit = self._smooth
        lowest, highest = np.quantile(np.clip(self.risks, CLIP, 1 - CLIP), [0.005, 0.995])
        risks = np.linspace(lowest, highest, _POINTS)
        columns = _spline(logit(risks), knots)
        log_odds = fit.coefficients @ columns
        half = Z * np.sqrt(np.maximum((self._covariance(fit) @ columns * columns).sum(axis=0), 0))
        ends = {"low": expit(log_odds - half), "high": expit(log_odds + half)}
        return pd.DataFrame({"risk": risks, "observed": expit(log_odds)} | ends)

    def _covariance(self, fit: LogisticFit) -> np.ndarray:
        def variance(influence: np.ndarray) -> float:
            return self.cases.weights.variance(influence, self.cases.ids)

        return np.array([[variance(a + b) - variance(a - b) for b in fit.influence] for a in fit.influence]) / 4

    @cached_property
    def ici(self) -> float:
        """The integrated calibration index: the mean distance between the smooth curve and the stated risk."""
        if self._smooth is None:
            return math.nan
        knots, fit = self._smooth
        gaps = abs(expit(fit.coefficients @ _spline(self.logits, knots)) - self.risks)
        return self.cases.mean(gaps, needs_outcome=False).value


def expected_calibration_error(events: np.ndarray, risks: np.ndarray) -> float:
    """Average the gap between stated and observed risk over ten bins of equal size (the ECE)."""
    edges = np.unique(np.quantile(risks, np.arange(1, _BINS) / _BINS, method="higher"))
    return float(abs(np.bincount(np.searchsorted(edges, risks, "right"), events - risks)).sum() / len(risks))
