"""A study's audits of other people's models. Only what went in is stored; the rebuild is fitted when it is opened."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from engine._wording import shortened, unused_name
from engine.demos._self_check import Rehearsal
from engine.errors import InputError
from engine.policies._outside._dossier import Columns, Dossier, File, compile_dossier
from engine.policies._outside._inquiry import Approach
from engine.study._database import Database
from engine.study._erasure import erase_deleted
from engine.study._jobs import erasure_of_jobs
from engine.study._streams import Entry, Stream, from_newer_release
from engine.study._values import restored, stored_form
from engine.tables._table import Table


@dataclass(frozen=True)
class Files:
    """By their names among the study's tables."""

    columns: Columns
    log: str
    advice: str | None = None
    population: str | None = None

    def dossier(self, load: Callable[[str], Table]) -> Dossier:
        advice, population = (File(name, load(name)) if name else None for name in (self.advice, self.population))
        return compile_dossier(self.columns, File(self.log, load(self.log)), advice, population)


@dataclass(frozen=True)
class OutsideAudit:
    """Of either `files` or a `rehearsal`."""

    id: str
    name: str
    files: Files | None = None
    rehearsal: Rehearsal | None = None
    approach: Approach | None = None  # until the user changes anything, a guess is shown


_Index = dict[str, OutsideAudit]


def _fold(index: _Index, entries: list[Entry]) -> _Index:
    index = dict(index)
    for entry in entries:
        match entry.kind:
            case "audit_added" | "audit_changed":
                index[entry.payload["id"]] = restored(entry.payload, OutsideAudit)
            case "audit_deleted":
                index.pop(entry.payload["id"], None)
            case _:
                raise from_newer_release(entry.kind)
    return index


def _listed(index: _Index, audit_id: str) -> OutsideAudit:
    if audit_id not in index:
        raise InputError("This audit has been deleted, so nothing was saved. Open another.")
    return index[audit_id]


class OutsideAudits:
    def __init__(self, database: Database, study_id: str) -> None:
        self._database, self._study_id = database, study_id
        self._index: Stream[_Index] = Stream(database, study_id, "outside", {}, _fold)

    @property
    def listings(self) -> list[OutsideAudit]:
        return list(self._index.read().values())

    def add(
        self,
        name: str,
        *,
        files: Files | None = None,
        rehearsal: Rehearsal | None = None,
        approach: Approach | None = None,
    ) -> OutsideAudit:
        audit_id = uuid.uuid4().hex

        def decide(index: _Index) -> Entry:
            unused = unused_name(shortened(name, 120), [other.name for other in index.values()])
            return Entry("audit_added", stored_form(OutsideAudit(audit_id, unused, files, rehearsal, approach)))

        self._index.append(decide)
        return self._index.read()[audit_id]

    def change(self, audit_id: str, **fields: Any) -> None:
        self._index.append(
            lambda index: Entry("audit_changed", stored_form(replace(_listed(index, audit_id), **fields)))
        )

    def delete(self, audit_id: str) -> None:
        """Its tables stay."""
        its_jobs = (erasure_of_jobs(self._study_id, audit_id),)
        self._index.append(lambda index: Entry("audit_deleted", {"id": _listed(index, audit_id).id}, its_jobs))
        erase_deleted(self._database, self._study_id)
