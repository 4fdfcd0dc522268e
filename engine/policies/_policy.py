"""A policy: a score, a frozen rule, and the record of who chose it and why."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from engine._intervals import Estimate
from engine._wording import distinct_names
from engine.costs._prices import Prices
from engine.costs._rules import ACTION_NAMES, Rule
from engine.costs._tally import Counts
from engine.policies._advice import Advice
from engine.policies._findings import exact_rule, headline
from engine.policies._recipe import Ids
from engine.policies._scorers import Scorer
from engine.policies._terms import Terms

UNDECIDED = "not decided"


@dataclass(frozen=True)
class Record:
    """What a rule did on some cases. It is stored, so that an upgrade cannot rewrite it."""

    finding: str
    counts: Counts
    deferred: int
    cost: Estimate  # per case
    savings: dict[str, Estimate]  # per case, by baseline

    @classmethod
    def of(cls, advice: Advice) -> "Record":
        tally = advice.tally
        return cls(headline(advice), tally.counts, tally.deferred, tally.cost, advice.savings)


@dataclass(frozen=True)
class Policy:
    id: str
    name: str
    analysis: str  # its id; the analysis holds the model
    terms: Terms
    rule: Rule
    record: Record  # on the rows that it was chosen on
    who: str
    why: str
    when: datetime


@dataclass(frozen=True)
class Look:
    """One look at the test rows."""

    analysis: str
    terms: Terms
    rule: Rule
    record: Record
    when: datetime


def rule_in_full(scorer: Scorer, rule: Rule) -> str:
    text = (
        f"flag when risk × (cost of a miss) − (1 − risk) × (cost of a false alarm) ≥ {rule.threshold:.17g}"
        if rule.on_gain
        else exact_rule(scorer, rule.threshold)
    )
    if rule.tied_share < 1:
        text += f"; of the cases exactly there, flag {rule.tied_share:.1%}, evenly spread through the table"
    if rule.reviewer:
        text += f"; but review where that is expected to save more than {rule.least_saving:.15g}"
    return text


def decision_columns(
    scorer: Scorer, rule: Rule, scores: np.ndarray, risks: np.ndarray | None, prices: Prices
) -> dict[str, np.ndarray]:
    columns = {"Decision": np.array(ACTION_NAMES, object)[rule.actions(scores, risks, prices)]}
    if not scorer.is_risk:
        columns["Score"] = scorer.as_written(scores)
    if risks is not None:
        columns["Risk"] = risks
    if rule.on_gain and risks is not None:
        columns["Expected saving"] = prices.gain(risks)
    return columns


def beside(table: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """The user's columns keep their names."""
    names = distinct_names([*table.columns, *added.columns])[len(table.columns) :]
    return pd.concat([added.set_axis(names, axis=1).set_axis(table.index), table], axis=1)


def decisions_behind(advice: Advice, ids: Ids | None) -> pd.DataFrame:
    """A row for each case that the page counts."""
    sample = advice.sample
    added = pd.DataFrame(decision_columns(sample.scorer, advice.rule, sample.scores, sample.risks, advice.prices))
    added["Event"] = np.where(sample.events, "yes", "no")
    return beside(sample.columns([ids.column] if ids and ids.one_decision else list(sample.table)), added)
