"""Where an interview's events go: nowhere for a plain Elicitation, to the database for a study's."""

from collections.abc import Callable
from typing import Protocol

from engine.preferences._answers import Event
from engine.preferences._interview import Interview

Decision = Callable[[Interview], Event]


class Journal(Protocol):
    def read(self) -> Interview: ...

    def write(self, decide: Decision, *, key: str | None = None) -> None:
        """Keep the event that `decide` gives for the latest interview. A repeated `key` adds nothing."""


class MemoryJournal:
    def __init__(self, interview: Interview) -> None:
        self._interview = interview
        self._keys: set[str] = set()

    def read(self) -> Interview:
        return self._interview

    def write(self, decide: Decision, *, key: str | None = None) -> None:
        if key is None or str(key) not in self._keys:
            self._interview = self._interview.after(decide(self._interview))
            self._keys |= set() if key is None else {str(key)}
