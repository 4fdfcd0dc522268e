"""A participant's page: joining a workshop, and answering its questions."""

import logging
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from engine.costs import EitherOr, EitherOrAnswer
from engine.errors import InputError, StorageError
from engine.preferences import AnswerDecision, ElicitationState, RangeSpace, StoppingRule, Verdict
from engine.storage import Link, Links, Person
from engine.study import CostWorkshop, PairWorkshop, Plan, StudyStore
from engine.system import reachable_hosts
from engine.text.cost_ratio import own_cautions, own_range, own_ratio
from engine.text.preferences import gist, sentences
from engine.wording import counted
from pages.parts import studies
from pages.parts.access import gate, rules
from pages.parts.answering import draw_buttons, draw_dilemma
from pages.parts.display import plain, plain_lines
from pages.parts.preferences.cards import draw_cards

WHAT_IS_STORED = (
    "Your name, role and answers are stored with their times, and the facilitator can see and erase them. A cookie "
    "lets this device carry on where you were."
)
# How often a page looks for a pause or a new round. A press also finds out, so someone who is answering can look less.
_ANSWERING_SECONDS, _WAITING_SECONDS = 10, 4
_ON_HOLD = {
    "paused": "The facilitator has paused the questions. They come back here by themselves.",
    "finished": "The workshop has finished. Thank you.",
}


@dataclass(frozen=True)
class Room:
    """A workshop as a participant sees it. Two are equal while nothing that a participant sees has changed."""

    link: Link = field(compare=False)
    contents: StudyStore = field(compare=False)
    workshop: PairWorkshop | CostWorkshop = field(compare=False)
    question: str
    name_column: str | None
    browser: str
    plan: Plan
    person: Person | None

    def save(self, write: Callable[[str], object]) -> None:
        """Try to store an answer. `write` takes a key, with which a second attempt cannot count twice."""
        key = uuid.uuid4().hex

        def attempt() -> None:
            if (
                not Links(studies.database()).find(self.link.token)
                or self.workshop.seats.holder(self.browser) != self.person
            ):
                raise InputError("This page was out of date, so that press was not counted.")
            write(key)

        try_saving(attempt)


def find_room(token: str, browser: str) -> Room | None:
    if (link := Links(studies.database()).find(token.strip().lower())) is None:
        return None
    contents = studies.contents(link.study_id)
    workshop = contents.workshop(link.subject)
    name_column = next((each.name_column for each in contents.questions.listings if each.id == link.subject), None)
    return Room(
        link,
        contents,
        workshop,
        contents.question(link.subject),
        name_column,
        browser,
        workshop.plan,
        workshop.seats.holder(browser),
    )


def try_saving(attempt: Callable[[], None]) -> None:
    """What could not be saved is kept, for another attempt."""
    st.session_state.pop("unsaved", None)
    try:
        attempt()
    except InputError as error:
        st.session_state["notice"] = str(error)
    except StorageError as error:
        logging.error("A participant's answer was not saved. %s", error)
        st.session_state["unsaved"] = attempt


def draw_joining(room: Room) -> None:
    plan = room.plan
    if plan.introduction:
        st.markdown(plain_lines(plan.introduction))
    st.markdown(f"There are up to {counted(plan.questions, 'question')}. Each asks you to choose between two things.")
    with st.form(f"join-{st.session_state.get('hand_overs', 0)}", border=False):
        name = ""
        if room.person:
            st.markdown(f"You are **{plain(room.person.name)}**.")
        else:
            name = st.text_input(
                "Your name, or nothing to stay anonymous", max_chars=Person.MOST_NAME_LENGTH, autocomplete="off"
            )
        role = st.radio("Your role", plan.roles, None, plain) if plan.roles else None
        problem = st.container()  # above the button, where a small screen still shows it
        st.caption(WHAT_IS_STORED)
        if st.form_submit_button("Start", type="primary", width="stretch"):
            with problem:
                _join(room, name, role)
    if room.person:
        draw_hand_over(room, room.person, is_done=False)


def _join(room: Room, name: str, role: str | None) -> None:
    try:
        room.workshop.join(room.browser, name, role)
    except InputError as error:
        st.error(plain(error))
    except StorageError:
        st.error("You could not be added, because the server cannot store anything just now. Press Start again.")
    else:
        st.rerun()


