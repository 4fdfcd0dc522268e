"""The parts of the conformal bound: encoded contexts, small regressions, and the weighted conformal quantile."""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.models import Encoder, Quantity
from engine.tables import shown
from engine.wording import quoted

_PENALTIES = np.logspace(-2, 4, 13)
MOST_CURVED = 10
MOST_COLUMNS = 300
_BEYOND = 0.1  # of a number's range in the history
_FARTHER = 2  # times the squared Mahalanobis distance of the history's oddest case


@dataclass(frozen=True, eq=False)
class Regression:
    weights: np.ndarray
    intercept: float
    curved: tuple[int, ...] = ()  # the columns whose squares and products are used too

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return expanded(rows, self.curved) @ self.weights + self.intercept


def expanded(rows: np.ndarray, curved: tuple[int, ...]) -> np.ndarray:
    products = [rows[:, one] * rows[:, other] for one, other in combinations_with_replacement(curved, 2)]
    return np.column_stack([rows, *products])


def ridge(rows: np.ndarray, targets: np.ndarray, may_curve: tuple[int, ...] = ()) -> Regression:
    """Leave-one-out error chooses the penalty, and whether curvature is worth having."""
    from sklearn.linear_model import RidgeCV  # scikit-learn is slow to import

    best = RidgeCV(_PENALTIES).fit(rows, targets)
    if 0 < len(may_curve) <= MOST_CURVED:
        rival = RidgeCV(_PENALTIES).fit(expanded(rows, may_curve), targets)
        if -rival.best_score_ < -0.98 * best.best_score_:
            return Regression(rival.coef_, float(rival.intercept_), may_curve)
    return Regression(best.coef_, float(best.intercept_))


def log_odds(rows: np.ndarray, is_marked: np.ndarray) -> Regression:
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(max_iter=1000).fit(rows, is_marked)
    return Regression(fitted.coef_[0], float(fitted.intercept_[0]))


@dataclass(frozen=True, eq=False)
class Contexts:
    encoder: Encoder
    lows: np.ndarray  # of each encoded column
    highs: np.ndarray
    factors: np.ndarray  # to the Gaussian processes' inputs, in which the length scale is 1
    centre: np.ndarray
    precision: np.ndarray
    farthest: float

    @classmethod
    def learn(cls, cases: pd.DataFrame) -> "Contexts":
        encoder = Encoder.learn(cases)
        if encoder.width > MOST_COLUMNS:
            raise InputError(
                f"The context makes {encoder.width:,} columns, counting one for each level of a category, and the "
                f"limit is {MOST_COLUMNS}. Use fewer."
            )
        rows = _encoded(encoder, cases)
        lows, highs, centre = rows.min(axis=0), rows.max(axis=0), rows.mean(axis=0)
        factors = np.full(rows.shape[1], np.sqrt(0.5))
        numbers = number_places(encoder)
        factors[numbers] = 1 / np.where(highs > lows, highs - lows, 1)[numbers]
        factors /= max(1, np.sqrt(6 * (rows * factors).var(axis=0).sum()))
        # The ridge keeps a rare level, or a column that repeats another, from counting as far.
        precision = np.linalg.inv((rows - centre).T @ (rows - centre) / len(rows) + 0.05 * np.eye(rows.shape[1]))
        return cls(encoder, lows, highs, factors, centre, precision, float(_distances(rows, centre, precision).max()))

    def encode(self, cases: pd.DataFrame) -> np.ndarray:
        return _encoded(self.encoder, cases)

    def distance_of(self, places: np.ndarray) -> float:
        """Give the squared Mahalanobis distance of some cases' average from the history's."""
        return float(_distances((places / self.factors).mean(axis=0, keepdims=True), self.centre, self.precision)[0])

    def oddities(self, cases: pd.DataFrame, rows: np.ndarray) -> list[str]:
        """Say for each case how it is unlike any on standard care in the history, or give ""."""
        is_far = _distances(rows, self.centre, self.precision) > _FARTHER * self.farthest + 1
        blanks, values, start = np.full(len(cases), "", object), np.full(len(cases), "", object), 0
        for feature in self.encoder.features:
            cells, name = cases[feature.name], quoted(feature.name)
            if isinstance(feature, Quantity):
                low, high = self.lows[start], self.highs[start]
                is_odd = np.abs(rows[:, start] - (low + high) / 2) > (0.5 + _BEYOND) * (high - low) + 1e-9
                knows_blanks = feature.marks_blanks
            else:
                is_odd, knows_blanks = feature.codes(cells) < 0, self.highs[start + feature.width - 1] > 0
            values[is_odd] = [f"{name} at {quoted(shown(cell))}" for cell in cells[is_odd]]
            blanks[cells.isna().to_numpy() & (not knows_blanks)] = f"a blank {name}"
            start += feature.width
        return [
            value or blank or "such a mix of values" * far
            for value, blank, far in zip(values, blanks, is_far.tolist(), strict=True)
        ]


def _encoded(encoder: Encoder, cases: pd.DataFrame) -> np.ndarray:
    """Encode the cases' contexts, or give one column of zeros if there are none."""
    return np.ascontiguousarray(encoder.encode(cases)) if encoder.features else np.zeros((len(cases), 1))


def number_places(encoder: Encoder) -> list[int]:
    starts = np.cumsum([0, *(feature.width for feature in encoder.features)]).tolist()
    return [start for start, feature in zip(starts, encoder.features, strict=False) if isinstance(feature, Quantity)]


def _distances(rows: np.ndarray, centre: np.ndarray, precision: np.ndarray) -> np.ndarray:
    return (((rows - centre) @ precision) * (rows - centre)).sum(axis=1)


def quantile(scores: np.ndarray, weights: np.ndarray, own_weights: np.ndarray, miss_rate: float) -> np.ndarray:
    """Compute the weighted conformal quantile for each new case.

    It is the least score whose cumulative weight reaches 1 - miss_rate of the whole, the case's own included.

    It is infinite if none does, and is never interpolated.
    """
    order = np.argsort(scores)
    total = weights.sum() + own_weights
    places = np.searchsorted(np.cumsum(weights[order]), (1 - miss_rate - 1e-12) * total)
    return np.append(scores[order], np.inf)[places]


def rows_needed(miss_rate: float) -> int:
    """Give the number of rows needed for a finite quantile, with equal weights."""
    return math.ceil(1 / miss_rate - 1 - 1e-9)


@dataclass(frozen=True, eq=False)
class CalibrationScores:
    scores: np.ndarray  # by row and safety outcome
    weights: np.ndarray
    stamps: np.ndarray  # the number of cases enrolled when the row came; negative in the history

    def plus(self, other: "CalibrationScores") -> "CalibrationScores":
        return CalibrationScores(
            *(np.concatenate(pair) for pair in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def aged(self, enrolled: int, decay: float) -> np.ndarray:
        return self.weights * decay ** (enrolled - self.stamps)

    def quantiles(self, own_weights: np.ndarray, miss_rate: float, enrolled: int, decay: float) -> np.ndarray:
        """Give the conformal quantiles, by case and safety outcome."""
        weights = self.aged(enrolled, decay)
        return np.column_stack([quantile(own, weights, own_weights, miss_rate) for own in self.scores.T])

    def effective_size(self, enrolled: int, decay: float) -> float:
        weights = self.aged(enrolled, decay)
        return float(weights.sum() ** 2 / max((weights**2).sum(), 1e-300))
