"""Policies side by side in people per 1,000, and the stored record of the one that is adopted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

import numpy as np
import pandas as pd

from engine.analyses.policy._policy import Performance, Policy
from engine.analyses.thresholds import PRACTICE, Analysis, CostSettings, OperatingPoint, Words, operating_point_of
from engine.costs import ConfusionCounts, DecisionOutcomes
from engine.errors import InputError
from engine.fairness import FEW, PARITY_GAP, Grouping, ScoreDistance, gap_between
from engine.intervals import Estimate, ShownAsTable, wilson, with_ends
from engine.preferences import TableSpace
from engine.rounding import PER, rounded
from engine.tables import members_of
from engine.wording import capitalised, distinct_names


@dataclass(frozen=True)
class Effect:
    """What a policy does to some cases."""

    counts: ConfusionCounts
    gap: Estimate  # the highest group's rate, less the lowest's
    reviews: int = 0
    cost: float | None = None  # per case
    too_small: tuple[str, ...] = ()  # groups that are not in the gap
    gap_name: str = PARITY_GAP

    @classmethod
    def of(
        cls, point: OperatingPoint, labels: pd.Categorical | None, gap: str, keep: np.ndarray | None = None
    ) -> "Effect":
        """Count what an operating point does. `labels` are by row of the table, and `keep` is by case."""
        cases = np.arange(len(point.sample)) if keep is None else np.flatnonzero(keep)
        members = {} if labels is None else members_of(labels[point.sample.positions[cases]])
        too_small = tuple(name for name, own in members.items() if len(own) < FEW)
        tally = point.tally.at(cases)
        tally = replace(tally, weights=tally.weights and tally.weights.as_sample())
        return cls._of(tally, [own for own in members.values() if len(own) >= FEW], too_small, gap)

    @classmethod
    def with_test(
        cls, chosen: OperatingPoint, tested: OperatingPoint | None, labels: pd.Categorical | None, gap: str
    ) -> tuple["Effect", "Effect | None"]:
        """The test's gap is between the same groups or not known, since otherwise the two could not be compared."""
        first = cls.of(chosen, labels, gap)
        if tested is None:
            return first, None
        compared = []
        if labels is not None:
            names = [name for name in members_of(labels[chosen.sample.positions]) if name not in first.too_small]
            compared = [np.flatnonzero(labels[tested.sample.positions] == name) for name in names]
        are_enough = all(len(own) >= ScoreDistance.FEWEST_IN_A_CELL for own in compared)
        return first, cls._of(tested.tally, compared if are_enough else [], first.too_small, gap)

    @classmethod
    def _of(cls, tally: DecisionOutcomes, groups: list[np.ndarray], too_small: tuple[str, ...], gap: str) -> "Effect":
        between = gap_between([tally.at(members) for members in groups], gap)
        return cls(tally.counts, between, tally.deferred, tally.cost.value, too_small, gap)

    @classmethod
    def of_practice(cls, point: OperatingPoint) -> "Effect | None":
        """Count what current practice does to a point's cases, if it is recorded for them all."""
        if PRACTICE not in point.pairs or not point.is_on_all_cases(PRACTICE):
            return None
        return cls._of(point.baselines[PRACTICE], [], (), PARITY_GAP)

    @property
    def harms(self) -> tuple[Estimate, ...]:
        """Misses and false alarms per 1,000, and the gap in percentage points."""
        errors = self.counts.share("missed").estimate, self.counts.share("false_alarms").estimate
        return *(each.times(PER) for each in errors), self.gap.times(100)


def harms_side_by_side(effects: Sequence[Effect], words: Words) -> dict[str, list[Estimate]]:
    """List the misses, false alarms, gaps and reviews of several policies, by heading.

    The gap and the reviews are there if any has them.
    """
    missed, alarms, gaps = map(list, zip(*(effect.harms for effect in effects), strict=True))
    columns = [(f"{words.miss.many} per {PER:,}", missed), (f"{words.false_alarm.many} per {PER:,}", alarms)]
    if any(gap.is_known for gap in gaps):
        columns.append((f"{effects[0].gap_name} (points)", gaps))
    if any(effect.reviews for effect in effects):
        reviews = [wilson(effect.reviews, effect.counts.rows).times(PER) for effect in effects]
        columns.append((f"reviews per {PER:,}", reviews))
    names = distinct_names(capitalised(name) for name, _ in columns)
    return {name: own for name, (_, own) in zip(names, columns, strict=True)}


