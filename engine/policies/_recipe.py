"""What the user has said about a table: where its outcomes and scores are, and how its rows may be used."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

from engine._wording import listed, named
from engine.costs._costs import Costs
from engine.errors import InputError
from engine.models._calibration import Calibration
from engine.models._training import MODEL_NAMES, ModelKind

Scale = Literal["probability", "percent", "points", "margin"]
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
    """By labels, and a row with any other has no outcome; or else by a `cut` of a number."""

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
    scale: Scale = "probability"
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
    found_as: str | None = None  # its name in a search; such a model cannot be trained again from the recipe

    @property
    def name(self) -> str:
        if self.found_as:
            return self.found_as
        return MODEL_NAMES[self.kind] + (f" with {EMPHASIS_NAMES[self.cost_aware.emphasis]}" if self.cost_aware else "")


@dataclass(frozen=True)
class Ids:
    """Rows with one id always stay together. With `one_decision`, they also count as one case."""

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
class Recipe:
    outcome: Outcome
    columns: tuple[ScoreColumn, ...] = ()
    learners: tuple[Learner, ...] = ()
    features: tuple[str, ...] = ()
    calibration: Calibration | Literal["auto", "none"] = "auto"
    ids: Ids | None = None
    split: Split = field(default_factory=Split)
    random_state: int = 0
    other_ids: tuple[str, ...] = ()  # besides `ids`; rows that share one also stay together
    not_ids: tuple[str, ...] = ()  # columns that look like ids, and that the user says are none

    @property
    def is_found(self) -> bool:
        """By a search."""
        return any(learner.found_as for learner in self.learners)

    @property
    def score_names(self) -> list[str]:
        return [*(column.name for column in self.columns), *(learner.name for learner in self.learners)]

    @property
    def trainable(self) -> tuple[Learner, ...]:
        return tuple(learner for learner in self.learners if not learner.found_as)

    @property
    def reserved_columns(self) -> set[object]:
        """Those that can be neither a score nor a feature."""
        own_ids = (self.ids.column, self.ids.time, self.ids.event_time) if self.ids else ()
        return {self.outcome.column, self.split.column, *own_ids, *self.other_ids}

    @property
    def what_draws_the_test(self) -> tuple[object, ...]:
        return self.outcome, self.ids, self.split, self.random_state, self.other_ids

    @property
    def title(self) -> str:
        calibrated = ", calibrated" * (self.calibration not in ("auto", "none"))
        return f"{self.outcome.column}, from {listed(self.score_names, most=2)}{calibrated}"
