"""What a worker can be asked to do, and what each request gives. `subject` is the id of what it belongs to."""

from dataclasses import dataclass
from typing import Any

from engine.demos._experiments import Experiment
from engine.demos._self_check import Rehearsal, SizeTried
from engine.policies._audit import Audit, AuditSettings, CaseExplanation
from engine.policies._cost_training import Contender
from engine.policies._logs import LogRecipe
from engine.policies._outside._inquiry import Approach
from engine.policies._recipe import Learner, Recipe
from engine.policies._search._results import Search, Wishes
from engine.policies._terms import Terms
from engine.trials._protocol import Protocol
from engine.trials._simulation import Summary


@dataclass(frozen=True)
class Training:
    table: str
    recipe: Recipe
    terms: Terms
    subject: str = ""


@dataclass(frozen=True)
class Scoring:
    """A table, by an uploaded model."""

    table: str
    recipe: LogRecipe
    subject: str = ""


@dataclass(frozen=True)
class Comparing:
    subject: str
    learner: Learner
    terms: Terms


@dataclass(frozen=True)
class Auditing:
    subject: str
    score: str | None
    settings: AuditSettings


@dataclass(frozen=True)
class Explaining:
    subject: str
    score: str | None
    settings: AuditSettings
    position: int


@dataclass(frozen=True)
class Searching:
    subject: str
    wishes: Wishes


@dataclass(frozen=True)
class Sizing:
    """How large a log an outside audit needs."""

    subject: str
    rehearsal: Rehearsal
    approach: Approach
    group: str


@dataclass(frozen=True)
class Rehearsing:
    """A trial that has not started, on a simulator fitted to its history."""

    history: str
    population: str | None
    protocol: Protocol
    subject: str = ""


@dataclass(frozen=True)
class Experimenting:
    subject: str
    world: str
    experiment: Experiment
    runs: int


Request = Training | Scoring | Comparing | Auditing | Explaining | Searching | Sizing | Rehearsing | Experimenting
# By the name that is stored. Training and scoring give the id of the analysis or log that they add.
KINDS: dict[str, tuple[type[Request], Any]] = {
    "training": (Training, str),
    "scoring": (Scoring, str),
    "comparing": (Comparing, list[Contender]),
    "auditing": (Auditing, Audit),
    "explaining": (Explaining, CaseExplanation),
    "searching": (Searching, Search),
    "sizing": (Sizing, list[SizeTried]),
    "rehearsing": (Rehearsing, Summary),
    "experimenting": (Experimenting, list[Summary]),
}


def kind_of(request_type: type) -> str:
    return next(kind for kind, (own, _) in KINDS.items() if own is request_type)
