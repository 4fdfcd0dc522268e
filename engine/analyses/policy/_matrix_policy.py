"""A cost matrix with its model, as a policy for new cases."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
import pandas as pd

from engine.analyses.policy._policy import Application
from engine.analyses.thresholds import UNDECIDED, ClassModel, beside
from engine.costs import CostMatrix
from engine.intervals import Estimate
from engine.tables import Replay, Table, check_units, not_judged, why_unusable, with_columns


@dataclass(frozen=True, eq=False)
class MatrixPolicy:
    id: str
    name: str
    table: str  # its name in the study
    matrix: CostMatrix
    model: ClassModel
    counts: list[list[int]]  # of that table's cases, by truth and action
    costs: list[tuple[str, Estimate]]  # per case: its own first, then simpler rules'
    who: str
    why: str
    when: datetime


@dataclass(frozen=True)
class MatrixAdoption:
    policy: str  # its id
    policy_name: str
    who: str
    why: str
    when: datetime
    conditions: str = ""
    review: date | None = None


def apply_matrix_policy(
    policy: MatrixPolicy, first: Table, table: pd.DataFrame, units: Mapping[str, str]
) -> Application:
    """Take each case's cheapest action. One unlike those of the `first` table is not decided, with the reason."""
    replay, columns, matrix = Replay.of(table, units, first.steps), policy.model.columns, policy.matrix
    frame = with_columns(replay.frame, columns)
    reasons = replay.outside
    if policy.model.encoder:
        check_units(replay.units, {name: first.units.get(name, "") for name in columns})
        reasons = np.where(reasons == "", why_unusable(frame, first.frame[columns]), reasons)
    chances = policy.model.probabilities(frame)
    is_unreadable = (reasons == "") & np.isnan(chances).any(axis=1)
    reasons = np.where(is_unreadable, "its probabilities are blank, or do not add up to 1 or 100", reasons)
    chances[is_undecided := reasons != ""] = np.nan
    actions = np.where(is_undecided, UNDECIDED, np.array(matrix.actions, object)[matrix.decide(chances)])
    added = pd.DataFrame(chances, columns=[f"Probability of {name}" for name in matrix.classes])
    added.insert(0, "Decision", actions)
    cautions = []
    if is_undecided.any():
        added.insert(1, "Why not decided", reasons)
        cautions.append(not_judged("decided", table.index[is_undecided], reasons[is_undecided]))
    return Application(beside(table, added), added["Decision"].value_counts().to_dict(), cautions)
