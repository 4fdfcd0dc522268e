"""Which group each row belongs to."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from engine._wording import distinct_names, named
from engine.errors import InputError
from engine.fairness._comparisons import numbered_ids
from engine.tables._groups import BLANK, as_groups

MOST_GROUPS = 500


@dataclass(frozen=True)
class Grouping:
    """Several columns give their intersections."""

    columns: tuple[str, ...]
    cuts: dict[str, tuple[float, ...]] = field(default_factory=dict)  # by column; otherwise four bands of equal size
    left_out: tuple[str, ...] = ()  # groups

    def of(self, frame: pd.DataFrame, units: dict[str, str]) -> pd.Categorical:
        """Missing for a row that is left out. Pass the whole table, so that every part of it has the same bands."""
        parts = [as_groups(frame[name], units.get(name, ""), cuts=self.cuts.get(name, ())) for name in self.columns]
        codes, combinations = _intersections([part.codes for part in parts])
        if len(combinations) > MOST_GROUPS:
            raise InputError(
                f"There would be {len(combinations):,} groups by {named(self.columns)}, and the limit is "
                f"{MOST_GROUPS}. Choose fewer columns, or ones with fewer values."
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
    """Each row's combination of codes, and the combinations that occur, in order."""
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


def given_ids(ids: Any, rows: int) -> np.ndarray:
    """The library's `ids` argument, as a number for each row."""
    if not pd.api.types.is_list_like(ids) or np.ndim(ids) != 1:
        raise InputError("ids must be a column with each row's id, such as the patient's.")
    if len(column := pd.Series(ids)) != rows:
        raise InputError(f"ids has {len(column):,} rows, and there are {rows:,} cases. Give one id for each.")
    return numbered_ids(column)


def _name_of(groups: object) -> object:
    return getattr(groups, "name", None) or "group"


def _with_blanks(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    codes, values = pd.factorize(column, sort=True)
    is_blank = np.array([*(isinstance(value, str) and value.strip() in ("", BLANK) for value in values), True])[codes]
    if not is_blank.any():
        return codes, pd.Index(values.tolist(), tupleize_cols=False)
    return np.where(is_blank, len(values), codes), pd.Index([*values, BLANK], dtype=object, tupleize_cols=False)


def alike_names(groups: list[str]) -> list[str]:
    """A caution, if a group's name is another's initial."""
    words = {name[0].casefold(): name for name in groups if len(name) > 1 and name.isalpha()}
    pairs = [(name, words[name.casefold()]) for name in groups if name.casefold() in words]
    remedy = "If they are one, merge them under “Correct how it was read” when you bring the table."
    return [f"{named(pairs[0])} count as different groups. {remedy}"] if pairs else []
