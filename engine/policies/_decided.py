"""Cases with their decisions, from a policy or from a log, and the way that they are looked at."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from engine._wording import named, quoted
from engine.costs._costs import Costs
from engine.costs._prices import Prices
from engine.costs._sweep import Sweep
from engine.costs._tally import Tally
from engine.errors import InputError
from engine.fairness._groups import Grouping
from engine.fairness._outcomes import Group, group_outcomes
from engine.policies._advice import Advice
from engine.policies._guesses import group_columns, likely_group, names_a_group, number_columns
from engine.policies._logs import LogRecipe
from engine.policies._recipe import Outcome
from engine.policies._rows import Rows
from engine.policies._scorers import Scorer
from engine.policies._terms import Words
from engine.tables._labels import has_label
from engine.tables._reading import Table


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


@dataclass(frozen=True, eq=False)
class Decided:
    table: Table
    positions: np.ndarray  # of each case in the table
    tally: Tally
    is_known: np.ndarray  # the outcome
    left_out: dict[str, int]
    words: Words
    scorer: Scorer | None = None
    scores: np.ndarray | None = None
    risks: np.ndarray | None = None
    threshold: float | None = None  # None unless one cut of the scores makes all the decisions
    has_related_cases: bool = False

    @cached_property
    def looks_reversed(self) -> bool:
        if self.scores is None or len(np.unique(events := self.tally.events[self.is_known])) < 2:
            return False
        return Sweep.of(events, self.scores[self.is_known]).auc.high < 0.5

    @classmethod
    def of_advice(cls, advice: Advice, table: Table) -> "Decided":
        sample, rule = advice.sample, advice.rule
        return cls(
            table,
            sample.rows.positions[sample.firsts],
            advice.tally,
            np.ones(len(sample), bool),
            sample.rows.left_out,
            advice.terms.words,
            sample.scorer,
            sample.scores,
            sample.held_out_risks,
            None if rule.on_gain or rule.reviewer else rule.threshold,
            sample.has_related_cases,
        )

    @classmethod
    def of_log(cls, table: Table, recipe: LogRecipe, lens: Lens) -> "Decided":
        frame, everyone = table.frame, np.arange(len(table.frame))
        events, is_known = _marked(frame, recipe.outcome)
        rows, scorer, scores, risks, threshold = Rows(everyone, events, everyone), None, None, None, None
        if recipe.score:
            scorer = Scorer(recipe.score.name, recipe.score)
            rows = rows.without(np.isnan(raw := scorer.raw(frame)), "without a score")
            scores = raw[rows.positions]
            threshold = first_threshold(scorer, scores) if lens.threshold is None else lens.threshold
            flagged, risks = scores >= threshold, scorer.risks(scores)
        else:
            flagged, is_decided = _marked(frame, recipe.flags)
            rows = rows.without(~is_decided, "without a decision")
            flagged = flagged[rows.positions]
        prices = Prices.of(Costs(false_positive=1, false_negative=lens.worth_of_a_miss))
        tally = Tally(rows.events, flagged.astype(np.int8), prices)
        known = is_known[rows.positions]
        return cls(table, rows.positions, tally, known, rows.left_out, Words(), scorer, scores, risks, threshold)


def _marked(frame: pd.DataFrame, labels: Outcome | None) -> tuple[np.ndarray, np.ndarray]:
    """Which rows say yes, and which say anything."""
    if labels is None:
        return np.zeros(len(frame), bool), np.zeros(len(frame), bool)
    column = frame[labels.column]
    return has_label(column, labels.events), has_label(column, (*labels.events, *labels.others))


def first_threshold(scorer: Scorer, scores: np.ndarray) -> float:
    """Until the user sets one: 50% risk, or else the score that flags nearest to half."""
    if scorer.states_risks:
        return scorer.threshold_for(0.5, scores)
    values, counts = np.unique(scores, return_counts=True)
    return float(values[np.abs(np.cumsum(counts) - counts - len(scores) / 2).argmin()])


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
