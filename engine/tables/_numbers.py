"""Numbers as people write them: 1,250.50, 1.250,5, 1 250, $12, (40), 12%, 16 GB, and bounds such as >1000."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import InputError
from engine.tables._grid import as_mask, is_filled
from engine.wording import quoted

_AT_LEAST = r"(?:>=?|=>|[≥⩾≧]|(?:more|greater|older) than |over |above |at least )"
_AT_MOST = r"(?:<=?|=<|[≤⩽≦]|(?:less|fewer|younger) than |under |below |up to |at most )"
_BEFORE = rf"(?i)^'?(?:{_AT_LEAST}|{_AT_MOST})\s*([^0-9]{{0,5}}[0-9])"
# A unit may follow the plus, as in "10+ years".
_PLUS = r"([0-9%]) ?\+( [A-Za-z]+)?$"
_AFTER = r"(?i)([0-9].*) (?:or|and|&) (?:more|over|above|older|higher|up|less|fewer|under|below|younger|lower)$"
_FORMS = {_BEFORE: r"\1", _PLUS: r"\1\2", _AFTER: r"\1"}
_COMPILED = {re.compile(form): number for form, number in _FORMS.items()}
_LONGEST = 60  # characters; this keeps the patterns away from prose
_HIGHEST_GRADE = 6
CURRENCY_SIGNS = "$€£¥₹₩₽₺₪"
_CURRENCY = rf"[A-Z]{{0,2}}[{CURRENCY_SIGNS}]|USD|EUR|GBP|CHF|CAD|AUD|SEK|NOK|DKK|kr\.?|zł"
_SPACE = "[ \u00a0\u202f\u2009]"
_GROUP_MARK = "[ \u00a0\u202f\u2009'’]"
# A word is a unit when a space sets it off; "3A" and "5more" are names.
_UNIT = rf"{_SPACE}[A-Za-zµ°][A-Za-z/²³]{{0,7}}\.?|[kmµ]?g|[kcm]m|m[lL]|[MGT]B|h|min|°[CF]"
_MINUS = "[-−–]"
NUMBER = re.compile(
    rf"^'?(?P<bracket>\()?(?:\+|(?P<minus>{_MINUS}))?(?P<before>{_CURRENCY})?{_SPACE}*(?P<late_minus>{_MINUS})?"
    rf"(?P<digits>[0-9](?:[.,]?[0-9]|{_GROUP_MARK}[0-9]{{3}}){{0,40}}|[.,][0-9]+)(?P<exponent>[eE][-+]?[0-9]+)?"
    rf"(?:[.,][-–]|\.)?(?:{_SPACE}*(?P<after>{_CURRENCY}|%)|(?P<word>{_UNIT}))?(?P<last_minus>-)?(?P<closed>\))?$"
)
_WITH_POINT = r"^([0-9]*|[1-9][0-9]{0,2}(,[0-9]{3})+|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3})(\.[0-9]*)?$"
_WITH_COMMA = r"^([0-9]*|[1-9][0-9]{0,2}(\.[0-9]{3})+)(,[0-9]+)?$"
_PLAIN = r"^-?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?$"
_PROVES_NOTHING = r"^-?([0-9]+|[1-9][0-9]{0,2}[.,][0-9]{3})$"
_FIRST_ROWS = 500
# Full-width forms, and Arabic, Persian and Devanagari digits. NFKC would also turn m² into m2.
_TO_ASCII = (
    {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
    | {zero + digit: ord("0") + digit for zero in (0x660, 0x6F0, 0x966) for digit in range(10)}
    | str.maketrans("\u3000￥￡\u066b\u066c", " ¥£.,")
)
_NOT_ASCII_FORM = f"[{''.join(map(chr, _TO_ASCII))}]"


def without_bound(cell: str) -> str:
    """Give "5" for "<5", and any other cell as it is."""
    if len(cell) <= _LONGEST:
        for form, number in _COMPILED.items():
            cell = form.sub(number, cell)
    return cell


def without_bounds(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The cells without their signs of a bound, and which of them had one."""
    bare = cells
    for form, number in _FORMS.items():
        bare = pc.replace_substring_regex(bare, form, number, max_replacements=1)
    return bare, as_mask(pc.not_equal(bare, cells))


