"""Segments: a mixture of normal populations, claimed only where a smooth spread of tastes would not do as well."""

import warnings
from dataclasses import replace

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform
from scipy.special import logsumexp, softmax

from engine.choices._mixed_logit import Beliefs, MixedLogit, Population, by_em, pooled_logit

MOST_SEGMENTS = 5
FEWEST_PEOPLE = 4
_SMALLEST_SHARE = 0.04
_STARTS, _CLASS_ROUNDS, _ROUNDS = 5, 6, 15
_MOST_ALIKE = 0.9  # the correlation of two segments' utilities, above which they differ only in how sure they are
_LAPSES = 0.1
_MOST_BULGE = 1.3  # of a path along which people stay as sure as at its ends
# In log likelihood. These were set on simulated studies and rooms, to claim segments in under 5% of smooth ones.
_LEAST_GAP, _GAP_WEIGHT, _MARGIN = 3.0, 3.0, 4.0


def find_segments(smooth: MixedLogit) -> MixedLogit | None:
    """Fit 2 to 5 segments, and give the best by BIC of those that are distinct, or None.

    Segments must beat two smooth spreads: the one normal population, and their own with the gaps filled in.
    """
    # Without lapses, one slip would make a sure person look lukewarm, and such people would fill any gap.
    smooth = by_em(replace(smooth, panel=replace(smooth.panel, lapses=_LAPSES)), _ROUNDS)
    panel, prior = smooth.panel, smooth.prior
    mixtures: list[tuple[float, MixedLogit]] = []
    cost = ((~prior.is_bend).sum() + 1) * np.log(panel.count) / 2  # the bends are held near 0
    for count in range(2, min(MOST_SEGMENTS, panel.count // FEWEST_PEOPLE) + 1):
        mixture = by_em(MixedLogit.starting(panel, prior, _classes(smooth, count), smooth.seed), _ROUNDS)
        gain = mixture.log_likelihoods.sum() - smooth.log_likelihoods.sum() - (count - 1) * cost
        if mixtures and gain < mixtures[-1][0]:
            break
        mixtures.append((gain, mixture))
    for gain, mixture in reversed(mixtures):
        if gain > (1 - len(mixture.beliefs)) * cost and _differ_in_taste(mixture):
            over_filled = _evidence_of_gaps(mixture)
            if over_filled > _LEAST_GAP and gain + _GAP_WEIGHT * over_filled > _MARGIN:
                return _largest_first(by_em(replace(mixture, panel=replace(panel, lapses=0)), _CLASS_ROUNDS))
    return None


def _classes(smooth: MixedLogit, count: int) -> Population:
    """Start from the latent class logit, itself started from clusters of the people's own weights."""
    panel, prior, own = smooth.panel, smooth.prior, smooth.beliefs[0].means
    rng = np.random.default_rng(smooth.seed)
    own = own + rng.normal(0, 1e-6, own.shape)  # people may have answered all alike
    with warnings.catch_warnings(action="ignore"):  # of an empty cluster, which another start mends
        starts = [kmeans2(own, count, minit="++", rng=rng) for _ in range(_STARTS)]
    means, labels = min(starts, key=lambda start: ((own - start[0][start[1]]) ** 2).sum())
    members = np.eye(count)[labels].T
    for _ in range(_CLASS_ROUNDS):
        means = np.array([pooled_logit(panel, prior, *each, steps=1) for each in zip(members, means, strict=True)])
        shares = (members.sum(axis=1) + 0.5) / (panel.count + 0.5 * count)
        members = softmax(panel.log_likelihoods(np.tile(means.T, (panel.count, 1, 1))) + np.log(shares), axis=1).T
    return Population(shares, means, np.diag((prior.spreads / 2) ** 2))


def _differ_in_taste(mixture: MixedLogit) -> bool:
    population = mixture.population
    people = np.bincount(mixture.memberships.argmax(axis=0), minlength=len(population.shares))
    directions = population.means / np.linalg.norm(population.means, axis=1, keepdims=True)
    are_large = people.min() >= FEWEST_PEOPLE and population.shares.min() >= _SMALLEST_SHARE
    return bool(are_large and np.triu(directions @ directions.T, 1).max() < _MOST_ALIKE)


def _evidence_of_gaps(mixture: MixedLogit) -> float:
    """Give the log likelihood lost if, halfway between two neighbours, there were as many people as in the smaller."""
    population, corners = mixture.population, np.eye(len(mixture.beliefs))
    paths = np.transpose(minimum_spanning_tree(squareform(pdist(population.means))).nonzero())
    shares = np.append(population.shares, population.shares[paths].min(axis=1))
    mixes, shares = np.vstack([corners, corners[paths].mean(axis=1)]), shares / shares.sum()

    def variance(own: np.ndarray, means: np.ndarray) -> float:
        return float(own @ ((means - own @ means) ** 2).sum(axis=1))

    # The spread keeps the segments' mean and variance.
    stretch = np.sqrt(variance(population.shares, population.means) / variance(shares, mixes @ population.means))
    stretched = population.shares + stretch * (mixes - shares @ mixes)
    straight, sizes = stretched @ population.means, mixes @ np.linalg.norm(population.means, axis=1)
    curved = straight * np.minimum(sizes / np.linalg.norm(straight, axis=1), _MOST_BULGE)[:, None]
    people = np.tensordot(stretched, [belief.means for belief in mixture.beliefs], 1)
    precisions = np.tensordot(mixes, [belief.precisions for belief in mixture.beliefs], 1)
    beliefs = list(map(Beliefs.of, people, precisions))
    filled = [
        replace(
            mixture, population=Population(shares, means, population.covariance), beliefs=beliefs
        ).with_people_fitted(2)
        for means in (straight, curved)
    ]
    # The stretch alone suits people who are never wrong, so the segments are given it too.
    apart = logsumexp(filled[0].by_segment[: len(corners)], axis=0, b=population.shares[:, None]).sum()
    return float(max(apart, mixture.log_likelihoods.sum()) - max(each.log_likelihoods.sum() for each in filled))


def _largest_first(mixture: MixedLogit) -> MixedLogit:
    population, order = mixture.population, np.argsort(-mixture.population.shares)
    ordered = Population(population.shares[order], population.means[order], population.covariance)
    return replace(mixture, population=ordered, beliefs=[mixture.beliefs[segment] for segment in order])
