"""Declared directions ("a lower price is better"), which give the scorecard a starting point."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from engine._wording import named, quoted
from engine.errors import InputError
from engine.preferences._scales import as_levels, as_magnitudes
from engine.tables._display import UNKNOWN_TEXT, shown
from engine.tables._quantities import is_ordered

# "higher", "lower", or levels from the best down.
Way = str | Sequence[str]


def checked_way(column: pd.Series, way: Way) -> Way:
    if pd.api.types.is_list_like(way):
        way = list(way)
    if is_ordered(column):
        if way not in ("higher", "lower"):
            raise InputError(f"The direction of {quoted(column.name)} must be “higher” or “lower”, not {way!r}.")
        return way
    if way in ("higher", "lower") and (column.dtype.kind == "b" or getattr(column.dtype, "ordered", False)):
        rising = list(map(shown, column.dropna().drop_duplicates().sort_values()))
        return rising[::-1] if way == "higher" else rising
    levels = list(map(shown, way if isinstance(way, list) else [way]))
    present = as_levels(column).unique().tolist()
    if not levels or set(levels) - set(present):
        raise InputError(
            f"The direction of {quoted(column.name)} must list its levels from the best down, not {way!r}. "
            f"Its levels are {named(present)}."
        )
    return levels


@dataclass(frozen=True, eq=False)
class Direction:
    way: Way
    options: pd.Series

    def merit(self, column: pd.Series) -> np.ndarray:
        """Higher is better; NaN where unknown."""
        if isinstance(self.way, str):
            return as_magnitudes(column) * (1 if self.way == "higher" else -1)
        merits = {UNKNOWN_TEXT: np.nan} | {level: len(self.way) - place for place, level in enumerate(self.way)}
        return as_levels(column).map(lambda level: merits.get(level, 0)).to_numpy(float)

    def standing(self, column: pd.Series) -> np.ndarray:
        """The standardised rank of each value among the options; 0 where unknown."""
        known, spread = self._known
        merit = self.merit(column)
        return np.where(np.isnan(merit), 0, _centred_ranks(known, merit) / spread)

    @cached_property
    def _known(self) -> tuple[np.ndarray, float]:
        merit = self.merit(self.options)
        known = np.sort(merit[~np.isnan(merit)])
        return known, float(_centred_ranks(known, known).std() if len(known) else 0) or np.inf

    def __str__(self) -> str:
        if not isinstance(self.way, str):
            return f"{quoted(self.way[0])} is best"
        dated = self.options.dtype.kind == "M"
        return f"{ {'higher': 'later', 'lower': 'earlier'}[self.way] if dated else self.way } is better"


def _centred_ranks(known: np.ndarray, merit: np.ndarray) -> np.ndarray:
    return (np.searchsorted(known, merit, "left") + np.searchsorted(known, merit, "right") - len(known)) / 2
