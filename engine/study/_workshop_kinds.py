"""What a room can be asked, to compare options or to choose between errors, and how its answers are stored."""

import zlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engine.costs import CostRoom, EitherOr, EitherOrAnswer
from engine.errors import InputError
from engine.preferences import (
    AnswerDecision,
    Answered,
    AnswerEvent,
    Changed,
    CommonScale,
    ElicitationSettings,
    ElicitationState,
    RangeSpace,
    RoomResult,
    TableSpace,
    Undone,
)
from engine.simulators import simulated_answers
from engine.storage import Database, Entry, EventKinds, Person
from engine.study._workshop import Attendee, Workshop

ANSWER_EVENTS: EventKinds[AnswerEvent] = EventKinds({"answered": Answered, "undone": Undone, "changed": Changed})
_EITHER_OR_EVENTS: EventKinds[EitherOrAnswer | Undone] = EventKinds({"chose": EitherOrAnswer, "undone": Undone})


def fold_answers(state: ElicitationState, entries: list[Entry]) -> ElicitationState:
    return state.after(*ANSWER_EVENTS.events(entries))


def choice_entry(now: EitherOr, shown: EitherOr, choice: EitherOrAnswer | None, *, count: int = 1) -> Entry:
    """Make the event for an either-or answer, or without a `choice` for taking back `count` of them."""
    if now != shown:
        raise InputError("The answers were changed in another tab, so this press was not counted.")
    return _EITHER_OR_EVENTS.entry(choice or Undone(count))


def fold_choices(before: EitherOr, entries: list[Entry]) -> EitherOr:
    choices = list(before.choices)
    for event in _EITHER_OR_EVENTS.events(entries):
        if isinstance(event, Undone):
            del choices[-event.count :]
        else:
            choices.append(event)
    return EitherOr(tuple(choices))


class PairWorkshop(Workshop[ElicitationState, RoomResult]):
    def __init__(
        self,
        database: Database,
        study_id: str,
        prefix: str,
        check_listed: Callable[[], object],
        space: Callable[[], TableSpace | RangeSpace],
        settings: ElicitationSettings,
    ) -> None:
        super().__init__(database, study_id, prefix, check_listed)
        self._space, self._settings = space, settings
        self._common_scale = CommonScale(space())

    @property
    def space(self) -> TableSpace | RangeSpace:
        return self._common_scale.start

    def _unanswered(self, person: Person) -> ElicitationState:
        # Were everyone asked the same pairs, the room would share its blind spots.
        seed = self._settings.random_state + zlib.crc32(person.name.encode())
        return ElicitationState(self._common_scale.start, replace(self._settings, random_state=seed))

    def _fold(self, state: ElicitationState, entries: list[Entry]) -> ElicitationState:
        return fold_answers(state, entries)

    def count(self, state: ElicitationState) -> int:
        return len(state.answers)

    def _follow_attributes(self) -> None:
        """Words in the options' text can become an attribute at any time."""
        if (space := self._space()) is not self._common_scale.start:
            self._common_scale = CommonScale(space)
            self._streams.clear()

    def read(self, person: Person, round: int) -> ElicitationState:
        self._follow_attributes()
        return super().read(person, round)

    def attendees(self) -> list[Attendee[ElicitationState]]:
        self._follow_attributes()
        return super().attendees()

    def write(self, person: Person, round: int, decide: AnswerDecision, *, key: str | None = None) -> None:
        self._write(person, round, lambda state: ANSWER_EVENTS.entry(decide(state)), key)

    def simulate(self, name: str, role: str, worth: np.ndarray) -> None:
        """Let a simulated person answer this round's questions by each option's `worth`."""
        plan, person = self.plan, self.join(f"no device: {name}", name, role)
        self.write(person, plan.round, lambda state: simulated_answers(state, worth, plan.questions))

    def _pooled(self, answers: dict[str, tuple[ElicitationState, str]]) -> RoomResult:
        return RoomResult.of(self._common_scale, answers)


class CostWorkshop(Workshop[EitherOr, CostRoom]):
    def _unanswered(self, person: Person) -> EitherOr:
        return EitherOr()

    def _fold(self, state: EitherOr, entries: list[Entry]) -> EitherOr:
        return fold_choices(state, entries)

    def count(self, state: EitherOr) -> int:
        return len(state.choices)

    def write(
        self, person: Person, round: int, shown: EitherOr, choice: EitherOrAnswer | None, *, key: str | None = None
    ) -> None:
        """Store an answer, or without a `choice` take back the latest."""
        self._write(person, round, lambda now: choice_entry(now, shown, choice), key)

    def _pooled(self, answers: dict[str, tuple[EitherOr, str]]) -> CostRoom:
        return CostRoom.of(answers)
