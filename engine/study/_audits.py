"""A study's logs of decisions made elsewhere, and its audits of other people's models."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

from engine.analyses.groups import GroupSpec, LogConfig, ModelFile
from engine.analyses.outside import AuditConfig, AuditData, AuditFile, LogColumns, compile_audit_data
from engine.models import checked_types
from engine.simulators import Rehearsal
from engine.storage import Blobs, Database, Index, Registry
from engine.tables import Table
from engine.wording import shortened, unused_name


@dataclass(frozen=True)
class LogListing:
    id: str
    name: str
    table: str
    config: LogConfig


@dataclass(frozen=True)
class _GroupsChosen:
    subject: str  # the id of a log or an analysis
    group_spec: GroupSpec


class Logs:
    """A study's logs of decisions, and the groups that each log or analysis is looked at by."""

    def __init__(self, database: Database, study_id: str) -> None:
        self._blobs = Blobs(database, study_id)
        index = Index(database, study_id, "fairness")
        self._logs = Registry(index, LogListing, "set of decisions", added="log_added", deleted="log_deleted")
        self._groups = Registry(index, _GroupsChosen, "grouping", added="lens_set", identify=itemgetter("subject"))

    @property
    def listings(self) -> list[LogListing]:
        return self._logs.all()

    def add(self, table_name: str, config: LogConfig) -> LogListing:
        log_id, title = uuid.uuid4().hex, shortened(config.title, 120)
        self._logs.add(
            lambda: LogListing(log_id, unused_name(title, [log.name for log in self.listings]), table_name, config)
        )
        return self._logs.get(log_id)

    def delete(self, log_id: str) -> None:
        """Erase a log with its model file and its audits. Its table stays."""

        def unused_blobs(_: LogListing) -> set[str]:
            files = {log.id: log.config.model.blob for log in self.listings if log.config.model}
            return {files.pop(log_id, "")} - set(files.values())

        self._logs.delete(log_id, unused_blobs)

    def store_model(self, name: str, content: bytes) -> ModelFile:
        checked_types(content)
        return ModelFile(name, self._blobs.store_bytes(content))

    def model_bytes(self, file: ModelFile) -> bytes:
        return self._blobs.load_bytes(file.blob)

    @property
    def group_specs(self) -> dict[str, GroupSpec]:
        """The groups by subject, with those that were set last at the end."""
        return {chosen.subject: chosen.group_spec for chosen in self._groups.all()}

    def set_group_spec(self, subject: str, group_spec: GroupSpec) -> None:
        self._groups.add(lambda: _GroupsChosen(subject, group_spec))


@dataclass(frozen=True)
class AuditFiles:
    """An audit's files, by their names among the study's tables."""

    columns: LogColumns
    log: str
    advice: str | None = None
    population: str | None = None

    def audit_data(self, load: Callable[[str], Table]) -> AuditData:
        advice, population = (AuditFile(name, load(name)) if name else None for name in (self.advice, self.population))
        return compile_audit_data(self.columns, AuditFile(self.log, load(self.log)), advice, population)


@dataclass(frozen=True)
class OutsideAudit:
    """A stored audit of either `files` or a `rehearsal`."""

    id: str
    name: str
    files: AuditFiles | None = None
    rehearsal: Rehearsal | None = None
    audit_config: AuditConfig | None = None  # until the user changes anything, a guess is shown


class OutsideAudits:
    """A study's audits of other people's models. Only what went in is stored; the surrogate is fitted on opening."""

    def __init__(self, database: Database, study_id: str) -> None:
        self._audits = Registry(
            Index(database, study_id, "outside"),
            OutsideAudit,
            "audit",
            added="audit_added",
            changed="audit_changed",
            deleted="audit_deleted",
        )

    @property
    def listings(self) -> list[OutsideAudit]:
        return self._audits.all()

    def add(
        self,
        name: str,
        *,
        files: AuditFiles | None = None,
        rehearsal: Rehearsal | None = None,
        audit_config: AuditConfig | None = None,
    ) -> OutsideAudit:
        audit = OutsideAudit(uuid.uuid4().hex, shortened(name, 120), files, rehearsal, audit_config)
        self._audits.add(lambda: replace(audit, name=unused_name(audit.name, [other.name for other in self.listings])))
        return self._audits.get(audit.id)

    def change(self, audit_id: str, **fields: Any) -> None:
        self._audits.change(audit_id, lambda audit: replace(audit, **fields))

    def delete(self, audit_id: str) -> None:
        """Erase an audit. Its tables stay."""
        self._audits.delete(audit_id)
