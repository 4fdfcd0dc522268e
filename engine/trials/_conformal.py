"""The weighted conformal quantile, from which the bound on standard care's outcome is made."""

import math
from dataclasses import dataclass

import numpy as np


def quantile(scores: np.ndarray, weights: np.ndarray, own_weights: np.ndarray, miss_rate: float) -> np.ndarray:
    """For each new case, the least score whose cumulative weight reaches 1 - miss_rate of the whole, its own included.

    It is infinite if none does, and is never interpolated.
    """
    order = np.argsort(scores)
    total = weights.sum() + own_weights
    places = np.searchsorted(np.cumsum(weights[order]), (1 - miss_rate - 1e-12) * total)
    return np.append(scores[order], np.inf)[places]


def rows_needed(miss_rate: float) -> int:
    """For a finite quantile, with equal weights."""
    return math.ceil(1 / miss_rate - 1 - 1e-9)


@dataclass(frozen=True, eq=False)
class Calibration:
    scores: np.ndarray  # by row and safety outcome
    weights: np.ndarray
    stamps: np.ndarray  # the number of cases enrolled when the row came; negative in the history

    def plus(self, other: "Calibration") -> "Calibration":
        return Calibration(
            *(np.concatenate(pair) for pair in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def aged(self, enrolled: int, decay: float) -> np.ndarray:
        return self.weights * decay ** (enrolled - self.stamps)

    def quantiles(self, own_weights: np.ndarray, miss_rate: float, enrolled: int, decay: float) -> np.ndarray:
        """By case and safety outcome."""
        weights = self.aged(enrolled, decay)
        return np.column_stack([quantile(own, weights, own_weights, miss_rate) for own in self.scores.T])

    def effective_size(self, enrolled: int, decay: float) -> float:
        weights = self.aged(enrolled, decay)
        return float(weights.sum() ** 2 / max((weights**2).sum(), 1e-300))
