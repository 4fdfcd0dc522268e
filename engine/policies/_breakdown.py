"""Some decisions, group by group."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from engine.fairness._comparisons import claim, holm
from engine.fairness._outcomes import CAUGHT, FALSE_ALARMS, FLAGGED, RIGHT_FLAGS, Gap, Group, group_outcomes
from engine.fairness._withholding import ShownGroups
from engine.policies._decided import Decided
from engine.policies._lens import Lens

COMPARED = (FLAGGED, CAUGHT, FALSE_ALARMS, RIGHT_FLAGS)


@dataclass(frozen=True, eq=False)
class Breakdown:
    decided: Decided
    shown: ShownGroups
    groups: list[Group]
    reference: Group

    @classmethod
    def of(cls, decided: Decided, lens: Lens) -> "Breakdown":
        labels = lens.grouping.of(decided.table.frame, decided.table.units)[decided.positions]
        shown = ShownGroups.of(labels, decided.ids, beside_totals=decided.has_totals)
        shown.check_comparable(lens.grouping.columns)
        groups = group_outcomes(decided.tally, decided.is_known, decided.risks, shown.labels)
        reference = max(groups, key=lambda group: (group.name == lens.reference, group.rows))
        return cls(decided, shown, groups, reference)

    @property
    def labels(self) -> pd.Categorical:
        return self.shown.labels

    @cached_property
    def others(self) -> list[Group]:
        return [group for group in self.groups if group is not self.reference]

    @cached_property
    def p_values(self) -> dict[tuple[str, str], float]:
        """Of every gap to the reference that can be estimated, by group and measure."""
        return {
            (group.name, measure): own.p_value(theirs)
            for group in self.others
            for measure in COMPARED
            if (own := group.measures[measure].share) and (theirs := self.reference.measures[measure].share)
            if own.total and theirs.total
        }

    @cached_property
    def _clear(self) -> set[tuple[str, str]]:
        return holm(self.p_values)

    def is_clear(self, group: Group, measure: str) -> bool:
        """Whether its gap to the reference is more than chance, allowing for all the gaps that are looked at."""
        return (group.name, measure) in self._clear

    def leading(self, measure: str) -> tuple[Group, Gap] | None:
        """Of the clear gaps, the one that touches most people. The widest is often that of a small group."""
        gaps = [(group, Gap.of(measure, group, self.reference)) for group in self.others]
        return max(
            ((group, gap) for group, gap in gaps if gap.difference.is_known),
            key=lambda pair: claim(pair[1].difference, self.is_clear(pair[0], measure), pair[0].rows),
            default=None,
        )

    def largest(self, most: int) -> list[Group]:
        """The reference and the largest others, in their own order."""
        kept = sorted(self.groups, key=lambda group: (group is not self.reference, -group.rows))[:most]
        return [group for group in self.groups if group in kept]
