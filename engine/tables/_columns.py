"""What each column holds: numbers, dates, categories or text."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.tables._dates import DATE, Dates, parse_dates
from engine.tables._grid import as_mask
from engine.tables._numbers import NUMBER, Numbers, parse_numbers

Kind = Literal["number", "date", "category", "text"]

# "None" is missing here on purpose: it is a real level ("complications: None"). So is "Na", for sodium.
MISSING = frozenset(
    {"", "?", "??", "-", "--", "---", "–", "—", ".", "NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "<NA>"}
    | {"NaN", "nan", "NAN", "NaT", "NULL", "null", "Null", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
# Among numbers or dates, these words say that the value is missing, and nothing about the column's kind.
_NO_VALUE = pa.array(["none", "unknown", "missing", "nil", "blank", "tbd", "tbc", "nd", "not available"])
_SAMPLE = 200
_SHORT_LIST = 20
LONG_TEXT = 40  # characters, beyond which a cell is prose and not a level


@dataclass(frozen=True)
class Column:
    """The cells that hold something, and their reading: as numbers, as dates, or else as distinct words."""

    cells: pa.Array
    present: np.ndarray
    parsed: Numbers | Dates | pa.DictionaryArray
    mixed_units: tuple[str, ...] = ()


def examine(cells: pa.Array, kind: Kind | None, stored_as_text: bool = False) -> Column:
    """Find out whether the cells are numbers or dates, unless the user or the file has said what they are."""
    present = ~as_mask(pc.is_in(cells, pa.array(sorted(MISSING))))
    if not present.all():
        if pc.any(pc.equal(cells, "+")).as_py():  # beside "+", a "-" is a test result
            present |= as_mask(pc.equal(cells, "-"))
        cells = cells.filter(present)
    mixed_units: tuple[str, ...] = ()
    if len(cells) and kind in (None, "date") and (kind or _mostly(DATE, cells)):
        dates = parse_dates(cells)
        if kind or _has_few_strays(cells, dates.readable):
            return Column(cells, present, dates)
    elif len(cells) and kind == "number":
        return Column(cells, present, parse_numbers(cells))
    elif kind is None and not stored_as_text and _mostly(NUMBER, cells) and not _are_identifiers(cells):
        numbers = parse_numbers(cells)
        # In a short list, 1 TB among gigabytes is no slip.
        if _has_few_strays(cells, numbers.readable) and not (numbers.other_units and len(cells) <= _SHORT_LIST):
            return Column(cells, present, numbers)
        mixed_units = (numbers.unit, *numbers.other_units) if numbers.other_units else ()
    return Column(cells, present, cells.dictionary_encode(), mixed_units)


def _mostly(form: re.Pattern[str], cells: pa.Array) -> bool:
    sample = _without_no_value(cells[:: len(cells) // _SAMPLE + 1]).to_pylist()
    return 2 * sum(bool(form.match(cell)) for cell in sample) >= len(sample) > 0


def _without_no_value(cells: pa.Array) -> pa.Array:
    return cells.filter(pc.invert(pc.is_in(pc.utf8_lower(cells), _NO_VALUE)))


def _are_identifiers(cells: pa.Array) -> bool:
    """Leading zeros and very long runs of digits would be lost in a number."""
    cells = pc.ascii_ltrim(cells, "'") if pc.starts_with(cells[0], "'").as_py() else cells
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
