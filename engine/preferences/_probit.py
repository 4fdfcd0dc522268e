"""Laplace approximation for pairwise answers under a Gaussian prior (Chu and Ghahramani, 2005)."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.special import log_ndtr, ndtr

_MOST_STEPS = 100
_TOLERANCE = 1e-8


@dataclass(frozen=True)
class Posterior:
    """For anything with prior covariance k to the answered gaps: mean += k' weights, cov -= |whitened(k)|²."""

    weights: np.ndarray
    lower: np.ndarray

    def whitened(self, covariance_with_gaps: np.ndarray) -> np.ndarray:
        return solve_triangular(self.lower, covariance_with_gaps, lower=True, check_finite=False)


def fit_gaps(covariance: np.ndarray, mean: np.ndarray, wins: np.ndarray) -> Posterior:
    """Find the mode by Newton's method.

    Answer i is about the gap d_i = u_first - u_second, and P(first wins) = Phi(d_i / sqrt 2). `covariance` and
    `mean` are the gaps' prior. `wins` is 1, 0, or 0.5 for "about equal". The covariance may be singular, as
    it is for a cycle of answers, so it is never inverted.
    """
    gaps = mean
    for _ in range(_MOST_STEPS):
        slope, curvature = _derivatives(gaps, wins)
        system = covariance.copy()
        system.flat[:: len(wins) + 1] += 1 / curvature
        lower = cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
        weights = cho_solve((lower, True), gaps - mean + slope / curvature, check_finite=False)
        gaps, before = mean + covariance @ weights, gaps
        if np.abs(gaps - before).max(initial=0) < _TOLERANCE:
            return Posterior(weights, lower)
    raise ArithmeticError(f"The fit did not converge in {_MOST_STEPS} steps. Try a larger noise_to_prior.")


def _derivatives(gaps: np.ndarray, wins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slope of the log likelihood, and minus its second derivative."""
    z = gaps / np.sqrt(2)
    log_density = -0.5 * z**2 - 0.5 * np.log(2 * np.pi)
    won, lost = np.exp(log_density - log_ndtr(z)), np.exp(log_density - log_ndtr(-z))
    slope = (wins * won - (1 - wins) * lost) / np.sqrt(2)
    curvature = (wins * won * (won + z) + (1 - wins) * lost * (lost - z)) / 2
    return slope, np.maximum(curvature, 1e-12)


def win_chance(gap: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The chance that the person picks the first of two options, answer noise included."""
    return ndtr(gap / np.sqrt(2 + variance))
