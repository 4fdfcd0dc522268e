"""What each column holds, and how the file writes it: is 1,250 a thousand, and is 01/02/2024 in January?"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.tables._dates import DATE, Dates, parse_dates
from engine.tables._grid import as_mask, is_filled
from engine.tables._labels import TRUTHS
from engine.tables._missing import MISSING, NO_VALUE
from engine.tables._numbers import Numbers, are_classes, in_ascii_digits, is_number, looks_grouped, parse_numbers
from engine.wording import quoted

Kind = Literal["number", "date", "category", "text"]
_NO_VALUE = pa.array(sorted(NO_VALUE))
_SAMPLE = 200
_SHORT_LIST = 20
LONG_TEXT = 40  # characters, beyond which a cell is prose and not a level
T = TypeVar("T")


@dataclass(frozen=True)
class Column:
    """The cells that hold something, and their reading: as numbers, as dates, or else as distinct words."""

    cells: pa.Array
    present: np.ndarray
    parsed: Numbers | Dates | pa.DictionaryArray
    mixed_units: tuple[str, ...] = ()


def examine(
    all_cells: pa.Array, kind: Kind | None, stored_as_text: bool = False, blanks: Collection[str] = ()
) -> Column:
    """Find out whether the cells are numbers or dates, unless the user or the file has said what they are.

    `blanks` are the cells that the user has said stand for a missing value.
    """
    cells, present = all_cells, ~as_mask(pc.is_in(all_cells, pa.array(sorted({*MISSING, *blanks}))))
    if not present.all():
        if "-" not in blanks and pc.any(pc.equal(cells, "+")).as_py():  # beside "+", a "-" is a test result
            present |= as_mask(pc.equal(cells, "-"))
        cells = cells.filter(present)
    plain = in_ascii_digits(cells)
    mixed_units: tuple[str, ...] = ()
    if len(cells) and kind in (None, "date") and (kind or _mostly(DATE.match, plain)):
        dates = parse_dates(plain)
        if kind or _has_few_strays(plain, dates.readable):
            return Column(plain, present, dates)
    elif len(cells) and kind == "number":
        for word, number in TRUTHS.items():
            plain = pc.if_else(pc.equal(pc.ascii_lower(plain), word), str(number), plain)
        return Column(plain, present, parse_numbers(plain))
    elif kind is None and not stored_as_text and _mostly(is_number, plain) and not _are_identifiers(plain):
        numbers = parse_numbers(plain)
        if _are_quantities(plain, numbers):
            return Column(plain, present, numbers)
        mixed_units = (numbers.unit, *numbers.other_units) if numbers.other_units else ()
    if stored_as_text:  # such a file has blanks of its own, so "NA" is Namibia
        present = is_filled(all_cells) & ~as_mask(pc.is_in(all_cells, pa.array(list(blanks), pa.string())))
        cells = all_cells.filter(present)
    return Column(cells, present, cells.dictionary_encode(), mixed_units)


def _are_quantities(cells: pa.Array, numbers: Numbers) -> bool:
    if numbers.other_units and len(cells) <= _SHORT_LIST:  # in a short list, 1 TB among gigabytes is no slip
        return False
    if numbers.is_bound is not None and are_classes(cells, numbers.by_mark["."], numbers.is_bound):
        return False
    return _has_few_strays(cells, numbers.readable)


def _mostly(fits: Callable[[str], object], cells: pa.Array) -> bool:
    sample = _without_no_value(cells[:: len(cells) // _SAMPLE + 1]).to_pylist()
    return 2 * sum(bool(fits(cell)) for cell in sample) >= len(sample) > 0


def says_no_value(cells: pa.Array) -> np.ndarray:
    return as_mask(pc.is_in(pc.utf8_lower(cells), _NO_VALUE))


def _without_no_value(cells: pa.Array) -> pa.Array:
    return cells.filter(~says_no_value(cells))


def _are_identifiers(cells: pa.Array) -> bool:
    """Leading zeros and very long runs of digits would be lost in a number."""
    cells = pc.ascii_ltrim(cells, "'") if pc.starts_with(cells[0], "'").as_py() else cells
    if " " in cells[0].as_py():  # as in a telephone number
        cells = pc.replace_substring(cells, " ", "")
    digits = as_mask(pc.ascii_is_decimal(cells))
    if digits.mean() < 0.5:
        return False
    lengths = pc.binary_length(cells).to_numpy()
    return bool((digits & ((lengths > 15) | (as_mask(pc.starts_with(cells, "0")) & (lengths > 1)))).any())


def _has_few_strays(cells: pa.Array, readable: np.ndarray) -> bool:
    if readable.all():
        return True
    strays = len(_without_no_value(cells.filter(~readable)))
    values = int(readable.sum())
    # A word that recurs among a handful of numbers is a level of its own: 1, 2, "3+".
    varied = len(cells.filter(readable).unique()) > 10
    return values > strays and (strays <= 1 or strays <= (values / 4 if varied else min(3, values / 20)))


def text_kind(cells: pa.DictionaryArray) -> Kind:
    """Categories recur and are short. In a tiny table nothing has had the chance to recur."""
    if not len(cells) or pc.mean(pc.utf8_length(cells.dictionary).take(cells.indices)).as_py() > LONG_TEXT:
        return "text"
    distinct = len(pc.utf8_lower(cells.dictionary).unique())
    return "text" if distinct > max(12, len(cells) / 2) or distinct == len(cells) > 5 else "category"


def merged_spellings(encoded: pa.DictionaryArray) -> tuple[pa.Array, dict[str, str]]:
    """Levels that differ only in case, spacing or a full stop get the commonest spelling. Also returns the changes."""
    spellings = encoded.dictionary.to_pandas()
    folded = spellings.str.normalize("NFKC").str.lower().str.replace(r"\s+", " ", regex=True).str.removesuffix(".")
    if folded.is_unique:
        return encoded, {}
    counts = pd.Series(np.bincount(encoded.indices.to_numpy()))
    commonest = spellings.to_numpy()[counts.groupby(folded).transform("idxmax")]
    changes = {old: new for old, new in zip(spellings, commonest, strict=True) if old != new}
    return pa.array(commonest, pa.string()).take(encoded.indices), changes


@dataclass(frozen=True)
class Doubt:
    """A cell with two readings. `option` names the argument of `read_table` that settles it."""

    option: Literal["decimal", "day_first", "missing"]
    column: str
    row: int
    cell: str
    readings: dict[Any, str]  # by the value of the option

    def __str__(self) -> str:
        either = " or ".join(self.readings.values())
        return f"{quoted(self.cell)} in row {self.row:,} of {quoted(self.column)} could be {either}."

    @property
    def arguments(self) -> list[str]:
        """Each reading, as it is passed to `read_table`."""
        if self.option == "missing":
            return [f"missing={ {self.column: list(codes)} }" for codes in self.readings]
        return [f"{self.option}={value!r}" for value in self.readings]


def agreed(proofs: Iterable[frozenset[T]]) -> T | None:
    """The one convention that the proofs point to, if there is exactly one."""
    found = frozenset().union(*proofs)
    return next(iter(found)) if len(found) == 1 else None


def decimal_mark(cells: pa.Array, numbers: Numbers, *, separator: str | None, elsewhere: str | None) -> str | None:
    """The mark by which to read the column's doubtful cells, or None if only the user can tell."""
    if not numbers.doubtful.any():
        return "."
    if numbers.proven_marks:
        return agreed([numbers.proven_marks])
    written = "," if pc.any(pc.match_substring(cells.filter(numbers.doubtful), ",")).as_py() else "."
    if separator is None and written == ".":
        return "."  # a workbook's own numbers
    if elsewhere:
        return elsewhere
    if numbers.unit in ("$", "£"):
        return "."
    grouped = looks_grouped(cells, numbers)
    if written == ",":
        return "." if separator == "," or (grouped and separator != ";") else None
    if separator == ";":
        return "," if grouped else None
    return None if grouped or numbers.unit == "€" else "."


def day_order(dates: Dates, *, elsewhere: bool | None) -> bool | None:
    """Whether the day comes first, or None if only the user can tell."""
    if not dates.doubtful.any():
        return True
    return agreed([dates.proven_orders]) if dates.proven_orders else elsewhere
