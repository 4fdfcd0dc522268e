"""First guesses at which of the options' columns are attributes, names and text."""

import re

import pandas as pd

from engine.tables._columns import LONG_TEXT
from engine.tables._table import Table

_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|ref|code|key|uuid|mrn|sku)|no\.?|nr\.?|number|#|row|index|column 1|unnamed: 0)|.*[a-z]I[dD]"
)


def likely_attributes(options: pd.DataFrame) -> list[str]:
    """All columns but identifiers and free text, which would only enter the rules by chance."""
    return [name for name in options if not _is_identifier(options[name]) and not is_long_text(options[name])]


def _is_identifier(column: pd.Series) -> bool:
    if column.dtype.kind in "iu":
        return bool(_IDENTIFIER_NAME.fullmatch(str(column.name))) and column.is_unique
    return isinstance(column.dtype, pd.StringDtype) and len(column) > 5 and column.is_unique


def is_long_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.StringDtype) and column.str.len().mean() > LONG_TEXT


def table_attributes(table: Table) -> list[str]:
    """As `likely_attributes`, for a table whose columns' kinds the user has seen."""
    return [
        name
        for name, kind in table.kinds.items()
        if kind == "category" or (kind != "text" and not _is_identifier(table.frame[name]))
    ]


def likely_name_column(table: Table) -> str | None:
    """The column that says what each option is called: words if there are any, or else an id."""
    frame = table.frame
    words = [name for name, kind in table.kinds.items() if kind in ("text", "category")]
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
