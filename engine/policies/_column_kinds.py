"""Which of a table's columns could serve as numbers, labels or groups."""

from engine.tables._labels import MOST_LABELS
from engine.tables._table import Table


def number_columns(table: Table) -> list[str]:
    return [name for name, kind in table.kinds.items() if kind == "number"]


def label_columns(table: Table) -> list[str]:
    head = table.frame.head(20_000)
    return [name for name in head if head[name].nunique() <= MOST_LABELS and table.kinds[name] != "date"]


def group_columns(table: Table) -> list[str]:
    """Those with a few labels, and those that can be cut into bands."""
    labelled = set(label_columns(table))
    return [name for name, kind in table.kinds.items() if name in labelled or kind in ("number", "date")]


def outcome_columns(table: Table) -> list[str]:
    """Those with a few labels, and numbers that can be cut in two."""
    usable = {*label_columns(table), *number_columns(table)}
    return [name for name in table.frame if name in usable]
