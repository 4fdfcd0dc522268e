"""A workshop: questions that are open to a room, about pairs of options or about the cost of errors."""

import re
import zlib
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any, Generic, Literal, Protocol, Self, TypeVar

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
from engine.storage import (
    NOT_IN_THE_ROOM,
    Database,
    Entry,
    EventKinds,
    Link,
    Links,
    Person,
    Seats,
    Statement,
    Stream,
    erasure_of_link,
    new_link,
    not_yet_reached,
)
from engine.wording import named

State = TypeVar("State")
Phase = Literal["open", "paused", "finished"]
MOST_PEOPLE = 2_000
MOST_ROUNDS = 9
MOST_ROLES = 12
_ROLE_LENGTH = 40
_NEARLY_ALL = 0.8  # of a round's questions
ANSWER_EVENTS: EventKinds[AnswerEvent] = EventKinds({"answered": Answered, "undone": Undone, "changed": Changed})
_EITHER_OR_EVENTS: EventKinds[EitherOrAnswer | Undone] = EventKinds({"chose": EitherOrAnswer, "undone": Undone})


class Pooled(Protocol):
    """A room's result in one round. Its length is its number of people."""

    def __len__(self) -> int: ...

    def shared_with(self, other: Self) -> tuple[Self, Self]: ...


Result = TypeVar("Result", bound=Pooled)


@dataclass(frozen=True)
class Plan:
    """What the facilitator has set."""

    questions: int
    introduction: str = ""
    roles: tuple[str, ...] = ()
    shows_own_result: bool = True
    phase: Phase = "open"
    round: int = 1
    is_revealed: bool = False
    address: str | None = None  # that the QR code carries
    counted: dict[str, bool] = field(default_factory=dict)  # by participant's id, where the facilitator has said
    prevalence: float = 0.1  # either-or questions use numbers that fit it


@dataclass(frozen=True)
class Attendee(Generic[State]):
    person: Person
    role: str
    is_counted: bool
    rounds: dict[int, State]  # those that they have begun


def checked_roles(typed: str) -> tuple[str, ...]:
    """Read roles from names with commas or semicolons between."""
    names = (" ".join(name.split()) for name in re.split("[,;]", typed))
    roles = tuple({name.casefold(): name for name in names if name}.values())
    if len(roles) > MOST_ROLES or any(len(role) > _ROLE_LENGTH for role in roles):
        raise InputError(f"Give up to {MOST_ROLES} roles of up to {_ROLE_LENGTH} characters, with commas between.")
    return roles


@dataclass(frozen=True)
class _Joined:
    role: str


_PLANS = EventKinds({"plan_set": Plan})
_JOININGS = EventKinds({"joined": _Joined})


def _fold_role(role: str | None, entries: list[Entry]) -> str | None:
    return _JOININGS.latest(role, entries).role


