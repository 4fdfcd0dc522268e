"""Reading users' tables as they were saved or typed, and working with their columns."""

from engine.tables._codebook import Codebook
from engine.tables._columns import LONG_TEXT, Doubt, Kind, agreed
from engine.tables._downloads import as_csv, as_excel, undefused
from engine.tables._files import load_grid, read_bytes
from engine.tables._grid import MAX_BYTES, Grid
from engine.tables._labels import (
    BLANK,
    MOST_LABELS,
    MOST_UNBANDED,
    UNKNOWN_TEXT,
    as_groups,
    as_labels,
    cell_text,
    folded,
    has_label,
    label_counts,
    likely_merges,
    loosely,
    matched,
    members_of,
    respelt,
    shown,
    with_columns,
)
from engine.tables._missing import MISSING
from engine.tables._new_rows import check_units, not_judged, unit_in_name, why_unusable, with_units
from engine.tables._numbers import CURRENCY_SIGNS, as_days, as_numbers, is_ordered, parse_numbers
from engine.tables._reading import Reading, interpret, read_table, with_dictionary
from engine.tables._steps import (
    Bands,
    Comparison,
    Derived,
    Keep,
    Merge,
    Operation,
    Replay,
    Step,
    Translation,
    source_columns,
)
from engine.tables._table import Table
from engine.tables._typed import checked_text, typed_list, typed_number, typed_numbers, written
from engine.tables._values import Corrections

__all__ = [
    "BLANK",
    "CURRENCY_SIGNS",
    "LONG_TEXT",
    "MAX_BYTES",
    "MISSING",
    "MOST_LABELS",
    "MOST_UNBANDED",
    "UNKNOWN_TEXT",
    "Bands",
    "Codebook",
    "Comparison",
    "Corrections",
    "Derived",
    "Doubt",
    "Grid",
    "Keep",
    "Kind",
    "Merge",
    "Operation",
    "Reading",
    "Replay",
    "Step",
    "Table",
    "Translation",
    "agreed",
    "as_csv",
    "as_days",
    "as_excel",
    "as_groups",
    "as_labels",
    "as_numbers",
    "cell_text",
    "check_units",
    "checked_text",
    "folded",
    "has_label",
    "interpret",
    "is_ordered",
    "label_counts",
    "likely_merges",
    "load_grid",
    "loosely",
    "matched",
    "members_of",
    "not_judged",
    "parse_numbers",
    "read_bytes",
    "read_table",
    "respelt",
    "shown",
    "source_columns",
    "typed_list",
    "typed_number",
    "typed_numbers",
    "undefused",
    "unit_in_name",
    "why_unusable",
    "with_columns",
    "with_dictionary",
    "with_units",
    "written",
]
