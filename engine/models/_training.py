"""Fitting with scikit-learn, and keeping only the numbers."""

import warnings
from typing import Literal

import numpy as np
import pandas as pd
import scipy
from scipy.special import expit
from threadpoolctl import threadpool_limits

from engine.errors import InputError
from engine.models._encoding import Encoder
from engine.models._model import Forest, Layers, Tree

ModelKind = Literal["logistic", "boosting", "network"]
MODEL_NAMES: dict[ModelKind, str] = {
    "logistic": "Logistic regression",
    "boosting": "Gradient boosting",
    "network": "Small network",
}
MOST_CELLS = 150_000_000
_HIDDEN_UNITS = 16
_NETWORK_PENALTY = 20
_MANY_ROWS = 50_000


def encoded(frame: pd.DataFrame) -> tuple[Encoder, np.ndarray]:
    encoder = Encoder.learn(frame)
    if len(frame) * encoder.width > MOST_CELLS:
        raise InputError(
            f"Training would take {len(frame):,} rows by {encoder.width:,} columns, counting one for each level of "
            f"a category. The limit is {MOST_CELLS:,} cells. Use fewer features, or a sample of the rows."
        )
    return encoder, encoder.encode(frame)


def fit(
    kind: ModelKind, matrix: np.ndarray, labels: np.ndarray, *, weights: np.ndarray | None = None, seed: int = 0
) -> Layers | Forest:
    """Only logistic regression and the network take more than two classes."""
    from sklearn.exceptions import ConvergenceWarning  # scikit-learn is slow to import

    if weights is not None:
        if not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
            raise InputError("Weights must be finite, not negative, and not all zero. Check the costs they come from.")
        weights = weights / weights.mean()
    # Small fits are faster on one thread. A fixed number of steps is part of the network's regularisation.
    with threadpool_limits(1 if len(matrix) < _MANY_ROWS else None), warnings.catch_warnings():
        warnings.simplefilter("ignore" if kind == "network" else "default", ConvergenceWarning)
        return {"logistic": _logistic, "boosting": _boosting, "network": _network}[kind](matrix, labels, weights, seed)


def _logistic(matrix: np.ndarray, labels: np.ndarray, weights: np.ndarray | None, _seed: int) -> Layers | Forest:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(max_iter=1000).fit(matrix, labels, sample_weight=weights)
    return Layers((model.coef_.T,), (model.intercept_,))


def _network(matrix: np.ndarray, labels: np.ndarray, weights: np.ndarray | None, seed: int) -> Layers | Forest:
    from sklearn.neural_network import MLPClassifier

    model = MLPClassifier((_HIDDEN_UNITS,), solver="lbfgs", alpha=_NETWORK_PENALTY, max_iter=80, random_state=seed)
    model.fit(matrix, labels, sample_weight=weights)
    return Layers(tuple(model.coefs_), tuple(model.intercepts_))


def _boosting(matrix: np.ndarray, labels: np.ndarray, weights: np.ndarray | None, seed: int) -> Layers | Forest:
    from sklearn.ensemble import HistGradientBoostingClassifier

    model = HistGradientBoostingClassifier(
        max_depth=3,
        min_samples_leaf=int(np.clip(len(matrix) // 20, 2, 20)),
        l2_regularization=5,
        early_stopping=False,
        random_state=seed,
    ).fit(matrix, labels, sample_weight=weights)
    # scikit-learn has no public way to read these trees, so the copy is checked against it.
    fields = ("feature_idx", "num_threshold", "left", "right", "value")
    trees = tuple(Tree(*(np.array(tree.nodes[field]) for field in fields)) for (tree,) in model._predictors)
    forest = Forest(model._baseline_prediction.item(), trees)
    np.testing.assert_allclose(forest.margins(matrix[:200]), model.decision_function(matrix[:200]), atol=1e-9)
    return forest


def smooth_cost(layers: Layers, matrix: np.ndarray, gains: np.ndarray) -> tuple[float, Layers]:
    """The penalised expected cost of flagging each row with the model's probability, and its gradient.

    `gains` is what flagging each row saves. Without the penalty, the weights would grow without bound.
    """
    signals = layers.activations(matrix)
    chances, stakes = expit(signals[-1][:, 0]), gains / np.abs(gains).sum()
    penalty = (1 if len(layers.weights) == 1 else _NETWORK_PENALTY / 4) / len(matrix)
    value = -chances @ stakes + penalty / 2 * sum((weights**2).sum() for weights in layers.weights)
    return float(value), layers.slopes(signals, -stakes * chances * (1 - chances), penalty)


def lower_smooth_cost(start: Layers, matrix: np.ndarray, gains: np.ndarray) -> Layers:
    """The loss is not convex, so `start` should be a model fitted with weights."""

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes = smooth_cost(start.refilled(flat), matrix, gains)
        return value, slopes.flat

    with threadpool_limits(1 if len(matrix) < _MANY_ROWS else None):
        return start.refilled(
            scipy.optimize.minimize(objective, start.flat, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
        )
