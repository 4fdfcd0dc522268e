"""Forming groups, withholding those too small to show, and comparing many at once (Holm)."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from engine.errors import InputError
from engine.intervals import UNKNOWN, Estimate, Share
from engine.tables import BLANK, as_groups, members_of
from engine.wording import counted, distinct_names, named, quoted

LEVEL = 0.05
FEW = 30  # a group with fewer cases gets a warning, and is left out of a gap across all groups
K = TypeVar("K", bound=Hashable)


def count_people(ids: np.ndarray) -> int:
    return len(pd.unique(ids))


def holm(p_values: Mapping[K, float]) -> set[K]:
    """The gaps that are clear by Holm's method: the chance that any of them is false is at most 5%."""
    clear: set[K] = set()
    for key in sorted(p_values, key=p_values.__getitem__):
        if p_values[key] * (len(p_values) - len(clear)) > LEVEL:
            break
        clear.add(key)
    return clear


def widest_gap(shares: Sequence[Share]) -> Estimate:
    """The highest share less the lowest. Its interval allows for every pair, and can reach below 0."""
    if len(shares) < 2 or not all(share.total for share in shares):
        return UNKNOWN
    counts, totals = np.transpose([(share.count, share.total) for share in shares])
    z, rates = ndtri(1 - LEVEL / 2 / math.comb(len(shares), 2)), counts / totals
    centres = (counts + z**2 / 2) / (totals + z**2)
    halves = z * np.sqrt(np.maximum(counts * (1 - rates), 0) + z**2 / 4) / (totals + z**2)
    below, above = rates - centres + halves, centres + halves - rates
    gaps, is_pair = rates[:, None] - rates, ~np.eye(len(shares), dtype=bool)
    lows, highs = gaps - np.hypot(below[:, None], above), gaps + np.hypot(above[:, None], below)
    return Estimate(float(gaps.max()), float(lows[is_pair].max()), float(highs[is_pair].max()))


def claim(gap: Estimate, is_clear: bool, cases: int) -> tuple[bool, bool, float]:
    """Rank a gap for the headline: clear ones by the cases that they touch, the rest by how nearly clear they are."""
    return is_clear, cases >= FEW, abs(gap.value) * cases if is_clear else gap.clearance


@dataclass(frozen=True)
class Grouping:
    """Several columns give their intersections."""

    MOST_GROUPS = 500

    columns: tuple[str, ...]
    cuts: dict[str, tuple[float, ...]] = field(default_factory=dict)  # by column; otherwise four bands of equal size
    left_out: tuple[str, ...] = ()  # groups

    def of(self, frame: pd.DataFrame, units: dict[str, str]) -> pd.Categorical:
        """Give each row's group, which is missing for a row that is left out.

        Pass the whole table, so that every part of it has the same bands.
        """
        parts = [as_groups(frame[name], units.get(name, ""), cuts=self.cuts.get(name, ())) for name in self.columns]
        codes, combinations = _intersections([part.codes for part in parts])
        if len(combinations) > Grouping.MOST_GROUPS:
            raise InputError(
                f"There would be {len(combinations):,} groups by {named(self.columns)}, and the limit is "
                f"{Grouping.MOST_GROUPS}. Choose fewer columns, or ones with fewer values."
            )
        labels = [
            self._readable(name, part.categories, frame[name]) for name, part in zip(self.columns, parts, strict=True)
        ]
        names = [", ".join(own[code] for own, code in zip(labels, row, strict=True)) for row in combinations]
        groups = pd.Categorical.from_codes(codes, distinct_names(names))
        return groups.set_categories([name for name in groups.categories if name not in self.left_out])

    def _readable(self, name: str, labels: pd.Index, column: pd.Series) -> list[str]:
        """A bare number, yes or blank does not say what it is of."""
        is_bare = column.dtype.kind in "iufbM" or labels.str.fullmatch("(?i)yes|no|true|false").any()
        return [f"{name} {label}" if is_bare or (label == BLANK and self.columns[1:]) else label for label in labels]


