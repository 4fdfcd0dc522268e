"""RECAST's Wasserstein prototypes (Zhao et al., arXiv 2606.27948), and the other models that the blend weighs."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from engine.errors import InputError
from engine.fairness._counterfactuals import Counterfactuals

_MOST_TRANSPORTED = 600  # points of a cloud; the solver's time grows faster than their square
Scores = Callable[[np.ndarray], np.ndarray]
RECAST, METRIC, PLAIN, SAMPLES = "RECAST", "Metric RECAST", "Logistic, the log alone", "Logistic, advice as accepted"
_LANDMARKS = 40
_BRACKET = 0.8  # of the way from a case to its counterfactual, which is taken as still refused


@dataclass(frozen=True, eq=False)
class Evidence:
    cases: np.ndarray
    accepted: np.ndarray
    counterfactuals: np.ndarray
    origins: np.ndarray  # each counterfactual's place among the cases, or UNTIED

    @cached_property
    def weights(self) -> np.ndarray:
        """The counterfactuals' weights, of which those of one case add up to 1."""
        return np.where(self.origins == Counterfactuals.UNTIED, 1, 1 / np.bincount(self.origins + 1)[self.origins + 1])

    def of(self, keep: np.ndarray) -> "Evidence":
        """A counterfactual goes where its case goes."""
        stays, places = np.append(keep, True)[self.origins], np.append(np.cumsum(keep) - 1, Counterfactuals.UNTIED)
        return Evidence(self.cases[keep], self.accepted[keep], self.counterfactuals[stays], places[self.origins[stays]])

    def blind_to(self, held: np.ndarray) -> "Evidence":
        """Leave out those cases, and any advice that copies one of them, as "be like this applicant" does."""
        rest, seen = self.of(~held), {row.tobytes() for row in self.cases[held]}
        stays = np.array([row.tobytes() not in seen for row in rest.counterfactuals], bool)
        return Evidence(rest.cases, rest.accepted, rest.counterfactuals[stays], rest.origins[stays])

    def mapped(self, basis: np.ndarray) -> "Evidence":
        return Evidence(self.cases @ basis, self.accepted, self.counterfactuals @ basis, self.origins)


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


@dataclass(frozen=True, eq=False)
class LinearModel:
    weights: np.ndarray
    intercept: float

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return expit(rows @ self.weights + self.intercept)


def logistic(rows: np.ndarray, targets: np.ndarray, weights: np.ndarray, *, strength: float = 10) -> LinearModel:
    """Summed cross-entropy plus |w|² / (2 strength), by Newton's method. Unlike scikit-learn's, it takes a target of
    one half."""
    design, ridge = np.column_stack([rows, np.ones(len(rows))]), np.append(np.full(rows.shape[1], 1 / strength), 1e-9)

    def loss(own: np.ndarray) -> float:
        margins = design @ own
        return float(weights @ (np.logaddexp(0, margins) - targets * margins) + ridge @ own**2 / 2)

    line = np.zeros(design.shape[1])
    for _ in range(100):
        chances = expit(design @ line)
        slope = design.T @ (weights * (chances - targets)) + ridge * line
        step = np.linalg.solve(design.T * (weights * chances * (1 - chances)) @ design + np.diag(ridge), slope)
        if slope @ step < 1e-9:
            break
        while loss(line - step) > loss(line):
            step /= 2
        line = line - step
    return LinearModel(line[:-1], float(line[-1]))


def _linear(evidence: Evidence, label: float | None, strength: float = 10) -> LinearModel:
    """Fit a logistic regression to the log.

    `label` is what a counterfactual counts as. With None, they are not used.
    """
    count = 0 if label is None else len(evidence.counterfactuals)
    return logistic(
        np.concatenate([evidence.cases, evidence.counterfactuals[:count]]),
        np.append(evidence.accepted, np.full(count, label or 0)),
        np.append(np.ones(len(evidence.cases)), evidence.weights[:count]),
        strength=strength,
    )


