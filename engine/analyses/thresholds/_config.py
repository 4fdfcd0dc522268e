"""What the user has set: where a table's outcomes and scores are, and the costs, words and limits."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Literal

import numpy as np
import pandas as pd

from engine.costs import Costs, Limits, PerCaseCosts, Reviewer
from engine.errors import InputError
from engine.intervals import Estimate
from engine.models import MODEL_NAMES, CalibrationMethod, ModelKind
from engine.tables import as_numbers, has_label
from engine.wording import counted, listed, named

ScoreScale = Literal["probability", "percent", "points", "margin"]
Emphasis = Literal["class_weights", "row_weights", "resampling", "smooth_cost"]
EMPHASIS_NAMES: dict[Emphasis, str] = {
    "class_weights": "class weights",
    "row_weights": "per-row weights",
    "resampling": "resampling",
    "smooth_cost": "the smooth cost loss",
}


class Role(IntEnum):
    TRAIN = 0
    CALIBRATE = 1
    CHOOSE = 2
    TEST = 3


def check_features(features: Sequence[str]) -> None:
    if not features:
        raise InputError("A model needs something to learn from. Choose at least one feature.")


@dataclass(frozen=True)
class Boundary:
    at: float
    is_under: bool  # otherwise the event is at least this


@dataclass(frozen=True)
class Outcome:
    """How a column gives the outcome: by its labels, with any other as unknown, or by a `cut` of a number."""

    column: str
    events: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    cut: Boundary | None = None

    @property
    def event_text(self) -> str:
        if self.cut is None:
            return named(self.events, last="or")
        return f"{'under' if self.cut.is_under else 'at least'} {self.cut.at:,.15g}"


@dataclass(frozen=True)
class ScoreColumn:
    name: str
    scale: ScoreScale = "probability"
    rises: bool = True  # with the risk of the event


@dataclass(frozen=True)
class CostAware:
    emphasis: Emphasis
    costs: Costs
    cost_columns: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Learner:
    kind: ModelKind
    cost_aware: CostAware | None = None
    found_as: str | None = None  # its name in a search; such a model cannot be trained again from its configuration

    @property
    def name(self) -> str:
        if self.found_as:
            return self.found_as
        return MODEL_NAMES[self.kind] + (f" with {EMPHASIS_NAMES[self.cost_aware.emphasis]}" if self.cost_aware else "")


@dataclass(frozen=True)
class Ids:
    """The column that says whose each row is.

    Rows with one id always stay together. With `one_decision`, they also count as one case.
    """

    column: str
    one_decision: bool = True
    time: str | None = None  # without it, rows are in the order of the table
    event_time: str | None = None


@dataclass(frozen=True)
class Split:
    """A random `test_share`, or else the user's own column. A label without a role is left out."""

    test_share: float = 0.25
    column: str | None = None
    roles: dict[str, Role] = field(default_factory=dict)

    @property
    def has_a_test(self) -> bool:
        return Role.TEST in self.roles.values() if self.column else self.test_share > 0


@dataclass(frozen=True)
class AnalysisConfig:
    outcome: Outcome
    columns: tuple[ScoreColumn, ...] = ()
    learners: tuple[Learner, ...] = ()
    features: tuple[str, ...] = ()
    calibration: CalibrationMethod | Literal["auto", "none"] = "auto"
    ids: Ids | None = None
    split: Split = field(default_factory=Split)
    random_state: int = 0
    other_ids: tuple[str, ...] = ()  # besides `ids`; rows that share one also stay together
    not_ids: tuple[str, ...] = ()  # columns that look like ids, and that the user says are none

    @property
    def is_found(self) -> bool:
        """Whether the FEU search produced this model."""
        return any(learner.found_as for learner in self.learners)

    @property
    def score_names(self) -> list[str]:
        return [*(column.name for column in self.columns), *(learner.name for learner in self.learners)]

    @property
    def trainable(self) -> tuple[Learner, ...]:
        return tuple(learner for learner in self.learners if not learner.found_as)

    @property
    def reserved_columns(self) -> set[object]:
        """The columns that can be neither a score nor a feature."""
        own_ids = (self.ids.column, self.ids.time, self.ids.event_time) if self.ids else ()
        return {self.outcome.column, self.split.column, *own_ids, *self.other_ids}

    @property
    def what_draws_the_test(self) -> tuple[object, ...]:
        return self.outcome, self.ids, self.split, self.random_state, self.other_ids

    @property
    def title(self) -> str:
        calibrated = ", calibrated" if self.calibration not in ("auto", "none") else ""
        return f"{self.outcome.column}, from {listed(self.score_names, most=2)}{calibrated}"


