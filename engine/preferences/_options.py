"""Tables of options: checking them, generating them from levels, and finding their attributes."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.errors import InputError
from engine.models import id_columns, is_named_like_an_id
from engine.preferences._texts import is_free_text, is_long_text, words_per_text
from engine.tables import Table, agreed, folded, parse_numbers, shown
from engine.wording import distinct_names, named, quoted

T = TypeVar("T")
MAX_OPTIONS = 100_000
MAX_ATTRIBUTES = 200
# Before any are ruled out.
_MOST_COMBINATIONS = 10 * MAX_OPTIONS
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|ref|code|key|uuid|mrn|sku)|no\.?|nr\.?|number|#|row|index|column 1|unnamed: 0)|.*[a-z]I[dD]"
)
_PERSONAL_NAME = re.compile(
    r"(^|\W)((sur|fore|first ?|last ?|full ?|given ?|family ?)name|e-?mail|((tele)?phone|tel)\W*(no|number)?$|"
    r"mobile$|(hosp|hospital|record|chart|patient)\W*(no|nr|number)\W*$|^chart$|urn$|"
    r"address|post ?code|zip|dob|(date of )?birth ?(date|day)?$|mrn|nhs|ssn|passport)|"
    r"^(patient|person|client|customer|applicant|candidate|student|pupil|employee|staff|resident)s?('s)?( name)?$"
)
_PROSE_NAME = r"messag|text|complaint|note|comment|descri|reason|remark|summary|request|statement|feedback|symptom"
_SMALL_WORDS = r"(?i)\b(?:i|my|the|is|has|have|to|in|for|with|since|not|and|of|und|der|die|le|la|de|el|que)\b"
_LONG_NUMBER = 1_000_000  # from which a whole number about a person is more often a reference than an amount
_CONTACT = r"[^@\s]+@[^@\s]+\.\w+|\+?\d[\d ()-]{8,}\d"


def checked_options(options: pd.DataFrame) -> pd.DataFrame:
    """A copy with text for column names, and one kind of value in each column."""
    if not isinstance(options, pd.DataFrame):
        raise InputError(f"options must be a DataFrame with a row per option, not {type(options).__name__}.")
    check_count(len(options))
    ids = options.index.to_flat_index()
    if ids.hasnans:
        raise InputError("Some options have a blank id. Give each an id, or use options.reset_index().")
    if ids.has_duplicates:
        repeats = named(ids[ids.duplicated()].unique(), most=5)
        raise InputError(f"Option ids must differ, but these repeat: {repeats}. Use options.reset_index().")
    return tidied(options)


def check_count(count: int) -> None:
    if count < 2:
        raise InputError(
            f"A comparison needs at least 2 options, and there {'is 1' if count else 'are none'}. Add more."
        )
    if count > MAX_OPTIONS:
        raise InputError(f"There are {count:,} options, and the limit is {MAX_OPTIONS:,}. Use a shortlist or a sample.")


def tidied(options: pd.DataFrame) -> pd.DataFrame:
    options = options.set_axis(pd.Index(list(map(str, options.columns)), dtype="str"), axis="columns")
    if options.columns.has_duplicates:
        repeats = named(options.columns[options.columns.duplicated()].unique())
        raise InputError(f"Column names must differ, but these repeat: {repeats}. Rename them.")
    for name in options:
        options[name] = _tidied_column(options[name])
    return options


def _tidied_column(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.rename_categories(distinct_names(map(shown, column.cat.categories)))
    if column.dtype == object:
        content = pd.api.types.infer_dtype(column)
        if content in ("integer", "floating", "mixed-integer-float", "decimal"):
            column = pd.to_numeric(column.where(column.notna(), np.nan))
        elif content in ("date", "datetime"):
            column = pd.to_datetime(column, utc=True).dt.tz_convert(None)
        elif content == "boolean":
            column = column.astype("boolean")
    if column.dtype.kind == "f" and np.isinf(infinite := column.to_numpy(float, na_value=0)).any():
        raise InputError(
            f"{quoted(column.name)} is infinite for option {quoted(column.index[np.isinf(infinite).argmax()])}. "
            "Give a number, or leave the cell blank."
        )
    if column.dtype.kind in "iufMb" or isinstance(column.dtype, pd.StringDtype):
        return column
    return column.map(str, na_action="ignore").astype("str")


def check_columns(argument: str, wanted: Iterable[str], available: Iterable[str]) -> None:
    available = list(available)
    if unknown := [name for name in wanted if name not in available]:
        raise InputError(f"{argument} names {named(unknown)}, but the choice is among {named(available) or 'none'}.")


def by_column(argument: str, given: Mapping[str, T] | None, available: Iterable[str]) -> dict[str, T]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"{argument} must be a mapping by column name, not {given!r}.")
    result = {str(name): value for name, value in (given or {}).items()}
    check_columns(argument, result, available)
    return result


def checked_units(units: Mapping[str, str] | None, available: Iterable[str]) -> dict[str, str]:
    return {name: str(unit) for name, unit in by_column("units", units, available).items()}


def as_names(column: pd.Series) -> list[str]:
    """Turn a column into names, with "" where blank.

    A blank turns a column of ids into floats, but 7.0 is still called 7.
    """
    whole = (int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in column.tolist())
    return ["" if pd.isna(cell) else shown(cell) if isinstance(cell, pd.Timestamp) else str(cell) for cell in whole]


@dataclass(frozen=True)
class OptionTable:
    """A user's table, before its rows become options."""

    table: Table

    def with_names(self, name_column: str | None) -> pd.DataFrame:
        """The table, indexed by names that differ."""
        numbered = [f"Option {number}" for number in range(1, len(self.table.frame) + 1)]
        if name_column is not None:
            cells = zip(as_names(self.table.frame[name_column]), numbered, strict=True)
            numbered = [name or fallback for name, fallback in cells]
        return self.table.frame.set_axis(pd.Index(distinct_names(numbered), name="option"))

    def attributes(self) -> list[str]:
        """List the likely attributes of a table whose columns' kinds the user has seen."""
        texts = OptionColumns(self.table.frame).telling_texts()
        barred = {*OptionColumns(self.table.frame).personal(), *(set(id_columns(self.table)) - set(texts))}
        return [
            name
            for name, kind in self.table.kinds.items()
            if name not in barred
            and (kind == "category" or (kind != "text" and not _is_identifier(self.table.frame[name])) or name in texts)
        ]

    def likely_name_column(self) -> str | None:
        """The column that says what each option is called: words if there are any, or else an id. Never a person's."""
        frame = self.table.frame.drop(columns=OptionColumns(self.table.frame).personal())
        words = [name for name in frame if self.table.kinds[name] in ("text", "category")]
        names = [name for name in words if not is_long_text(frame[name]) and frame[name].nunique() > 0.7 * len(frame)]
        ids = [name for name in frame if _IDENTIFIER_NAME.fullmatch(name) and frame[name].is_unique]
        return next(iter([name for name in names if name not in ids] + ids), None)