class Workshop(ABC, Generic[State, Result]):
    """Questions that are open to a room. `State` is one person's answers in one round, and `Result` is the room's."""

    def __init__(self, database: Database, study_id: str, prefix: str, check_listed: Callable[[], object]) -> None:
        self._database, self._study_id, self._prefix, self._check_listed = database, study_id, prefix, check_listed
        self.subject = prefix.rpartition("/")[2]
        self.seats = Seats(database, study_id, self.subject)
        self._plan: Stream[Plan | None] = Stream(database, study_id, f"{prefix}/workshop", None, _PLANS.latest)
        self._streams: dict[str, dict[str, Stream[Any]]] = defaultdict(dict)  # by owner, then by name

    @abstractmethod
    def _unanswered(self, person: Person) -> State: ...

    @abstractmethod
    def _fold(self, state: State, entries: list[Entry]) -> State: ...

    @abstractmethod
    def _pooled(self, answers: dict[str, tuple[State, str]]) -> Result:
        """Pool a round's result from each person's answers and role."""

    @abstractmethod
    def count(self, state: State) -> int:
        """How many questions it has dealt with."""

    @property
    def is_planned(self) -> bool:
        return self._plan.read() is not None

    @property
    def is_deleted(self) -> bool:
        """Whether its question or analysis is gone."""
        try:
            self._check_listed()
        except InputError:
            return True
        return False

    @property
    def plan(self) -> Plan:
        return _planned(self._plan.read())

    def open(self, plan: Plan) -> None:
        """Open the workshop, with its link. A workshop that another tab has opened meanwhile stays as it is."""
        self._check_listed()
        entry = replace(_PLANS.entry(plan), with_it=new_link(self._study_id, self.subject))
        self._plan.append(lambda _: entry, key="opening")

    def change(self, *with_it: Statement, **fields: Any) -> None:
        self._revise(lambda plan: replace(plan, **fields), *with_it)

    def _revise(self, change: Callable[[Plan], Plan], *with_it: Statement) -> None:
        self._check_listed()
        self._plan.append(lambda plan: replace(_PLANS.entry(change(_planned(plan))), with_it=with_it))

    def start_round(self, number: int) -> None:
        if number > MOST_ROUNDS:
            raise InputError(f"A workshop has up to {MOST_ROUNDS} rounds. Start another question.")
        self._revise(lambda plan: replace(plan, round=max(number, plan.round), phase="open", is_revealed=False))

    def set_counted(self, person: Person, is_counted: bool) -> None:
        self._revise(lambda plan: replace(plan, counted=plan.counted | {person.id: is_counted}))

    @property
    def link(self) -> Link | None:
        return Links(self._database).to(self._study_id, self.subject)

    def replace_link(self) -> None:
        self.change(*new_link(self._study_id, self.subject))

    def set_address(self, address: str) -> None:
        self.change(not_yet_reached(self._study_id, self.subject), address=address)

    def close_link(self) -> None:
        self.change(erasure_of_link(self._study_id, self.subject))

    def join(self, browser: str, name: str, role: str | None) -> Person:
        plan = self.plan
        if plan.phase == "finished":
            raise InputError("This workshop has finished.")
        if plan.roles and role not in plan.roles:
            raise InputError(f"Choose your role: {named(plan.roles, most=MOST_ROLES, last='or')}.")
        if self.seats.count_people(self._prefix) >= MOST_PEOPLE:
            raise InputError(f"This workshop is full, with {MOST_PEOPLE:,} people. Tell the facilitator.")
        person = self.seats.take(browser, name, has_begun=lambda known: self.count(self.read(known, plan.round)) > 0)
        if not self.has_joined(person):  # coming back changes no role
            self._role(person).append(lambda _: _JOININGS.entry(_Joined(role if role and plan.roles else "")))
        return person

    def has_joined(self, person: Person) -> bool:
        """Whether a person has joined with one of the roles that are on offer now."""
        role, offered = self._role(person).read(), self.plan.roles
        return role is not None and (role in offered or not offered)

    def read(self, person: Person, round: int) -> State:
        return self._answers(person, round).read()

    def _write(self, person: Person, round: int, decide: Callable[[State], Entry], key: str | None) -> None:
        def checked(state: State) -> Entry:
            if (plan := self.plan).phase != "open" or plan.round != round:
                raise InputError(
                    "The facilitator had just paused or ended these questions, so that press was not counted."
                )
            return decide(state)

        self._check_listed()
        self._answers(person, round).append(checked, key=key)

    def attendees(self) -> list[Attendee[State]]:
        """List by name all who have joined, or whose answers came another way. Only streams that grew are read."""
        lengths = self.seats.stream_lengths(self._prefix)
        for gone in set(self._streams) - {person.id for person in lengths}:
            self._streams.pop(gone, None)
        plan = self._plan.read() or Plan(0)
        return [self._attendee(person, lengths[person], plan) for person in sorted(lengths, key=_in_reading_order)]

    def groups(self, attendees: list[Attendee[State]]) -> dict[int, Result]:
        """Pool each round in which two or more people count."""
        counted = [each for each in attendees if each.is_counted]
        pooled = {
            number: self._pooled(
                {each.person.name: (each.rounds[number], each.role) for each in counted if number in each.rounds}
            )
            for number in sorted({number for each in counted for number in each.rounds})
        }
        return {number: result for number, result in pooled.items() if len(result) >= 2}

    def main_results(self, attendees: list[Attendee[State]]) -> list[Result]:
        """List the rounds' results, up to the main one."""
        groups = self.groups(attendees)
        return [result for number, result in groups.items() if number <= self.main_round(attendees, groups)]

    def latest_result(self) -> Result:
        if not (results := self.main_results(self.attendees())):
            raise InputError(
                "A group needs at least 2 participants who have chosen between options. Add their answers."
            )
        return results[-1]

    def main_round(self, attendees: list[Attendee[State]], results: Mapping[int, Result]) -> int:
        """The latest in which half as many people as in the largest have gone nearly as far as in any round."""
        counts = {
            number: [self.count(each.rounds[number]) for each in attendees if each.is_counted and number in each.rounds]
            for number in results
        }
        enough = _NEARLY_ALL * max(median(own) for own in counts.values())
        done = {number: sum(count >= enough for count in own) for number, own in counts.items()}
        return max(number for number in done if 2 * done[number] >= max(done.values()))

    def _attendee(self, person: Person, lengths: dict[str, int], plan: Plan) -> Attendee[State]:
        rounds = {
            number: self._answers(person, number).read_to(length)
            for number in range(1, plan.round + 1)
            if (length := lengths.get(self._round_name(person, number)))
        }
        role = self._role(person).read_to(lengths.get(f"{self._prefix}/{person.id}/seat", 0))
        return Attendee(person, role or "", plan.counted.get(person.id, person.name not in NOT_IN_THE_ROOM), rounds)

    def _round_name(self, person: Person, round: int) -> str:
        return f"{self._prefix}/{person.id}" + (f"/{round}" if round > 1 else "")

    def _answers(self, person: Person, round: int) -> Stream[State]:
        return self._stream(person, self._round_name(person, round), lambda: self._unanswered(person), self._fold)

    def _role(self, person: Person) -> Stream[str | None]:
        return self._stream(person, f"{self._prefix}/{person.id}/seat", lambda: None, _fold_role)

    def _stream(self, person: Person, name: str, start: Callable[[], Any], fold: Callable[..., Any]) -> Stream[Any]:
        own = self._streams[person.id]
        if name not in own:
            own.setdefault(name, Stream(self._database, self._study_id, name, start(), fold, owner=person.id))
        return own[name]


def _planned(plan: Plan | None) -> Plan:
    if plan is None:
        raise InputError("These questions have not been opened to a room yet. Open them on the Workshop page.")
    return plan


def _in_reading_order(person: Person) -> str:
    """Guest 9 before Guest 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(6), person.name.casefold())


def last_two(results: Sequence[Result]) -> tuple[Result, Result] | None:
    """Give the last two rounds, cut down to the people in both, if those are two or more."""
    shared = results[-2].shared_with(results[-1]) if len(results) > 1 else None
    return shared if shared and len(shared[0]) > 1 else None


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
        self._recent: deque[tuple[object, RoomResult]] = deque(maxlen=2)  # every window and the report share these

    @property
    def space(self) -> TableSpace | RangeSpace:
        return self._common_scale.start

    def has_options(self, fewest: int) -> bool:
        return len(self._common_scale.space.distinct) >= fewest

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
        for known, result in list(self._recent):
            if known == answers:
                return result
        self._recent.append((answers, result := RoomResult.of(self._common_scale, answers)))
        return result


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