@dataclass(frozen=True)
class Noun:
    one: str
    many: str

    @classmethod
    def of(cls, one: str) -> "Noun":
        """Make a noun with a plural that is usually right. The user can correct it."""
        if one.endswith("is") or re.search(r" (of|in|on|to|at|for|with|by|from|that|who) ", one):
            return cls(one, f"cases of {one}")
        if one.endswith("y") and one[-2:-1] not in "aeiou":
            return cls(one, f"{one[:-1]}ies")
        return cls(one, one + ("es" if one.endswith(("s", "x", "ch", "sh")) else "s"))


@dataclass(frozen=True)
class Words:
    case: Noun = Noun("case", "cases")
    miss: Noun = Noun("miss", "misses")
    false_alarm: Noun = Noun("false alarm", "false alarms")
    unit: str = ""


@dataclass(frozen=True)
class Practice:
    """What is done today: flagging where `column` has one of the `labels`, or else from a `threshold`."""

    column: str
    labels: tuple[str, ...] = ()
    threshold: float | None = None
    rises: bool = True
    blank_is_no_flag: bool = False  # otherwise what was done there is not known

    def flags(self, column: pd.Series) -> np.ndarray:
        if self.threshold is None:
            return has_label(column, self.labels)
        values = as_numbers(column, purpose="compared with a threshold")
        return values >= self.threshold if self.rises else values <= self.threshold


@dataclass(frozen=True)
class CostSource:
    """The either-or answers that a miss's cost was taken from."""

    ratio: Estimate  # one person's, with its 80% interval, or a room's, with its middle half
    people: int = 1


@dataclass(frozen=True)
class CostSettings:
    costs: Costs = field(default_factory=lambda: Costs(false_positive=1, false_negative=5))
    words: Words = field(default_factory=Words)
    score: str | None = None  # by default the first
    by_formula: bool = False  # and not by the cheapest cut on the rows
    threshold: float | None = None  # set by hand
    limits: Limits = field(default_factory=Limits)
    reviewer: Reviewer | None = None
    cost_columns: dict[str, str] = field(default_factory=dict)  # by the cost that each replaces
    practice: Practice | None = None
    source: CostSource | None = None  # it no longer applies once the costs are moved
    costs_are_confirmed: bool = False

    @property
    def has_example_costs(self) -> bool:
        return self.costs == CostSettings().costs and not (self.costs_are_confirmed or self.source or self.cost_columns)

    @property
    def without_a_rule(self) -> "CostSettings":
        """These settings, reduced to what judges a rule whichever way it was found."""
        return replace(self, score=None, by_formula=False, threshold=None, limits=Limits(), reviewer=None)


def case_costs_in(frame: pd.DataFrame, costs: Costs, cost_columns: Mapping[str, str]) -> PerCaseCosts:
    """A blank cost is NaN."""
    per_case = {cost: as_numbers(frame[column], purpose="a cost") for cost, column in cost_columns.items()}
    case_costs = PerCaseCosts.of(costs, **per_case)
    if len(swapped := frame.index[np.broadcast_to((case_costs.false_alarm < 0) & (case_costs.miss < 0), len(frame))]):
        raise InputError(
            f"In {counted(len(swapped), 'row')} ({listed(swapped[:3], total=len(swapped))}) both errors cost less "
            "than being right. The cost columns are probably swapped, or hold benefits. Give harms as positive numbers."
        )
    return case_costs


def lacks_a_cost(frame: pd.DataFrame, cost_columns: Mapping[str, str]) -> np.ndarray:
    return frame[list(set(cost_columns.values()))].isna().any(axis=1).to_numpy()
