"""The things that a study holds, listed from the events that add, change and delete them; and their erasure."""

import hashlib
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from engine.errors import InputError
from engine.storage._codec import restored, stored_form
from engine.storage._database import Database
from engine.storage._participants import erasure_of_link, erasure_of_those_only_in
from engine.storage._schema import blobs, events, jobs, participants
from engine.storage._streams import ERASED, Entry, Payload, Statement, Stream, from_newer_release

T = TypeVar("T")

_DELETIONS = (
    "elicitation_deleted",
    "analysis_deleted",
    "policy_removed",
    "matrix_removed",
    "log_deleted",
    "audit_deleted",
    "choices_deleted",
    "trial_deleted",
    "trial_draft_deleted",
    "table_deleted",
    "export_deleted",
)
# By kind of event, the field that holds the id of what it describes.
_DESCRIBES = dict.fromkeys(
    (
        "elicitation_started",
        "elicitation_renamed",
        "analysis_added",
        "policy_saved",
        "matrix_saved",
        "log_added",
        "audit_added",
        "audit_changed",
        "choices_added",
        "trial_started",
        "trial_changed",
        "trial_drafted",
        "trial_draft_changed",
        "table_added",
        "export_added",
    ),
    "id",
) | {"lens_set": "subject", "choice_plan_set": "subject", "compared": "elicitation", "test_rows_seen": "analysis"}


@dataclass(frozen=True)
class _Listed:
    number: int  # of the event that added it
    payload: Payload
    value: Any


_Lists = dict[str, dict[str, _Listed]]  # by the kind of event that adds to a list, then by id


class Index:
    """A stream whose events add things to lists, change them and delete them.

    Its registries share the stream, so a write that is decided on any of them is decided again if another changes.
    """

    def __init__(self, database: Database, study_id: str, stream: str) -> None:
        self.database, self.study_id = database, study_id
        self.stream: Stream[_Lists] = Stream(database, study_id, stream, {}, self._fold)
        self.by_kind: dict[str, Registry[Any]] = {}

    def _fold(self, before: _Lists, entries: list[Entry]) -> _Lists:
        lists = {name: dict(listed) for name, listed in before.items()}
        for entry in entries:
            if entry.kind not in self.by_kind:
                raise from_newer_release(entry.kind)
            registry = self.by_kind[entry.kind]
            registry.apply(entry, lists.setdefault(registry.added, {}))
        return lists


