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
    method: CalibrationMethod,
    scores: np.ndarray,
    events: np.ndarray,
    *,
    are_probabilities: bool,
    weights: np.ndarray | None = None,
) -> Calibrator:
    if weights is None:
        weights = np.ones(len(scores))
    else:
        scores, events, weights = (values[weights > 0] for values in (scores, events, weights))
        weights = weights / weights.mean()
    if method == "isotonic":
        return _isotonic(scores, events, weights)
    edge = None
    if are_probabilities:
        # Exact 0s and 1s go just beyond the other scores. Far out, they would decide the whole fit.
        distances = np.minimum(scores, 1 - scores)
        edge = max(float(np.min(distances[distances > 0], initial=0.02)) / 2, 1e-12)
    margins = _margins(scores, edge)
    if method == "temperature":
        return Sigmoid(
            1 / fit_temperature(np.column_stack([np.zeros(len(margins)), margins]), events, weights), 0, edge
        )
    return Sigmoid(*_platt(margins, events, weights), edge)


def _margins(scores: np.ndarray, edge: float | None) -> np.ndarray:
    return scores if edge is None else logit(np.clip(scores, edge, 1 - edge))


def _isotonic(scores: np.ndarray, events: np.ndarray, weights: np.ndarray) -> Steps:
    knots, place = np.unique(scores, return_inverse=True)
    totals = np.bincount(place, weights)
    fitted = scipy.optimize.isotonic_regression(np.bincount(place, weights * events) / totals, weights=totals)
    ends = np.union1d(fitted.blocks[:-1], fitted.blocks[1:] - 1)
    return Steps(knots[ends], fitted.x[ends])


def _platt(margins: np.ndarray, events: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Fit a sigmoid with Platt's (1999) softened targets, which keep the slope finite when the classes separate."""
    # Each outcome gives up about one case of the lighter kind, so that the level holds whatever the weights.
    with_event, without = weights @ events, weights @ ~events
    unit = min((weights[marks].mean() for marks in (events, ~events) if marks.any()), default=1)
    targets = np.where(events, (with_event + unit) / (with_event + 2 * unit), unit / (without + 2 * unit))
    centre, spread = margins.mean(), margins.std() if np.ptp(margins) else np.inf
    standard = (margins - centre) / spread

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = line[0] * standard + line[1]
        errors = weights * (expit(log_odds) - targets)
        return weights @ (np.logaddexp(0, log_odds) - targets * log_odds), np.array([errors @ standard, errors.sum()])

    start, bounds = [0, logit(np.average(targets, weights=weights))], [(0, None), (None, None)]
    slope, intercept = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x
    return float(slope / spread), float(intercept - slope * centre / spread)


def fit_temperature(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The T > 0 that gives softmax(logits / T) the lowest log loss."""
    rows, columns = np.arange(len(labels)), labels.astype(int)

    def loss(log_temperature: float) -> float:
        return -np.average(log_softmax(logits / np.exp(log_temperature), axis=1)[rows, columns], weights=weights)

    return float(np.exp(scipy.optimize.minimize_scalar(loss, bounds=_LOG_TEMPERATURES, method="bounded").x))


def with_class_mix(probabilities: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Prior correction, which assumes that only the mix of the classes has changed."""
    shifted = probabilities * after / before
    return shifted / shifted.sum(axis=-1, keepdims=True)
