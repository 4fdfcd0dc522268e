"""One simulated person answering, one answer at a time."""

from collections.abc import Iterator

from benchmarks.people import Person
from engine.preferences import ElicitationSettings, ElicitationState, TableSpace

ANSWERS = 40
RUNS = 180


def interviews(person: Person, settings: ElicitationSettings, answers: int = ANSWERS) -> Iterator[ElicitationState]:
    state = ElicitationState(TableSpace.checked(person.options), settings)
    while len(state.answers) < answers and (question := state.ask()):
        pair = question.first, question.second
        state = state.after(state.answered([(*pair, person.answer(*pair))]))
        yield state
