"""Attributes as the model sees them: bins, the conditions that the tree may split on, and declared directions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Protocol

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.tables import UNKNOWN_TEXT, is_ordered, shown
from engine.wording import named, quoted

_FEW_VALUES = 10
_FEW_LEVELS = 6
_MOST_LEVELS = 50
_REACH = 4  # standard deviations
# "higher", "lower", or levels from the best down.
Way = str | Sequence[str]


@dataclass(frozen=True)
class SplitCondition:
    """A test of one attribute, in words, for the options that pass it and for those that do not."""

    if_true: str
    if_false: str
    bounds: str | None = None  # the attribute, if a later condition on the same side of it is always narrower


def as_magnitudes(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "M":
        moments = (column.dt.tz_convert(None) if column.dt.tz else column).to_numpy("datetime64[us]")
        return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return column.to_numpy(float, na_value=np.nan)


def as_levels(column: pd.Series) -> pd.Series:
    """Give each cell as the text that a card shows; blanks are a level of their own."""
    codes, values = pd.factorize(column)
    return pd.Series(np.array([*map(shown, values), UNKNOWN_TEXT], object)[codes])


@dataclass(frozen=True, eq=False)
class NumberScale:
    """Bin `i` lies between cuts `i - 1` and `i`. The last bin is for blanks, which go where the median goes."""

    name: str
    cuts: np.ndarray
    median: float
    has_blanks: bool = False
    unit: str = ""
    is_date: bool = False
    values: np.ndarray | None = None  # all of them, when they are few enough to be named

    @classmethod
    def of(cls, name: str, column: pd.Series, unit: str) -> "NumberScale":
        numbers = as_magnitudes(column)
        known = np.sort(numbers[~np.isnan(numbers)])
        distinct = np.unique(known)
        is_date, few = column.dtype.kind == "M", len(distinct) <= _FEW_VALUES
        # Deciles would erase a rare flag.
        cuts = (distinct[1:] + distinct[:-1]) / 2 if few else _decile_cuts(known, distinct, is_date)
        median = float(np.median(known)) if len(known) else 0.0
        return cls(name, cuts, median, 0 < len(known) < len(numbers), unit, is_date, distinct if few else None)

    def bins(self, column: pd.Series) -> np.ndarray:
        return self.bins_of_numbers(as_magnitudes(column))

    def bins_of_numbers(self, numbers: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(numbers), len(self.cuts) + 1, np.searchsorted(self.cuts, numbers))

    @cached_property
    def passes(self) -> np.ndarray:
        """Bins by conditions: above each cut, and then, if there are blanks, "is unknown"."""
        bins = np.arange(len(self.cuts) + 2)
        above = bins[:, None] > np.arange(len(self.cuts))
        above[-1] = self.median > self.cuts
        return np.column_stack([above, bins == bins[-1]]) if self.has_blanks else above

    @property
    def weights(self) -> np.ndarray:
        return np.array([1 / len(self.cuts) for _ in self.cuts] + ([0.5] if self.has_blanks else []))

    def condition(self, position: int) -> SplitCondition:
        if position == len(self.cuts):
            return SplitCondition(f"{self.name} is {UNKNOWN_TEXT}", f"{self.name} is known")
        if self.values is None:
            above, below = (f"{sign} {self._shown(self.cuts[position])}" for sign in self._signs(">", "≤"))
        else:
            at_least, at_most = self._signs("≥", "≤")
            above = f"{'is' if position == len(self.cuts) - 1 else at_least} {self._shown(self.values[position + 1])}"
            below = f"{'is' if position == 0 else at_most} {self._shown(self.values[position])}"
        if self.has_blanks and self.passes[-1, position]:
            above += f" or {UNKNOWN_TEXT}"
        elif self.has_blanks:
            below += f" or {UNKNOWN_TEXT}"
        return SplitCondition(f"{self.name} {above}", f"{self.name} {below}", self.name)

    @property
    def bin_names(self) -> list[str]:
        if self.values is not None:
            return [*(map(self._shown, self.values) if len(self.values) else [""]), UNKNOWN_TEXT]
        cuts = [self._shown(cut) for cut in self.cuts]
        above, at_most = self._signs(">", "≤")
        between = [f"{above} {low}, {at_most} {high}" for low, high in pairwise(cuts)]
        return [f"{at_most} {cuts[0]}", *between, f"{above} {cuts[-1]}", UNKNOWN_TEXT]

    def _signs(self, *signs: str) -> list[str]:
        return [{">": "after", "≥": "from", "≤": "up to"}[sign] if self.is_date else sign for sign in signs]

    def _shown(self, number: float) -> str:
        return shown(pd.Timestamp(np.datetime64(round(number), "s"))) if self.is_date else shown(number, self.unit)


def _decile_cuts(known: np.ndarray, distinct: np.ndarray, is_date: bool) -> np.ndarray:
    """The deciles, each moved by at most two per cent of the options to a number that is easy to say."""
    cuts = []
    slack = len(known) // 50
    for position in (np.arange(1, 10) * (len(known) - 1)) // 10:
        low, high = known[position - slack], known[position + slack]
        after = np.searchsorted(distinct, high, side="right")
        # A decile at the top value would cut nothing off, so it drops to the gap below.
        low, high = (low, distinct[after]) if after < len(distinct) else (min(low, distinct[-2]), distinct[-1])
        day = math.floor(known[position] / 86_400) * 86_400
        cuts.append(day if is_date and low <= day < high else roundest(low, high))
    cuts = sorted(set(cuts))
    return np.array(cuts)[np.unique(np.searchsorted(known, cuts, side="right"), return_index=True)[1]]


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not including, `high`."""
    first = -math.ceil(math.log10(max(abs(low), abs(high))))
    for digits in range(first, first + 17):
        for candidate in (round(float(low / 2 + high / 2), digits), round(float(low), digits)):
            if low <= candidate < high:
                return candidate
    return float(low)


