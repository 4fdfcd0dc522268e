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
from engine.tables import Translation, as_numbers, folded, has_label
from engine.wording import counted, listed, named, quoted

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
class FollowUp:
    """When each case's follow-up ended. An event counts if it came by the `horizon`."""

    time: str
    horizon: float
    unit: str = ""
    competing: tuple[str, ...] = ()  # the outcome's labels for an event that rules this one out
    differs_by: str | None = None  # a column within whose groups censoring is estimated

    def is_about(self, horizon: float) -> bool:
        """Whether another horizon is this one, as 6 months are 180 days."""
        return abs(horizon / self.horizon - 1) < 0.03

    def span(self, horizon: float | None = None) -> str:
        length = self.horizon if horizon is None else horizon
        if self.unit == "hours" and length > 72 and not length % 24:
            return f"{length / 24:,.6g} days"
        return f"{length:,.6g} {self.unit.removesuffix('s') if length == 1 else self.unit}".strip()


@dataclass(frozen=True)
class Outcome:
    """How a column gives the outcome: by its labels, with any other as unknown, or by a `cut` of a number.

    With `follow_up`, the `others` are the labels of the censored.
    """

    column: str
    events: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    cut: Boundary | None = None
    follow_up: FollowUp | None = None
    weights: str | None = None  # a column of sampling weights
    prevalence: float | None = None  # in the population, for a case-control sample

    @property
    def is_weighted(self) -> bool:
        return bool(self.follow_up or self.weights or self.prevalence)

    @property
    def columns(self) -> list[str]:
        """Every column that the outcomes and their weights are read from."""
        timing = (self.follow_up.time, self.follow_up.differs_by) if self.follow_up else ()
        return list(dict.fromkeys(filter(None, (self.column, *timing, self.weights))))

    @property
    def text(self) -> str:
        """Name the event, as in “Died” within 30 days."""
        is_plain_yes = len(self.events) == 1 and folded(self.events[0]) in ("1", "yes", "y", "true")
        which = "" if is_plain_yes else f" being {self.event_text}"
        return f"{quoted(self.column)}{which}" + (f" within {self.follow_up.span()}" if self.follow_up else "")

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
    horizon: float | None = None  # of its risks, if that is not the outcome's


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
        outcome = self.outcome
        timing = outcome.follow_up and outcome.follow_up.time
        return {outcome.column, timing, outcome.weights, self.split.column, *own_ids, *self.other_ids}

    @property
    def what_draws_the_test(self) -> tuple[object, ...]:
        return self.outcome, self.ids, self.split, self.random_state, self.other_ids

    def relabelled(self, translation: Translation) -> "AnalysisConfig":
        """Give the same set-up for a table with other labels."""
        name, label = translation.name, translation.label

        def optional(column: str | None) -> str | None:
            return column and name(column)

        def labels(old: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(label(self.outcome.column, level) for level in old)

        outcome, ids, split, timing = self.outcome, self.ids, self.split, self.outcome.follow_up
        return replace(
            self,
            outcome=replace(
                outcome,
                column=name(outcome.column),
                events=labels(outcome.events),
                others=labels(outcome.others),
                follow_up=timing
                and replace(
                    timing,
                    time=name(timing.time),
                    competing=labels(timing.competing),
                    differs_by=optional(timing.differs_by),
                ),
                weights=optional(outcome.weights),
            ),
            columns=tuple(replace(column, name=name(column.name)) for column in self.columns),
            features=tuple(map(name, self.features)),
            ids=ids and Ids(name(ids.column), ids.one_decision, optional(ids.time), optional(ids.event_time)),
            split=replace(
                split,
                column=optional(split.column),
                roles={label(split.column or "", level): role for level, role in split.roles.items()},
            ),
            other_ids=tuple(map(name, self.other_ids)),
            not_ids=tuple(map(name, self.not_ids)),
        )

    @property
    def title(self) -> str:
        within = f" within {self.outcome.follow_up.span()}" if self.outcome.follow_up else ""
        calibrated = ", calibrated" if self.calibration not in ("auto", "none") else ""
        return f"{self.outcome.column}{within}, from {listed(self.score_names, most=2)}{calibrated}"


_PLURALS = {
    "child": "children",
    "person": "people",
    "woman": "women",
    "man": "men",
    "foot": "feet",
    "tooth": "teeth",
    "mouse": "mice",
    "life": "lives",
    "wife": "wives",
    "calf": "calves",
    "embolus": "emboli",
    "thrombus": "thrombi",
    "sheep": "sheep",
    "fish": "fish",
    "staff": "staff",
}


@dataclass(frozen=True)
class Noun:
    one: str
    many: str

    @classmethod
    def of(cls, one: str) -> "Noun":
        """Make a noun with a plural that is usually right. The user can correct it."""
        if one.endswith("is") or re.search(r" (of|in|on|to|at|for|with|by|from|that|who) ", one):
            return cls(one, f"cases of {one}")
        first, space, last = one.rpartition(" ")
        if irregular := _PLURALS.get(last.lower()):
            return cls(one, first + space + last[0] + irregular[1:])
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
    def has_no_costs(self) -> bool:
        """Whether the threshold was simply given, so that nothing should be judged by the example's costs."""
        return self.has_example_costs and self.threshold is not None and self.reviewer is None

    def relabelled(self, translation: Translation) -> "CostSettings":
        """Give the same settings for a table with other labels."""
        name, label = translation.name, translation.label
        practice = self.practice and replace(
            self.practice,
            column=name(self.practice.column),
            labels=tuple(label(self.practice.column, level) for level in self.practice.labels),
        )
        cost_columns = {cost: name(column) for cost, column in self.cost_columns.items()}
        return replace(self, score=self.score and name(self.score), practice=practice, cost_columns=cost_columns)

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
