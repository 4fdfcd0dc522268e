"""Laplace approximation for pairwise answers under a Gaussian prior (Chu and Ghahramani, 2005)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.linalg.lapack import dpstrf
from scipy.special import log_ndtr, ndtr

_MOST_STEPS = 100
_TOLERANCE = 1e-8


@dataclass(frozen=True)
class Posterior:
    """For anything with prior covariance k to the values: mean += k' weights, and covariance -= |whitened(k)|²."""

    weights: np.ndarray
    lower: np.ndarray
    project: Callable[[np.ndarray], np.ndarray]

    def whitened(self, covariance_with_values: np.ndarray) -> np.ndarray:
        return solve_triangular(self.lower, self.project(covariance_with_values), lower=True, check_finite=False)


def fit_values(covariance: np.ndarray, mean: np.ndarray, pairs: np.ndarray, wins: np.ndarray) -> Posterior:
    """Find the mode by Newton's method, from the values' prior `covariance` and `mean`.

    An answer is about the gap d between the two values that its row of `pairs` names, and P(first wins) is
    Phi(d / sqrt 2). `wins` is 1, 0, or 0.5 for "about equal". The covariance is singular for the plain tree, so it
    is never inverted.
    """
    regression = _Regression(covariance, *pairs.T)
    # Each step is cubic in the size of its system, so that is the answers or the options, whichever are fewer.
    solve = regression.by_answer if len(wins) <= 2 * len(mean) else regression.by_option
    prior_gaps = gaps = regression.gaps(mean)
    for _ in range(_MOST_STEPS):
        slope, curvature = _derivatives(gaps, wins)
        posterior = solve(gaps - prior_gaps + slope / curvature, curvature)
        gaps, before = prior_gaps + regression.gaps(covariance @ posterior.weights), gaps
        if np.abs(gaps - before).max(initial=0) < _TOLERANCE:
            return posterior
    raise ArithmeticError(f"The fit did not converge in {_MOST_STEPS} steps. Try a larger noise_to_prior.")


@dataclass(frozen=True)
class _Regression:
    """A Newton step is a Gaussian regression on the gaps: each is observed as a target, with some precision."""

    covariance: np.ndarray
    first: np.ndarray
    second: np.ndarray

    def gaps(self, by_option: np.ndarray) -> np.ndarray:
        return by_option[self.first] - by_option[self.second]

    def _shared_out(self, by_answer: np.ndarray) -> np.ndarray:
        count = len(self.covariance)
        return np.bincount(self.first, by_answer, count) - np.bincount(self.second, by_answer, count)

    @cached_property
    def _covariance_of_gaps(self) -> np.ndarray:
        return self.gaps(self.gaps(self.covariance).T)

    def by_answer(self, targets: np.ndarray, precisions: np.ndarray) -> Posterior:
        lower = _factor(self._covariance_of_gaps.copy(), 1 / precisions)
        return Posterior(self._shared_out(cho_solve((lower, True), targets, check_finite=False)), lower, self.gaps)

    def by_option(self, targets: np.ndarray, precisions: np.ndarray) -> Posterior:
        """With R'R the precision that the answers give the values, this solves I + R K R'."""
        links = np.zeros_like(self.covariance)
        np.add.at(links, (self.first, self.second), precisions)
        links += links.T
        upper, order, rank, _ = dpstrf(np.diag(links.sum(axis=0)) - links)
        root = np.triu(upper)[:rank, np.argsort(order)]
        lower = _factor(root @ self.covariance @ root.T, np.ones(rank))
        pull = self._shared_out(precisions * targets)
        weights = pull - cho_solve((lower, True), root @ (self.covariance @ pull), check_finite=False) @ root
        return Posterior(weights, lower, root.dot)


def _factor(system: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    system.flat[:: len(system) + 1] += diagonal
    return cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)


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
