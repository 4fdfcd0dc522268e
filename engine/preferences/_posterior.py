"""Options' values given the answers: a Laplace approximation to the probit model (Chu and Ghahramani, 2005).

A value is the sum of its rule's term, its attributes' and the option's own.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.linalg.lapack import dpstrf
from scipy.special import log_ndtr, ndtr

from engine.preferences._kernels import Points, Prior
from engine.preferences._settings import ElicitationSettings
from engine.preferences._space import Space
from engine.preferences._tree_growth import Shape, leaf_nodes, leaves_of
from engine.threads import one_thread

_MOST_STEPS = 100
_TOLERANCE, _ROUGHLY = 1e-8, 0.02
_ENTRIES_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Posterior:
    """The posterior as an update: for prior covariance k, mean += k' weights and covariance -= whitened(k)²."""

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
        slope, curvature = derivatives(gaps, wins)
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
        """Solve in the space of options.

        With R'R the precision that the answers give the values, this solves I + R K R'.
        """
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


def derivatives(gaps: np.ndarray, wins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slope of the log likelihood, and minus its second derivative."""
    z = gaps / np.sqrt(2)
    log_density = -0.5 * z**2 - 0.5 * np.log(2 * np.pi)
    won, lost = np.exp(log_density - log_ndtr(z)), np.exp(log_density - log_ndtr(-z))
    slope = (wins * won - (1 - wins) * lost) / np.sqrt(2)
    curvature = (wins * won * (won + z) + (1 - wins) * lost * (lost - z)) / 2
    return slope, np.maximum(curvature, 1e-12)


def log_evidences(covariances: np.ndarray, prior_gaps: np.ndarray, wins: np.ndarray) -> np.ndarray:
    """Give Laplace's log marginal likelihood of the answers, for each of several prior covariances of their gaps."""
    gaps, identity = np.tile(prior_gaps, (len(covariances), 1)), np.eye(len(wins))
    for _ in range(_MOST_STEPS):
        slope, curvature = derivatives(gaps, wins)
        system = identity + curvature[..., None] * covariances
        weights = np.linalg.solve(system, (curvature * (gaps - prior_gaps) + slope)[..., None])
        gaps, before = prior_gaps + (covariances @ weights)[..., 0], gaps
        if np.abs(gaps - before).max() < _ROUGHLY:
            break
    fit = wins * log_ndtr(gaps / np.sqrt(2)) + (1 - wins) * log_ndtr(-gaps / np.sqrt(2))
    return (fit - weights[..., 0] * (gaps - prior_gaps) / 2).sum(axis=1) - np.linalg.slogdet(system)[1] / 2


def win_chance(gap: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The chance that the person picks the first of two options, answer noise included."""
    return ndtr(gap / np.sqrt(2 + variance))


@dataclass(frozen=True)
class _Averages:
    """The prior covariances of some groups' average values, with the seen options and with each other."""

    with_seen: np.ndarray
    among: np.ndarray


class Fit:
    @one_thread()
    def __init__(
        self,
        space: Space,
        settings: ElicitationSettings,
        prior: Prior,
        shape: Shape,
        pairs: np.ndarray,
        wins: np.ndarray,
    ) -> None:
        """Fit the values. `pairs` holds the two rows of each answer; `wins` is 1, 0.5 or 0 for the first of them."""
        self.space, self.settings, self.shape, self.pairs, self.wins = space, settings, shape, pairs, wins
        self.prior, self.kernel = prior, space.kernel(prior)
        self.leaf_count = len(leaf_nodes(shape))
        seen_rows, positions = np.unique(space.points.identity[pairs], return_inverse=True)
        self.seen = space.points[seen_rows]
        self._seen_leaves = self.leaves_of(self.seen)
        declared = settings.direction_weight * self.seen.declared.sum(axis=0)
        self.posterior = fit_values(self._with_seen(self.seen), declared, positions.reshape(-1, 2), wins)

    def leaves_of(self, points: Points) -> np.ndarray:
        return leaves_of(self.shape, self.space.splits, points.bins)

    @cached_property
    def leaves(self) -> np.ndarray:
        return self.leaves_of(self.space.points)

    def _covariance(self, rows: Points, row_leaves: np.ndarray, columns: Points, leaves: np.ndarray) -> np.ndarray:
        return self.prior.rule * (row_leaves[:, None] == leaves) + self.kernel.covariance(rows, columns)

    def _with_seen(self, points: Points) -> np.ndarray:
        """Prior covariance, seen options by `points`."""
        leaves = self._seen_leaves if points is self.seen else self.leaves_of(points)
        covariance = self._covariance(self.seen, self._seen_leaves, points, leaves)
        covariance[self.seen.identity[:, None] == points.identity] += self.prior.own
        return covariance

    @one_thread()
    def values(self, points: Points) -> np.ndarray:
        weights, prior = self.posterior.weights, self.prior
        own = np.zeros(len(self.space.points) + 1)  # the spare last entry answers for new options
        own[self.seen.identity] = prior.own * weights
        leaves = self.leaves if points is self.space.points else self.leaves_of(points)
        rule = prior.rule * np.bincount(self._seen_leaves, weights, self.leaf_count)
        declared = self.settings.direction_weight * points.declared.sum(axis=0)
        return rule[leaves] + self.kernel.values(points, self.seen, weights) + declared + own[points.identity]

    @cached_property
    def means(self) -> np.ndarray:
        return self.values(self.space.points)

    @one_thread()
    def joint_covariance(self, points: Points) -> np.ndarray:
        """Posterior covariance among a few hundred points at most, each a different option."""
        leaves = self.leaves_of(points)
        explained = self.posterior.whitened(self._with_seen(points))
        covariance = self._covariance(points, leaves, points, leaves) - explained.T @ explained
        covariance.flat[:: len(points) + 1] += self.prior.own
        return covariance

    def _averages(self, groups: np.ndarray) -> _Averages:
        """Copies of one option must be in one group."""
        prior, sizes, identity = self.prior, np.bincount(groups), self.space.points.identity
        with_seen, among = self.kernel.group_covariances(groups, self.seen)
        cells = np.bincount(groups.astype(int) * self.leaf_count + self.leaves, minlength=len(sizes) * self.leaf_count)
        in_leaf, copies = cells.reshape(len(sizes), -1) / sizes[:, None], np.bincount(identity, minlength=len(identity))
        is_member = np.arange(len(sizes))[:, None] == groups[self.seen.identity]
        own_with_seen = is_member * copies[self.seen.identity] / sizes[:, None]
        own_variance = np.bincount(groups, copies[identity]) / sizes**2
        return _Averages(
            with_seen + prior.rule * in_leaf[:, self._seen_leaves] + prior.own * own_with_seen,
            among + prior.rule * in_leaf @ in_leaf.T + prior.own * np.diag(own_variance),
        )

    def _zero_mix(self, groups: np.ndarray) -> np.ndarray:
        """The published tree makes its leaf values sum to zero. The hybrid's zero is the average option."""
        sizes = np.ones(groups.max() + 1) if self.settings.model == "tree" else np.bincount(groups)
        return sizes / sizes.sum()

    @cached_property
    def zero(self) -> float:
        return float(self._zero_mix(self.leaves) @ (np.bincount(self.leaves, self.means) / np.bincount(self.leaves)))

    def _explained(self, with_seen: np.ndarray) -> np.ndarray:
        """How much of their prior variance the answers remove, for quantities with this covariance."""
        return (self.posterior.whitened(with_seen) ** 2).sum(axis=0)

    @one_thread()
    def group_values(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the average value of each group of options, and its standard deviation."""
        averages, mix = self._averages(groups), self._zero_mix(groups)
        contrasts = np.eye(len(mix)) - mix
        variance = np.diag(contrasts @ averages.among @ contrasts.T) - self._explained(
            (contrasts @ averages.with_seen).T
        )
        return np.bincount(groups, self.means) / np.bincount(groups) - self.zero, np.sqrt(np.maximum(variance, 0))

    @one_thread()
    def spreads(self, points: Points) -> np.ndarray:
        """The standard deviation of each point's value around the zero point, a batch at a time."""
        averages, mix = self._averages(self.leaves), self._zero_mix(self.leaves)
        prior, identity = self.prior, self.space.points.identity
        # The attributes' term enters only the hybrid, whose zero point weighs all options alike.
        own_share = np.append(np.bincount(identity, minlength=len(identity)), 0) / len(identity)
        with_zero = (
            prior.rule * mix[self.leaves_of(points)]
            + self.kernel.covariance_with_mean(points)
            + prior.own * own_share[points.identity]
        )
        variance = mix @ averages.among @ mix - 2 * with_zero + prior.rule + prior.own
        step = _ENTRIES_AT_ONCE // max(len(self.seen), len(self.space.splits), 100) + 1
        for start in range(0, len(points), step):
            batch = points[start : start + step]
            explained = self._explained(self._with_seen(batch) - (mix @ averages.with_seen)[:, None])
            variance[start : start + step] += self.kernel.variance(batch) - explained
        return np.sqrt(np.maximum(variance, 0))
