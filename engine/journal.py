"""Where events go: nowhere for an object of the library, and to the database for one of a study."""

import hashlib
import threading
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

from engine.errors import InputError
from engine.wording import quoted

State = TypeVar("State", covariant=True)
Event = TypeVar("Event", contravariant=True)
_HALF = 32
_LOCK = threading.RLock()  # shared, so that a journal can be copied


class Journal(Protocol[State, Event]):
    def read(self) -> State: ...

    def write(self, decide: Callable[[State], Event], *, key: str | None = None, request: object = None) -> bool:
        """Keep the event that `decide` gives for the latest state, and say whether it was kept.

        A `key` that comes again with the same `request` adds nothing, and with another is refused.
        """


class KeyReusedError(InputError):
    """A page that makes its own keys words this for its reader: another window was first."""


def key_digest(key: str | None, request: object) -> str | None:
    """The first half tells the key, and the second what was asked with it. Without a request, all tells the key."""
    if key is None:
        return None
    digest = hashlib.sha256(str(key).encode()).hexdigest()
    return digest if request is None else digest[:_HALF] + hashlib.sha256(repr(request).encode()).hexdigest()[:_HALF]


class UsedKeys:
    def __init__(self) -> None:
        self._digests: dict[str, str] = {}

    def add(self, digest: str | None) -> None:
        if digest:
            self._digests[digest[:_HALF]] = digest

    def is_repeat(self, key: str | None, request: object) -> bool:
        if (bare := key_digest(key, None)) is None or (earlier := self._digests.get(bare[:_HALF])) is None:
            return False
        if earlier not in (bare, key_digest(key, request)):
            raise KeyReusedError(
                f"The key {quoted(key)} was already used for something else, so nothing was saved. Give each write a "
                "key of its own."
            )
        return True


class MemoryJournal(Generic[State, Event]):
    """A journal in memory, for a state whose `after(event)` gives the next."""

    def __init__(self, state: State) -> None:
        self._state: Any = state
        self._keys = UsedKeys()

    def read(self) -> State:
        return self._state

    def write(self, decide: Callable[[State], Event], *, key: str | None = None, request: object = None) -> bool:
        with _LOCK:
            if self._keys.is_repeat(key, request):
                return False
            self._state = self._state.after(decide(self._state))
            self._keys.add(key_digest(key, request))
            return True
