"""A trial's events, and the state that they add up to. Every count is derived from the events."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property, reduce
from numbers import Integral

import numpy as np

from engine.errors import InputError
from engine.rounding import percent
from engine.trials._actions import UNLISTED
from engine.trials._baseline import Baseline
from engine.trials._conformal import CalibrationScores
from engine.trials._history import Cell
from engine.trials._protocol import Protocol
from engine.trials._safeopt import ActionChoice, SafetyBudget, Why, is_breach
from engine.wording import listed


@dataclass(frozen=True, eq=False)
class ChoiceSnapshot:
    """What a recommendation rested on, by action. Higher is better."""

    safety: np.ndarray  # by outcome too, like `reaches`
    reaches: np.ndarray
    gains: np.ndarray  # in the objective, over standard care
    gain_spreads: np.ndarray
    is_safe: np.ndarray
    is_allowed: np.ndarray

    @classmethod
    def of(cls, choice: ActionChoice, standard: int, allowed: np.ndarray) -> "ChoiceSnapshot | None":
        if (posterior := choice.posterior) is None or choice.reaches is None or choice.is_safe is None:
            return None
        gains, spreads = posterior.means[-1] - posterior.means[-1, standard], np.sqrt(posterior.variances[-1])
        return cls(posterior.means[:-1], choice.reaches, gains, spreads, choice.is_safe, allowed)


@dataclass(frozen=True, eq=False, kw_only=True)
class TrialEvent:
    when: datetime = field(default_factory=lambda: datetime.now(UTC))
    note: str = ""


@dataclass(frozen=True, eq=False)
class Enrolled(TrialEvent):
    number: int
    request: str
    label: str
    cells: dict[str, Cell]
    standard: int
    action: int  # the recommended one
    why: Why
    reason: str
    bounds: tuple[float, ...]  # by safety outcome, with higher as better
    thresholds: tuple[float, ...]
    caution: float
    picture: ChoiceSnapshot | None


@dataclass(frozen=True, eq=False)
class Taken(TrialEvent):
    number: int
    action: int


@dataclass(frozen=True, eq=False)
class Recorded(TrialEvent):
    number: int
    action: int
    outcomes: dict[str, float]  # by column, as they were typed


@dataclass(frozen=True, eq=False)
class Corrected(TrialEvent):
    number: int
    action: int
    outcomes: dict[str, float] | None


@dataclass(frozen=True, eq=False)
class Lost(TrialEvent):
    number: int


@dataclass(frozen=True, eq=False)
class ControlsAdded(TrialEvent):
    rows: CalibrationScores
    latest: float  # the time of the last of them
    fingerprints: list[str]  # so that none is added twice


@dataclass(frozen=True, eq=False)
class Stopped(TrialEvent):
    pass


@dataclass(frozen=True, eq=False)
class Case:
    enrolled: Enrolled
    action: int  # until it is confirmed, the recommended one
    is_confirmed: bool = False
    outcomes: dict[str, float] = field(default_factory=dict)  # those that are in so far
    has_safety_outcomes: bool = False
    is_complete: bool = False
    is_lost: bool = False
    falls_short: bool = False  # of a threshold
    came_past_the_gate: bool = False  # its departure had no room in the budget

    @property
    def number(self) -> int:
        return self.enrolled.number

    @property
    def departs(self) -> bool:
        return self.action != self.enrolled.standard

    @property
    def is_breach(self) -> bool:
        return self.departs and self.falls_short

    @property
    def is_pending(self) -> bool:
        """Whether it may yet be a breach, and so holds a place in the budget. A lost case keeps it."""
        return self.departs and not (self.has_safety_outcomes or self.falls_short)

    def status(self) -> str:
        if self.is_breach:
            return "breach"
        return "recorded" if self.is_complete else "lost" if self.is_lost else "awaited"


@dataclass(frozen=True, eq=False)
class TrialState:
    protocol: Protocol
    baseline: Baseline
    events: tuple[TrialEvent, ...] = ()
    cases: tuple[Case, ...] = ()

    def after(self, *events: TrialEvent) -> "TrialState":
        cases = list(self.cases)
        for event in events:
            match event:
                case Enrolled():
                    cases.append(Case(event, event.action))
                case Lost(number):
                    cases[number - 1] = replace(cases[number - 1], is_lost=True)
                case Taken(number, action):
                    cases[number - 1] = self._acted(cases, number, action)
                case Recorded(number, action, outcomes) | Corrected(number, action, outcomes):
                    cases[number - 1] = self._with_outcomes(self._acted(cases, number, action), outcomes)
        return TrialState(self.protocol, self.baseline, (*self.events, *events), tuple(cases))

    def _acted(self, cases: list[Case], number: int, action: int) -> Case:
        case = cases[number - 1]
        if action == case.enrolled.standard:
            is_past = False
        elif case.departs:
            is_past = case.came_past_the_gate
        else:  # nobody knows just when it was done, so there must have been room both at enrolment and now
            is_past = case.enrolled.why == "gate" or not self._account(cases).is_open
        return replace(case, action=action, is_confirmed=True, came_past_the_gate=is_past)

    def _with_outcomes(self, case: Case, outcomes: dict[str, float] | None) -> Case:
        if not outcomes:
            return case
        values = self.values(outcomes)
        return replace(
            case,
            outcomes=outcomes,
            has_safety_outcomes=not np.isnan(values[:-1]).any(),
            is_complete=not np.isnan(values).any(),
            is_lost=False,
            falls_short=is_breach(values, np.array(case.enrolled.thresholds)),
        )

    def values(self, outcomes: dict[str, float]) -> np.ndarray:
        """Order outcomes by measure, with higher as better, and NaN for one that is not in yet."""
        return np.array([outcomes.get(each.column, np.nan) for each in self.protocol.measures]) * self.protocol.signs

    def _account(self, cases: Sequence[Case]) -> SafetyBudget:
        breaches, pending = sum(case.is_breach for case in cases), sum(case.is_pending for case in cases)
        return SafetyBudget(self.protocol.breach_rate, self.protocol.planned, len(cases), breaches, pending)

    @cached_property
    def account(self) -> SafetyBudget:
        return self._account(self.cases)

    @cached_property
    def went_well(self) -> set[int]:
        """The listed actions of departures whose outcomes were no breach."""
        return {
            case.action for case in self.cases if case.departs and case.has_safety_outcomes and not case.is_breach
        } - {UNLISTED}

    @property
    def past_the_gate(self) -> list[int]:
        return [case.number for case in self.cases if case.came_past_the_gate]

    @property
    def guarantee_holds(self) -> bool:
        return self.account.left >= 0 and not self.past_the_gate

    @cached_property
    def calibration(self) -> CalibrationScores:
        added = (event.rows for event in self.events if isinstance(event, ControlsAdded))
        return reduce(CalibrationScores.plus, added, self.baseline.calibration)

    @property
    def stop(self) -> Stopped | None:
        return next((event for event in self.events if isinstance(event, Stopped)), None)

    @property
    def why_closed(self) -> str:
        """Why no more cases are enrolled, or "" while the trial is open."""
        if self.stop:
            return "This trial was stopped. Outcomes can still be recorded; going on needs a new trial."
        if len(self.cases) >= self.protocol.planned:
            return f"All {self.protocol.planned:,} planned cases are enrolled. Going on needs a new trial."
        return ""

    def case(self, number: object) -> Case:
        if isinstance(number, bool) or not isinstance(number, Integral) or not 1 <= int(number) <= len(self.cases):
            known = f"The cases run from 1 to {len(self.cases):,}." if self.cases else "None has been enrolled yet."
            raise InputError(f"There is no case {number!r}, so nothing was changed. {known}")
        return self.cases[int(number) - 1]

    def enrolled_by(self, request: str) -> Enrolled | None:
        return next((case.enrolled for case in reversed(self.cases) if case.enrolled.request == request), None)

    def why_void(self) -> str:
        if self.guarantee_holds:
            return ""
        account, numbers = self.account, self.past_the_gate
        cause = "a correction shows that the budget is overspent"
        if numbers:
            cause = (
                f"{'case' if len(numbers) == 1 else 'cases'} {listed(numbers)} left standard care with no room in the "
                "budget"
            )
        indicative = (account.breaches + account.pending) / account.planned + self.protocol.alpha / 2
        return (
            f"The guarantee is void, because {cause}. As an indication only, breaches, pending cases and the harm that "
            f"breaches can miss add up to {percent(indicative)} of the planned cases."
            + (" Every new case gets standard care." if not account.is_open else "")
        )
