"""The groups that some decisions are looked at by."""

from dataclasses import dataclass

from engine.fairness._groups import MOST_GROUPS, Grouping
from engine.policies._column_kinds import label_columns, number_columns
from engine.policies._guesses import likely_group, names_a_group
from engine.policies._recipe import Outcome
from engine.tables._labels import MOST_LABELS
from engine.tables._table import Table


@dataclass(frozen=True)
class Lens:
    grouping: Grouping
    reference: str | None = None  # by default the largest group
    # A policy has its own threshold and costs. A log gets these.
    threshold: float | None = None
    worth_of_a_miss: float = 1


def offered_groups(table: Table, *labels: Outcome | None) -> list[str]:
    """The columns that could make groups, without those that hold outcomes or decisions."""
    taken = [each.column for each in labels if each]
    most = min(MOST_GROUPS, max(MOST_LABELS, len(table.frame) // 2))  # a value for each row is an id or free text
    return [
        name
        for name, kind in table.kinds.items()
        if name not in taken and (kind in ("number", "date") or table.frame[name].nunique() <= most)
    ]


def first_group(table: Table, columns: list[str]) -> str:
    """Guess the column to make groups from. One with very many labels comes last."""
    few = set(label_columns(table))
    return likely_group(table, [name for name in columns if name in few or table.kinds[name] == "number"] or columns)


def lens_for(subject: str, table: Table, offered: list[str], lenses: dict[str, Lens]) -> Lens:
    """Its own; or else the groups last used among the `lenses`, if this table has them; or else a guess."""
    if subject in lenses:
        return lenses[subject]
    for lens in reversed(lenses.values()):
        columns, cuts = lens.grouping.columns, lens.grouping.cuts
        if columns and set(columns) <= set(offered) and set(cuts) <= set(number_columns(table)):
            return Lens(lens.grouping, lens.reference)
    # Bands of some number, perhaps of the score itself, would show a gap that means nothing.
    likely = [name for name in offered if table.kinds[name] == "category" or names_a_group(name)]
    return Lens(Grouping((first_group(table, likely),) if likely else ()))