def are_classes(cells: pa.Array, values: np.ndarray, is_bound: np.ndarray) -> bool:
    """Whether the bounds name classes, and not measurements: <65 and 65+; 1, 2 and 3+; 0, 1-4 and >4."""
    exact = values[~is_bound & ~np.isnan(values)]
    if not len(exact):
        return True
    if len(np.unique(exact)) <= _HIGHEST_GRADE and _any(cells.filter(np.isnan(values)), r"^[0-9]+ ?(-|–|to) ?[0-9]"):
        return True
    are_grades = np.isin(values[~np.isnan(values)], np.arange(_HIGHEST_GRADE + 1)).all()
    return bool(are_grades) and _any(cells.filter(is_bound), rf"(?i)^{_AT_LEAST}|\+|(more|over|above|higher|up)$")


def _any(cells: pa.Array, form: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, form)).as_py())


@dataclass(frozen=True)
class Numbers:
    """A column read with each decimal mark. The readings differ only for cells such as 1,250 and 1.250."""

    by_mark: dict[str, np.ndarray]  # NaN where the cell is no number
    proven_marks: frozenset[str]  # the decimal marks that some cell leaves no doubt about
    unit: str = ""
    other_units: tuple[str, ...] = ()
    some_lack_unit: bool = False  # where that may mean another scale: 10% beside 0.3, or 2 million beside 500000
    is_bound: np.ndarray | None = None  # the cells such as <5, if there are any

    @property
    def readable(self) -> np.ndarray:
        return ~np.isnan(self.by_mark["."])

    @property
    def doubtful(self) -> np.ndarray:
        return self.readable & (self.by_mark["."] != self.by_mark[","])


def is_number(cell: str) -> bool:
    """Whether the cell is a number or a bound."""
    return bool(NUMBER.match(cell) or NUMBER.match(without_bound(cell.translate(_TO_ASCII))))


def in_ascii_digits(cells: pa.Array) -> pa.Array:
    """Write １２ as 12. Cells without such forms come back as the same array."""
    if (
        pc.all(pc.string_is_ascii(cells)).as_py()
        or not pc.any(pc.match_substring_regex(cells, _NOT_ASCII_FORM)).as_py()
    ):
        return cells
    encoded = cells.dictionary_encode()
    return pa.array([cell.translate(_TO_ASCII) for cell in encoded.dictionary.to_pylist()]).take(encoded.indices)


def parse_numbers(cells: pa.Array) -> Numbers:
    """Read cells, none of them blank."""
    return _parse_plain(cells) or _parse_written(cells)


def _parse_plain(cells: pa.Array) -> Numbers | None:
    """The common case, without pattern matching: bare digits, and first rows that prove the decimal mark."""
    first = cells[:_FIRST_ROWS]
    marks = [mark for mark in ".," if pc.any(pc.match_substring(first, mark)).as_py()]
    if not pc.all(pc.match_substring_regex(first, _PLAIN)).as_py() or len(marks) > 1:
        return None
    if marks and pc.all(pc.match_substring_regex(first, _PROVES_NOTHING)).as_py():
        return None
    if marks != ["."] and pc.any(pc.match_substring(cells, ".")).as_py():
        return None
    try:
        values = _floats(pc.replace_substring(cells, ",", ".") if marks == [","] else cells)
    except pa.ArrowInvalid:
        return None
    return Numbers({".": values, ",": values}, frozenset(marks))


def _floats(cells: pa.Array) -> np.ndarray:
    values = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values


