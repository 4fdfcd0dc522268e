"""What a policy does, in people per 1,000."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine._intervals import UNKNOWN, Estimate, wilson
from engine._rounding import rounded, with_interval
from engine._wording import capitalised, counted, distinct_names, named
from engine.costs._tally import Counts, Tally
from engine.fairness._comparisons import widest_gap
from engine.fairness._disparity import FEW
from engine.fairness._groups import Grouping
from engine.fairness._rebuild._distances import FEWEST_IN_A_CELL
from engine.policies._advice import Advice
from engine.policies._findings import PER
from engine.policies._terms import Words
from engine.tables._groups import members_of

BRACKETS = "Brackets are 95% intervals. That of a gap reaches below 0 when the two groups could be the other way round."


@dataclass(frozen=True)
class Effect:
    """What a policy does to some cases."""

    counts: Counts
    gap: Estimate  # the share flagged in the most flagged group, less that in the least
    reviews: int = 0
    cost: float | None = None  # per case
    too_small: tuple[str, ...] = ()  # groups that are not in the gap

    @classmethod
    def of(cls, advice: Advice, labels: pd.Categorical | None, keep: np.ndarray | None = None) -> "Effect":
        """`labels` are by row of the table, and `keep` is by case."""
        cases = np.arange(len(advice.sample)) if keep is None else np.flatnonzero(keep)
        members = {} if labels is None else members_of(labels[advice.sample.positions[cases]])
        too_small = tuple(name for name, own in members.items() if len(own) < FEW)
        return cls._of(advice.tally.at(cases), [own for own in members.values() if len(own) >= FEW], too_small)

    @classmethod
    def with_test(
        cls, chosen: Advice, tested: Advice | None, labels: pd.Categorical | None
    ) -> tuple["Effect", "Effect | None"]:
        """The test's gap is between the same groups or not known, since otherwise the two could not be compared."""
        first = cls.of(chosen, labels)
        if tested is None:
            return first, None
        compared = []
        if labels is not None:
            names = [name for name in members_of(labels[chosen.sample.positions]) if name not in first.too_small]
            compared = [np.flatnonzero(labels[tested.sample.positions] == name) for name in names]
        are_enough = all(len(own) >= FEWEST_IN_A_CELL for own in compared)
        return first, cls._of(tested.tally, compared if are_enough else [], first.too_small)

    @classmethod
    def _of(cls, tally: Tally, groups: list[np.ndarray], too_small: tuple[str, ...]) -> "Effect":
        gap = widest_gap([tally.at(own).counts.share("flag_rate") for own in groups]) if len(groups) > 1 else UNKNOWN
        return cls(tally.counts, gap, tally.deferred, tally.cost.value, too_small)

    @property
    def omissions(self) -> str:
        text = f"The gap leaves out {counted(len(self.too_small), 'group')} of under {FEW} cases to judge by."
        return text * bool(self.too_small)

    @property
    def harms(self) -> tuple[Estimate, ...]:
        """Misses, false alarms and the gap, per 1,000."""
        errors = self.counts.share("missed").estimate, self.counts.share("false_alarms").estimate
        return tuple(each.times(PER) for each in (*errors, self.gap))


def harms_side_by_side(effects: Sequence[Effect], words: Words) -> dict[str, list[Estimate]]:
    """By heading. The gap and the reviews are there if any has them."""
    missed, alarms, gaps = map(list, zip(*(effect.harms for effect in effects), strict=True))
    columns = [(words.miss.many, missed), (words.false_alarm.many, alarms)]
    if any(gap.is_known for gap in gaps):
        columns.append(("gap between groups", gaps))
    if any(effect.reviews for effect in effects):
        columns.append(("reviews", [wilson(effect.reviews, effect.counts.rows).times(PER) for effect in effects]))
    names = distinct_names(f"{capitalised(name)} per {PER:,}" for name, _ in columns)
    return {name: own for name, (_, own) in zip(names, columns, strict=True)}


def gap_meaning(grouping: Grouping, words: Words) -> str:
    return (
        f"The gap between groups is how many more of {PER:,} {words.case.many} are flagged in the most flagged group "
        f"than in the least, by {named(grouping.columns)}."
    )


def effects_table(effects: dict[str, Effect], words: Words) -> pd.DataFrame:
    """A column for each."""
    flagged = {f"Flagged per {PER:,}": [effect.counts.flag_rate.times(PER) for effect in effects.values()]}
    rows = [
        [name, *(with_interval(each, rounded) for each in own)]
        for name, own in (flagged | harms_side_by_side(list(effects.values()), words)).items()
    ]
    rows.append(
        [f"{capitalised(words.case.many)} counted", *(f"{effect.counts.rows:,}" for effect in effects.values())]
    )
    return pd.DataFrame(rows, columns=["Figure", *effects])
