"""Training classifiers with scikit-learn, and keeping them as plain arrays that score alike in every release."""

import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import scipy
from scipy.special import expit

from engine.errors import InputError
from engine.models._preprocessing import Encoder
from engine.threads import one_thread

_ROWS_AT_ONCE = 50_000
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


@dataclass(frozen=True, eq=False)
class Layers:
    """A network of rectified linear units. With one layer, it is logistic regression."""

    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]

    def activations(self, matrix: np.ndarray) -> list[np.ndarray]:
        """The input to each layer, and last the output."""
        signals = [matrix]
        for depth, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True), 1):
            signal = signals[-1] @ weights + biases
            signals.append(signal if depth == len(self.weights) else np.maximum(signal, 0, out=signal))
        return signals

    def margins(self, matrix: np.ndarray) -> np.ndarray:
        return self.activations(matrix)[-1][:, 0]

    def gradients(self, signals: list[np.ndarray], errors: np.ndarray, penalty: float) -> "Layers":
        """A loss's gradient, from the activations and its slope in each margin, with penalty / 2 on squared weights."""
        error = errors[:, None]
        weight_slopes: list[np.ndarray] = []
        bias_slopes: list[np.ndarray] = []
        for weights, signal in zip(self.weights[::-1], signals[-2::-1], strict=True):
            weight_slopes.insert(0, signal.T @ error + penalty * weights)
            bias_slopes.insert(0, error.sum(axis=0))
            if signal is not signals[0]:
                error = error @ weights.T * (signal > 0)
        return Layers(tuple(weight_slopes), tuple(bias_slopes))

    @property
    def flat(self) -> np.ndarray:
        return np.concatenate([array.ravel() for array in (*self.weights, *self.biases)])

    def refilled(self, flat: np.ndarray) -> "Layers":
        """The same shapes, with other numbers."""
        arrays, depth = (*self.weights, *self.biases), len(self.weights)
        parts = np.split(flat, np.cumsum([array.size for array in arrays])[:-1])
        parts = [part.reshape(array.shape) for part, array in zip(parts, arrays, strict=True)]
        return Layers(tuple(parts[:depth]), tuple(parts[depth:]))


@dataclass(frozen=True, eq=False)
class RegressionTree:
    """A tree as arrays by node, from the root.

    A row goes left when its feature is at most the threshold. A leaf's `left` is 0.
    """

    features: np.ndarray
    thresholds: np.ndarray
    left: np.ndarray
    right: np.ndarray
    values: np.ndarray

    def leaves(self, matrix: np.ndarray, node: int = 0) -> np.ndarray | np.int8:
        """Trees this shallow are fastest when every row meets every condition, with no branching."""
        if not self.left[node]:
            return np.int8(node)
        left, right = self.leaves(matrix, self.left[node]), self.leaves(matrix, self.right[node])
        return right + (left - right) * (matrix[:, self.features[node]] <= self.thresholds[node]).view(np.int8)


@dataclass(frozen=True, eq=False)
class Forest:
    baseline: float
    trees: tuple[RegressionTree, ...]

    def margins(self, matrix: np.ndarray) -> np.ndarray:
        matrix, total = np.asfortranarray(matrix), np.full(len(matrix), self.baseline)
        for tree in self.trees:
            total += tree.values.take(tree.leaves(matrix))
        return total


@dataclass(frozen=True, eq=False)
class Model:
    encoder: Encoder
    predictor: Layers | Forest
    offset: float = 0  # undoes what weights or resampling did to the log odds

    @property
    def columns(self) -> list[str]:
        return [feature.name for feature in self.encoder.features]

    def margins(self, frame: pd.DataFrame) -> np.ndarray:
        """The log odds of the event."""
        parts = (frame.iloc[start : start + _ROWS_AT_ONCE] for start in range(0, len(frame), _ROWS_AT_ONCE))
        return np.concatenate([[], *(self.margins_of(self.encoder.encode(part)) for part in parts)])

    def margins_of(self, matrix: np.ndarray) -> np.ndarray:
        # A matrix product's last digits depend on the batch, and must not decide on which side of a cut a case is.
        return np.round(self.predictor.margins(matrix) + self.offset, 9)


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
    """Fit a classifier, and keep its arrays. Only logistic regression and the network take more than two classes."""
    from sklearn.exceptions import ConvergenceWarning  # scikit-learn is slow to import

    if weights is not None:
        if not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
            raise InputError("Weights must be finite, not negative, and not all zero. Check the costs they come from.")
        weights = weights / weights.mean()
    # Small fits are faster on one thread. A fixed number of steps is part of the network's regularisation.
    with one_thread() if len(matrix) < _MANY_ROWS else nullcontext(), warnings.catch_warnings():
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
    trees = tuple(RegressionTree(*(np.array(tree.nodes[field]) for field in fields)) for (tree,) in model._predictors)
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
    return float(value), layers.gradients(signals, -stakes * chances * (1 - chances), penalty)


def lower_smooth_cost(start: Layers, matrix: np.ndarray, gains: np.ndarray) -> Layers:
    """The loss is not convex, so `start` should be a model fitted with weights."""

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradients = smooth_cost(start.refilled(flat), matrix, gains)
        return value, gradients.flat

    with one_thread() if len(matrix) < _MANY_ROWS else nullcontext():
        return start.refilled(
            scipy.optimize.minimize(objective, start.flat, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
        )
