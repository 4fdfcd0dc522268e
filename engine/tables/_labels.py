"""Cells as labels."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from engine._wording import quoted
from engine.errors import InputError
from engine.tables._display import shown
from engine.tables._matching import SYNONYMS, folded, loosely, matched

MOST_LABELS = 50
TRUTHS = {"true": 1, "false": 0}


def as_labels(column: pd.Series) -> pd.Categorical:
    """Each cell as text, in the order of the values. A blank stays missing, and 1.0 is "1"."""
    try:
        codes, values = pd.factorize(column, sort=True)
    except TypeError as error:
        raise InputError(f"{quoted(column.name)} holds lists or the like. Give one value in each cell.") from error
    names = pd.Index([str(shown(value) if isinstance(value, pd.Timestamp) else _exact(value)) for value in values])
    if not names.is_unique:  # such as 1 and "1"
        merged, names = names.factorize()
        codes = np.append(merged, -1)[codes]
    return pd.Categorical.from_codes(codes, names, validate=False)


def _exact(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def respelt(column: pd.Series, levels: Iterable[str]) -> pd.Series:
    """Text, in the spelling of the `levels` wherever it differs only loosely.

    1 and 0 are taken for True and False, and F for female if no other level is spelt so.
    """
    labels, known = as_labels(column), set(levels)
    spellings: dict[object, str] = {TRUTHS[key]: level for level in sorted(known) if (key := folded(level)) in TRUTHS}
    for synonyms in SYNONYMS:
        if len(alike := [level for level in known if folded(level) in synonyms]) == 1:
            spellings |= dict.fromkeys(synonyms, alike[0])
    spellings |= {loosely(level): level for level in sorted(known)}
    names = [own if own in known else spellings.get(loosely(own), own.strip() or None) for own in labels.categories]
    return pd.Series(pd.array(names, "str").take(labels.codes, allow_fill=True), column.index)


def label_counts(column: pd.Series, *, purpose: str) -> dict[str, int]:
    """For a column that should hold a few labels."""
    if (distinct := column.nunique()) > MOST_LABELS or not distinct:
        raise InputError(
            f"{quoted(column.name)} holds {f'{distinct:,} different values' if distinct else 'only blanks'}, so it "
            f"cannot be {purpose}. Choose a column with a few labels, such as yes and no."
        )
    return pd.Series(as_labels(column)).value_counts(sort=False).to_dict()


def has_label(column: pd.Series, labels: Iterable[str]) -> np.ndarray:
    cells = as_labels(column)
    return cells.isin(list(matched(labels, cells.categories).values()))
