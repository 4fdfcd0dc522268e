"""RECAST's two prototypes (Zhao et al., arXiv 2606.27948), in closed form.

Each is the Wasserstein barycentre of a class and the counterfactuals, which lies on the optimal transport plan between
them. The distance from a point to it needs only its mean and its variance, so no optimiser is needed.
"""

import os
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from engine.errors import InputError
from engine.fairness._rebuild._evidence import Evidence

_MOST_TRANSPORTED = 600  # points of a cloud; the solver's time grows faster than their square


@dataclass(frozen=True, eq=False)
class Prototypes:
    """The refused first, and then the accepted."""

    means: np.ndarray
    variances: np.ndarray  # summed over the columns
    shares: np.ndarray  # the counterfactuals' weight in each

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        squares = (rows**2).sum(axis=1)[:, None] - 2 * rows @ self.means.T + (self.means**2).sum(axis=1)
        to_refused, to_accepted = np.sqrt(np.maximum(squares + self.variances, 0)).T
        return expit(to_refused - to_accepted)


def prototypes(evidence: Evidence) -> Prototypes:
    classes = evidence.cases[~evidence.accepted], evidence.cases[evidence.accepted]
    means, variances = (np.array(each) for each in zip(*map(_moments, classes), strict=True))
    if not len(evidence.counterfactuals):
        return Prototypes(means, variances, np.zeros(2))
    mean, variance = _moments(evidence.counterfactuals, evidence.weights)
    reshaping = np.array([_centred_transport(own, evidence.counterfactuals, evidence.weights) for own in classes])
    costs = reshaping + ((means - mean) ** 2).sum(axis=1)
    if not costs.any():
        raise InputError("The refused, the accepted and the counterfactuals are all alike. Check the features.")
    shares = costs[::-1] / (costs + 2 * costs[::-1])
    spreads = (1 - shares) * variances + shares * variance - shares * (1 - shares) * reshaping
    return Prototypes(means + shares[:, None] * (mean - means), np.maximum(spreads, 0), shares)


def _moments(cloud: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, float]:
    mean = np.average(cloud, axis=0, weights=weights)
    return mean, float(np.average(((cloud - mean) ** 2).sum(axis=1), weights=weights))


def _centred_transport(own: np.ndarray, others: np.ndarray, weights: np.ndarray) -> float:
    """The squared Wasserstein distance between two clouds, less that between their means."""
    os.environ.setdefault("POT_BACKEND_DISABLE_PYTORCH", "1")
    import ot  # slow to import

    kept, other_kept = (np.random.default_rng(0).permutation(len(each))[:_MOST_TRANSPORTED] for each in (own, others))
    own, others, weights = own[kept], others[other_kept], weights[other_kept] / weights[other_kept].sum()
    distances = ot.dist(own - own.mean(axis=0), others - weights @ others)
    cost, log = ot.emd2(ot.unif(len(own)), weights, distances, numItermax=10_000_000, log=True)
    if log["warning"]:
        raise InputError("The transport between the cases and the counterfactuals did not converge. Use fewer rows.")
    return float(cost)
