"""What a room can be asked: to compare options, or to choose between errors."""

import zlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engine.costs._either_or import Choice, EitherOr
from engine.costs._room import CostRoom
from engine.demos._room import simulated_answers
from engine.preferences._interview import Decision, Interview
from engine.preferences._range_space import RangeSpace
from engine.preferences._room._group import Group
from engine.preferences._room._tastes import Yardstick
from engine.preferences._settings import Settings
from engine.preferences._table_space import TableSpace
from engine.study._database import Database
from engine.study._formats import choice_entry, entry_for, fold_answers, fold_choices
from engine.study._seats import Person
from engine.study._streams import Entry
from engine.study._workshop import Attendee, Workshop


class PairWorkshop(Workshop[Interview, Group]):
    def __init__(
        self,
        database: Database,
        study_id: str,
        prefix: str,
        check_listed: Callable[[], object],
        space: Callable[[], TableSpace | RangeSpace],
        settings: Settings,
    ) -> None:
        super().__init__(database, study_id, prefix, check_listed)
        self._space, self._settings = space, settings
        self._yardstick = Yardstick(space())

    @property
    def space(self) -> TableSpace | RangeSpace:
        return self._yardstick.start

    def _unanswered(self, person: Person) -> Interview:
        # Were everyone asked the same pairs, the room would share its blind spots.
        seed = self._settings.random_state + zlib.crc32(person.name.encode())
        return Interview(self._yardstick.start, replace(self._settings, random_state=seed))

    def _fold(self, state: Interview, entries: list[Entry]) -> Interview:
        return fold_answers(state, entries)

    def count(self, state: Interview) -> int:
        return len(state.answers)

    def _follow_attributes(self) -> None:
        """Words in the options' text can become an attribute at any time."""
        if (space := self._space()) is not self._yardstick.start:
            self._yardstick = Yardstick(space)
            self._streams.clear()

    def read(self, person: Person, round: int) -> Interview:
        self._follow_attributes()
        return super().read(person, round)

    def attendees(self) -> list[Attendee[Interview]]:
        self._follow_attributes()
        return super().attendees()

    def write(self, person: Person, round: int, decide: Decision, *, key: str | None = None) -> None:
        self._write(person, round, lambda interview: entry_for(decide(interview)), key)

    def simulate(self, name: str, role: str, worth: np.ndarray) -> None:
        """For a demo: a person without a device answers this round's questions by each option's `worth`."""
        plan, person = self.plan, self.join(f"no device: {name}", name, role)
        self.write(person, plan.round, lambda interview: simulated_answers(interview, worth, plan.questions))

    def _pooled(self, answers: dict[str, tuple[Interview, str]]) -> Group:
        return Group.of(self._yardstick, answers)


class CostWorkshop(Workshop[EitherOr, CostRoom]):
    def _unanswered(self, person: Person) -> EitherOr:
        return EitherOr()

    def _fold(self, state: EitherOr, entries: list[Entry]) -> EitherOr:
        return fold_choices(state, entries)

    def count(self, state: EitherOr) -> int:
        return len(state.choices)

    def write(
        self, person: Person, round: int, shown: EitherOr, choice: Choice | None, *, key: str | None = None
    ) -> None:
        """No `choice` takes back the latest."""
        self._write(person, round, lambda now: choice_entry(now, shown, choice), key)

    def _pooled(self, answers: dict[str, tuple[EitherOr, str]]) -> CostRoom:
        return CostRoom.of(answers)
