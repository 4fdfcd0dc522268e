"""The models that the blend weighs. Each turns evidence into a function from rows to scores between 0 and 1."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from engine.fairness._rebuild._evidence import Evidence
from engine.fairness._rebuild._prototypes import Prototypes, prototypes

Scores = Callable[[np.ndarray], np.ndarray]
RECAST, METRIC, PLAIN, SAMPLES = "RECAST", "Metric RECAST", "Logistic, the log alone", "Logistic, advice as accepted"
_LANDMARKS = 40
_BRACKET = 0.8  # of the way from a case to its counterfactual, which is taken as still refused


@dataclass(frozen=True, eq=False)
class Line:
    weights: np.ndarray
    intercept: float

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return expit(rows @ self.weights + self.intercept)


def logistic(rows: np.ndarray, targets: np.ndarray, weights: np.ndarray, *, strength: float = 10) -> Line:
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
    return Line(line[:-1], float(line[-1]))


def _linear(evidence: Evidence, label: float | None, strength: float = 10) -> Line:
    """`label` is what a counterfactual counts as. With None, they are not used."""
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
    line: Line  # on the rows as they are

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
    return Metric(basis, found, Line(along.weights[0] * direction, along.intercept))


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
    """Those that this evidence allows."""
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
