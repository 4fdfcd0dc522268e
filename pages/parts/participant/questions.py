"""One person's questions and own result, for either kind of workshop."""

from functools import partial

import streamlit as st

from engine.costs._either_or import Choice
from engine.costs._room import FEWEST_CHOICES
from engine.policies._worth import own_cautions, own_range, own_worth
from engine.preferences._answers import Verdict
from engine.preferences._exports import gist
from engine.preferences._interview import Decision
from engine.preferences._presses import answer_to, undo_of
from engine.preferences._progress import leading_options
from engine.preferences._range_space import RangeSpace
from engine.preferences._tree import sentences
from engine.study._seats import Person
from engine.study._workshop_kinds import CostWorkshop, PairWorkshop
from pages.parts.answering import draw_buttons, draw_dilemma
from pages.parts.participant.room import Room
from pages.parts.preferences.cards import draw_cards
from pages.parts.text import plain


class Pairs:
    def __init__(self, room: Room, workshop: PairWorkshop, person: Person) -> None:
        self._room, self._workshop, self._person = room, workshop, person
        self._interview = workshop.read(person, room.plan.round)
        self.answered, self.total = len(self._interview.answers), room.plan.questions
        self._question = self._interview.ask() if self.answered < self.total else None
        self.is_done = self._question is None
        self._key = f"{person.id}-{room.plan.round}-{self.answered}-{self._question}"
        self._undo = partial(self._save, partial(undo_of, shown=self._interview)) if self.answered else None

    def _save(self, decide: Decision) -> None:
        self._room.save(lambda key: self._workshop.write(self._person, self._room.plan.round, decide, key=key))

    def draw_question(self) -> None:
        question = self._question
        assert question
        draw_cards(self._interview, question.first, question.second, name_column=self._room.name_column)
        draw_buttons(
            self._key, lambda verdict: self._save(partial(answer_to, question=question, verdict=verdict)), self._undo
        )

    def draw_undo(self) -> None:
        draw_buttons(self._key, None, self._undo)

    def draw_result(self) -> None:
        if not len(self._interview.duels):
            return
        st.header("Your own result")
        leaders = leading_options(self._interview, 3)
        st.markdown("These come first for you, as far as so few answers can tell:")
        space = self._interview.space
        gists = {option: gist(space, space.options.index.get_loc(option)) for option in leaders}
        name = "Option {}" if isinstance(space, RangeSpace) else "{}"
        st.markdown(
            "\n".join(f"1. **{plain(name.format(option))}**  \n{plain(text)}" for option, text in gists.items())
        )
        for rule in sentences(self._interview.tree)[:2]:
            st.markdown(plain(rule))


class Dilemmas:
    def __init__(self, room: Room, workshop: CostWorkshop, person: Person) -> None:
        self._room, self._workshop, self._person = room, workshop, person
        self._state = workshop.read(person, room.plan.round)
        self._words = room.contents.analyses.desk(workshop.subject).terms.words
        self.answered, self.total = len(self._state.choices), room.plan.questions
        self.is_done = self.answered >= self.total
        self._key = f"{person.id}-{room.plan.round}-{self.answered}-{self._state.ratio.value}"
        self._undo = partial(self._save, None) if self.answered else None

    def _save(self, choice: Choice | None) -> None:
        self._room.save(
            lambda key: self._workshop.write(self._person, self._room.plan.round, self._state, choice, key=key)
        )

    def draw_question(self) -> None:
        dilemma = self._state.ask(self._room.plan.prevalence)

        def choose(verdict: Verdict) -> None:
            self._save(Choice(dilemma, took_first=verdict == "first"))

        draw_dilemma(dilemma, self._words)
        draw_buttons(self._key, choose, self._undo, must_choose=True)

    def draw_undo(self) -> None:
        draw_buttons(self._key, None, self._undo)

    def draw_result(self) -> None:
        if self.answered >= FEWEST_CHOICES:
            st.header("Your own result")
            st.markdown(
                plain(
                    " ".join([own_worth(self._state, self._words), own_range(self._state), *own_cautions(self._state)])
                )
            )


def questions_for(room: Room, person: Person) -> Pairs | Dilemmas:
    if isinstance(room.workshop, PairWorkshop):
        return Pairs(room, room.workshop, person)
    return Dilemmas(room, room.workshop, person)
