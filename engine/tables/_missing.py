"""What stands for a missing value: signs such as NA, words such as UNK, and numbers such as 999 and -99."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from engine.tables._numbers import CURRENCY_SIGNS

# "None" is missing here on purpose: it is a real level ("complications: None"). So is "Na", for sodium.
MISSING = frozenset(
    {"", "?", "??", "-", "--", "---", "–", "—", ".", "NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "<NA>"}
    | {"NaN", "nan", "NAN", "NaT", "NULL", "null", "Null", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
# HL7's null flavours, which REDCap offers. The second kind are also real levels: NI is Northern Ireland.
_SURE_FLAVOURS = frozenset({"UNK", "NASK", "ASKU", "NAVU"})
_OTHER_FLAVOURS = frozenset({"NI", "NAV", "MSK", "INV", "NP"})
# Among numbers or dates, these words say that the value is missing, and nothing about the column's kind.
NO_VALUE = frozenset(
    {"none", "unknown", "missing", "nil", "blank", "tbd", "tbc", "nd", "n/d", "nk", "n/k", "nr", "dk", "pending"}
    | {"refused", "declined", "don't know", "don’t know", "prefer not to say", "no answer", "no data"}
    | {f"not {what}" for what in ("available", "applicable", "asked", "done", "known", "measured", "recorded")}
    | {flavour.lower() for flavour in _SURE_FLAVOURS | _OTHER_FLAVOURS}
    | {f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"}  # Stata and SAS
)
_NINES = frozenset({*(10.0**digits - 1 for digits in range(1, 10)), 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99})
# Surveys number their reasons: 997, 998 and 999, or 77, 88 and 99.
_BESIDE_NINES = frozenset(
    {10.0**digits - step for digits in range(1, 7) for step in (2, 3, 4)}
    | {float(digit * length) for digit in "678" for length in range(2, 7)}
)
_CODES = _NINES | _BESIDE_NINES
_NEGATIVE_CODES = frozenset(-code for code in _CODES | {1.0, 2.0, 3.0, 4.0, 5.0})
_MONEY = re.compile(rf"price|cost|fee|rent|fare|amount|salary|preis|prix|\b(usd|eur|gbp)\b|[{CURRENCY_SIGNS}]")
_PLACEHOLDER_DAYS = np.array(["1753-01-01", "1800-01-01", "1899-12-30", "1899-12-31", "1900-01-01"], "datetime64[us]")
# A value's distance from the others, in lengths of their own tail: from their median to their extreme.
_APART, _FAR = 2, 5


@dataclass(frozen=True)
class Codes:
    """The numbers of a column that stand for a missing value, and those that only the user can judge."""

    sure: list[float] = field(default_factory=list)
    doubtful: list[float] = field(default_factory=list)


def codes_among_words(levels: Collection[str]) -> list[str]:
    """The levels of a category that stand for a missing value."""
    codes = _SURE_FLAVOURS | _OTHER_FLAVOURS if _SURE_FLAVOURS.intersection(levels) else set()
    numbers = [level for level in levels if re.match("-?[0-9]", level)]
    if all(re.fullmatch("-9{2,}", number) for number in numbers):
        codes = {*codes, *numbers}
    return [level for level in levels if level in codes]


def codes_among_dates(moments: np.ndarray) -> np.ndarray:
    """Mark which dates are a database's placeholders: the year 9999, or 1 January 1900 long before all the others."""
    is_early = np.isin(moments, _PLACEHOLDER_DAYS)
    if is_early.any() and (moments[~is_early] < np.datetime64("1905")).any():
        is_early[:] = False
    return is_early | (moments >= np.datetime64("9999"))


def codes_among_numbers(values: np.ndarray, heading: str) -> Codes:
    """Find the customary codes that lie beyond all other values, and apart from them.

    `heading` is the column's name and unit. It tells a price, which is often 999, from a measurement.
    """
    if np.fmax.reduce(values) not in _CODES and np.fmin.reduce(values) not in _NEGATIVE_CODES:
        return Codes()
    distinct, sizes = np.unique(values[~np.isnan(values)], return_counts=True)
    counts = pd.Series(sizes, distinct)
    is_code = counts.index.isin(_CODES | _NEGATIVE_CODES)
    if is_code.all():
        return Codes()
    lowest, highest = counts.index[~is_code][[0, -1]]
    is_real = ~is_code | ((counts.index > lowest) & (counts.index < highest))
    suspects = counts.index[~is_real]
    has_nines = bool(_NINES.intersection(np.abs(suspects)))
    codes = Codes()
    # Outwards, so that a real 97 makes 98 and 99 real too.
    for value in sorted(suspects, key=lambda value: max(value - highest, lowest - value)):
        others, count = counts[is_real], counts[value]
        if abs(value) in _BESIDE_NINES and not has_nines and (count == 1 or abs(value) < 100):
            is_sure = None
        elif value < lowest:
            is_sure = _judge_low(value, count, others)
        else:
            is_sure = _judge_high(value, count, others, is_money=bool(_MONEY.search(heading.lower())))
        if is_sure is None:
            is_real |= counts.index == value
        else:
            (codes.sure if is_sure else codes.doubtful).append(value)
    return codes


def _judge_high(value: float, count: int, others: pd.Series, *, is_money: bool) -> bool | None:
    """Judge a high value: True for a code, False for a doubt and None for a real value.

    `others` counts the real values.
    """
    distinct, rows = others.index.to_numpy(), others.sum()
    gap, tail = value - distinct[-1], distinct[-1] - np.median(distinct)
    if gap < _APART * tail or value < 1.5 * distinct[-1] or value < 0:
        return None
    if value < 10:  # only on a short scale, such as 0 and 1, or 1 to 5
        return False if count > 1 and rows >= 20 and set(np.diff(distinct)) == {1} else None
    if is_money or (distinct % 10 == 9).mean() > 0.5:
        return False if value > 20 * distinct[-1] > 0 and value > 100 and rows >= 10 else None
    is_far = gap > _FAR * tail > 0 and value > 3 * distinct[-1]
    if rows < 10:
        return False if is_far and rows >= 3 and (value > 100 or count > 1) else None
    return bool(is_far and (value > 100 or count > 1))


def _judge_low(value: float, count: int, others: pd.Series) -> bool | None:
    """Judge a low value as `_judge_high` does a high one.

    Where nothing else is negative, the sign alone sets a value apart.
    """
    distinct, rows = others.index.to_numpy(), others.sum()
    gap, tail = distinct[0] - value, np.median(distinct) - distinct[0]
    if value > 0 or rows < 3:
        return None
    if distinct[0] < 0:
        is_apart = value <= -77 and gap >= _APART * tail and value < 1.5 * distinct[0]
        return bool(gap > _FAR * tail and rows >= 10) if is_apart else None
    if value <= -77:
        return bool(rows >= 10) if rows >= 10 or gap >= _APART * tail else None
    steps = np.diff(distinct[:10])
    if count == 1 or rows < 10 or not len(steps) or gap <= 4 * steps.max():
        return None
    return bool(value <= -7 and gap > _FAR * tail)
