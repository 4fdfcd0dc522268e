"""The small regressions behind the bound, kept as plain arrays."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

_PENALTIES = np.logspace(-2, 4, 13)
_MOST_CURVED = 10


@dataclass(frozen=True, eq=False)
class Regression:
    weights: np.ndarray
    intercept: float
    curved: tuple[int, ...] = ()  # the columns whose squares and products are used too

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return _expanded(rows, self.curved) @ self.weights + self.intercept


def _expanded(rows: np.ndarray, curved: tuple[int, ...]) -> np.ndarray:
    products = [rows[:, one] * rows[:, other] for one, other in combinations_with_replacement(curved, 2)]
    return np.column_stack([rows, *products])


def ridge(rows: np.ndarray, targets: np.ndarray, may_curve: tuple[int, ...] = ()) -> Regression:
    """Leave-one-out error chooses the penalty, and whether curvature is worth having."""
    from sklearn.linear_model import RidgeCV  # scikit-learn is slow to import

    best = RidgeCV(_PENALTIES).fit(rows, targets)
    if 0 < len(may_curve) <= _MOST_CURVED:
        rival = RidgeCV(_PENALTIES).fit(_expanded(rows, may_curve), targets)
        if -rival.best_score_ < -0.98 * best.best_score_:
            return Regression(rival.coef_, float(rival.intercept_), may_curve)
    return Regression(best.coef_, float(best.intercept_))


def log_odds(rows: np.ndarray, is_marked: np.ndarray) -> Regression:
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(max_iter=1000).fit(rows, is_marked)
    return Regression(fitted.coef_[0], float(fitted.intercept_[0]))
