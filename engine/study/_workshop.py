"""A workshop: questions that are open to a room, about pairs of options or about the cost of errors."""

import re
import zlib
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from statistics import median
from typing import Any, Generic, Literal, Protocol, Self, TypeVar, cast

import numpy as np

from engine.costs import CostRoom, Dilemma, EitherOr, EitherOrAnswer
from engine.errors import InputError
from engine.preferences import (
    AnswerDecision,
    Answered,
    AnswerEvent,
    Changed,
    CommonScale,
    ElicitationSettings,
    ElicitationState,
    Question,
    RangeSpace,
    RoomResult,
    TableSpace,
    Undone,
    Verdict,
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
from engine.study._survey import Joining, Survey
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
    survey: Survey = field(default_factory=Survey)

    @property
    def total(self) -> int:
        """The questions for each person, with any repeat."""
        return self.questions + self.survey.has_repeat

    @property
    def is_over(self) -> bool:
        return self.phase == "finished" or self.survey.is_past_its_date


Asked = Question | Dilemma


@dataclass(frozen=True)
class Reply:
    verdict: str  # one of the workshop's `replies`, or "undo"
    seconds: float | None = None


@dataclass(frozen=True)
class Attendee(Generic[State]):
    person: Person
    joining: Joining
    is_counted: bool
    rounds: dict[int, State]  # those that they have begun

    @property
    def role(self) -> str:
        return self.joining.role


def checked_roles(typed: str) -> tuple[str, ...]:
    """Read roles from names with commas or semicolons between."""
    names = (" ".join(name.split()) for name in re.split("[,;]", typed))
    roles = tuple({name.casefold(): name for name in names if name}.values())
    if len(roles) > MOST_ROLES or any(len(role) > _ROLE_LENGTH for role in roles):
        raise InputError(f"Give up to {MOST_ROLES} roles of up to {_ROLE_LENGTH} characters, with commas between.")
    return roles


@dataclass(frozen=True)
class _PictureSet:
    row: int
    picture: str  # a JPEG in Base64, or nothing to remove it


_PLANS = EventKinds({"plan_set": Plan})
_JOININGS = EventKinds({"joined": Joining})
_PICTURES = EventKinds({"picture_set": _PictureSet})


def _fold_pictures(pictures: dict[int, str], entries: list[Entry]) -> dict[int, str]:
    pictures = pictures | {event.row: event.picture for event in _PICTURES.events(entries)}
    return {row: picture for row, picture in pictures.items() if picture}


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
    def _pooled(self, answers: dict[str, tuple[State, str]], background: dict[str, dict[str, str]]) -> Result:
        """Pool a round's result from each person's answers and role, and their background answers."""

    @abstractmethod
    def _next(self, state: State, person: Person, plan: Plan) -> Asked | None: ...

    @abstractmethod
    def _answer(self, state: State, asked: Any, reply: Reply, plan: Plan) -> Entry: ...

    @abstractmethod
    def replies(self, plan: Plan) -> tuple[str, ...]:
        """The answers that a participant may give."""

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

    def set_survey(self, survey: Survey) -> None:
        def revised(plan: Plan) -> Plan:
            texts = dict.fromkeys([*plan.survey.earlier_consents, plan.survey.consent])
            earlier = tuple(text for text in texts if text and text != survey.consent)
            return replace(plan, survey=replace(survey, earlier_consents=earlier))

        self._revise(revised)

    def last_heard(self) -> dict[str, datetime]:
        """By participant's id, when they last joined or answered."""
        return self.seats.last_heard(self._prefix)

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

    def is_full(self, plan: Plan) -> bool:
        most = min(plan.survey.quota or MOST_PEOPLE, MOST_PEOPLE)
        return self.seats.count_names() >= most and self.seats.count_people(self._prefix) >= most  # the first is quick

    def join(
        self,
        browser: str,
        name: str,
        role: str | None,
        *,
        consent: str = "",
        background: Mapping[str, str] | None = None,
    ) -> Person:
        """Seat a person who agreed to that version of the `consent`. If they may not join, nothing is stored."""
        plan, answers = self.plan, dict(background or {})
        if plan.is_over:
            raise InputError("This workshop has finished.")
        if consent != plan.survey.consent_version:
            raise InputError("The present text of the consent has not been agreed to. Read it, then agree.")
        if not plan.survey.is_answered_by(answers) or plan.survey.screens_out(answers):
            raise InputError("The background questions must all have an answer that makes a person eligible.")
        if plan.roles and role not in plan.roles:
            raise InputError(f"Choose your role: {named(plan.roles, most=MOST_ROLES, last='or')}.")
        if self.is_full(plan) and not self.may_return(browser, name):
            raise InputError("This workshop is full. Tell the facilitator.")
        person = self.seats.take(browser, name, has_begun=lambda known: self.count(self.read(known, plan.round)) > 0)

        def joining(earlier: Joining | None) -> Entry:
            earlier = earlier or Joining()
            is_same_consent = consent in ("", earlier.consent) and earlier.when and not earlier.has_withdrawn
            when = earlier.when if is_same_consent else datetime.now(UTC)
            own_role = role if role and plan.roles else ""
            return _JOININGS.entry(Joining(own_role, consent or earlier.consent, earlier.background | answers, when))

        if not self.has_joined(person, plan):  # coming back changes nothing
            self._joining(person).append(joining)
        return person

    def may_return(self, browser: str, name: str | None = None) -> bool:
        """Whether someone who has joined before, by that name or any, could carry on at this device."""
        holder = self.seats.holder(browser)
        people = [*self.seats.awaited(browser), *filter(None, [holder])]
        if name is not None:
            typed = " ".join(name.split()).casefold()
            people = [each for each in people if typed == each.name.casefold() or (not typed and each == holder)]
        return any(self._joining(each).read() for each in people)

    def withdraw(self, person: Person) -> bool:
        """Stop counting someone who no longer agrees or is no longer eligible, and say whether they had joined."""
        if self._joining(person).read() is None:
            return False
        self._joining(person).append(lambda earlier: _JOININGS.entry(replace(earlier or Joining(), has_withdrawn=True)))
        return True

    def has_joined(self, person: Person, plan: Plan | None = None) -> bool:
        """Whether a person has joined on the terms that hold now: the roles, the consent and the questions."""
        joining, plan = self._joining(person).read(), plan or self.plan
        return bool(
            joining
            and plan.survey.admits(joining)
            and (joining.role in plan.roles or not plan.roles)
            and plan.survey.consent_version in ("", joining.consent)
            and plan.survey.is_answered_by(joining.background)
        )

    def asked(self, state: State, person: Person, plan: Plan) -> Asked | None:
        """The person's open question, or None if they are through."""
        return self._next(state, person, plan) if self.count(state) < plan.total else None

    def mark(self, state: State, asked: Asked | None) -> str:
        """Identify what a page shows, so that a press can only reach the question that it was made on."""
        return f"{self.count(state)}-{zlib.crc32(repr(asked).encode()):x}"

    def reply(self, person: Person, round: int, mark: str, reply: Reply, *, key: str) -> None:
        """Store an answer, or take back the latest for "undo". The same `key` again adds nothing."""

        def decide(state: State, plan: Plan) -> Entry:
            if mark != self.mark(state, self.asked(state, person, plan)):
                raise InputError("That question was already dealt with, so this press was not counted.")
            return self._entry(state, person, reply, plan)

        self._write(person, round, decide, key)

    def _entry(self, state: State, person: Person, reply: Reply, plan: Plan) -> Entry:
        if reply.verdict == "undo" and self.count(state):
            return ANSWER_EVENTS.entry(Undone())
        if reply.verdict not in self.replies(plan) or (asked := self.asked(state, person, plan)) is None:
            raise InputError(f"{reply.verdict!r} is no answer to this question.")
        return self._answer(state, asked, reply, plan)

    def rehearsed(self, person: Person, verdicts: Sequence[str], plan: Plan) -> State:
        """Give the state after some answers, and store nothing."""
        state = self._unanswered(person)
        for verdict in verdicts:
            state = self._fold(state, [self._entry(state, person, Reply(verdict), plan)])
        return state

    def read(self, person: Person, round: int) -> State:
        return self._answers(person, round).read()

    def _write(self, person: Person, round: int, decide: Callable[[State, Plan], Entry], key: str | None) -> None:
        def checked(state: State) -> Entry:
            if (plan := self.plan).phase != "open" or plan.round != round or plan.is_over:
                raise InputError(
                    "The facilitator had just paused or ended these questions, so that press was not counted."
                )
            return decide(state, plan)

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
                {each.person.name: (each.rounds[number], each.role) for each in counted if number in each.rounds},
                {each.person.name: each.joining.background for each in counted},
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
        joining = self._joining(person).read_to(lengths.get(f"{self._prefix}/{person.id}/seat", 0))
        joining = joining or Joining()
        is_wanted = plan.counted.get(person.id, person.name not in NOT_IN_THE_ROOM)
        return Attendee(person, joining, is_wanted and plan.survey.admits(joining), rounds)

    def _round_name(self, person: Person, round: int) -> str:
        return f"{self._prefix}/{person.id}" + (f"/{round}" if round > 1 else "")

    def _answers(self, person: Person, round: int) -> Stream[State]:
        return self._stream(person, self._round_name(person, round), lambda: self._unanswered(person), self._fold)

    def _joining(self, person: Person) -> Stream[Joining | None]:
        return self._stream(person, f"{self._prefix}/{person.id}/seat", lambda: None, _JOININGS.latest)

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
        name_column: str | None,
    ) -> None:
        super().__init__(database, study_id, prefix, check_listed)
        self._space, self._settings, self.name_column = space, settings, name_column
        self._common_scale = CommonScale(space())
        self._pictures: Stream[dict[int, str]] = Stream(database, study_id, f"{prefix}/pictures", {}, _fold_pictures)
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
        self._write(person, round, lambda state, _: ANSWER_EVENTS.entry(decide(state)), key)

    def simulate(self, name: str, role: str, worth: np.ndarray) -> None:
        """Let a simulated person answer this round's questions by each option's `worth`."""
        plan, person = self.plan, self.join(f"no device: {name}", name, role)
        self.write(person, plan.round, lambda state: simulated_answers(state, worth, plan.questions))

    def _pooled(
        self, answers: dict[str, tuple[ElicitationState, str]], background: dict[str, dict[str, str]]
    ) -> RoomResult:
        for known, result in list(self._recent):
            if known == (answers, background):
                return result
        self._recent.append(((answers, background), result := RoomResult.of(self._common_scale, answers, background)))
        return result

    def _next(self, state: ElicitationState, person: Person, plan: Plan) -> Question | None:
        answered, blocks = {frozenset((each.first, each.second)) for each in state.answers}, plan.survey.design
        if len(state.answers) >= plan.questions and len(answered) == len(state.answers):  # nothing was repeated yet
            return Question(state.answers[0].second, state.answers[0].first)
        if not blocks:
            return state.ask()
        # Each person has the block's pairs in an order, and on sides, of their own.
        rng = np.random.default_rng(zlib.crc32(person.name.encode()))
        pairs = rng.permuted(rng.permutation(blocks[rng.integers(len(blocks))]), axis=1).tolist()
        return next((Question(*pair) for pair in pairs if frozenset(pair) not in answered), None)

    def replies(self, plan: Plan) -> tuple[str, ...]:
        return "first", "equal", "second", *(["neither"] if plan.survey.offers_neither else []), "skip"

    def _answer(self, state: ElicitationState, asked: Question, reply: Reply, plan: Plan) -> Entry:
        verdict = cast(Verdict, "skip" if reply.verdict == "neither" else reply.verdict)
        (answer,) = state.answered([(asked.first, asked.second, verdict)]).answers
        is_neither = reply.verdict == "neither" if plan.survey.offers_neither else None
        return ANSWER_EVENTS.entry(Answered((replace(answer, seconds=reply.seconds, is_neither=is_neither),)))

    @property
    def pictures(self) -> dict[int, str]:
        """By row, an option's picture as a JPEG in Base64."""
        return self._pictures.read()

    def set_picture(self, row: int, picture: str) -> None:
        self._check_listed()
        self._pictures.append(lambda _: _PICTURES.entry(_PictureSet(row, picture)))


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
        self._write(person, round, lambda now, _: choice_entry(now, shown, choice), key)

    def _pooled(self, answers: dict[str, tuple[EitherOr, str]], _background: dict[str, dict[str, str]]) -> CostRoom:
        return CostRoom.of(answers)

    def _next(self, state: EitherOr, _person: Person, plan: Plan) -> Dilemma:
        return state.ask(plan.prevalence)

    def replies(self, _plan: Plan) -> tuple[str, ...]:
        return "first", "second"

    def _answer(self, _state: EitherOr, asked: Dilemma, reply: Reply, _plan: Plan) -> Entry:
        return _EITHER_OR_EVENTS.entry(EitherOrAnswer(asked, took_first=reply.verdict == "first"))
