"""Checking new rows against the old ones that a model, a policy or a trial rests on."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.tables._labels import as_groups, as_labels, band_cuts, folded, matched, respelt, shown
from engine.tables._numbers import CURRENCY_SIGNS, as_numbers, is_ordered
from engine.wording import listed, quoted

_MARGIN = 0.5  # of the old rows' range, by which a new value may lie outside it
_ROWS_FOR_MARGIN = 10  # so few rows show little of the range, and get a margin as wide as theirs
_SYSTEMATIC = 0.2  # of the new rows
NOT_SCORED = "Why not scored"  # the column in which a model says why it gave a row no risk
_RARE = 0.01
_UNLIKELY = 0.25
_SPELLINGS = {
    "$": "usd us$ dollar",
    "€": "eur euro",
    "£": "gbp",
    "%": "percent pct",
    "kg": "kilo kilogram",
    "g": "gram",
    "mg": "milligram",
    "μg": "mcg ug microgram",
    "h": "hr hour",
    "min": "minute",
    "d": "day",
    "y": "yr year",
}
_USUAL_SPELLING = {other: usual for usual, others in _SPELLINGS.items() for other in others.split()}


def same_unit(one: str, other: str) -> bool:
    """Whether two spellings, such as "Kgs" and "kilogram", name one unit."""
    return _usual(one) == _usual(other)


def _usual(unit: str) -> str:
    singular = re.sub(r"(?<=[a-z]{2})s$", "", folded(unit))
    return _USUAL_SPELLING.get(singular, singular)


def unit_in_name(unit: str, name: str) -> bool:
    """Whether a column's name states that unit, as "Weight (kg)" and "weight_kg" do."""
    return any(same_unit(unit, word) for word in re.split(r"[\s_()\[\],]+", name))


def check_units(new_units: Mapping[str, str], old_units: Mapping[str, str]) -> None:
    """Refuse new rows that are written in another unit than the old ones.

    Both map a column's name to its unit. `old_units` names every column that is used, with "" where it had no unit.
    New numbers without a unit are taken to be in the old one.
    """
    for name, new_name in matched(old_units, new_units).items():
        new, old = new_units[new_name], old_units[name]
        if not new or same_unit(new, old):
            continue
        if old:
            raise InputError(f"{quoted(name)} is in {new} here, but in {old} in the earlier rows. Convert it to {old}.")
        # A bare column of prices, percentages or hours is common, and another scale shows in its values.
        if not (new in CURRENCY_SIGNS or new in ("%", "h") or unit_in_name(new, name)):
            raise InputError(
                f"{quoted(name)} is in {new} here, but the earlier rows state no such unit. Convert it if they were in "
                "another, and give the numbers alone."
            )


def why_unusable(
    new: pd.DataFrame, old: pd.DataFrame, *, in_percent: Collection[str] = (), takes_new_levels: bool = False
) -> np.ndarray:
    """Say for each new row why the old rows give no ground for judging it, or give "".

    Both have the same columns. `in_percent` names those that were in per cent, and whose new cells do not say so.
    """
    reasons = np.full(len(new), "", object)

    def note(is_unusable: np.ndarray, reason: Callable[[int], str]) -> None:
        for row in np.flatnonzero(is_unusable & (reasons == "")).tolist():
            reasons[row] = reason(row)

    filled, fewest = new.notna().sum(axis=1).to_numpy(), old.notna().sum(axis=1).quantile(0.001, "lower")
    if len(old.columns) > 1:
        note(
            (2 * filled < len(old.columns)) & (filled < max(fewest, 1)),
            lambda row: f"only {filled[row]} of {len(old.columns)} values are given",
        )
    for name in old:
        if takes_new_levels and not is_ordered(old[name]):
            continue
        for is_unusable, reason in _faults(new[name], old[name], name in in_percent, is_alone=len(old.columns) == 1):
            note(is_unusable, reason)
    return reasons


