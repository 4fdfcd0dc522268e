"""Withholding groups and cells so small that their figures would show single people."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine._wording import counted, named, quoted
from engine.errors import InputError
from engine.fairness._comparisons import count_people
from engine.tables._groups import members_of

FEWEST_SHOWN = 5  # people
WITHHELD = "withheld"


@dataclass(frozen=True, eq=False)
class ShownGroups:
    """The groups that may be shown. Every table, sentence and chart by group is made from these alone."""

    labels: pd.Categorical  # by case; missing for one that is withheld or left out
    withheld: int  # groups
    cover: int = 0  # cases of the largest group that are withheld with them

    @classmethod
    def of(cls, labels: pd.Categorical, ids: np.ndarray, *, beside_totals: bool = False) -> "ShownGroups":
        """Withhold each group of fewer than 5 people.

        Where totals over all cases are shown too, subtraction gives the figures of whoever is in no shown group.
        People drawn from the largest group then bring those up to 5.
        """
        members = members_of(labels)
        people = {name: count_people(ids[own]) for name, own in members.items()}
        kept = [name for name in members if people[name] >= FEWEST_SHOWN]
        shown = labels.set_categories(kept)
        hidden = pd.unique(ids[shown.codes < 0])
        if not (beside_totals and kept and 0 < len(hidden) < FEWEST_SHOWN):
            return cls(shown, len(members) - len(kept))
        largest, needed = max(kept, key=people.__getitem__), FEWEST_SHOWN - len(hidden)
        own = members[largest]
        if people[largest] - needed >= FEWEST_SHOWN:
            drawn = np.random.default_rng(0).choice(np.setdiff1d(ids[own], hidden), needed, replace=False)
            own = own[np.isin(ids[own], drawn)]
        shown[own] = np.nan
        return cls(shown.remove_unused_categories(), len(members) - len(kept), len(own))

    @property
    def note(self) -> str:
        """Say what is withheld, without naming it. Empty if nothing is."""
        parts = []
        if self.withheld:
            parts.append(f"Withheld: {counted(self.withheld, 'group')} of under {FEWEST_SHOWN} people.")
        if self.cover:
            parts.append(
                f"The largest group is shown without {counted(self.cover, 'case')}, drawn at random, so that "
                "subtracting from the totals shows nobody."
            )
        return " ".join(parts)

    def check_comparable(self, columns: Sequence[str]) -> None:
        if len(names := self.labels.categories) >= 2:
            return
        only = f"There is only one group, {quoted(names[0])}." if len(names) else "There is no group."
        raise InputError(
            f"No groups could be compared by {named(columns)}. {self.note if self.withheld else only} Choose broader "
            "groups or another column, or leave fewer out."
        )


def withheld_cells(people: Sequence[int]) -> np.ndarray:
    """Which parts of a shown whole to withhold: the small ones, and the next if subtraction would give them."""
    sizes = np.asarray(people)
    is_withheld = sizes < FEWEST_SHOWN
    if 0 < sizes[is_withheld].sum() < FEWEST_SHOWN and not is_withheld.all():
        is_withheld[np.where(is_withheld, np.inf, sizes).argmin()] = True
    return is_withheld
