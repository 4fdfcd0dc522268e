"""From a table with blanks, dates and categories to a matrix of numbers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.tables import as_days, as_labels, as_numbers, is_ordered, matched
from engine.wording import quoted

MOST_LEVELS = 30


@dataclass(frozen=True)
class Quantity:
    """A number or a date, standardised. A blank takes the median, and is marked if training saw blanks."""

    name: str
    median: float
    scale: float
    marks_blanks: bool
    is_date: bool

    @classmethod
    def learn(cls, column: pd.Series) -> "Quantity":
        is_date = column.dtype.kind == "M"
        values = _values(column, is_date)
        present = values[~np.isnan(values)]
        median = float(np.median(present)) if len(present) else 0
        scale = float(present.std()) if (present != median).any() else 1  # a constant's is not quite 0 when rounded
        return cls(str(column.name), median, scale, len(present) < len(values), is_date)

    @property
    def width(self) -> int:
        return 1 + self.marks_blanks

    def encode(self, column: pd.Series) -> np.ndarray:
        values = _values(column, self.is_date)
        return np.array([np.nan_to_num((values - self.median) / self.scale), np.isnan(values)][: self.width])

    def is_far_from(self, column: pd.Series) -> bool:
        """Whether new values seem to be in other units."""
        values = _values(column, self.is_date)
        if self.is_date or len(present := values[~np.isnan(values)]) < 5:
            return False
        shift, spread = abs(np.median(present) - self.median) / self.scale, present.std() / self.scale
        return bool(shift > 3 or (shift > 0.5 and 0 < spread < 0.2 and len(present) >= 20))


def _values(column: pd.Series, is_date: bool) -> np.ndarray:
    if not is_date:
        return as_numbers(column, purpose="a feature of this model")
    if column.isna().all():
        return np.full(len(column), np.nan)
    if column.dtype.kind != "M":
        raise InputError(f"{quoted(column.name)} must hold dates, as it did in training. Correct the column's type.")
    return as_days(column)


@dataclass(frozen=True)
class Levels:
    """A category's encoding: a column for each common level, and one for a blank.

    A rare or new level sets none of them.
    """

    name: str
    levels: tuple[str, ...]

    @classmethod
    def learn(cls, column: pd.Series, fewest: int) -> "Levels":
        counts = pd.Series(as_labels(column)).value_counts(sort=False).nlargest(MOST_LEVELS)
        return cls(str(column.name), tuple(sorted(counts.index[counts >= fewest])))

    @property
    def width(self) -> int:
        return len(self.levels) + 1

    def encode(self, column: pd.Series) -> np.ndarray:
        return self.codes(column) == np.arange(self.width)[:, None]

    def codes(self, column: pd.Series) -> np.ndarray:
        """The level's place in `levels`; after the last for a blank, and -1 for any other."""
        labels = as_labels(column)
        known = matched(labels.categories, self.levels)
        places = [self.levels.index(known[label]) if label in known else -1 for label in labels.categories]
        return np.array([*places, len(self.levels)])[labels.codes]


@dataclass(frozen=True)
class Encoder:
    features: tuple[Quantity | Levels, ...]

    @classmethod
    def learn(cls, frame: pd.DataFrame, fewest_of_a_level: int = 3) -> "Encoder":
        return cls(
            tuple(
                Quantity.learn(column) if is_ordered(column) else Levels.learn(column, fewest_of_a_level)
                for _, column in frame.items()
            )
        )

    @property
    def width(self) -> int:
        return sum(feature.width for feature in self.features)

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        """Column-major, which is how trees read it."""
        return np.concatenate([feature.encode(frame[feature.name]) for feature in self.features], dtype=float).T

    def unfamiliar(self, frame: pd.DataFrame) -> dict[str, list[str]]:
        """List by column the levels that the model has no column for."""
        found = {
            feature.name: list(as_labels(frame[feature.name][feature.codes(frame[feature.name]) < 0]).categories)
            for feature in self.features
            if isinstance(feature, Levels)
        }
        return {name: levels for name, levels in found.items() if levels}