def draw_hand_over(room: Room, person: Person, *, is_done: bool) -> None:
    def hand_over(_key: str) -> None:
        room.workshop.seats.hand_over(person, room.browser)
        st.session_state["hand_overs"] = st.session_state.get("hand_overs", 0) + 1

    with st.expander(
        f"You are {plain(person.name)}. Sharing this device?", expanded=is_done and "hand_overs" in st.session_state
    ):
        st.markdown(
            "Your answers stay saved, and the next person cannot see them. For another round, type "
            f"**{plain(person.name)}** as your name on this device."
        )
        if not is_done:
            st.markdown("**You have not finished.** To carry on afterwards, you would have to ask the facilitator.")
        st.button("Pass it to the next person", on_click=room.save, args=(hand_over,), width="stretch")


class Pairs:
    def __init__(self, room: Room, workshop: PairWorkshop, person: Person) -> None:
        self._room, self._workshop, self._person = room, workshop, person
        self._state = workshop.read(person, room.plan.round)
        self.answered, self.total = len(self._state.answers), room.plan.questions
        self._question = self._state.ask() if self.answered < self.total else None
        self.is_done = self._question is None
        self._key = f"{person.id}-{room.plan.round}-{self.answered}-{self._question}"
        self._undo = (
            partial(self._save, partial(ElicitationState.undo_of, shown=self._state)) if self.answered else None
        )

    def _save(self, decide: AnswerDecision) -> None:
        self._room.save(lambda key: self._workshop.write(self._person, self._room.plan.round, decide, key=key))

    def draw_question(self) -> None:
        question = self._question
        assert question
        draw_cards(self._state, question.first, question.second, name_column=self._room.name_column)
        draw_buttons(
            self._key,
            lambda verdict, seconds: self._save(
                partial(ElicitationState.answer_to, question=question, verdict=verdict, seconds=seconds)
            ),
            self._undo,
        )

    def draw_undo(self) -> None:
        draw_buttons(self._key, None, self._undo)

    def draw_result(self) -> None:
        if not len(self._state.duels):
            return
        st.header("Your own result")
        leaders = StoppingRule(self._state).leading_options(3)
        st.markdown("These come first for you, as far as so few answers can tell:")
        space = self._state.space
        gists = {option: gist(space, space.options.index.get_loc(option)) for option in leaders}
        name = "Option {}" if isinstance(space, RangeSpace) else "{}"
        st.markdown(
            "\n".join(f"1. **{plain(name.format(option))}**  \n{plain(text)}" for option, text in gists.items())
        )
        for rule in sentences(self._state.tree)[:2]:
            st.markdown(plain(rule))


class Dilemmas:
    def __init__(self, room: Room, workshop: CostWorkshop, person: Person) -> None:
        self._room, self._workshop, self._person = room, workshop, person
        self._state = workshop.read(person, room.plan.round)
        self._words = room.contents.analyses.settings_store(workshop.subject).settings.words
        self.answered, self.total = len(self._state.choices), room.plan.questions
        self.is_done = self.answered >= self.total
        self._key = f"{person.id}-{room.plan.round}-{self.answered}-{self._state.ratio.value}"
        self._undo = partial(self._save, None) if self.answered else None

    def _save(self, choice: EitherOrAnswer | None) -> None:
        self._room.save(
            lambda key: self._workshop.write(self._person, self._room.plan.round, self._state, choice, key=key)
        )

    def draw_question(self) -> None:
        dilemma = self._state.ask(self._room.plan.prevalence)

        def choose(verdict: Verdict, _seconds: float) -> None:
            self._save(EitherOrAnswer(dilemma, took_first=verdict == "first"))

        draw_dilemma(dilemma, self._words)
        draw_buttons(self._key, choose, self._undo, must_choose=True)

    def draw_undo(self) -> None:
        draw_buttons(self._key, None, self._undo)

    def draw_result(self) -> None:
        if self.answered >= EitherOr.FEWEST_CHOICES:
            st.header("Your own result")
            st.markdown(
                plain(
                    " ".join([own_ratio(self._state, self._words), own_range(self._state), *own_cautions(self._state)])
                )
            )


def questions_for(room: Room, person: Person) -> Pairs | Dilemmas:
    if isinstance(room.workshop, PairWorkshop):
        return Pairs(room, room.workshop, person)
    return Dilemmas(room, room.workshop, person)