def _parse_written(cells: pa.Array) -> Numbers:
    encoded = cells.dictionary_encode()
    of_cell = encoded.indices.to_numpy()
    bare, is_bound = without_bounds(encoded.dictionary)
    matches = pc.extract_regex(bare, NUMBER.pattern)
    part = {name: pc.struct_field(matches, name).fill_null("") for name in NUMBER.groupindex}
    has = {name: is_filled(values) for name, values in part.items()}

    digits = pc.replace_substring_regex(part["digits"], _GROUP_MARK, "")
    valid = has["digits"] & (has["bracket"] == has["closed"])
    units = pc.utf8_trim_whitespace(pc.binary_join_element_wise(part["before"], part["after"], part["word"], ""))
    unit, other_units, in_unit = _column_unit(units, has["word"], np.bincount(of_cell) * valid)
    valid &= in_unit
    point = _read(digits, part["exponent"], valid, _WITH_POINT, thousands=",")
    comma = _read(digits, part["exponent"], valid, _WITH_COMMA, thousands=".")
    no_point, no_comma = np.isnan(point), np.isnan(comma)
    is_bound = is_bound & ~(no_point & no_comma)
    sign = np.where(has["bracket"] | has["minus"] | has["late_minus"] | has["last_minus"], -1, 1)
    return Numbers(
        {
            ".": (sign * np.where(no_point, comma, point))[of_cell],
            ",": (sign * np.where(no_comma, point, comma))[of_cell],
        },
        frozenset(("." if (no_comma & ~no_point).any() else "") + ("," if (no_point & ~no_comma).any() else "")),
        unit,
        other_units,
        bool(unit and (unit == "%" or has["word"].any()) and (valid & ~is_bound & ~is_filled(units)).any()),
        is_bound[of_cell] if is_bound.any() else None,
    )


def _read(digits: pa.Array, exponent: pa.Array, valid: np.ndarray, form: str, *, thousands: str) -> np.ndarray:
    fits = valid & as_mask(pc.match_substring_regex(digits, form))
    plain = pc.replace_substring(pc.replace_substring(digits, thousands, ""), ",", ".")
    return _floats(pc.if_else(fits, pc.binary_join_element_wise(plain, exponent, ""), None))


def _column_unit(units: pa.Array, is_word: np.ndarray, counts: np.ndarray) -> tuple[str, tuple[str, ...], np.ndarray]:
    """The column's unit, the other units met, and which cells are in the column's unit or in none."""
    singular = pc.replace_substring_regex(pc.utf8_lower(units), r"^(...+)s$", r"\1")
    encoded = singular.dictionary_encode()
    codes = encoded.indices.to_numpy()
    bare = ~is_filled(units)
    totals = np.bincount(codes, counts * ~bare)
    spelt = {code: pc.max(units.filter(codes == code)).as_py() for code in np.argsort(-totals)[:4] if totals[code]}
    if not spelt:
        return "", (), bare
    commonest, *others = spelt
    in_commonest = codes == commonest
    # "12 kg" among bare numbers may be anything, and 12% among 0.1 and 0.2 is on another scale.
    if (is_word[in_commonest].any() or spelt[commonest] == "%") and totals[commonest] < counts[bare].sum():
        return "", (), bare
    return spelt[commonest], tuple(spelt[code] for code in others), bare | in_commonest


def looks_grouped(cells: pa.Array, numbers: Numbers) -> bool:
    """Whether the doubtful cells read like thousands: 950 beside 1.250, where decimals would drop the zero."""
    doubtful = numbers.doubtful
    ends_in_zero = as_mask(pc.match_substring_regex(cells, r"0[^0-9]*$"))
    return bool((numbers.readable & ~doubtful).any() and (doubtful & ends_in_zero).any())


def as_numbers(column: pd.Series, *, purpose: str) -> np.ndarray:
    """Floats, with NaN for a blank. A bound such as >1000 counts as its number."""
    if isinstance(column.dtype, pd.StringDtype):  # the reader takes bounds with no exact value beside them for classes
        bare, _ = without_bounds(pa.array(column, pa.string()))
        numbers = pd.to_numeric(pd.Series(bare.to_pandas().array, column.index), errors="coerce")
        if numbers.count() == column.count():
            column = numbers.rename(column.name)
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
