"""Splitting rows into groups by a column: its labels, or bands of its values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from engine.tables._display import shown
from engine.tables._labels import as_labels
from engine.tables._quantities import is_ordered

BLANK = "(blank)"
MOST_UNBANDED = 12


def as_groups(column: pd.Series, unit: str = "", *, bands: int = 4, cuts: Sequence[float] = ()) -> pd.Categorical:
    """Labels, or bands for numbers and dates with many values: at `cuts`, or else of about equal size.

    Blanks are a group.
    """
    if cuts or (is_ordered(column) and column.nunique() > MOST_UNBANDED):
        groups = _banded(column, unit, sorted(set(cuts)) or _even_cuts(column, bands))
    else:
        groups = as_labels(column)
    if not groups.isna().any():
        return groups
    return groups.set_categories(list(dict.fromkeys([*groups.categories, BLANK]))).fillna(BLANK)


def _even_cuts(column: pd.Series, bands: int) -> list[Any]:
    present = column.dropna()
    cuts = present.quantile(np.arange(1, bands) / bands, interpolation="higher").tolist()
    if column.dtype.kind != "M":
        # Two digits of the spread between the outer cuts are enough to keep the bands about equal.
        spread = cuts[-1] - cuts[0] or present.std()
        cuts = [round(cut, 1 - int(np.floor(np.log10(spread)))) for cut in cuts]
    return sorted({cut for cut in cuts if cut > present.min()}) or [present[present > present.min()].min()]


def _banded(column: pd.Series, unit: str, cuts: list[Any]) -> pd.Categorical:
    edges = [shown(cut, unit) for cut in cuts]
    if len(set(edges)) < len(edges):  # cuts so close that rounding would join them
        edges = list(map(str, cuts))
    names = [f"under {edges[0]}", *map("{} to under {}".format, edges, edges[1:]), f"{edges[-1]} or more"]
    codes = np.sum([(column >= cut).to_numpy(bool, na_value=False) for cut in cuts], axis=0)
    return pd.Categorical.from_codes(np.where(column.isna(), -1, codes), names).remove_unused_categories()


def members_of(groups: pd.Categorical) -> dict[str, np.ndarray]:
    """For the groups that have any, in their order."""
    members = pd.Series(groups.codes).groupby(groups.codes).indices
    return {name: members[code] for code, name in enumerate(groups.categories) if code in members}
