"""Before training: encoding a table as a matrix, and splitting its rows with one person's rows together."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from engine.errors import InputError
from engine.tables import as_days, as_labels, as_numbers, is_ordered, matched
from engine.wording import quoted

MOST_LEVELS = 30
FOLDS = 5
# With fewer of the rarer outcome, holding rows out costs more precision than refitting costs time.
_PLENTY = 2_000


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


def lots(units: np.ndarray, labels: np.ndarray, seed: tuple[int, ...]) -> np.ndarray:
    """A number in (0, 1) for each row, the same within a unit, and evenly spaced among the units of each label.

    A unit's label is the highest among its rows. So `lots < share` is a stratified sample.
    """
    _, unit_of_row = np.unique(units, return_inverse=True)
    unit_labels = np.zeros(unit_of_row.max(initial=-1) + 1, int)
    np.maximum.at(unit_labels, unit_of_row, labels.astype(int))
    drawn, rng = np.empty(len(unit_labels)), np.random.default_rng(seed)
    for label in np.unique(unit_labels):
        members = np.flatnonzero(unit_labels == label)
        drawn[members] = (rng.permutation(len(members)) + 0.5) / len(members)
    return drawn[unit_of_row]


def folds(units: np.ndarray, labels: np.ndarray, seed: tuple[int, ...], count: int = FOLDS) -> Iterator[np.ndarray]:
    """The rows held out, fold by fold."""
    fold_of_row = (lots(units, labels, seed) * count).astype(int)
    return (fold_of_row == fold for fold in np.unique(fold_of_row))


def rarer_count(units: np.ndarray, events: np.ndarray) -> int:
    """The number of units that have a row with the event, or one without it, whichever is smaller."""
    return int(min(np.count_nonzero(np.bincount(units[rows])) for rows in (events, ~events)))


def joined(units: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Renumber the units so that those which share an id become one. An id of -1 is a blank, and joins nothing."""
    has_id, count = ids >= 0, units.max() + 1
    size = count + ids.max() + 1
    links = scipy.sparse.coo_array((np.ones(has_id.sum()), (units[has_id], count + ids[has_id])), shape=(size, size))
    return scipy.sparse.csgraph.connected_components(links, directed=False)[1][units].astype(int)


def has_rows_to_spare(units: np.ndarray, events: np.ndarray) -> bool:
    return rarer_count(units, events) >= _PLENTY
