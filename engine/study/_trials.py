"""A study's trials. Each stores its protocol and its bound at the start, and then has a stream of its own."""

import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from engine.checks import checked_name
from engine.errors import InputError
from engine.storage import Blobs, Database, Entry, EventKinds, Index, Registry, Stream, restored, stored_form
from engine.trials import (
    Baseline,
    ControlsAdded,
    Corrected,
    Enrolled,
    Lost,
    Protocol,
    Recorded,
    Stopped,
    Taken,
    TrialEvent,
    TrialState,
)
from engine.wording import named, quoted

_EVENTS: EventKinds[TrialEvent] = EventKinds(
    {
        "enrolled": Enrolled,
        "action_taken": Taken,
        "recorded": Recorded,
        "corrected": Corrected,
        "lost": Lost,
        "controls_added": ControlsAdded,
        "stopped": Stopped,
    }
)


@dataclass(frozen=True)
class TrialListing:
    id: str
    name: str
    protocol: Protocol
    baseline: str  # the hash of a blob
    history: str = ""  # its name among the study's tables
    demo: str | None = None
    reservation: str = ""  # what the readiness check had against it


def _fold_state(state: TrialState, entries: list[Entry]) -> TrialState:
    return state.after(*_EVENTS.events(entries))


class StoredJournal:
    """A trial's journal, which commits before it returns."""

    def __init__(self, stream: Stream[TrialState], check_listed: Callable[[], object]) -> None:
        self._stream, self._check_listed = stream, check_listed

    def read(self) -> TrialState:
        return self._stream.read()

    def write(
        self, decide: Callable[[TrialState], TrialEvent], *, key: str | None = None, request: object = None
    ) -> bool:
        def entry(state: TrialState) -> Entry:
            self._check_listed()
            return _EVENTS.entry(decide(state))

        return self._stream.append(entry, key=key, request=request)


class Trials:
    def __init__(self, database: Database, study_id: str) -> None:
        self._database, self._study_id = database, study_id
        self._blobs = Blobs(database, study_id)
        index = Index(database, study_id, "trials")
        self._trials = Registry(
            index, TrialListing, "trial", added="trial_started", deleted="trial_deleted", streams="trial"
        )
        self._opened: dict[str, StoredJournal] = {}

    @property
    def listings(self) -> list[TrialListing]:
        return self._trials.all()

    def start(
        self, name: str, state: TrialState, *, history: str = "", demo: str | None = None, reservation: str = ""
    ) -> TrialListing:
        name, baseline = checked_name("trial", name), json.dumps(stored_form(state.baseline), allow_nan=False)
        listing = TrialListing(
            uuid.uuid4().hex,
            name,
            state.protocol,
            self._blobs.store_bytes(baseline.encode()),
            history,
            demo,
            reservation,
        )

        def checked() -> TrialListing:
            if any(other.name == name for other in self.listings):
                raise InputError(f"This study already has a trial called {quoted(name)}. Choose another name.")
            return listing

        self._trials.add(checked)
        return listing

    def find(self, name: str) -> TrialListing:
        by_name = {listing.name: listing for listing in self.listings}
        if (listing := by_name.get(checked_name("trial", name))) is None:
            remedy = f"It has {named(by_name)}." if by_name else "Start one first."
            raise InputError(f"This study has no trial {quoted(name)}. {remedy}")
        return listing

    def journal(self, trial_id: str) -> StoredJournal:
        if trial_id not in self._opened:
            listing = self._trials.get(trial_id)
            baseline = restored(json.loads(self._blobs.load_bytes(listing.baseline)), Baseline)
            stream = Stream(
                self._database,
                self._study_id,
                f"trial/{trial_id}",
                TrialState(listing.protocol, baseline),
                _fold_state,
            )
            self._opened.setdefault(trial_id, StoredJournal(stream, lambda: self._trials.get(trial_id)))
        return self._opened[trial_id]

    def delete(self, trial_id: str) -> None:
        """Erase a trial with its cases and its bound. Its history stays among the tables."""
        self._trials.delete(
            trial_id,
            lambda trial: {trial.baseline} - {other.baseline for other in self.listings if other.id != trial_id},
        )
        self._opened.pop(trial_id, None)
