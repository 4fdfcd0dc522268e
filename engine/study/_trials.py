"""A study's trials and their drafts. A trial stores its protocol and bound at the start, then has its own stream."""

import json
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from engine.checks import checked_name
from engine.errors import InputError
from engine.storage import Blobs, Database, Entry, EventKinds, Index, Names, Registry, Stream, restored, stored_form
from engine.study._trial_drafts import DesignEvidence, TrialDraft
from engine.tables import Table, check_units, checked_text
from engine.text.trial_design import reservation, verdict
from engine.trials import (
    AdverseEvent,
    Amended,
    Baseline,
    Characteristics,
    ContextCorrected,
    ControlsAdded,
    Corrected,
    Enrolled,
    History,
    Lost,
    Protocol,
    Readiness,
    Recorded,
    StandardChanged,
    Stopped,
    Taken,
    TrialEvent,
    TrialState,
    check_readiness,
    fit_baseline,
    obstacle,
    read_history,
    usual_scenarios,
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
        "context_corrected": ContextCorrected,
        "adverse_event": AdverseEvent,
        "amended": Amended,
        "standard_changed": StandardChanged,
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
    version: int = 1  # of the protocol that was locked
    approval: str = ""  # the board's reference
    draft: str = ""  # the id of the one that it came from
    population: str | None = None
    evidence: DesignEvidence = field(default_factory=DesignEvidence)
    is_archived: bool = False


@dataclass(frozen=True, eq=False)
class CheckedDraft:
    """A complete draft with the readiness check's findings."""

    state: TrialState
    evidence: DesignEvidence
    readiness: Readiness

    @property
    def can_start(self) -> bool:
        blocked = obstacle(self.state.protocol, self.state.baseline)
        return not (blocked or self.readiness.drift) and bool(self.readiness.has_choice)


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
    def __init__(self, database: Database, study_id: str, table: Callable[[str], Table]) -> None:
        self._database, self._study_id, self._table = database, study_id, table
        self._blobs = Blobs(database, study_id)
        index = Index(database, study_id, "trials")
        self._trials = Registry(
            index,
            TrialListing,
            "trial",
            added="trial_started",
            changed="trial_changed",
            deleted="trial_deleted",
            streams="trial",
        )
        self._drafts = Registry(
            index,
            TrialDraft,
            "draft",
            added="trial_drafted",
            changed="trial_draft_changed",
            deleted="trial_draft_deleted",
        )
        self._opened: dict[str, StoredJournal] = {}

    @property
    def listings(self) -> list[TrialListing]:
        return self._trials.all()

    @property
    def drafts(self) -> list[TrialDraft]:
        """Those that have not been locked."""
        locked = {listing.draft for listing in self.listings}
        return [draft for draft in self._drafts.all() if draft.id not in locked]

    @property
    def everything(self) -> list[TrialListing | TrialDraft]:
        return [*self.listings, *self.drafts]

    def _free_name(self, name: str, own_id: str = "") -> str:
        name = checked_name("trial", name)
        if any(other.name == name and other.id != own_id for other in self.everything):
            raise InputError(f"This study already has a trial called {quoted(name)}. Choose another name.")
        return name

    def add_draft(self, name: str, history: str) -> TrialDraft:
        draft = TrialDraft(uuid.uuid4().hex, checked_name("trial", name), history, self._table(history).units)
        self._drafts.add(lambda: replace(draft, name=self._free_name(name)))
        return draft

    def _still_open(self, draft_id: str) -> TrialDraft:
        if any(listing.draft == draft_id for listing in self.listings):
            raise InputError("This protocol has been locked, so nothing was saved. Open the trial, and amend it there.")
        return self._drafts.get(draft_id)

    def revise(self, draft_id: str, **changes: Any) -> None:
        """Save parts of a draft as its next version. The other parts stay as whoever saved them last left them."""

        def revised(_: TrialDraft) -> TrialDraft:
            old = self._still_open(draft_id)
            new = replace(old, **changes, version=old.version + 1)
            stale = new.endpoints != old.endpoints  # scenarios are in the outcomes' terms
            return replace(new, name=self._free_name(new.name, draft_id), scenarios=() if stale else new.scenarios)

        if replace(draft := self._still_open(draft_id), **changes) != draft:
            self._drafts.change(draft_id, revised)

    def delete_draft(self, draft_id: str) -> None:
        self._drafts.delete(self._still_open(draft_id).id)

    def fitted(
        self, protocol: Protocol, history: str, population: str | None
    ) -> tuple[History, Baseline, pd.DataFrame | None]:
        """Read a stored history and population, and fit the bound."""
        past, target = read_history(protocol, self._table(history).frame), None
        if population:
            check_units((table := self._table(population)).units, protocol.case_units)
            target = table.frame
        return past, fit_baseline(protocol, past, target), target

    def check(self, draft: TrialDraft) -> CheckedDraft:
        protocol = draft.protocol
        history, baseline, population = self.fitted(protocol, draft.history, draft.population)
        readiness = check_readiness(protocol, history, baseline, population)
        evidence = DesignEvidence(readiness, history.notes, draft.scenarios or usual_scenarios(protocol, baseline))
        return CheckedDraft(TrialState(protocol, baseline), evidence, readiness)

    def lock(self, draft: TrialDraft, approval: str, characteristics: Sequence[Characteristics] = ()) -> TrialListing:
        """Start the trial that a draft describes, unless the draft has changed since that version."""
        found = self.check(draft)
        protocol, baseline = found.state.protocol, found.state.baseline
        if not found.can_start:
            raise InputError(verdict(protocol, baseline, found.readiness))
        if not approval.strip():
            raise InputError("Locking needs the approval's reference. If none is needed, write that, and why.")
        return self.start(
            draft.name,
            found.state,
            history=draft.history,
            reservation=reservation(protocol, baseline, found.readiness),
            version=draft.version,
            approval=approval,
            draft=draft.id,
            population=draft.population,
            evidence=replace(found.evidence, characteristics=tuple(characteristics)),
        )

    def start(self, name: str, state: TrialState, *, approval: str = "", **details: Any) -> TrialListing:
        """Store a trial before its first case. `details` are further fields of its listing."""
        name, baseline = checked_name("trial", name), json.dumps(stored_form(state.baseline), allow_nan=False)
        approval = checked_text(approval, "approval").strip()
        listing = TrialListing(uuid.uuid4().hex, name, state.protocol, "", approval=approval, **details)

        def checked() -> TrialListing:
            if listing.draft and (latest := self._still_open(listing.draft).version) != listing.version:
                raise InputError(f"The draft has just been changed, to version {latest}. Check it, then lock that.")
            self._free_name(name, listing.draft)
            return replace(listing, baseline=self._blobs.store_bytes(baseline.encode()))

        self._trials.add(checked)
        return self._trials.get(listing.id)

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
                self._fold,
            )
            self._opened.setdefault(trial_id, StoredJournal(stream, lambda: self._check_writable(trial_id)))
        return self._opened[trial_id]

    def _fold(self, state: TrialState, entries: list[Entry]) -> TrialState:
        names = Names(self._database, self._study_id).by_id() if any(entry.actor for entry in entries) else {}
        events = zip(_EVENTS.events(entries), entries, strict=True)
        return state.after(*(replace(event, who=names.get(entry.actor or "", "")) for event, entry in events))

    def _check_writable(self, trial_id: str) -> None:
        if self._trials.get(trial_id).is_archived:
            raise InputError("This trial is archived, so nothing was saved. Restore it first.")

    def archive(self, trial_id: str, *, is_archived: bool = True) -> None:
        """Make a trial read-only, or restore it."""
        self._trials.change(trial_id, lambda listing: replace(listing, is_archived=is_archived))

    def is_protected(self, listing: TrialListing) -> bool:
        """Whether it has real cases, and so must be archived before it can be deleted."""
        return not (listing.demo or listing.is_archived) and bool(self.journal(listing.id).read().cases)

    def check_deletable(self, listings: Sequence[TrialListing]) -> None:
        if names := [listing.name for listing in listings if self.is_protected(listing)]:
            raise InputError(
                f"Cases are enrolled in {named(names)}, so nothing was deleted. Archive it first, on Trial."
            )

    def delete(self, trial_id: str) -> None:
        """Erase a trial with its cases, its bound and its draft. Its history stays among the tables."""

        def unused_blobs(trial: TrialListing) -> set[str]:
            self.check_deletable([trial])
            return {trial.baseline} - {other.baseline for other in self.listings if other.id != trial_id}

        self.check_deletable([listing := self._trials.get(trial_id)])
        if listing.draft in self._drafts.by_id():
            self._drafts.delete(listing.draft)
        self._trials.delete(trial_id, unused_blobs)
        self._opened.pop(trial_id, None)
