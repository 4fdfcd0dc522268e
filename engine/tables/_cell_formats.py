"""The number formats that change what a cell says: 12%, $12, 12 kg and 007."""

import re
from collections.abc import Callable
from functools import lru_cache

from engine.tables._numbers import CURRENCY_SIGNS, NUMBER

_LITERAL = re.compile(r'"([^"]*)"|\\(.)')
_CURRENCY = re.compile(rf"[{CURRENCY_SIGNS}]|\b(USD|EUR|GBP|CHF|CAD|AUD|SEK|NOK|DKK)\b")

Spelling = Callable[[float], str]


@lru_cache(1_000)
def spelling_of(code: str) -> Spelling | None:
    """How a spreadsheet's format code writes a number, or None if it only rounds or groups the digits."""
    code = code.partition(";")[0]
    bare, text = _LITERAL.sub("", code), _LITERAL.sub(r"\1\2", code)
    if "%" in bare:
        return lambda value: f"{100 * value:.13g}%"
    if re.fullmatch("00[0 -]*", text):
        return lambda value: _padded(value, text)
    if sign := _CURRENCY.search(text.replace("[$", "[")):
        return lambda value: f"{sign[0]}{value:.15g}"
    # A comma after the digits shows thousands, as in 12 k, while the cell holds the whole number.
    label = re.fullmatch(r"(?:[#,0.]*[#0]|General) ?([^\d#,]+)", text)
    if label and NUMBER.match(f"1 {label[1].strip()}"):
        return lambda value: f"{value:.15g} {label[1].strip()}"
    return None


def _padded(value: float, pattern: str) -> str:
    digits = f"{value:0{pattern.count('0')}.15g}"
    return pattern.replace("0", "{}").format(*digits) if len(digits) == pattern.count("0") else digits


def code_of(shown: str) -> str:
    """A format code that gives a number the signs, label or leading zeros of this text."""
    if re.fullmatch(r"0\d[\d -]*", shown):
        return re.sub(r"\d", "0", shown)
    number = NUMBER.match(shown)
    unit = number and (number["before"] or number["after"] or number["word"])
    return f'0"{unit}"' if unit else "General"
