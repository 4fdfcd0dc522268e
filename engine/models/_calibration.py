"""Turning scores into probabilities. Every map here rises with the score, or is flat."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy
from scipy.special import expit, log_softmax, logit

CalibrationMethod = Literal["platt", "isotonic", "temperature"]
_LOG_TEMPERATURES = (-7, 12)


@dataclass(frozen=True)
class Sigmoid:
    """sigmoid(slope z + intercept). With an `edge`, z is the logit of a probability kept that far from 0 and 1."""

    slope: float
    intercept: float
    edge: float | None = None

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return expit(self.slope * _margins(scores, self.edge) + self.intercept)


@dataclass(frozen=True, eq=False)
class Steps:
    """Straight lines between the knots, and flat beyond them."""

    knots: np.ndarray
    risks: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return np.interp(scores, self.knots, self.risks)


Calibrator = Sigmoid | Steps


def calibrate(
    method: CalibrationMethod, scores: np.ndarray, events: np.ndarray, *, are_probabilities: bool
) -> Calibrator:
    if method == "isotonic":
        return _isotonic(scores, events)
    edge = None
    if are_probabilities:
        # Exact 0s and 1s go just beyond the other scores. Far out, they would decide the whole fit.
        distances = np.minimum(scores, 1 - scores)
        edge = max(float(np.min(distances[distances > 0], initial=0.02)) / 2, 1e-12)
    margins = _margins(scores, edge)
    if method == "temperature":
        return Sigmoid(1 / fit_temperature(np.column_stack([np.zeros(len(margins)), margins]), events), 0, edge)
    return Sigmoid(*_platt(margins, events), edge)


def _margins(scores: np.ndarray, edge: float | None) -> np.ndarray:
    return scores if edge is None else logit(np.clip(scores, edge, 1 - edge))


def _isotonic(scores: np.ndarray, events: np.ndarray) -> Steps:
    knots, place, counts = np.unique(scores, return_inverse=True, return_counts=True)
    fitted = scipy.optimize.isotonic_regression(np.bincount(place, events) / counts, weights=counts)
    ends = np.union1d(fitted.blocks[:-1], fitted.blocks[1:] - 1)
    return Steps(knots[ends], fitted.x[ends])


def _platt(margins: np.ndarray, events: np.ndarray) -> tuple[float, float]:
    """Fit a sigmoid with Platt's (1999) softened targets, which keep the slope finite when the classes separate."""
    with_event, without = events.sum(), (~events).sum()
    targets = np.where(events, (with_event + 1) / (with_event + 2), 1 / (without + 2))
    centre, spread = margins.mean(), margins.std() if np.ptp(margins) else np.inf
    standard = (margins - centre) / spread

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = line[0] * standard + line[1]
        errors = expit(log_odds) - targets
        return np.logaddexp(0, log_odds).sum() - targets @ log_odds, np.array([errors @ standard, errors.sum()])

    start, bounds = [0, logit(targets.mean())], [(0, None), (None, None)]
    slope, intercept = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x
    return float(slope / spread), float(intercept - slope * centre / spread)


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """The T > 0 that gives softmax(logits / T) the lowest log loss."""
    rows, columns = np.arange(len(labels)), labels.astype(int)

    def loss(log_temperature: float) -> float:
        return -log_softmax(logits / np.exp(log_temperature), axis=1)[rows, columns].mean()

    return float(np.exp(scipy.optimize.minimize_scalar(loss, bounds=_LOG_TEMPERATURES, method="bounded").x))


def with_class_mix(probabilities: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Prior correction, which assumes that only the mix of the classes has changed."""
    shifted = probabilities * after / before
    return shifted / shifted.sum(axis=-1, keepdims=True)