def _intersections(codes: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Give each row's combination of codes, and the combinations that occur, in order."""
    combined = np.zeros(len(codes[0]), np.int64)
    for own in codes:
        combined = pd.factorize(combined * (int(own.max()) + 1) + own, sort=True)[0]
    examples = np.empty(combined.max() + 1, int)
    examples[combined] = np.arange(len(combined))
    return combined, np.column_stack([own[examples] for own in codes])


def given_groups(groups: ArrayLike | pd.DataFrame, rows: int) -> tuple[np.ndarray, pd.Index]:
    """The library's `groups` argument, as each row's code and the groups' own values."""
    if isinstance(groups, pd.MultiIndex):
        groups = groups.to_frame()
    if not isinstance(groups, pd.DataFrame) and not (pd.api.types.is_list_like(groups) and np.ndim(groups) == 1):
        raise InputError("groups must be a column with a value for each row, or a DataFrame of such columns.")
    frame = groups if isinstance(groups, pd.DataFrame) else pd.Series(groups).rename(_name_of(groups)).to_frame()
    if len(frame) != rows or frame.empty:
        raise InputError(f"groups has {len(frame):,} rows, and there are {rows:,} cases. Give one group for each.")
    codes, values = zip(*(_with_blanks(column) for _, column in frame.items()), strict=True)
    combined, combinations = _intersections(list(codes))
    levels = [own[places].rename(name) for own, places, name in zip(values, combinations.T, frame, strict=True)]
    return combined, pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0]


def _name_of(groups: object) -> object:
    return getattr(groups, "name", None) or "group"


def _with_blanks(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    codes, values = pd.factorize(column, sort=True)
    is_blank = np.array([*(isinstance(value, str) and value.strip() in ("", BLANK) for value in values), True])[codes]
    if not is_blank.any():
        return codes, pd.Index(values.tolist(), tupleize_cols=False)
    return np.where(is_blank, len(values), codes), pd.Index([*values, BLANK], dtype=object, tupleize_cols=False)


@dataclass(frozen=True, eq=False)
class ShownGroups:
    """The groups that may be shown. Every table, sentence and chart by group is made from these alone."""

    FEWEST_PEOPLE = 5  # people
    WITHHELD = "withheld"

    labels: pd.Categorical  # by case; missing for one that is withheld or left out
    withheld: int  # groups
    cover: int = 0  # cases of the largest group that are withheld with them

    @classmethod
    def of(cls, labels: pd.Categorical, ids: np.ndarray, *, beside_totals: bool = False) -> "ShownGroups":
        """Withhold each group of fewer than 5 people.

        Where totals over all cases are shown too, subtraction gives the figures of whoever is in no shown group.
        People drawn from the largest group then bring those up to 5.
        """
        members = members_of(labels)
        people = {name: count_people(ids[own]) for name, own in members.items()}
        kept = [name for name in members if people[name] >= ShownGroups.FEWEST_PEOPLE]
        shown = labels.set_categories(kept)
        hidden = pd.unique(ids[shown.codes < 0])
        if not (beside_totals and kept and 0 < len(hidden) < ShownGroups.FEWEST_PEOPLE):
            return cls(shown, len(members) - len(kept))
        largest, needed = max(kept, key=people.__getitem__), ShownGroups.FEWEST_PEOPLE - len(hidden)
        own = members[largest]
        if people[largest] - needed >= ShownGroups.FEWEST_PEOPLE:
            drawn = np.random.default_rng(0).choice(np.setdiff1d(ids[own], hidden), needed, replace=False)
            own = own[np.isin(ids[own], drawn)]
        shown[own] = np.nan
        return cls(shown.remove_unused_categories(), len(members) - len(kept), len(own))

    @property
    def note(self) -> str:
        """Say what is withheld, without naming it. Empty if nothing is."""
        parts = []
        if self.withheld:
            parts.append(f"Withheld: {counted(self.withheld, 'group')} of under {ShownGroups.FEWEST_PEOPLE} people.")
        if self.cover:
            parts.append(
                f"The largest group is shown without {counted(self.cover, 'case')}, drawn at random, so that "
                "subtracting from the totals shows nobody."
            )
        return " ".join(parts)

    def check_comparable(self, columns: Sequence[str]) -> None:
        if len(names := self.labels.categories) >= 2:
            return
        only = f"There is only one group, {quoted(names[0])}." if len(names) else "There is no group."
        raise InputError(
            f"No groups could be compared by {named(columns)}. {self.note if self.withheld else only} Choose broader "
            "groups or another column, or leave fewer out."
        )


def withheld_cells(people: Sequence[int]) -> np.ndarray:
    """Choose which parts of a shown whole to withhold: the small ones, and the next if subtraction would give them."""
    sizes = np.asarray(people)
    is_withheld = sizes < ShownGroups.FEWEST_PEOPLE
    if 0 < sizes[is_withheld].sum() < ShownGroups.FEWEST_PEOPLE and not is_withheld.all():
        is_withheld[np.where(is_withheld, np.inf, sizes).argmin()] = True
    return is_withheld
