"""Options' values, given a tree and the answers: rule value + scorecard + each option's own term.

The prior covariance is `rule * [same leaf] + scorecard * k(a, b) + own * [same option]`. The plain tree has
only the first part. Only differences in value mean anything, so values are reported around their average.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.preferences._growth import Shape, leaf_nodes, leaves_of
from engine.preferences._probit import fit_values
from engine.preferences._settings import Settings
from engine.preferences._space import Points, Space
from engine.preferences._threads import one_thread

_ENTRIES_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Parts:
    """Values in parts that add up."""

    rule: np.ndarray
    scorecard: np.ndarray  # attributes by options
    own: np.ndarray

    @property
    def total(self) -> np.ndarray:
        return self.rule + self.scorecard.sum(axis=0) + self.own


@dataclass(frozen=True)
class _Averages:
    """The leaves' average values: their prior covariances, and the mix of them that is the zero point."""

    with_seen: np.ndarray
    covariance: np.ndarray
    zero: np.ndarray


class Fit:
    @one_thread()
    def __init__(self, space: Space, settings: Settings, shape: Shape, pairs: np.ndarray, wins: np.ndarray) -> None:
        """`pairs` holds the two rows of each answer; `wins` is 1, 0.5 or 0 for the first of them."""
        self.space, self.settings, self.shape, self.pairs, self.wins = space, settings, shape, pairs, wins
        self.prior = settings.prior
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

    @cached_property
    def leaf_sizes(self) -> np.ndarray:
        return np.bincount(self.leaves, minlength=self.leaf_count)

    def _covariance(self, rows: Points, row_leaves: np.ndarray, columns: Points, leaves: np.ndarray) -> np.ndarray:
        covariance = self.prior.rule * (row_leaves[:, None] == leaves)
        if self.prior.scorecard:
            covariance += self.prior.scorecard * self.space.covariance(rows, columns)
        return covariance

    def _with_seen(self, points: Points) -> np.ndarray:
        """Prior covariance, seen options by `points`."""
        covariance = self._covariance(self.seen, self._seen_leaves, points, self.leaves_of(points))
        covariance[self.seen.identity[:, None] == points.identity] += self.prior.own
        return covariance

    def parts(self, points: Points) -> Parts:
        weights, prior = self.posterior.weights, self.prior
        scorecard = self.space.scorecard(points, self.seen, prior.scorecard * weights)
        names = [scale.name for scale in self.space.splits.scales]
        for name, declared in zip(self.space.directions, points.declared, strict=True):
            scorecard[names.index(name)] += self.settings.direction_weight * declared
        own = np.zeros(len(self.space.points) + 1)  # the spare last entry answers for new options
        own[self.seen.identity] = prior.own * weights
        leaves = self.leaves if points is self.space.points else self.leaves_of(points)
        rule = prior.rule * np.bincount(self._seen_leaves, weights, self.leaf_count)
        return Parts(rule[leaves], scorecard, own[points.identity])

    @cached_property
    def means(self) -> np.ndarray:
        return self.parts(self.space.points).total

    @one_thread()
    def joint_covariance(self, points: Points) -> np.ndarray:
        """Posterior covariance among a few hundred points at most, each a different option."""
        leaves = self.leaves_of(points)
        explained = self.posterior.whitened(self._with_seen(points))
        covariance = self._covariance(points, leaves, points, leaves) - explained.T @ explained
        covariance.flat[:: len(points) + 1] += self.prior.own
        return covariance

    @cached_property
    def _averages(self) -> _Averages:
        prior, sizes, identity = self.prior, self.leaf_sizes, self.space.points.identity
        with_seen, among = self.space.group_covariances(self.leaves, self.seen)
        copies = np.bincount(identity, minlength=len(identity))
        in_leaf = np.arange(self.leaf_count)[:, None] == self._seen_leaves
        own_with_seen = copies[self.seen.identity] / sizes[:, None]
        own_variance = np.bincount(self.leaves, copies[identity]) / sizes**2
        # The published tree makes its leaf values sum to zero. The hybrid's zero is the average option.
        zero = np.ones(len(sizes)) if self.settings.model == "tree" else sizes
        return _Averages(
            prior.scorecard * with_seen + in_leaf * (prior.rule + prior.own * own_with_seen),
            prior.scorecard * among + np.diag(prior.rule + prior.own * own_variance),
            zero / zero.sum(),
        )

    @cached_property
    def _leaf_means(self) -> np.ndarray:
        return np.bincount(self.leaves, self.means) / self.leaf_sizes

    @cached_property
    def zero(self) -> float:
        return float(self._averages.zero @ self._leaf_means)

    def _explained(self, with_seen: np.ndarray) -> np.ndarray:
        """How much of their prior variance the answers remove, for quantities with this covariance."""
        return (self.posterior.whitened(with_seen) ** 2).sum(axis=0)

    def leaf_values(self) -> tuple[np.ndarray, np.ndarray]:
        """Each leaf's average value, and its standard deviation."""
        averages = self._averages
        contrasts = np.eye(self.leaf_count) - averages.zero
        with one_thread():
            explained = self._explained((contrasts @ averages.with_seen).T)
        variance = np.diag(contrasts @ averages.covariance @ contrasts.T) - explained
        return self._leaf_means - self.zero, np.sqrt(np.maximum(variance, 0))

    def spreads(self, points: Points) -> np.ndarray:
        """The standard deviation of each point's value around the zero point, a batch at a time."""
        averages, prior, identity = self._averages, self.prior, self.space.points.identity
        zero_with_seen = averages.zero @ averages.with_seen
        # The scorecard enters only the hybrid, whose zero point weighs all options alike.
        own_share = np.append(np.bincount(identity, minlength=len(identity)), 0) / len(identity)
        with_zero = (
            prior.rule * averages.zero[self.leaves_of(points)]
            + self.space.covariance_with_mean(points) * prior.scorecard
            + prior.own * own_share[points.identity]
        )
        variance = averages.zero @ averages.covariance @ averages.zero - 2 * with_zero + prior.rule + prior.own
        step = _ENTRIES_AT_ONCE // max(len(self.seen), len(self.space.splits), 100) + 1
        for start in range(0, len(points), step):
            batch = points[start : start + step]
            with one_thread():
                explained = self._explained(self._with_seen(batch) - zero_with_seen[:, None])
            variance[start : start + step] += prior.scorecard * self.space.variance(batch) - explained
        return np.sqrt(np.maximum(variance, 0))
