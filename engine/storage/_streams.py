"""Append-only streams of events, and the state that they add up to."""

import threading
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from engine.errors import InputError, StorageError
from engine.journal import UsedKeys, key_digest
from engine.storage._codec import restored, stored_form
from engine.storage._database import Database
from engine.storage._schema import events, participants, studies
from engine.storage._shares import Shares

State = TypeVar("State")
E = TypeVar("E")
Statement = sa.Executable
EVENT_VERSION = 1
ERASED = "erased"  # the kind of an event whose content has been removed; it keeps its number
ACTING = "\nacting"  # ends the stored name of someone who works on a study, so that it clashes with no participant's
Payload = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    """An event as it is stored."""

    kind: str
    payload: dict[str, Any]
    with_it: tuple[Statement, ...] = ()  # committed together with the event
    number: int = 0  # its place in the stream, once it has been read back
    actor: str | None = None  # likewise, the id of whoever made it


def from_newer_release(kind: str) -> StorageError:
    return StorageError(f"This study was changed by a newer Weighpoint (an event {kind!r}). Upgrade to open it.")


def deleted_study() -> InputError:
    return InputError("This study has been deleted, so nothing was saved. Open another study.")


def participant_id(database: Database, study_id: str, name: str) -> str:
    """Give the id that stands for a name in a study's events. A new name is stored first."""
    query = sa.select(participants.c.id).where(participants.c.study_id == study_id, participants.c.name == name)
    if not (rows := database.rows(query)):
        if Shares(database, study_id).level() == "read":
            return "nobody"  # who has no events, which is all that a reader needs to know
        database.insert_unless_there(participants, id=uuid.uuid4().hex, study_id=study_id, name=name)
        if not (rows := database.rows(query)):
            raise deleted_study()
    return rows[0].id


class Stream(Generic[State]):
    """Keeps the state so far, so that a read costs only the events that are new.

    A stream with an `owner` is that participant's own, and is erased with them.
    """

    def __init__(
        self,
        database: Database,
        study_id: str,
        name: str,
        state: State,
        fold: Callable[[State, list[Entry]], State],
        *,
        owner: str | None = None,
    ) -> None:
        self._owner = owner
        self._database, self._study_id, self._name, self._fold = database, study_id, name, fold
        self._state, self._length = state, 0
        self._keys = UsedKeys()
        self._lock = threading.RLock()
        self._unread = (
            sa.select(events.c.number, events.c.kind, events.c.version, events.c.key, events.c.payload, events.c.actor)
            .where(events.c.study_id == study_id, events.c.stream == name, events.c.number > sa.bindparam("length"))
            .order_by(events.c.number)
        )

    def read(self) -> State:
        with self._lock:
            if rows := self._database.rows(self._unread, length=self._length):
                if newer := [row.kind for row in rows if row.version > EVENT_VERSION]:
                    raise from_newer_release(newer[0])
                kept = (row for row in rows if row.kind != ERASED)
                if entries := [Entry(row.kind, row.payload, (), row.number, row.actor) for row in kept]:
                    self._state = self._fold(self._state, entries)
                self._length += len(rows)
                for row in rows:
                    self._keys.add(row.key)
            return self._state

    def read_to(self, length: int) -> State:
        """Read the state, for a caller who knows how long the stream is. It spares the query when nothing is new."""
        return self._state if self._length >= length else self.read()

    def revise(self, change: Callable[[State], State]) -> None:
        """Change the kept state for a reason outside this stream."""
        with self._lock:
            self._state = change(self._state)

    def append(
        self,
        decide: Callable[[State], Entry],
        *,
        key: str | None = None,
        request: object = None,
        actor: str | None = None,
    ) -> bool:
        """Commit what `decide` makes of the latest state. `key`, `request` and the result are as for a `Journal`.

        A writer that has read n events inserts number n + 1. If another got there first, it decides again.
        """
        with self._lock:
            while True:
                state = self.read()
                number = self._length + 1  # now, since `decide` may read further after its checks have passed
                if self._keys.is_repeat(key, request):
                    return False
                entry = decide(state)
                if self._database.insert_unless_there(
                    events,
                    *entry.with_it,
                    study_id=self._study_id,
                    stream=self._name,
                    number=number,
                    kind=entry.kind,
                    version=EVENT_VERSION,
                    time=datetime.now(UTC),
                    actor=actor or self._acting() or self._owner,
                    owner=self._owner,
                    key=key_digest(key, request),
                    payload=entry.payload,
                ):
                    return True
                self._check_still_there()

    def _acting(self) -> str | None:
        name = " ".join(self._database.who().split())
        return participant_id(self._database, self._study_id, name + ACTING) if name else None

    def _check_still_there(self) -> None:
        with self._database.transaction() as connection:
            if not connection.scalar(sa.select(studies.c.id).where(studies.c.id == self._study_id)):
                raise deleted_study()
            if (
                self._owner
                and not connection.execute(participants.select().where(participants.c.id == self._owner)).first()
            ):
                raise InputError("This participant has been erased, so nothing was saved.")


@dataclass(frozen=True)
class EventKinds(Generic[E]):
    """The dataclasses of a stream's events, by the kind under which each is stored."""

    types: Mapping[str, type[E]]

    def entry(self, event: E) -> Entry:
        return Entry(next(kind for kind, cls in self.types.items() if cls is type(event)), stored_form(event))

    def events(self, entries: list[Entry]) -> list[E]:
        if unknown := [entry.kind for entry in entries if entry.kind not in self.types]:
            raise from_newer_release(unknown[0])
        return [restored(entry.payload, self.types[entry.kind]) for entry in entries]

    def latest(self, _state: object, entries: list[Entry]) -> E:
        """Fold a stream in which each event replaces the one before."""
        return self.events(entries[-1:])[0]
