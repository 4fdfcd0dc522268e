"""A study's trials. Each stores its protocol and its bound at the start, and then has a stream of its own."""

import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from engine._wording import named, quoted
from engine.errors import InputError
from engine.study._blobs import load_bytes, store_bytes
from engine.study._database import Database
from engine.study._erasure import erase_deleted
from engine.study._jobs import erasure_of_jobs
from engine.study._names import checked_name
from engine.study._schema import blobs, events
from engine.study._streams import Entry, Stream, from_newer_release
from engine.study._values import restored, stored_form
from engine.trials._baseline import Baseline
from engine.trials._events import ControlsAdded, Corrected, Enrolled, Event, Lost, Recorded, Stopped, Taken
from engine.trials._ledger import Ledger
from engine.trials._protocol import Protocol

_KINDS: dict[str, type[Event]] = {
    "enrolled": Enrolled,
    "action_taken": Taken,
    "recorded": Recorded,
    "corrected": Corrected,
    "lost": Lost,
    "controls_added": ControlsAdded,
    "stopped": Stopped,
}


@dataclass(frozen=True)
class TrialListing:
    id: str
    name: str
    protocol: Protocol
    baseline: str  # the hash of a blob
    history: str = ""  # its name among the study's tables
    demo: str | None = None
    reservation: str = ""  # what the readiness check had against it


_Index = dict[str, TrialListing]


def _fold_index(index: _Index, entries: list[Entry]) -> _Index:
    index = dict(index)
    for entry in entries:
        match entry.kind:
            case "trial_started":
                index[entry.payload["id"]] = restored(entry.payload, TrialListing)
            case "trial_deleted":
                index.pop(entry.payload["id"], None)
            case _:
                raise from_newer_release(entry.kind)
    return index


def _fold_ledger(ledger: Ledger, entries: list[Entry]) -> Ledger:
    if unknown := [entry.kind for entry in entries if entry.kind not in _KINDS]:
        raise from_newer_release(unknown[0])
    return ledger.after(*(restored(entry.payload, _KINDS[entry.kind]) for entry in entries))


def _listed(index: _Index, trial_id: str) -> TrialListing:
    if trial_id not in index:
        raise InputError("This trial has been deleted, so nothing was saved. Open another.")
    return index[trial_id]


class StoredJournal:
    """It commits before it returns."""

    def __init__(self, stream: Stream[Ledger], check_listed: Callable[[], object]) -> None:
        self._stream, self._check_listed = stream, check_listed

    def read(self) -> Ledger:
        return self._stream.read()

    def write(self, decide: Callable[[Ledger], Event], *, key: str | None = None, request: object = None) -> bool:
        def entry(ledger: Ledger) -> Entry:
            self._check_listed()
            event = decide(ledger)
            return Entry(next(kind for kind, own in _KINDS.items() if own is type(event)), stored_form(event))

        return self._stream.append(entry, key=key, request=request)


class Trials:
    def __init__(self, database: Database, study_id: str) -> None:
        self._database, self._study_id = database, study_id
        self._index: Stream[_Index] = Stream(database, study_id, "trials", {}, _fold_index)
        self._opened: dict[str, StoredJournal] = {}

    @property
    def listings(self) -> list[TrialListing]:
        return list(self._index.read().values())

    def start(
        self, name: str, ledger: Ledger, *, history: str = "", demo: str | None = None, reservation: str = ""
    ) -> TrialListing:
        name, baseline = checked_name("trial", name), json.dumps(stored_form(ledger.baseline), allow_nan=False)
        listing = TrialListing(
            uuid.uuid4().hex,
            name,
            ledger.protocol,
            store_bytes(self._database, self._study_id, baseline.encode()),
            history,
            demo,
            reservation,
        )

        def decide(index: _Index) -> Entry:
            if any(other.name == name for other in index.values()):
                raise InputError(f"This study already has a trial called {quoted(name)}. Choose another name.")
            return Entry("trial_started", stored_form(listing))

        self._index.append(decide)
        return listing

    def find(self, name: str) -> TrialListing:
        by_name = {listing.name: listing for listing in self.listings}
        if (listing := by_name.get(checked_name("trial", name))) is None:
            remedy = f"It has {named(by_name)}." if by_name else "Start one first."
            raise InputError(f"This study has no trial {quoted(name)}. {remedy}")
        return listing

    def journal(self, trial_id: str) -> StoredJournal:
        if trial_id not in self._opened:
            listing = _listed(self._index.read(), trial_id)
            baseline = restored(json.loads(load_bytes(self._database, self._study_id, listing.baseline)), Baseline)
            stream = Stream(
                self._database, self._study_id, f"trial/{trial_id}", Ledger(listing.protocol, baseline), _fold_ledger
            )
            self._opened.setdefault(trial_id, StoredJournal(stream, lambda: _listed(self._index.read(), trial_id)))
        return self._opened[trial_id]

    def delete(self, trial_id: str) -> None:
        """With its cases and its bound. Its history stays among the tables."""

        def decide(index: _Index) -> Entry:
            unused = {_listed(index, trial_id).baseline} - {
                other.baseline for other in index.values() if other.id != trial_id
            }
            erasures = (
                events.delete().where(events.c.study_id == self._study_id, events.c.stream == f"trial/{trial_id}"),
                blobs.delete().where(blobs.c.study_id == self._study_id, blobs.c.hash.in_(unused)),
                erasure_of_jobs(self._study_id, trial_id),
            )
            return Entry("trial_deleted", {"id": trial_id}, erasures)

        self._index.append(decide)
        self._opened.pop(trial_id, None)
        erase_deleted(self._database, self._study_id)
