"""Cells as labels: showing them, finding them again under another spelling, merging them and grouping by them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.tables._numbers import CURRENCY_SIGNS, is_ordered
from engine.wording import named, quoted

UNKNOWN_TEXT = "unknown"
SYNONYMS = (
    {"f", "fem", "female", "woman", "women"},
    {"m", "male", "man", "men"},
    {"y", "yes", "true"},
    {"n", "no", "false"},
    {"+", "pos", "positive"},
    {"-", "neg", "negative"},
)
MOST_LABELS = 50
TRUTHS = {"true": 1, "false": 0}
BLANK = "(blank)"
MOST_UNBANDED = 12


def shown(value: object, unit: str = "") -> str:
    if pd.isna(value):
        return UNKNOWN_TEXT
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, pd.Timestamp):
        time = f" {value:%H:%M:%S}".removesuffix(":00").removesuffix(" 00:00")
        return f"{value.day} {value:%b %Y}{time}"
    if not isinstance(value, int | float | np.number):
        return str(value)
    size = abs(float(value))
    # Four digits without a unit may be a year, which takes no comma.
    digits = f"{size:,.15g}" if size >= 10_000 or unit else f"{size:.15g}"
    if len(digits.partition(".")[2]) > 6:
        digits = f"{size:,.2f}" if 10_000 <= size < 1e12 else f"{size:.6g}"
    sign = "−" if float(value) < 0 else ""
    if unit and unit[-1] in CURRENCY_SIGNS:
        return f"{sign}{unit}{size:,.2f}" if round(size, 2) == size != round(size) else f"{sign}{unit}{digits}"
    return f"{sign}{digits}{'' if unit in ('', '%') else ' '}{unit}"


def cell_text(value: object) -> str:
    """Write a cell for a table of results, whose numbers are counts and amounts, and never years."""
    if pd.isna(value):
        return ""
    return f"{value:,.10g}".replace("-", "−") if isinstance(value, int | float | np.number) else str(value)


def folded(text: object) -> str:
    """Text without the differences that retyping brings."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).replace("_", " ").split()).casefold().removesuffix(".")


def loosely(cell: object) -> object:
    """A key under which "007", 7 and 7.0 agree, as do spellings that `folded` joins."""
    text = folded(cell)
    return Decimal(text) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text) else text


def matched(wanted: Iterable[str], available: Iterable[str]) -> dict[str, str]:
    """Find each wanted name's counterpart: the same spelling, or else the only one that differs in case or spacing."""
    exact = set(available)
    alike: dict[str, list[str]] = {}
    for name in exact:
        alike.setdefault(folded(name), []).append(name)
    return {
        name: name if name in exact else alike[folded(name)][0]
        for name in wanted
        if name in exact or len(alike.get(folded(name), ())) == 1
    }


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


def as_labels(column: pd.Series) -> pd.Categorical:
    """Give each cell as text, in the order of the values. A blank stays missing, and 1.0 is "1"."""
    try:
        codes, values = pd.factorize(column, sort=True)
    except TypeError as error:
        raise InputError(f"{quoted(column.name)} holds lists or the like. Give one value in each cell.") from error
    if isinstance(values.dtype, pd.StringDtype):  # ids may be a million
        return pd.Categorical.from_codes(codes, values.astype("str"), validate=False)
    names = pd.Index([str(shown(value) if isinstance(value, pd.Timestamp) else _exact(value)) for value in values])
    if not names.is_unique:  # such as 1 and "1"
        merged, names = names.factorize()
        codes = np.append(merged, -1)[codes]
    return pd.Categorical.from_codes(codes, names, validate=False)


def _exact(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def respelt(column: pd.Series, levels: Iterable[str]) -> pd.Series:
    """Text, in the spelling of the `levels` wherever it differs only loosely.

    1 and 0 stand for True and False and the reverse, and F for female if no other level is spelt so.
    """
    labels, known = as_labels(column), set(levels)
    spellings: dict[object, str] = {TRUTHS[key]: level for level in sorted(known) if (key := folded(level)) in TRUTHS}
    if {"0", "1"} <= known <= {"0", "1", BLANK}:
        spellings |= {word: str(digit) for word, digit in TRUTHS.items()}
    for synonyms in SYNONYMS:
        if len(alike := [level for level in known if folded(level) in synonyms]) == 1:
            spellings |= dict.fromkeys(synonyms, alike[0])
    spellings |= {loosely(level): level for level in sorted(known)}
    names = [own if own in known else spellings.get(loosely(own), own.strip() or None) for own in labels.categories]
    return pd.Series(pd.array(names, "str").take(labels.codes, allow_fill=True), column.index)


def label_counts(column: pd.Series, *, purpose: str) -> dict[str, int]:
    """Count the labels of a column that should hold only a few."""
    if (distinct := column.nunique()) > MOST_LABELS or not distinct:
        raise InputError(
            f"{quoted(column.name)} holds {f'{distinct:,} different values' if distinct else 'only blanks'}, so it "
            f"cannot be {purpose}. Choose a column with a few labels, such as yes and no."
        )
    return pd.Series(as_labels(column)).value_counts(sort=False).to_dict()


def has_label(column: pd.Series, labels: Iterable[str]) -> np.ndarray:
    cells = as_labels(column)
    return cells.isin(list(matched(labels, cells.categories).values()))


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


def as_groups(column: pd.Series, unit: str = "", *, bands: int = 4, cuts: Sequence[float] = ()) -> pd.Categorical:
    """Group by labels, or by bands of numbers and dates with many values: at `cuts`, or of about equal size.

    Blanks are a group.
    """
    if cuts := sorted(set(cuts)) or band_cuts(column, bands):
        groups = banded(column, unit, cuts)
    else:
        groups = as_labels(column)
    if not groups.isna().any():
        return groups
    return groups.set_categories(list(dict.fromkeys([*groups.categories, BLANK]))).fillna(BLANK)


def band_cuts(column: pd.Series, bands: int) -> list[Any]:
    """Cut numbers or dates into bands of about equal size. Labels, and numbers with few values, need no cuts."""
    if not (is_ordered(column) and column.nunique() > MOST_UNBANDED):
        return []
    present = column.dropna()
    cuts = present.quantile(np.arange(1, bands) / bands, interpolation="higher").tolist()
    if column.dtype.kind != "M":
        # Two digits of the spread between the outer cuts are enough to keep the bands about equal.
        spread = cuts[-1] - cuts[0] or present.std()
        cuts = [round(cut, 1 - int(np.floor(np.log10(spread)))) for cut in cuts]
    return sorted({cut for cut in cuts if cut > present.min()}) or [present[present > present.min()].min()]


def banded(column: pd.Series, unit: str, cuts: list[Any]) -> pd.Categorical:
    edges = [shown(cut, unit) for cut in cuts]
    if len(set(edges)) < len(edges):  # cuts so close that rounding would join them
        edges = list(map(str, cuts))
    names = [f"under {edges[0]}", *map("{} to under {}".format, edges, edges[1:]), f"{edges[-1]} or more"]
    codes = np.sum([(column >= cut).to_numpy(bool, na_value=False) for cut in cuts], axis=0)
    return pd.Categorical.from_codes(np.where(column.isna(), -1, codes), names).remove_unused_categories()


def members_of(groups: pd.Categorical) -> dict[str, np.ndarray]:
    """List the rows of each group that has any, in the groups' order."""
    members = pd.Series(groups.codes).groupby(groups.codes).indices
    return {name: members[code] for code, name in enumerate(groups.categories) if code in members}