def _faults(
    new: pd.Series, old: pd.Series, is_percent: bool, *, is_alone: bool
) -> Iterator[tuple[np.ndarray, Callable[[int], str]]]:
    name = quoted(new.name)
    if is_alone or not old.hasnans:
        yield (
            new.isna().to_numpy(),
            lambda _: f"{name} is blank" + ("" if old.hasnans else ", which it never was before"),
        )
    if old.dtype.kind == "M" or not old.count():
        return
    if old.dtype.kind not in "iuf":
        counts = pd.Series(as_labels(old)).value_counts()
        # Where many old rows had a level of their own, a new level is no surprise.
        if (counts == 1).sum() <= _RARE * old.count():
            cells = respelt(new, counts.index)
            yield (
                (cells.notna() & ~cells.isin(counts.index)).to_numpy(),
                lambda row: f"{name} is {quoted(cells.iloc[row])}, which it never was before",
            )
        return
    values, low, high = as_numbers(new, purpose="compared with the earlier rows"), float(old.min()), float(old.max())
    margin = (high - low or abs(high) or 1) * max(_MARGIN, _ROWS_FOR_MARGIN / old.count())
    lowest = max(low - margin, 0) if low >= 0 else low - margin
    highest = 1 if low >= 0 and high <= 1 and old.nunique() >= _ROWS_FOR_MARGIN else np.inf  # of a share or a risk
    span = f"{shown(low)} to {shown(high)}"
    is_far = (values < lowest) | (values > min(high + margin, highest))
    yield (
        is_far,
        lambda row: f"{name} is {shown(values[row])}, far outside the earlier {span}",
    )
    if is_far.sum() >= max(5, _SYSTEMATIC * new.count()):  # then the rows within the range are in that unit too
        yield ~np.isnan(values), lambda _: f"{name} seems to be in another unit throughout"
    if is_percent and (is_share := (values > 0) & (values <= 1)).any():
        chance = float((old.dropna() <= 1).mean())
        if not chance or (np.nanmax(values) <= 1 and chance ** np.count_nonzero(values >= 0) < _UNLIKELY):
            yield (
                is_share,
                lambda row: (
                    f"{name} is {shown(values[row])}, but it was in per cent; write {shown(100 * values[row])}, or "
                    f"{shown(values[row])}% if that is meant"
                ),
            )


def not_judged(verb: str, rows: pd.Index, reasons: Iterable[str]) -> str:
    """Name the first rows that were not decided or scored, each with its reason."""
    first = (f"{row} ({reason})" for row, reason in islice(zip(rows, reasons, strict=True), 3))
    return f"Not {verb}: {'row' if len(rows) == 1 else 'rows'} {listed(first, total=len(rows))}."


def with_units(names: Iterable[str], units: Mapping[str, str]) -> str:
    """List the columns that new rows need, each with its unit."""
    return listed((quoted(name) + (f" in {units[name]}" if units.get(name) else "") for name in names), most=30)


@dataclass(frozen=True)
class BaselineGroups:
    """The baseline's groups or bands in one column, so that later cases fall into the same."""

    column: str
    levels: tuple[str, ...]
    cuts: tuple[Any, ...] = ()
    unit: str = ""

    @classmethod
    def of(cls, column: pd.Series, unit: str = "", cuts: Sequence[float] = (), bands: int = 4) -> "BaselineGroups":
        cuts = cuts or band_cuts(column, bands)
        return cls(str(column.name), tuple(as_groups(column, unit, cuts=cuts).categories), tuple(cuts), unit)

    def later(self, column: pd.Series) -> pd.Categorical:
        if self.cuts and not (is_ordered(column) or column.isna().all()):
            column = pd.Series(
                as_numbers(column, purpose="a number, as in the baseline"), column.index, name=column.name
            )
        return as_groups(column if self.cuts else respelt(column, self.levels), self.unit, cuts=self.cuts)
