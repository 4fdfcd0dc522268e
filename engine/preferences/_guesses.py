"""First guesses at which of the options' columns are attributes, names and text."""

import re

import pandas as pd

from engine.models._ids import id_columns, is_named_like_an_id
from engine.tables._columns import LONG_TEXT
from engine.tables._matching import folded
from engine.tables._table import Table

_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|ref|code|key|uuid|mrn|sku)|no\.?|nr\.?|number|#|row|index|column 1|unnamed: 0)|.*[a-z]I[dD]"
)


_PERSONAL_NAME = re.compile(
    r"(^|\W)((sur|fore|first ?|last ?|full ?|given ?|family ?)name|e-?mail|((tele)?phone|tel)\W*(no|number)?$|"
    r"mobile$|(hosp|hospital|record|chart|patient)\W*(no|nr|number)\W*$|^chart$|urn$|"
    r"address|post ?code|zip|dob|(date of )?birth ?(date|day)?$|mrn|nhs|ssn|passport)|"
    r"^(patient|person|client|customer|applicant|candidate|student|pupil|employee|staff|resident)s?('s)?( name)?$"
)
_LONG_NUMBER = 1_000_000  # from which a whole number about a person is more often a reference than an amount
_CONTACT = r"[^@\s]+@[^@\s]+\.\w+|\+?\d[\d ()-]{8,}\d"


def personal_columns(options: pd.DataFrame) -> list[str]:
    """Those that may identify a person. Where the rows are people, so may any column of names or ids."""
    found = [name for name in options if _is_personal(options[name])]
    names = {folded(name) for name in options}
    if found or ("age" in names and names & {"sex", "gender", "name"}):
        found += [name for name in options if name not in found and _tells_rows_apart(options[name])]
    return found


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


def likely_texts(options: pd.DataFrame) -> list[str]:
    personal = personal_columns(options)
    return [name for name in options if is_long_text(options[name]) and name not in personal]


def likely_attributes(options: pd.DataFrame) -> list[str]:
    """All columns but identifiers and free text, which would only enter the rules by chance."""
    personal = personal_columns(options)
    return [
        name
        for name in options
        if not (_is_identifier(options[name]) or is_long_text(options[name]) or name in personal)
    ]


def _is_identifier(column: pd.Series) -> bool:
    if column.dtype.kind in "iu":
        return bool(_IDENTIFIER_NAME.fullmatch(str(column.name))) and column.is_unique
    return isinstance(column.dtype, pd.StringDtype) and len(column) > 5 and column.is_unique


def is_long_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.StringDtype) and column.str.len().mean() > LONG_TEXT


def table_attributes(table: Table) -> list[str]:
    """As `likely_attributes`, for a table whose columns' kinds the user has seen."""
    barred = {*personal_columns(table.frame), *id_columns(table)}
    return [
        name
        for name, kind in table.kinds.items()
        if name not in barred and (kind == "category" or (kind != "text" and not _is_identifier(table.frame[name])))
    ]


def likely_name_column(table: Table) -> str | None:
    """The column that says what each option is called: words if there are any, or else an id. Never a person's."""
    frame = table.frame.drop(columns=personal_columns(table.frame))
    words = [name for name in frame if table.kinds[name] in ("text", "category")]
    names = [name for name in words if not is_long_text(frame[name]) and frame[name].nunique() > 0.7 * len(frame)]
    ids = [name for name in frame if _IDENTIFIER_NAME.fullmatch(name) and frame[name].is_unique]
    return next(iter([name for name in names if name not in ids] + ids), None)


def text_columns(options: pd.DataFrame) -> list[str]:
    """Columns of phrases, too varied to be levels, in which words can be looked for. The wordiest comes first."""
    sample = options.iloc[:: len(options) // 200 + 1]
    spaces = {
        name: cells.str.count(" ").mean()
        for name in sample
        if isinstance(sample[name].dtype, pd.StringDtype) and len(cells := sample[name].dropna())
        if is_long_text(cells) or cells.nunique() > min(12, len(cells) / 2)
    }
    return sorted((name for name in spaces if spaces[name] > 0), key=lambda name: -spaces[name])
