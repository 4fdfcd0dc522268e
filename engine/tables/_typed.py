"""Reading what a person types into a box: a number, a list or a short text."""

import re
import unicodedata

import numpy as np
import pyarrow as pa

from engine.errors import InputError
from engine.tables._labels import folded
from engine.tables._new_rows import same_unit
from engine.tables._numbers import CURRENCY_SIGNS, Numbers, parse_numbers
from engine.wording import quoted

MAX_TYPED_LENGTH = 5_000
_SEPARATING_COMMA = r"(?<!\d),|,(?!\d)"
_COMMA_OUTSIDE_THOUSANDS = r",(?!0\d\d(?!\d))"  # no entry starts like the 000 of 1,000


def checked_text(text: str, what: str) -> str:
    """Return typed text unchanged, or refuse it as too long. `what` names it, such as "reason"."""
    if len(text) > MAX_TYPED_LENGTH:
        raise InputError(f"The {what} has {len(text):,} characters, and the limit is {MAX_TYPED_LENGTH:,}. Shorten it.")
    return text


def written(number: float | None) -> str:
    """Write a number so that `typed_number` reads it back."""
    return "" if number is None else f"{number:.15g}"


def typed_number(text: str, unit: str = "") -> float | None:
    """Read one number with either decimal mark, or None from a blank.

    Text with two readings, such as 1,250, is refused, and so is any other unit than `unit`.
    """
    if not checked_text(text, "number").strip():
        return None
    return _numbers([text.strip()], unit, is_comma_list=False)[0]


def typed_numbers(text: str, unit: str = "") -> list[float]:
    """Read numbers that are separated as for `typed_list`, or by spaces."""
    entries = _entries(text)
    if len(entries) == 1 and len(words := entries[0].split()) > 1 and all(map(_is_number, words)):
        entries = words
    if len(entries) > 1 and _is_number(text.strip()):
        raise _unclear(text)
    return _numbers(entries, unit, is_comma_list=_is_comma_list(text)) if entries else []


def typed_list(text: str) -> list[str]:
    """Split a list at its semicolons or, without any, at the commas that are not inside a number.

    Repeats are dropped. A list of numbers that can be read in two ways is refused.
    """
    entries: dict[str, str] = {}
    for entry in _entries(text):
        entries.setdefault(folded(entry), entry)
    cells = list(entries.values())
    if cells and all(map(_is_number, cells)):
        _decimal_mark(cells, is_comma_list=_is_comma_list(text))
    return cells


def _is_comma_list(text: str) -> bool:
    return ";" not in text and len(_entries(text)) > 1


def _entries(text: str) -> list[str]:
    checked_text(text, "list")
    if ";" in text:
        return _split(text, ";")
    fewest, most = _split(text, _SEPARATING_COMMA), _split(text, _COMMA_OUTSIDE_THOUSANDS)
    if fewest == most or not all(map(_is_number, most)):
        return most if len(fewest) == 1 else fewest
    # A comma stands between digits. People list numbers in order, so that tells 5,10,20 from 0,5, 1,5.
    if len(fewest) == 1 and _is_in_order(most):
        return most
    if len(fewest) > 1 and all(map(_is_number, fewest)) and not _is_in_order(most):
        return fewest
    raise _unclear(text)


def _split(text: str, separator: str) -> list[str]:
    return [entry for entry in map(str.strip, re.split(separator, text)) if entry]


def _unclear(text: str) -> InputError:
    return InputError(
        f"It is not clear where one number ends in {quoted(text)}. Put semicolons between them, and a point before "
        "decimals: 0.5; 10; 1250."
    )


def _parsed(cells: list[str]) -> Numbers:
    return parse_numbers(pa.array([unicodedata.normalize("NFKC", cell) for cell in cells], pa.string()))


def _is_number(cell: str) -> bool:
    return bool(_parsed([cell]).readable[0])


def _is_in_order(cells: list[str]) -> bool:
    numbers = [_parsed([cell]) for cell in cells]
    steps = np.diff([number.by_mark["."][0] for number in numbers])
    has_one_unit = len({number.unit for number in numbers[:-1]}) <= 1 and numbers[0].unit in ("", numbers[-1].unit)
    return has_one_unit and bool((steps > 0).all() or (steps < 0).all())


def _numbers(cells: list[str], unit: str, *, is_comma_list: bool) -> list[float]:
    bare = [cell[: -len(unit)].strip() or cell if unit and cell.endswith(unit) else cell for cell in cells]
    for cell in bare:
        number = _parsed([cell])
        if not number.readable[0]:
            raise InputError(f"{quoted(cell)} is not a number. Type one such as 12 or 1.4.")
        if number.unit and unit and not same_unit(number.unit, unit):
            raise InputError(f"{quoted(cell)} is in {number.unit}, but this is in {unit}. Convert it to {unit}.")
        if number.unit not in CURRENCY_SIGNS and not unit:
            raise InputError(f"{quoted(cell)} has a unit, but none is known here. Type the number alone.")
    mark = _decimal_mark(cells, is_comma_list=is_comma_list, bare=bare)
    return [float(_parsed([cell]).by_mark[mark][0]) for cell in bare]


def _decimal_mark(cells: list[str], *, is_comma_list: bool, bare: list[str] | None = None) -> str:
    """The mark by which to read entries such as 1,250 and 1.250. It raises if only the user can tell."""
    numbers = [_parsed([cell]) for cell in bare or cells]
    proven = frozenset().union(*(number.proven_marks for number in numbers))
    if len(proven) == 1:
        return next(iter(proven))
    for cell, number in zip(cells, numbers, strict=True):
        if not number.doubtful[0] or any(sign in cell for sign in "$£"):
            continue
        # The app itself writes 1.234, so a point is in doubt only where decimals would have dropped a last zero.
        if not is_comma_list if "," in cell else re.search(r"\.\d\d0", cell):
            readings = sorted((values[0] for values in number.by_mark.values()), key=abs, reverse=True)
            either = " or ".join(map(written, readings))
            raise InputError(f"{quoted(cell)} could be {either}. Type the one that you mean.")
    return "."
