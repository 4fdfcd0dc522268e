"""A trial at one moment. It never changes: an event gives a new one, and every count is derived from the events."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from numbers import Integral

import numpy as np

from engine.errors import InputError
from engine.trials._actions import UNLISTED
from engine.trials._baseline import Baseline
from engine.trials._choosing import Account, is_breach
from engine.trials._conformal import Calibration
from engine.trials._events import ControlsAdded, Corrected, Enrolled, Event, Lost, Recorded, Stopped, Taken
from engine.trials._protocol import Protocol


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
        """It may yet be a breach, so it holds a place in the budget. A lost case keeps it."""
        return self.departs and not (self.has_safety_outcomes or self.falls_short)


@dataclass(frozen=True, eq=False)
class Ledger:
    protocol: Protocol
    baseline: Baseline
    events: tuple[Event, ...] = ()
    cases: tuple[Case, ...] = ()

    def after(self, *events: Event) -> "Ledger":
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
        return Ledger(self.protocol, self.baseline, (*self.events, *events), tuple(cases))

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
        """By measure, with higher as better, and NaN for one that is not in yet."""
        return np.array([outcomes.get(each.column, np.nan) for each in self.protocol.measures]) * self.protocol.signs

    def _account(self, cases: Sequence[Case]) -> Account:
        breaches, pending = sum(case.is_breach for case in cases), sum(case.is_pending for case in cases)
        return Account(self.protocol.breach_rate, self.protocol.planned, len(cases), breaches, pending)

    @cached_property
    def account(self) -> Account:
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
    def calibration(self) -> Calibration:
        added = (event.rows for event in self.events if isinstance(event, ControlsAdded))
        return reduce(Calibration.plus, added, self.baseline.calibration)

    @property
    def stop(self) -> Stopped | None:
        return next((event for event in self.events if isinstance(event, Stopped)), None)

    @property
    def why_closed(self) -> str:
        """To new cases; empty while it is open."""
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