@dataclass(frozen=True, repr=False)
class PolicyComparison(ShownAsTable):
    policies: list[Policy]
    effects: list[Effect]
    grouping: Grouping
    apart: list[Policy]  # about other cases, or another outcome

    @classmethod
    def of(
        cls, shortlist: Sequence[Policy], open_analysis: Callable[[str], Analysis], grouping: Grouping, gap: str
    ) -> "PolicyComparison":
        """Compare the policies that fit the last one, on cases that none of them trained on or keeps for its test."""
        last = open_analysis(shortlist[-1].analysis)
        labels = grouping.of(last.table.frame, last.table.units) if grouping.columns else None
        shared, judged = np.ones(len(last.table.frame), bool), {}
        for policy in reversed(shortlist):
            analysis = open_analysis(policy.analysis)
            if not _has_the_same_cases(analysis, last):
                continue
            point = operating_point_of(analysis.sample(policy.settings.score), policy.settings, policy.rule)
            narrowed = shared & np.isin(np.arange(len(shared)), point.sample.positions, kind="table")
            if 2 * narrowed.sum() >= min(shared.sum(), len(point.sample)):
                shared, judged[policy.id] = narrowed, point
        policies = [policy for policy in shortlist if policy.id in judged]
        effects = [
            Effect.of(judged[each.id], labels, gap, shared[judged[each.id].sample.positions]) for each in policies
        ]
        return cls(policies, effects, grouping, [policy for policy in shortlist if policy.id not in judged])

    @property
    def words(self) -> Words:
        return self.policies[-1].settings.words

    @property
    def has_gaps(self) -> bool:
        return all(effect.gap.is_known for effect in self.effects)

    @property
    def figures(self) -> pd.DataFrame:
        """Each policy's harms, rounded as the page shows them. Lower is better."""
        columns = {
            name: [float(rounded(each.value).replace(",", "")) for each in own]
            for name, own in harms_side_by_side(self.effects, self.words).items()
        }
        return pd.DataFrame(columns, pd.Index([policy.name for policy in self.policies], name="option"))

    @property
    def contenders(self) -> pd.DataFrame:
        return self.figures.drop(index=list(self.beaten))

    @property
    def beaten(self) -> dict[str, str]:
        """The policies that are dominated, each with one that dominates it. Of equals, the first stays."""
        figures = self.figures
        staying: list[str] = []
        found = {}
        for name in figures.sum(axis=1).sort_values(kind="stable").index:
            if rivals := [other for other in staying if (figures.loc[other] <= figures.loc[name]).all()]:
                found[name] = rivals[0]
            else:
                staying.append(name)
        return found

    def as_options(self) -> TableSpace:
        options = self.contenders
        if len(options) < 2:
            raise InputError("There is nothing to weigh yet. Shortlist policies that each do better on some count.")
        return TableSpace.checked(options, attributes=list(options), directions=dict.fromkeys(options, "lower"))

    @property
    def table(self) -> pd.DataFrame:
        """A row for each policy: its `misses`, `false_alarms` and `gap` per 1,000, each with `_low` and `_high`."""
        rows = [
            {
                column: number
                for name, harm in zip(("misses", "false_alarms", "gap"), effect.harms, strict=True)
                for column, number in with_ends(name, harm).items()
            }
            for effect in self.effects
        ]
        return pd.DataFrame(rows, pd.Index([policy.name for policy in self.policies], name="policy"))


def _has_the_same_cases(one: Analysis, other: Analysis) -> bool:
    is_alike = (one.config.outcome, one.config.ids) == (other.config.outcome, other.config.ids)
    return is_alike and (one.table is other.table or one.table.frame.equals(other.table.frame))


@dataclass(frozen=True)
class Provenance:
    table: str
    set_up: str  # the id of the latest analysis of the outcome, not counting those that a search added
    settings: CostSettings  # on its sliders
    grouping: Grouping


@dataclass(frozen=True)
class Standing:
    """A policy's place in a comparison."""

    rank: int | None  # None if it was not among the options
    options: int
    people: int
    first: str
    tied: tuple[str, ...] = ()  # others that share the first place

    @property
    def winners(self) -> set[str]:
        return {self.first, *self.tied}


@dataclass(frozen=True)
class Adoption:
    policy: Policy
    rule: str  # in words
    exact_rule: str
    who: str
    why: str
    when: datetime
    provenance: Provenance
    chosen: Effect  # on the rows that it was chosen on
    tested: Effect | None
    test_record: Performance | None
    earlier_looks: int
    standing: Standing | None
    reservations: tuple[str, ...] = ()  # as things stood then
    score: str = ""  # what it is, in words
    beside: str = ""  # the rule in use, on the same cases
    conditions: str = ""  # on which it is adopted
    review: date | None = None
    are_groups_chosen: bool = True  # by the user; a guess at them is tabulated, but raises no caution
    practice: Effect | None = None  # on the test rows, or without any on those that it was chosen on


@dataclass(frozen=True)
class Rejection:
    """The verdict that a score is not to be used."""

    analysis: str
    score: str
    who: str
    why: str
    when: datetime
