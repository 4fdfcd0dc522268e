"""One simulated person answering, one answer at a time."""

from collections.abc import Iterator

from benchmarks.people import Person
from engine.preferences._interview import Interview
from engine.preferences._settings import Settings
from engine.preferences._table_space import TableSpace

ANSWERS = 40
RUNS = 180


def interviews(person: Person, settings: Settings, answers: int = ANSWERS) -> Iterator[Interview]:
    interview = Interview(TableSpace.checked(person.options), settings)
    while len(interview.answers) < answers and (question := interview.ask()):
        pair = question.first, question.second
        interview = interview.after(interview.answered([(*pair, person.answer(*pair))]))
        yield interview
