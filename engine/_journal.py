"""Where events go: nowhere for an object of the library, and to the database for one of a study."""

import threading
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

State = TypeVar("State", covariant=True)
Event = TypeVar("Event", contravariant=True)
_LOCK = threading.RLock()  # shared, so that a journal can be copied


class Journal(Protocol[State, Event]):
    def read(self) -> State: ...

    def write(self, decide: Callable[[State], Event], *, key: str | None = None) -> None:
        """Keep the event that `decide` gives for the latest state. A repeated `key` adds nothing."""


class MemoryJournal(Generic[State, Event]):
    """For a state whose `after(event)` gives the next."""

    def __init__(self, state: State) -> None:
        self._state: Any = state
        self._keys: set[str] = set()

    def read(self) -> State:
        return self._state

    def write(self, decide: Callable[[State], Event], *, key: str | None = None) -> None:
        with _LOCK:
            if key is None or str(key) not in self._keys:
                self._state = self._state.after(decide(self._state))
                self._keys |= set() if key is None else {str(key)}