def combinations(levels: Mapping[str, Sequence[str]], ruled_out: Sequence[Sequence[tuple[str, str]]] = ()) -> Table:
    """A rule lists (attribute, level) pairs, and drops the combinations that have them all.

    Several levels of one attribute in a rule mean any of them.
    """
    if not levels:
        raise InputError("Name at least one attribute and its levels.")
    for name, values in levels.items():
        if not values:
            raise InputError(f"{quoted(name)} has no levels. Type them with commas between: low, medium, high.")
    sizes = [len(values) for values in levels.values()]
    if math.prod(sizes) > _MOST_COMBINATIONS:
        raise InputError(
            f"These levels make {math.prod(sizes):,} combinations, and the limit is {MAX_OPTIONS:,} options. "
            "Use fewer levels, or numeric ranges."
        )
    strides = [math.prod(sizes[position + 1 :]) for position in range(len(sizes))]
    numbers = np.arange(math.prod(sizes))
    codes = {name: numbers // stride % size for name, stride, size in zip(levels, strides, sizes, strict=True)}
    kept = np.ones(len(numbers), bool)
    for rule in filter(None, ruled_out):
        barred = {name: [levels[name].index(level) for other, level in rule if other == name] for name, _ in rule}
        kept &= ~np.all([np.isin(codes[name], positions) for name, positions in barred.items()], axis=0)
    if not kept.any():
        raise InputError("Every combination is ruled out. Remove one of the exclusions.")

    typed = {name: _typed_column(name, values) for name, values in levels.items()}
    return Table(
        pd.DataFrame({name: table.frame[name].take(codes[name][kept]).array for name, table in typed.items()}),
        {name: table.kinds[name] for name, table in typed.items()},
        {name: table.units[name] for name, table in typed.items() if table.units},
    )


def _typed_column(name: str, cells: Sequence[str]) -> Table:
    """Make one column from a typed list: numbers if every entry is one, and otherwise the entries as they are."""
    numbers = parse_numbers(pa.array(cells, pa.string()))
    values = numbers.by_mark[agreed([numbers.proven_marks]) or "."]
    if numbers.readable.all() and len(set(values)) == len(cells):
        return Table(pd.DataFrame({name: values}), {name: "number"}, {name: numbers.unit} if numbers.unit else {})
    return Table(pd.DataFrame({name: list(cells)}), {name: "category"}, {})


@dataclass(frozen=True)
class OptionColumns:
    """What the columns of a table of options seem to be."""

    options: pd.DataFrame

    def personal(self) -> list[str]:
        """List the columns that may identify a person. Where the rows are people, so may any column of names or ids."""
        found = [name for name in self.options if _is_personal(self.options[name])]
        names = {folded(name) for name in self.options}
        if found or ("age" in names and names & {"sex", "gender", "name"}):
            found += [name for name in self.options if name not in found and _tells_rows_apart(self.options[name])]
        return found

    def likely_texts(self) -> list[str]:
        personal = self.personal()
        return [name for name in self.options if is_long_text(self.options[name]) and name not in personal]

    def likely_attributes(self) -> list[str]:
        """List all columns but those that identify a row or a person."""
        personal, texts = self.personal(), self.telling_texts()
        return [
            name for name in self.options if name not in personal and (name in texts or _describes(self.options[name]))
        ]

    def texts(self) -> list[str]:
        """List the columns of free text, the wordiest first."""
        names = [name for name in self.options if is_free_text(self.options[name])]
        return sorted(names, key=lambda name: -words_per_text(self.options[name]))

    def telling_texts(self) -> list[str]:
        """List the free text that says something. One that names the options does not, unless there is nothing else."""
        is_alone = not any(_describes(self.options[name]) for name in self.options)
        return [
            name
            for name in self.texts()
            if is_alone or not self.options[name].is_unique or _is_prose(self.options[name])
        ]


def _is_prose(column: pd.Series) -> bool:
    is_named_so = re.search(_PROSE_NAME, folded(column.name))
    return bool(
        is_named_so or is_long_text(column) or column.dropna().head(500).str.contains(_SMALL_WORDS).mean() > 0.25
    )


def _describes(column: pd.Series) -> bool:
    return not (_is_identifier(column) or is_long_text(column))


def _is_personal(column: pd.Series) -> bool:
    cells = column.dropna().head(200)
    if _PERSONAL_NAME.search(folded(column.name)):
        return cells.nunique() > 0.7 * len(cells)  # an attribute "Patient" has a few levels, such as child and adult
    return isinstance(column.dtype, pd.StringDtype) and len(cells) > 0 and cells.str.fullmatch(_CONTACT).mean() > 0.5


def _tells_rows_apart(column: pd.Series) -> bool:
    is_named_so = is_named_like_an_id(str(column.name)) or re.search(r"(^|\W)name$", folded(column.name))
    is_long_number = column.dtype.kind in "iu" and column.min() >= _LONG_NUMBER and (column % 50 != 0).any()
    return bool((is_named_so or is_long_number) and column.nunique() > 0.7 * column.count()) or (
        _is_identifier(column) and not is_long_text(column)
    )


def _is_identifier(column: pd.Series) -> bool:
    if column.dtype.kind in "iu":
        return bool(_IDENTIFIER_NAME.fullmatch(str(column.name))) and column.is_unique
    return isinstance(column.dtype, pd.StringDtype) and len(column) > 5 and column.is_unique
