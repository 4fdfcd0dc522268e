"""The groups that some decisions are looked at by."""

from dataclasses import dataclass

from engine.fairness._groups import Grouping
from engine.policies._column_kinds import group_columns, number_columns
from engine.policies._guesses import likely_group, names_a_group
from engine.policies._recipe import Outcome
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
    return [name for name in group_columns(table) if name not in taken]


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
    return Lens(Grouping((likely_group(table, likely),) if likely else ()))
