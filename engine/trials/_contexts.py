"""Cases as numbers, and whether the history holds any like them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine._wording import quoted
from engine.errors import InputError
from engine.models._encoding import Encoder, Quantity
from engine.tables._display import shown

MOST_COLUMNS = 300
_BEYOND = 0.1  # of a number's range in the history
_FARTHER = 2  # times the squared Mahalanobis distance of the history's oddest case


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

    def oddities(self, cases: pd.DataFrame, rows: np.ndarray) -> list[str]:
        """For each case, how it is unlike any on standard care in the history; empty if it is not."""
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
    """Without any context, one column of zeros."""
    return np.ascontiguousarray(encoder.encode(cases)) if encoder.features else np.zeros((len(cases), 1))


def number_places(encoder: Encoder) -> list[int]:
    starts = np.cumsum([0, *(feature.width for feature in encoder.features)]).tolist()
    return [start for start, feature in zip(starts, encoder.features, strict=False) if isinstance(feature, Quantity)]


def _distances(rows: np.ndarray, centre: np.ndarray, precision: np.ndarray) -> np.ndarray:
    return (((rows - centre) @ precision) * (rows - centre)).sum(axis=1)
