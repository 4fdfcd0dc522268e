"""Cases with their decisions, from a policy or from a log."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine._intervals import repeating
from engine.costs._costs import Costs
from engine.costs._prices import Prices
from engine.costs._sweep import Sweep
from engine.costs._tally import Tally
from engine.fairness._comparisons import numbered_ids
from engine.policies._advice import Advice
from engine.policies._lens import Lens
from engine.policies._logs import LogRecipe
from engine.policies._rows import Rows, read_labels
from engine.policies._scorers import Scorer
from engine.policies._terms import Words
from engine.tables._table import Table


@dataclass(frozen=True, eq=False)
class Decided:
    table: Table
    positions: np.ndarray  # of each case in the table
    ids: np.ndarray  # numbered; one person's cases share theirs
    tally: Tally
    is_known: np.ndarray  # the outcome
    left_out: dict[str, int]
    words: Words
    scorer: Scorer | None = None
    scores: np.ndarray | None = None
    risks: np.ndarray | None = None
    threshold: float | None = None  # None unless one cut of the scores makes all the decisions
    has_totals: bool = False  # other pages show its counts over all cases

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
            sample.positions,
            sample.rows.units[sample.firsts],
            advice.tally,
            np.ones(len(sample), bool),
            sample.rows.left_out,
            advice.terms.words,
            sample.scorer,
            sample.scores,
            sample.held_out_risks,
            None if rule.on_gain or rule.reviewer else rule.threshold,
            has_totals=True,
        )

    @classmethod
    def of_log(cls, table: Table, recipe: LogRecipe, lens: Lens) -> "Decided":
        frame, everyone = table.frame, np.arange(len(table.frame))
        events, is_known = read_labels(frame, recipe.outcome)
        rows = Rows(everyone, events, numbered_ids(frame[recipe.id]) if recipe.id else everyone)
        scorer, scores, risks, threshold = None, None, None, None
        if recipe.score:
            scorer = Scorer(recipe.score.name, recipe.score)
            rows = rows.without(np.isnan(raw := scorer.raw(frame)), "without a score")
            scores = raw[rows.positions]
            threshold = first_threshold(scorer, scores) if lens.threshold is None else lens.threshold
            flagged, risks = scores >= threshold, scorer.risks(scores)
        else:
            flagged, is_decided = read_labels(frame, recipe.flags)
            rows = rows.without(~is_decided, "without a decision")
            flagged = flagged[rows.positions]
        prices = Prices.of(Costs(false_positive=1, false_negative=lens.worth_of_a_miss))
        tally = Tally(rows.events, flagged.astype(np.int8), prices, ids=repeating(rows.units))
        known = is_known[rows.positions]
        return cls(
            table, rows.positions, rows.units, tally, known, rows.left_out, Words(), scorer, scores, risks, threshold
        )


def first_threshold(scorer: Scorer, scores: np.ndarray) -> float:
    """Until the user sets one: 50% risk, or else the score that flags nearest to half."""
    if scorer.states_risks:
        return scorer.threshold_for(0.5, scores)
    values, counts = np.unique(scores, return_counts=True)
    return float(values[np.abs(np.cumsum(counts) - counts - len(scores) / 2).argmin()])
