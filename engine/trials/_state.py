"""A trial's events, and the state that they add up to. Every count is derived from the events."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cached_property, reduce
from itertools import takewhile
from numbers import Integral
from typing import Literal

import numpy as np

from engine.errors import InputError
from engine.rounding import percent
from engine.tables import folded
from engine.trials._actions import UNLISTED, Standard
from engine.trials._baseline import Baseline
from engine.trials._budget import Escalation, SafetyBudget, cusum, expected_harms, is_breach, observed_harms
from engine.trials._conclusion import TrialResults
from engine.trials._conformal import CalibrationScores
from engine.trials._history import Cell, as_frame
from engine.trials._protocol import Protocol
from engine.trials._safeopt import ActionChoice, Why
from engine.wording import listed

StopCause = Literal["", "harm", "futility"]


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
    who: str = ""  # filled in on reading, since names are stored apart from events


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
    is_unsuited: bool = False  # the history speaks against standard care for this case


@dataclass(frozen=True, eq=False)
class Taken(TrialEvent):
    number: int
    action: int


@dataclass(frozen=True, eq=False)
class Recorded(TrialEvent):
    number: int
    action: int
    outcomes: dict[str, float]  # by column, as they were typed
    day: date | None = None  # on which the new ones were observed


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
    cause: StopCause = ""  # the stopping rule that was met, if any


@dataclass(frozen=True, eq=False)
class ContextCorrected(TrialEvent):
    """What was known of a case, put right, with the standard of care and the limits that follow from it."""

    number: int
    cells: dict[str, Cell]
    standard: int
    bounds: tuple[float, ...]
    thresholds: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class AdverseEvent(TrialEvent):
    """Noted for the safety board. The same term again for a case replaces it, and grade 0 withdraws it."""

    number: int
    term: str
    grade: int  # from 1, mild, to 5, death
    is_serious: bool


@dataclass(frozen=True, eq=False)
class Amended(TrialEvent):
    protocol: Protocol
    approval: str
    reviewed: tuple[str, ...] = ()  # the findings of stopping rules that no longer halt enrolment


@dataclass(frozen=True, eq=False)
class StandardChanged(TrialEvent):
    """Standard care is no longer what the history shows. Until a newer one gives a `baseline`, nobody departs."""

    standard: Standard
    baseline: Baseline | None


@dataclass(frozen=True, eq=False)
class Case:
    enrolled: Enrolled
    action: int  # until it is confirmed, the recommended one
    is_confirmed: bool = False
    outcomes: dict[str, float] = field(default_factory=dict)  # those that are in so far
    has_safety_outcomes: bool = False
    awaits_a_limit: bool = True  # a graded safety outcome is not in yet
    harms: tuple[float, ...] = ()  # by yes/no safety outcome: 1, 0, or NaN until it is in
    expected_harms: tuple[float, ...] = ()  # standard care's cautious risks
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
        return self.departs and self.awaits_a_limit and not self.falls_short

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
    since: int = 0  # the cases enrolled before the present baseline came
    until: int | None = None  # and those before it lapsed, by a change in standard care
    original: "TrialState | None" = None  # at the start, once the protocol or the baseline has changed

    def after(self, *events: TrialEvent) -> "TrialState":
        state, cases = self, list(self.cases)
        for event in events:
            match event:
                case Enrolled():
                    cases.append(state._with_outcomes(Case(event, event.action), {}))
                case Lost(number):
                    cases[number - 1] = replace(cases[number - 1], is_lost=True)
                case Taken(number, action):
                    cases[number - 1] = state._acted(cases, number, action)
                case Recorded(number, action, outcomes) | Corrected(number, action, outcomes):
                    case = state._acted(cases, number, action)
                    case = state._with_outcomes(case, outcomes) if outcomes else case
                    cases[number - 1] = replace(case, is_lost=case.is_lost and not case.is_complete)
                case ContextCorrected(number):
                    cases[number - 1] = state._put_right(cases, event)
                case Amended(protocol):
                    state = replace(state, protocol=protocol, original=self.start)
                case StandardChanged(standard, baseline):
                    state = replace(
                        state,
                        protocol=replace(state.protocol, standard=standard),
                        baseline=baseline or state.baseline,
                        since=len(cases) if baseline else state.since,
                        until=None if baseline else state.until if state.awaits_history else len(cases),
                        original=self.start,
                    )
        return replace(state, events=(*self.events, *events), cases=tuple(cases))

    @property
    def awaits_history(self) -> bool:
        return self.until is not None

    @property
    def start(self) -> "TrialState":
        return self.original or TrialState(self.protocol, self.baseline)

    def by_the_end_of(self, day: date) -> "TrialState":
        """Give the trial as it stood at the end of a day, in this computer's time zone."""
        events = list(takewhile(lambda event: event.when.astimezone().date() <= day, self.events))
        return self if len(events) == len(self.events) else self.start.after(*events)

    def course(self, most: int) -> Iterator["TrialState"]:
        """Give the trial as it stood after each event, or after at most so many that are evenly spread."""
        state, size = self.start, math.ceil(len(self.events) / most) or 1
        for first in range(0, len(self.events), size):
            yield (state := state.after(*self.events[first : first + size]))

    def _put_right(self, cases: list[Case], event: ContextCorrected) -> Case:
        old = cases[event.number - 1]
        enrolled = replace(
            old.enrolled, cells=event.cells, standard=event.standard, bounds=event.bounds, thresholds=event.thresholds
        )
        new = self._with_outcomes(replace(old, enrolled=enrolled), old.outcomes)
        return replace(new, came_past_the_gate=new.departs and self._had_no_room(cases, old))

    def _had_no_room(self, cases: list[Case], case: Case) -> bool:
        """Whether a case that turns out to depart came past the gate.

        Nobody knows just when it was treated, so there must have been room both at enrolment and now.
        """
        if case.departs:
            return case.came_past_the_gate
        return case.enrolled.why == "gate" or not self._account(cases).is_open

    def _acted(self, cases: list[Case], number: int, action: int) -> Case:
        case = cases[number - 1]
        is_past = action != case.enrolled.standard and self._had_no_room(cases, case)
        return replace(case, action=action, is_confirmed=True, came_past_the_gate=is_past)

    def _with_outcomes(self, case: Case, outcomes: dict[str, float]) -> Case:
        protocol, values = self.protocol, self.protocol.oriented(outcomes)
        is_missing = np.isnan(values)
        return replace(
            case,
            outcomes=outcomes,
            has_safety_outcomes=not is_missing[:-1].any(),
            awaits_a_limit=bool(is_missing[:-1][~protocol.is_harm].any()),
            harms=tuple(observed_harms(protocol, values).tolist()),
            expected_harms=tuple(expected_harms(protocol, np.array(case.enrolled.bounds)).tolist()),
            is_complete=not is_missing.any(),
            falls_short=is_breach(protocol, values, np.array(case.enrolled.thresholds)),
        )

    def _account(self, cases: Sequence[Case]) -> SafetyBudget:
        fresh, departures, harms = (
            SafetyBudget.at_the_start(self.protocol),
            [case for case in cases if case.departs],
            [],
        )
        for place, harm in enumerate(fresh.harms):
            pairs = [(case.harms[place], case.expected_harms[place]) for case in departures]
            known = cusum(seen - expected for seen, expected in pairs if not math.isnan(seen))
            excess = cusum((1 if math.isnan(seen) else seen) - expected for seen, expected in pairs)
            harms.append(replace(harm, known=known[-1], excess=excess[-1], peak=max(known)))
        breaches, pending = sum(case.is_breach for case in departures), sum(case.is_pending for case in departures)
        return replace(fresh, enrolled=len(cases), breaches=breaches, pending=pending, harms=tuple(harms))

    @cached_property
    def account(self) -> SafetyBudget:
        return self._account(self.cases)

    @cached_property
    def went_well(self) -> list[int]:
        """The actions from which a further step may be taken."""
        steps = Escalation(self.protocol)
        for case in self.cases[self.since :]:
            if case.departs and case.has_safety_outcomes and case.action != UNLISTED:
                steps.add(case.action, np.subtract(case.harms, case.expected_harms), is_breach=case.is_breach)
        return steps.went_well

    @cached_property
    def results(self) -> TrialResults:
        """The cases that the present baseline speaks for."""
        cases = self.cases[self.since : self.until]
        frame = as_frame([case.enrolled.cells for case in cases], self.baseline.fields)
        recorded = {name: [case.outcomes.get(name, np.nan) for case in cases] for name in self.protocol.outcome_columns}
        return TrialResults(
            self.protocol,
            self.baseline,
            frame,
            self.baseline.forecast(frame),
            np.array([case.enrolled.standard for case in cases], int),
            np.array([case.action for case in cases], int),
            self.protocol.oriented(recorded),
            np.array([case.is_breach for case in cases], bool),
            self.since + 1,
        )

    @cached_property
    def arms(self) -> dict[str, list[Case]]:
        """The cases by what they were given: standard care, then each move away from it, then anything unlisted."""
        periods: list[list[Case]] = [[]]
        for event in self.events:
            if isinstance(event, StandardChanged) and periods[-1]:
                periods.append([])
            elif isinstance(event, Enrolled):
                periods[-1].append(self.cases[event.number - 1])
        return {
            f"{name}, after change {place} in standard care" if place else name: cases
            for place, period in enumerate(periods)
            for name, cases in self._arms_of(period).items()
            if cases
        }

    def _arms_of(self, cases: list[Case]) -> dict[str, list[Case]]:
        actions, by_move = self.protocol.actions, defaultdict(list)
        for case in cases:
            if case.departs and case.action != UNLISTED:
                move = actions.moves(np.array(case.enrolled.standard), np.array(case.action))
                by_move[tuple(move.tolist())].append(case)
        standards = {case.enrolled.standard for case in cases}
        return {
            "standard care": [case for case in cases if not case.departs],
            **{actions.move_text(move, standards): by_move[move] for move in sorted(by_move)},
            actions.text(UNLISTED): [case for case in cases if case.action == UNLISTED],
        }

    @cached_property
    def adverse_events(self) -> list[AdverseEvent]:
        latest = {(each.number, folded(each.term)): each for each in self.events if isinstance(each, AdverseEvent)}
        return [each for each in latest.values() if each.grade]

    @property
    def amendments(self) -> list[Amended]:
        return [event for event in self.events if isinstance(event, Amended)]

    @property
    def past_the_gate(self) -> list[int]:
        return [case.number for case in self.cases if case.came_past_the_gate]

    @property
    def guarantee_holds(self) -> bool:
        return self.account.left >= 0 and not self.past_the_gate

    @cached_property
    def calibration(self) -> CalibrationScores:
        stamps = self.baseline.calibration.stamps + self.since
        first = replace(self.baseline.calibration, stamps=stamps)
        return reduce(CalibrationScores.plus, (event.rows for event in self.controls), first)

    @property
    def controls(self) -> list[ControlsAdded]:
        """Those that were added to the present baseline."""
        recent = takewhile(lambda event: not isinstance(event, StandardChanged), reversed(self.events))
        return [event for event in recent if isinstance(event, ControlsAdded)][::-1]

    @cached_property
    def to_review(self) -> dict[str, StopCause]:
        """The findings that halt enrolment until an amendment says that they have been reviewed."""
        grade, count = self.protocol.stopping.grade, len(self.cases)
        findings: dict[str, StopCause] = {
            f"case {each.number} had {each.term} of grade {each.grade} after a departure": "harm"
            for each in self.adverse_events
            if grade and each.grade >= grade and self.cases[each.number - 1].departs
        }
        if count in self.protocol.futility_looks and count > self.since and self.results.is_futile:
            findings[f"after {count:,} cases, no action can be expected to reach the worthwhile gain"] = "futility"
        reviewed = {finding for each in self.amendments for finding in each.reviewed}
        return {finding: cause for finding, cause in findings.items() if finding not in reviewed}

    @property
    def rule_met(self) -> tuple[StopCause, str]:
        """The stopping rule that halts enrolment, with the reason; or two empty texts."""
        if self.protocol.stopping.for_harm and self.account.is_spent:
            return "harm", "known outcomes have used up a safety budget"
        return next(((cause, finding) for finding, cause in self.to_review.items()), ("", ""))

    @property
    def stop(self) -> Stopped | None:
        return next((event for event in self.events if isinstance(event, Stopped)), None)

    @property
    def why_closed(self) -> str:
        """Why no more cases are enrolled, or "" while the trial is open."""
        if self.stop:
            return "This trial was stopped. Outcomes can still be recorded; going on needs a new trial."
        if len(self.cases) >= self.protocol.planned:
            return f"All {self.protocol.planned:,} planned cases are enrolled. Going on needs an amendment."
        cause, why = self.rule_met
        return cause and f"The rule for stopping for {cause} is met: {why}. Stop the trial, or amend its protocol."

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
        gate = " Every new case gets standard care." if not account.is_open else ""
        if not account.counts_breaches:
            return f"The guarantee is void, because {cause}.{gate}"
        indicative = (account.breaches + account.pending) / account.planned + self.protocol.alpha / 2
        return (
            f"The guarantee is void, because {cause}. As an indication only, breaches, pending cases and the harm that "
            f"breaches can miss add up to {percent(indicative)} of the planned cases.{gate}"
        )
