"""Whether a room falls into two camps, or its tastes only vary."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

_ROOMS = 1_999


@dataclass(frozen=True, eq=False)
class CampSplit:
    """The best cut of a room along the line on which its people differ most."""

    SMALLEST_CAMP = 4
    FEWEST_OPTIONS = 12  # with fewer there are so few orders that people bunch by chance
    FEWEST_ANSWERS = 8  # and so they do with fewer answers
    LEVEL = 0.01
    LEAST_SEPARATION = 0.85  # in a large room, a mere sag in the middle would beat chance

    positions: np.ndarray  # by person
    in_first: np.ndarray  # the larger side
    separation: float  # the share of the positions' variance that lies between the sides
    p_value: float

    @property
    def is_clear(self) -> bool:
        return self.p_value <= CampSplit.LEVEL and self.separation >= CampSplit.LEAST_SEPARATION


def divide(values: np.ndarray) -> CampSplit:
    """Test whether people by options fall into two camps.

    From people by options. Chance is a room spread evenly along the line: of all spreads with one peak, the one that
    looks most like two. A bell curve is too easy to beat, since standardising flattens it.
    """
    centred = values.astype(float) - values.mean(axis=0)
    positions = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    ordered = np.sort(positions)
    shares = _separations(ordered[None])[0]
    in_first = positions >= ordered[CampSplit.SMALLEST_CAMP + shares.argmax()]
    if 2 * in_first.sum() < len(values) or (2 * in_first.sum() == len(values) and not in_first[0]):
        in_first = ~in_first
    by_chance = _by_chance(len(values))
    p_value = (1 + (by_chance >= shares.max()).sum()) / (1 + len(by_chance))
    side = -1 if in_first.any() and positions[in_first].mean() > 0 else 1
    return CampSplit(side * positions, in_first, float(shares.max()), float(p_value))


def _separations(ordered: np.ndarray) -> np.ndarray:
    """Rooms by cuts."""
    people = ordered.shape[1]
    centred = ordered - ordered.mean(axis=1, keepdims=True)
    left = np.arange(CampSplit.SMALLEST_CAMP, people - CampSplit.SMALLEST_CAMP + 1)
    between = np.cumsum(centred, axis=1)[:, left - 1] ** 2 * people / (left * (people - left))
    return between / np.maximum((centred**2).sum(axis=1, keepdims=True), 1e-6)


@lru_cache(64)
def _by_chance(people: int) -> np.ndarray:
    return _separations(np.sort(np.random.default_rng(0).random((_ROOMS, people)), axis=1)).max(axis=1)