def draw_visit(token: str) -> None:
    with st.container(key="narrow"):
        if attempt := st.session_state.get("unsaved"):
            st.title("Not saved yet")
            st.error(
                "Your last answer was not saved, because the server cannot store it just now. Your earlier answers "
                "are safe."
            )
            st.button("Try again", type="primary", on_click=try_saving, args=(attempt,), width="stretch")
            st.caption("If this goes on, tell the facilitator. The server's disk may be full, or its database down.")
        elif (browser := gate.browser()) is None:
            st.error(gate.NO_COOKIE)
        else:
            try:
                _draw_room(token, browser)
            except StorageError:
                st.error("The server cannot reach its database just now. The answers that it showed as saved are safe.")
                st.button("Try again", type="primary", width="stretch")


def _draw_room(token: str, browser: str) -> None:
    if (room := find_room(token, browser)) is None:
        st.title("This link is not open")
        st.markdown("It has been closed or replaced, or was mistyped. Scan the code again, or ask the facilitator.")
        return
    st.title(plain(room.question))
    with st.container():  # always there, so that what follows keeps its place
        if notice := st.session_state.pop("notice", None):
            st.warning(plain(notice))
    is_answering = False
    if room.person and room.workshop.has_joined(room.person):
        is_answering = _draw_seat(room, room.person)
    elif room.plan.phase == "finished":
        st.info(_ON_HOLD["finished"])
    else:
        draw_joining(room)
    _note_arrival(room)
    st.fragment(_watch, run_every=_ANSWERING_SECONDS if is_answering else _WAITING_SECONDS)(room)


def _is_this_computer() -> bool:
    client = st.context.ip_address
    return not rules.public_url() and (client is None or client in reachable_hosts(rules.listening_on()))


def _note_arrival(room: Room) -> None:
    if "is_signed_in" not in st.session_state:
        st.session_state["is_signed_in"] = gate.is_facilitator()
        if not st.session_state["is_signed_in"] and not _is_this_computer():
            with suppress(StorageError):
                Links(studies.database()).note_reached(room.link)
    if st.session_state["is_signed_in"] and gate.has_login() and gate.is_facilitator():
        st.warning("This browser is signed in as a facilitator. Sign out before you pass it round.")
        gate.draw_sign_out()


def _draw_seat(room: Room, person: Person) -> bool:
    """Draw a participant's page, and say whether a question is on it."""
    questions, plan = questions_for(room, person), room.plan
    if is_answering := plan.phase == "open" and not questions.is_done:
        with st.container(key="pair", gap="xsmall"):
            _ask(room, person)
    elif plan.phase == "paused" and not questions.is_done:
        _announce(_ON_HOLD["paused"], key="paused")
        st.progress(questions.answered / questions.total, f"{questions.answered} of {questions.total} saved")
    else:
        _announce(
            _ON_HOLD["finished"] if plan.phase == "finished" else "That was the last question. Thank you.", key="done"
        )
        st.markdown(
            f"Answers saved: {questions.answered}."
            + (" Keep this page, in case of another round." if plan.phase != "finished" else "")
        )
        if plan.shows_own_result and questions.answered:
            questions.draw_result()
        if plan.phase == "open":
            with st.container(key="pair"):
                questions.draw_undo()
    draw_hand_over(room, person, is_done=questions.is_done)
    return is_answering


@st.fragment
def _ask(room: Room, person: Person) -> None:
    """A press redraws only this, unless something else has to be said."""
    questions = None
    with suppress(StorageError, InputError):
        questions = questions_for(room, person)
    if questions is None or questions.is_done or {"unsaved", "notice"} & set(st.session_state):
        st.rerun()
    round, number = room.plan.round, questions.answered + 1
    _announce(
        (f"Round {round}. " if round > 1 else "") + f"Question {number} of {questions.total}", key=f"{round}-{number}"
    )
    questions.draw_question()
    st.progress(questions.answered / questions.total, f"{questions.answered} of {questions.total} saved")


def _announce(text: str, *, key: str) -> None:
    """answer_guard.js moves the focus here when the key changes, so that a screen reader starts at the new question."""
    st.html(f'<h2 class="asking" tabindex="-1" data-key="{key}">{text}</h2>')


def _watch(shown: Room) -> None:
    with suppress(StorageError, InputError):
        if st.session_state.get("watched") is not shown:  # just drawn, so there is nothing to look up
            st.session_state["watched"] = shown
        elif (now := find_room(shown.link.token, shown.browser)) != shown:
            if now and shown.person and not now.person:
                st.session_state["notice"] = (
                    f"This device no longer answers as {shown.person.name}. To carry on, ask the facilitator."
                )
            st.rerun()
