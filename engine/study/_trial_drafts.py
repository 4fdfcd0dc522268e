"""A trial's design before it is locked: saved a step at a time, so that colleagues can open it."""

from dataclasses import dataclass, field

from engine.errors import InputError
from engine.trials import (
    Actions,
    Characteristics,
    Exclusion,
    Measure,
    Protocol,
    Readiness,
    Shift,
    Standard,
    StoppingRules,
    TrialMethod,
    WhatIf,
)


@dataclass(frozen=True)
class Treatment:
    actions: Actions
    context: tuple[str, ...]
    standard: Standard
    exclusions: tuple[Exclusion, ...] = ()


@dataclass(frozen=True)
class Endpoints:
    safety: tuple[Measure, ...]
    objective: Measure
    worthwhile: float = 0


@dataclass(frozen=True)
class TrialDesign:
    planned: int = 200
    alpha: float = 0.1
    largest_step: int | None = 1
    stopping: StoppingRules = field(default_factory=lambda: StoppingRules(for_harm=True))
    shift: Shift = field(default_factory=Shift)
    population: str | None = None  # the name of a table of cases like those to come
    learns_from_history: bool = False
    method: TrialMethod = "adapted"


@dataclass(frozen=True)
class TrialDraft:
    id: str
    name: str
    history: str  # its name among the study's tables
    units: dict[str, str]  # of the history's columns
    version: int = 1  # rises with each saved change
    treatment: Treatment | None = None
    endpoints: Endpoints | None = None
    design: TrialDesign | None = None
    scenarios: tuple[WhatIf, ...] = ()  # empty for the usual ones
    aim: str = ""
    eligibility: str = ""

    @property
    def population(self) -> str | None:
        return self.design.population if self.design else None

    @property
    def protocol(self) -> Protocol:
        treatment, endpoints, design = self.treatment, self.endpoints, self.design
        if not (treatment and endpoints and design):
            raise InputError("This draft is not complete. Save its treatment, its outcomes and its design first.")
        return Protocol(
            treatment.context,
            treatment.actions,
            treatment.standard,
            endpoints.safety,
            endpoints.objective,
            design.alpha,
            design.planned,
            treatment.exclusions,
            design.shift,
            design.learns_from_history,
            design.method,
            largest_step=design.largest_step,
            units=self.units,
            aim=self.aim,
            eligibility=self.eligibility,
            worthwhile=endpoints.worthwhile,
            stopping=design.stopping,
        )


@dataclass(frozen=True)
class DesignEvidence:
    """What a board is shown beside a protocol. It is stored on locking, so the approved protocol keeps its figures."""

    readiness: Readiness | None = None
    notes: tuple[str, ...] = ()  # on the history's rows
    scenarios: tuple[WhatIf, ...] = ()
    characteristics: tuple[Characteristics, ...] = ()
