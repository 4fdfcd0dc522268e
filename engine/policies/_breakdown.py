"""Some decisions, group by group."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from engine._wording import named, quoted
from engine.errors import InputError
from engine.fairness._outcomes import Group, group_outcomes
from engine.policies._decided import Decided
from engine.policies._lens import Lens


@dataclass(frozen=True, eq=False)
class Breakdown:
    decided: Decided
    labels: pd.Categorical  # by case; missing for a group that is left out
    groups: list[Group]
    reference: Group

    @classmethod
    def of(cls, decided: Decided, lens: Lens) -> "Breakdown":
        labels = lens.grouping.of(decided.table.frame, decided.table.units)[decided.positions]
        groups = group_outcomes(decided.tally, decided.is_known, decided.risks, labels)
        if len(groups) < 2:
            only = f"only one group, {quoted(groups[0].name)}" if groups else "no group"
            raise InputError(
                f"By {named(lens.grouping.columns)} there is {only}, so nothing can be compared. Choose another "
                "column, or leave fewer groups out."
            )
        reference = max(groups, key=lambda group: (group.name == lens.reference, group.rows))
        return cls(decided, labels, groups, reference)

    @cached_property
    def others(self) -> list[Group]:
        return [group for group in self.groups if group is not self.reference]

    def largest(self, most: int) -> list[Group]:
        """The reference and the largest others, in their own order."""
        kept = sorted(self.groups, key=lambda group: (group is not self.reference, -group.rows))[:most]
        return [group for group in self.groups if group in kept]