class Registry(Generic[T]):
    """One list of an index, of dataclasses of type `cls`.

    `added`, `changed` and `deleted` are kinds of event. `identify` gives a thing's id from its stored form; with None,
    each event adds a thing of its own. The streams whose names start with "`streams`/id" belong to a thing.
    """

    def __init__(
        self,
        index: Index,
        cls: type[T],
        noun: str,
        *,
        added: str,
        changed: str = "",
        deleted: str = "",
        identify: Callable[[Payload], str] | None = itemgetter("id"),
        streams: str = "",
    ) -> None:
        self._index, self._cls, self._noun, self._identify, self._streams = index, cls, noun, identify, streams
        self.added, self._changed, self._deleted = added, changed, deleted
        assert not deleted or (deleted in _DELETIONS and added in _DESCRIBES), "its wording would outlive its deletion"
        index.by_kind |= dict.fromkeys(filter(None, (added, changed, deleted)), self)

    def apply(self, entry: Entry, listed: dict[str, _Listed]) -> None:
        """Let one event act on the list. What is added again moves to the end."""
        if entry.kind == self.added:
            key = self._identify(entry.payload) if self._identify else str(entry.number)
            listed.pop(key, None)
            listed[key] = _Listed(entry.number, entry.payload, restored(entry.payload, self._cls))
        elif entry.kind == self._deleted:
            listed.pop(entry.payload["id"], None)
        elif earlier := listed.get(entry.payload["id"]):
            payload = earlier.payload | entry.payload
            listed[entry.payload["id"]] = _Listed(earlier.number, payload, restored(payload, self._cls))

    def _read(self) -> dict[str, _Listed]:
        return self._index.stream.read().get(self.added, {})

    def by_id(self) -> dict[str, T]:
        return {key: listed.value for key, listed in self._read().items()}

    def all(self) -> list[T]:
        """List them, oldest first."""
        return [listed.value for listed in self._read().values()]

    def get(self, key: str) -> T:
        if (listed := self._read().get(key)) is None:
            raise InputError(f"This {self._noun} has been deleted, so nothing was saved. Open another.")
        return listed.value

    def number_of(self, key: str) -> float:
        """Give the place in the stream at which a thing was added, or infinity if it has been deleted."""
        listed = self._read().get(key)
        return listed.number if listed else math.inf

    def add(
        self, make: Callable[[], T], *, key: str | None = None, request: object = None, actor: str | None = None
    ) -> None:
        """Store what `make` gives. It is called again if another writer gets in first, so let it do the checks."""
        self._index.stream.append(
            lambda _: Entry(self.added, stored_form(make())), key=key, request=request, actor=actor
        )

    def change(self, key: str, change: Callable[[T], T]) -> None:
        self._index.stream.append(lambda _: Entry(self._changed, stored_form(change(self.get(key))) | {"id": key}))

    def delete(
        self, key: str, unused_blobs: Callable[[T], Collection[str]] = lambda _: (), *with_it: Statement
    ) -> None:
        """Erase a thing with its streams, jobs, link and wording, and the blobs that only it uses.

        `unused_blobs` is called on the latest state, and may refuse the deletion by raising an error.
        """
        database, study_id = self._index.database, self._index.study_id

        def decide(_: _Lists) -> Entry:
            erasures = [
                blobs.delete().where(blobs.c.study_id == study_id, blobs.c.hash.in_(unused_blobs(self.get(key)))),
                jobs.delete().where(jobs.c.study_id == study_id, jobs.c.subject == key),
                erasure_of_link(study_id, key),
            ]
            if self._streams:
                is_its_own = events.c.stream.startswith(f"{self._streams}/{key}")
                erasures.append(erasure_of_those_only_in(study_id, is_its_own))
                erasures.append(events.delete().where(events.c.study_id == study_id, is_its_own))
            return Entry(self._deleted, {"id": key}, (*erasures, *with_it))

        self._index.stream.append(decide)
        blank_descriptions(database, study_id)
        database.erase_deleted()


def blank_descriptions(database: Database, study_id: str) -> None:
    """Blank the events that describe anything ever deleted, so one call makes up for one that was interrupted."""
    own = events.c.study_id == study_id
    with database.transaction() as connection:
        deleted = {
            stored["id"]
            for stored in connection.scalars(sa.select(events.c.payload).where(own, events.c.kind.in_(_DELETIONS)))
        }
        for row in (
            connection.execute(events.select().where(own, events.c.kind.in_(_DESCRIBES))).all() if deleted else ()
        ):
            if (
                table_id(row.payload) if row.kind == "table_added" else row.payload[_DESCRIBES[row.kind]]
            ) not in deleted:
                continue
            blank: dict[str, object] = {"kind": ERASED, "payload": {}, "actor": None}
            if row.kind == "test_rows_seen":  # the look still counts
                blank = {
                    "kind": "test_rows_shown",
                    "payload": {"analysis": row.payload["analysis"], "by": f"look {row.number}"},
                }
            connection.execute(
                events.update().where(own, events.c.stream == row.stream, events.c.number == row.number).values(blank)
            )
            if row.kind in ("policy_saved", "matrix_saved"):
                connection.execute(
                    participants.delete().where(participants.c.id == row.actor, participants.c.name.contains("\n"))
                )


def table_id(stored: dict[str, Any]) -> str:
    """Give a stored table's id. One that was stored without an id is known by its name and content."""
    return stored.get("id") or hashlib.sha256(f"{stored['name']} {stored['table']}".encode()).hexdigest()[:32]
