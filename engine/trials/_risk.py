"""The risk of a yes/no outcome under standard care: a ridge logistic regression, with its standard errors."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from engine.trials._conformal import MOST_CURVED, Regression, expanded

_PENALTIES = 1_000, 100, 30, 10, 3, 1
_NEWTON_STEPS = 30
_CURVATURE_PENALTY = 2  # in log evidence


@dataclass(frozen=True, eq=False)
class RiskModel:
    log_odds: Regression
    covariance: np.ndarray  # of its weights and, last, its intercept

    @classmethod
    def learn(cls, rows: np.ndarray, happened: np.ndarray, may_curve: tuple[int, ...]) -> "RiskModel":
        """Fit it. Laplace's approximation to the evidence chooses the penalty, and whether it curves."""
        fits = []
        for curved in {(), may_curve if len(may_curve) <= MOST_CURVED else ()}:
            # Half a case of each kind, at the centre, keeps a history without any event finite.
            design = _with_ones(expanded(rows, curved))
            design, outcomes = np.vstack([design, *[design.mean(axis=0)] * 2]), np.append(happened, [0, 1])
            counts, weights = np.append(np.ones(len(rows)), [0.5, 0.5]), np.zeros(design.shape[1])
            for penalty in _PENALTIES:
                weights, precision, evidence = _fit(design, outcomes, counts, penalty, weights)
                model = cls(Regression(weights[:-1], float(weights[-1]), curved), np.linalg.inv(precision))
                fits.append((evidence - _CURVATURE_PENALTY * bool(curved), model))
        return max(fits, key=lambda fit: fit[0])[1]

    def __call__(self, rows: np.ndarray, standard_errors: float = 0) -> np.ndarray:
        """Give each case's risk, moved by so many standard errors of its log odds."""
        design = _with_ones(expanded(rows, self.log_odds.curved))
        return expit(self.log_odds(rows) + standard_errors * np.sqrt((design @ self.covariance * design).sum(axis=1)))


def _with_ones(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([rows, np.ones(len(rows))])


def _fit(
    design: np.ndarray, outcomes: np.ndarray, counts: np.ndarray, penalty: float, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Give the weights, their precision and the log evidence, by Newton's method."""
    prior = np.append(np.full(len(weights) - 1, penalty), 0)
    for _ in range(_NEWTON_STEPS):
        risks = expit(design @ weights)
        precision = design.T * (counts * risks * (1 - risks)) @ design + np.diag(prior)
        step = np.linalg.solve(precision, design.T @ (counts * (outcomes - risks)) - prior * weights)
        weights = weights + step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-6:
            break
    fit = counts @ log_expit((2 * outcomes - 1) * (design @ weights)) - prior @ weights**2 / 2
    return weights, precision, float(fit + ((len(weights) - 1) * np.log(penalty) - np.linalg.slogdet(precision)[1]) / 2)
