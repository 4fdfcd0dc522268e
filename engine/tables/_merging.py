"""Merging the levels of a column, such as F and female."""

from collections.abc import Iterable, Mapping

import pandas as pd

from engine.tables._labels import as_labels
from engine.tables._matching import SYNONYMS, folded, matched


def merged_levels(column: pd.Series, new_names: Mapping[str, str]) -> tuple[pd.Series, dict[str, str]]:
    """The column as labels, with each level under its new name. Also returns the levels that changed.

    Names match as they do between tables, so "f" finds "F", and a new name joins the level that is spelt like it.
    """
    labels = as_labels(column)
    wanted = {str(old): str(new) for old, new in new_names.items()}
    changes = {level: wanted[old] for level, old in matched(labels.categories, wanted).items()}
    changes = matched(labels.categories, wanted.values()) | changes
    codes, names = pd.Index([changes.get(level, level) for level in labels.categories], dtype="str").factorize()
    cells = names.take(codes).array.take(labels.codes, allow_fill=True)
    if isinstance(column.dtype, pd.CategoricalDtype):
        cells = pd.Categorical(cells, names, ordered=column.cat.ordered)
    return pd.Series(cells, column.index), {old: new for old, new in changes.items() if old != new}


def likely_merges(levels: Iterable[str]) -> dict[str, str]:
    """New names for levels that usually mean the same. Each takes the longest spelling."""
    levels = list(levels)
    merges: dict[str, str] = {}
    for synonyms in SYNONYMS:
        alike = [level for level in levels if folded(level) in synonyms]
        merges |= {level: longest for level in alike if level != (longest := max(alike, key=len))}
    return merges