@dataclass(frozen=True, eq=False)
class LevelScale:
    """A bin for each level that is common enough to be in a rule, and a last one for all others."""

    name: str
    levels: tuple[str, ...]
    has_others: bool

    @classmethod
    def of(cls, name: str, column: pd.Series) -> "LevelScale":
        counts = as_levels(column).value_counts().sort_index().sort_values(ascending=False, kind="stable")
        # Among many levels, a rule about a rare one is mostly chance.
        least = 1 if len(counts) <= _FEW_LEVELS else min(max(len(column) // 20, 2), 5)
        levels = tuple(sorted(counts.index[counts >= least][:_MOST_LEVELS]))
        return cls(name, levels, len(levels) < len(counts))

    def bins(self, column: pd.Series) -> np.ndarray:
        positions = pd.Index(self.levels, dtype=object).get_indexer(as_levels(column))
        return np.where(positions < 0, len(self.levels), positions)

    @property
    def _is_binary(self) -> bool:
        return len(self.levels) + self.has_others == 2

    @cached_property
    def passes(self) -> np.ndarray:
        """Bins by conditions: "is this level"."""
        is_level = np.eye(len(self.levels) + 1, len(self.levels), dtype=bool)
        if len(self.levels) + self.has_others < 2:
            return is_level[:, :0]
        return is_level[:, -1:] if self._is_binary else is_level

    @property
    def weights(self) -> np.ndarray:
        return np.full(self.passes.shape[1], 1.0 if self._is_binary else 0.5)

    def condition(self, position: int) -> SplitCondition:
        level = self.levels[-1 if self._is_binary else position]
        otherwise = self.levels[0] if self._is_binary and not self.has_others else f"not {level}"
        verb = ":" if {level.lower(), otherwise.lower()} == {"yes", "no"} else " is"
        return SplitCondition(f"{self.name}{verb} {level}", f"{self.name}{verb} {otherwise}")

    @property
    def bin_names(self) -> list[str]:
        return [*self.levels, "(any other)"]


class Scale(Protocol):
    """How one attribute's values fall into bins, and which bins pass each of its conditions."""

    @property
    def name(self) -> str: ...

    @property
    def passes(self) -> np.ndarray: ...

    @property
    def weights(self) -> np.ndarray:
        """Each condition's share of the attribute's prior variance."""

    def bins(self, column: pd.Series) -> np.ndarray: ...

    def condition(self, position: int) -> SplitCondition: ...


@dataclass(frozen=True, eq=False)
class Line:
    """A number, or the place of an ordered level, in standard deviations. It is flat beyond the options' values."""

    name: str
    levels: pd.Index | None
    low: float
    high: float
    mean: float
    spread: float

    @classmethod
    def of(cls, name: str, column: pd.Series) -> "Line | None":
        """None if the column has no order, or only two values, which a step describes already."""
        is_ranked = bool(getattr(column.dtype, "ordered", False))
        if not (is_ranked or is_ordered(column)) or column.nunique() < 3:
            return None
        levels = pd.Index(column.cat.categories, dtype=object) if is_ranked else None
        known = cls(name, levels, -np.inf, np.inf, 0, 1).standardised(column.dropna())
        reach = _REACH * known.std()  # one outlier would flatten the line for all the others
        known = known.clip(np.median(known) - reach, np.median(known) + reach)
        return cls(name, levels, known.min(), known.max(), known.mean(), known.std())

    def standardised(self, column: pd.Series) -> np.ndarray:
        if self.levels is None:
            numbers = as_magnitudes(column)
        else:
            numbers = np.where((places := self.levels.get_indexer(as_levels(column))) < 0, np.nan, places)
        return np.nan_to_num((numbers.clip(self.low, self.high) - self.mean) / self.spread)


class Splits:
    """Options are held as one small bin number per attribute, so that 100,000 of them stay cheap."""

    def __init__(self, scales: Sequence[Scale]) -> None:
        self.scales = tuple(scales)
        sizes = [scale.passes.shape[1] for scale in self.scales]
        self.attribute = np.repeat(np.arange(len(sizes)), sizes)
        self.starts = np.cumsum([0, *sizes])

    def __len__(self) -> int:
        return len(self.attribute)

    def of_attribute(self, attribute: int) -> slice:
        return slice(self.starts[attribute], self.starts[attribute + 1])

    def passes(self, bins: np.ndarray) -> np.ndarray:
        """Options by splits, from `bins` (attributes by options)."""
        parts = (scale.passes[row] for scale, row in zip(self.scales, bins, strict=True))
        return np.hstack([np.empty((bins.shape[1], 0), bool), *parts])

    def passes_one(self, split: int, bins: np.ndarray) -> np.ndarray:
        attribute = self.attribute[split]
        return self.scales[attribute].passes[:, split - self.starts[attribute]].take(bins[attribute])

    def condition(self, split: int) -> SplitCondition:
        attribute = self.attribute[split]
        return self.scales[attribute].condition(int(split - self.starts[attribute]))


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
        """Score values so that higher is better, with NaN where unknown."""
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
