"""A policy: a score, a frozen rule, and the record of who chose it and why."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from engine.analyses.thresholds import CostSettings, Ids, OperatingPoint, Scorer, beside
from engine.costs import ACTION_NAMES, ConfusionCounts, DecisionRule, PerCaseCosts
from engine.intervals import Estimate


@dataclass(frozen=True)
class Performance:
    """What a rule did on some cases. It is stored, so that an upgrade cannot rewrite it."""

    finding: str
    counts: ConfusionCounts
    deferred: int
    cost: Estimate  # per case
    savings: dict[str, Estimate]  # per case, by baseline


@dataclass(frozen=True)
class Policy:
    id: str
    name: str
    analysis: str  # its id; the analysis holds the model
    settings: CostSettings
    rule: DecisionRule
    record: Performance  # on the rows that it was chosen on
    who: str
    why: str
    when: datetime


@dataclass(frozen=True)
class HoldoutLook:
    """One look at the test rows."""

    analysis: str
    settings: CostSettings
    rule: DecisionRule
    record: Performance
    when: datetime


def decision_columns(
    scorer: Scorer, rule: DecisionRule, scores: np.ndarray, risks: np.ndarray | None, case_costs: PerCaseCosts
) -> dict[str, np.ndarray]:
    columns = {"Decision": np.array(ACTION_NAMES, object)[rule.actions(scores, risks, case_costs)]}
    if not scorer.is_risk:
        columns["Score"] = scorer.as_written(scores)
    if risks is not None:
        columns["Risk"] = risks
    if rule.on_gain and risks is not None:
        columns["Expected saving"] = case_costs.gain(risks)
    return columns


def decisions_behind(point: OperatingPoint, ids: Ids | None) -> pd.DataFrame:
    """A row for each case that the page counts."""
    sample = point.sample
    added = pd.DataFrame(decision_columns(sample.scorer, point.rule, sample.scores, sample.risks, point.case_costs))
    added["Event"] = np.where(sample.events, "yes", "no")
    return beside(sample.columns([ids.column] if ids and ids.one_decision else list(sample.table)), added)
