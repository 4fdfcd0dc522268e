"""Trained models as plain arrays, so that they give the same scores whichever libraries are installed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.models._encoding import Encoder

_ROWS_AT_ONCE = 50_000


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

    def slopes(self, signals: list[np.ndarray], errors: np.ndarray, penalty: float) -> "Layers":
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
class Tree:
    """By node, from the root. A row goes left when its feature is at most the threshold. A leaf's `left` is 0."""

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
    trees: tuple[Tree, ...]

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