def _root(matrix: np.ndarray, power: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.maximum(values, 1e-12) ** power


@dataclass(frozen=True, eq=False)
class Metric:
    """RECAST after whitening, with its boundary put where the log says."""

    basis: np.ndarray
    prototypes: Prototypes  # in that basis
    line: LinearModel  # on the rows as they are

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self.line(rows)


def metric_recast(evidence: Evidence) -> Metric:
    clouds = evidence.cases[~evidence.accepted], evidence.cases[evidence.accepted], evidence.counterfactuals
    centred = np.concatenate([cloud - cloud.mean(axis=0) for cloud in clouds if len(cloud)])
    pooled, width = centred.T @ centred / len(centred), centred.shape[1]
    basis = _root(pooled + 0.1 * (np.trace(pooled) or 1) / width * np.eye(width), -0.5)
    found = prototypes(evidence.mapped(basis))
    direction = basis @ (found.means[1] - found.means[0])
    direction /= (evidence.cases @ direction).std() or 1
    along = logistic(evidence.cases @ direction[:, None], evidence.accepted, np.ones(len(evidence.cases)))
    return Metric(basis, found, LinearModel(along.weights[0] * direction, along.intercept))


def _displacement_kernel(evidence: Evidence, seed: int) -> Scores:
    """Distances count most in the directions in which the advice points."""
    moves = evidence.counterfactuals - evidence.cases[evidence.origins]
    moves /= np.maximum(np.linalg.norm(moves, axis=1, keepdims=True), 1e-12)
    width, shares = moves.shape[1], evidence.weights / max(evidence.weights.sum(), 1)
    basis = _root(width * (moves.T * shares) @ moves + 0.3 * np.eye(width), 0.5)
    points = np.concatenate([evidence.cases, evidence.counterfactuals])
    landmarks = np.random.default_rng(seed).permutation(points)[:_LANDMARKS] @ basis
    between = cdist(landmarks, landmarks, "sqeuclidean")
    reach = np.median(between) or 1
    whitening = 3 * _root(np.exp(-between / reach) + 1e-4 * np.eye(len(landmarks)), -0.5)

    def features(rows: np.ndarray) -> np.ndarray:
        own = rows @ basis
        return np.column_stack([own, np.exp(-cdist(own, landmarks, "sqeuclidean") / reach) @ whitening])

    line = _linear(
        Evidence(features(evidence.cases), evidence.accepted, features(evidence.counterfactuals), evidence.origins),
        0.5,
        33,
    )
    return lambda rows: line(features(rows))


def _bracket_trees(evidence: Evidence, seed: int) -> Scores:
    from sklearn.ensemble import RandomForestRegressor  # scikit-learn is slow to import

    starts, count = evidence.cases[evidence.origins], len(evidence.origins)
    rows = np.concatenate(
        [evidence.cases, evidence.counterfactuals, starts + _BRACKET * (evidence.counterfactuals - starts)]
    )
    targets = np.concatenate([evidence.accepted, np.ones(count), np.zeros(count)])
    weights = np.concatenate([np.ones(len(evidence.cases)), evidence.weights, evidence.weights])
    return (
        RandomForestRegressor(10, max_features=0.5, bootstrap=False, random_state=seed % 2**32)
        .fit(rows, targets, weights)
        .predict
    )


def members(evidence: Evidence, seed: int) -> dict[str, Callable[[Evidence], Scores]]:
    """List the blend's members that this evidence allows."""
    found: dict[str, Callable[[Evidence], Scores]] = {
        RECAST: prototypes,
        METRIC: metric_recast,
        PLAIN: partial(_linear, label=None),
    }
    if len(evidence.origins):
        found |= {"Logistic, advice on the boundary": partial(_linear, label=0.5), SAMPLES: partial(_linear, label=1)}
    if len(evidence.origins) and evidence.origins.min() >= 0:
        found |= {
            "Displacement kernel": partial(_displacement_kernel, seed=seed),
            "Bracket trees": partial(_bracket_trees, seed=seed),
        }
    return found
