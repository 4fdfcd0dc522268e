"""Cells as labels, and finding the same label or column again in a table that was typed differently."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from engine._wording import named, quoted
from engine.errors import InputError
from engine.tables._display import shown

BLANK = "(blank)"
MOST_LABELS = 50
_MOST_UNBANDED = 12


def folded(text: object) -> str:
    """Text without the differences that retyping brings."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).replace("_", " ").split()).casefold().removesuffix(".")


def loosely(cell: object) -> object:
    """A key under which "007", 7 and 7.0 agree, as do spellings that `folded` joins."""
    text = folded(cell)
    return Decimal(text) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text) else text


def matched(wanted: Iterable[str], available: Iterable[str]) -> dict[str, str]:
    """Each wanted name's counterpart: the same spelling, or else the only one that differs in case or spacing."""
    exact = set(available)
    alike: dict[str, list[str]] = {}
    for name in exact:
        alike.setdefault(folded(name), []).append(name)
    return {
        name: name if name in exact else alike[folded(name)][0]
        for name in wanted
        if name in exact or len(alike.get(folded(name), ())) == 1
    }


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
    """Text, in the spelling of the `levels` wherever it differs only loosely. 1 and 0 are taken for True and False."""
    labels, known = as_labels(column), set(levels)
    spellings: dict[object, str] = {int(level == "True"): level for level in known & {"True", "False"}}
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


def as_groups(column: pd.Series, unit: str = "", *, bands: int = 4, cuts: Sequence[float] = ()) -> pd.Categorical:
    """Labels, or bands for numbers and dates with many values: at `cuts`, or else of about equal size.

    Blanks are a group.
    """
    if cuts or (column.dtype.kind in "iufM" and column.nunique() > _MOST_UNBANDED):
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


def with_columns(frame: pd.DataFrame, needed: Iterable[str], *, optional: Iterable[str] = ()) -> pd.DataFrame:
    """The columns under the spelling that is asked for."""
    needed = list(dict.fromkeys(needed))
    found = matched([*needed, *optional], frame.columns)
    if missing := [name for name in needed if name not in found]:
        raise InputError(
            f"This table lacks {named(missing)}; it has {named(frame.columns)}. Add or rename "
            f"{'that column' if len(missing) == 1 else 'those columns'}."
        )
    return pd.DataFrame({name: frame[theirs] for name, theirs in found.items()}, index=frame.index)


def as_numbers(column: pd.Series, *, purpose: str) -> np.ndarray:
    """Floats, with NaN for a blank."""
    if column.dtype.kind not in "iufb" and column.notna().any():
        words = column.dropna()[pd.to_numeric(column.dropna(), errors="coerce").isna()]
        if len(words) or column.dtype.kind == "M":
            example = (words if len(words) else column.dropna()).head(1)
            raise InputError(
                f"{quoted(column.name)} must hold numbers to be {purpose}, but row {example.index[0]} holds "
                f"{quoted(example.iloc[0])}. Correct the cell or the column's type, or choose another column."
            )
    numbers = pd.to_numeric(column).to_numpy(float, na_value=np.nan)
    if np.isinf(numbers).any():
        raise InputError(
            f"{quoted(column.name)} is infinite in row {column.index[np.isinf(numbers).argmax()]}. Correct or clear "
            "that cell."
        )
    return numbers


def as_days(column: pd.Series) -> np.ndarray:
    """Dates as days from 1970, with NaN for a blank."""
    return ((column - pd.Timestamp(0, tz=column.dt.tz)) / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)


def is_ordered(column: pd.Series) -> bool:
    return column.dtype.kind in "iufM"
