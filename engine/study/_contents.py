"""What one study holds: its tables and elicitations, and the way to its analyses, logs, audits, trials and jobs."""

import uuid
from dataclasses import dataclass, field, replace
from functools import partial

from engine._wording import named, quoted, unused_name
from engine.errors import InputError
from engine.policies._worth import worth_question
from engine.preferences._range_space import RangeSpace
from engine.preferences._settings import Settings
from engine.preferences._table_space import TableSpace
from engine.study._analyses import Analyses
from engine.study._blobs import load_bytes, load_frame, store_frame
from engine.study._database import Database
from engine.study._decision import Decision
from engine.study._elicitations import StoredElicitation, stream_prefix
from engine.study._erasure import erase_deleted, table_id
from engine.study._formats import Payload, settings_from, settings_payload, space_from, space_payload
from engine.study._jobs import Jobs, erasure_of_set_up_jobs
from engine.study._links import erasure_of_link
from engine.study._logs import Logs
from engine.study._names import checked_name
from engine.study._outside_audits import OutsideAudits
from engine.study._schema import blobs, events
from engine.study._streams import Entry, Stream, from_newer_release
from engine.study._trials import Trials
from engine.study._workshop_kinds import CostWorkshop, PairWorkshop
from engine.tables._table import Table


@dataclass(frozen=True)
class Listing:
    """An elicitation as the study lists it. Its name is the question that people are asked."""

    id: str
    name: str
    name_column: str | None  # the column that the options' ids came from
    demo: str | None
    table: str | None  # the study's table that its options came from


@dataclass(frozen=True)
class _Index:
    tables: dict[str, Payload] = field(default_factory=dict)  # by name
    elicitations: dict[str, Payload] = field(default_factory=dict)  # by id

    def check_unused(self, name: str, *, apart_from: str | None = None) -> None:
        if any(stored["name"] == name for key, stored in self.elicitations.items() if key != apart_from):
            raise InputError(f"This study already asks {quoted(name)}. Word the new question differently.")

    def check_listed(self, elicitation_id: str) -> None:
        if elicitation_id not in self.elicitations:
            raise InputError("This question has been deleted, so nothing was saved. Open another.")


def _fold(index: _Index, entries: list[Entry]) -> _Index:
    index = replace(index, tables=dict(index.tables), elicitations=dict(index.elicitations))
    for entry in entries:
        stored = entry.payload
        match entry.kind:
            case "table_added":
                index.tables[stored["name"]] = stored
            case "table_deleted":
                index = replace(
                    index, tables={name: own for name, own in index.tables.items() if table_id(own) != stored["id"]}
                )
            case "elicitation_started":
                index.elicitations[stored["id"]] = stored
            case "elicitation_renamed":
                index.elicitations[stored["id"]] = index.elicitations[stored["id"]] | stored
            case "elicitation_deleted":
                index.elicitations.pop(stored["id"], None)
            case _:
                raise from_newer_release(entry.kind)
    return index


class Contents:
    def __init__(self, database: Database, study_id: str) -> None:
        self._database, self.id = database, study_id
        self._index = Stream(database, study_id, "study", _Index(), _fold)
        self._opened: dict[str, StoredElicitation] = {}
        self.analyses = Analyses(database, study_id, self.table)
        self.logs = Logs(database, study_id)
        self.outside = OutsideAudits(database, study_id)
        self.trials = Trials(database, study_id)
        self.jobs = Jobs(database, study_id)
        self.decision = Decision(database, self)

    def check_readable(self) -> None:
        """Read every list and every person's answers. An event from a newer release raises StorageError."""
        for table in self._index.read().tables.values():
            load_bytes(self._database, self.id, table["table"])
        for elicitation in self.elicitations:
            self.workshop(elicitation.id).attendees()
        for analysis in self.analyses.listings:
            self.workshop(analysis.id).attendees()
            _ = self.analyses.desk(analysis.id).terms
        for trial in self.trials.listings:
            self.trials.journal(trial.id).read()
        _ = self.logs.listings, self.outside.listings, self.decision.adoptions

    @property
    def table_names(self) -> list[str]:
        return list(self._index.read().tables)

    def add_table(self, name: str, table: Table) -> str:
        """Returns the name as stored: another table of the same name stays, and this one is numbered."""
        digest = store_frame(self._database, self.id, table.frame)
        stored: Payload = {"table": digest, "kinds": table.kinds, "units": table.units, "notes": table.notes}

        def decide(index: _Index) -> Entry:
            taken = [
                other
                for other, known in index.tables.items()
                if any(known[part] != stored[part] for part in ("table", "kinds", "units"))
            ]
            stored["name"] = unused_name(name, taken)
            stored["id"] = (
                table_id(index.tables[stored["name"]]) if stored["name"] in index.tables else uuid.uuid4().hex
            )
            return Entry("table_added", stored)

        self._index.append(decide)
        return stored["name"]

    def users_of_table(self, name: str) -> list[str]:
        """The names of what could not be opened without it, or holds a copy of it."""
        audits = (each for each in self.outside.listings if each.files)
        return [
            *(each.name for each in self.elicitations if each.table == name),
            *(each.name for each in self.analyses.listings if each.table == name),
            *(each.name for each in self.logs.listings if each.table == name),
            *(
                each.name
                for each in audits
                if each.files and name in (each.files.log, each.files.advice, each.files.population)
            ),
            *(each.name for each in self.trials.listings if each.history == name),
        ]

    def users_of_analysis(self, analysis_id: str) -> list[str]:
        audits = (
            each.name for each in self.outside.listings if each.rehearsal and each.rehearsal.analysis == analysis_id
        )
        return [*self.analyses.users(analysis_id), *audits]

    def delete_table(self, name: str) -> None:
        def decide(index: _Index) -> Entry:
            if name not in index.tables:
                raise InputError("This table has already been deleted.")
            if users := self.users_of_table(name):
                raise InputError(f"{quoted(name)} is still needed for {named(users)}. Delete those first.")
            others = [stored for other, stored in index.tables.items() if other != name]
            others += [stored["options"] for stored in index.elicitations.values()]
            unused = {index.tables[name]["table"]} - {stored.get("table") for stored in others}
            erasures = (
                blobs.delete().where(blobs.c.study_id == self.id, blobs.c.hash.in_(unused)),
                erasure_of_set_up_jobs(self.id, name),
            )
            return Entry("table_deleted", {"id": table_id(index.tables[name])}, erasures)

        self._index.append(decide)
        erase_deleted(self._database, self.id)

    def table_digest(self, name: str) -> str:
        return self._index.read().tables[name]["table"]

    def table(self, name: str) -> Table:
        stored = self._index.read().tables[name]
        frame = load_frame(self._database, self.id, stored["table"])
        return Table(frame, {column: stored["kinds"][column] for column in frame}, stored["units"], stored["notes"])

    @property
    def elicitations(self) -> list[Listing]:
        stored = self._index.read().elicitations.values()
        return [
            Listing(each["id"], each["name"], each["name_column"], each["demo"], each.get("from_table"))
            for each in stored
        ]

    def check_unasked(self, name: str) -> None:
        self._index.read().check_unused(name)

    def start_elicitation(
        self,
        name: str,
        space: TableSpace | RangeSpace,
        settings: Settings,
        *,
        name_column: str | None = None,
        demo: str | None = None,
        table: str | None = None,
    ) -> StoredElicitation:
        name = checked_name("elicitation", name)
        self.check_unasked(name)
        stored = {
            "id": uuid.uuid4().hex,
            "name": name,
            "name_column": name_column,
            "demo": demo,
            "from_table": table,
            "settings": settings_payload(settings, space),
            "options": space_payload(space, partial(store_frame, self._database, self.id)),
        }

        def decide(index: _Index) -> Entry:
            index.check_unused(name)
            return Entry("elicitation_started", stored)

        self._index.append(decide)
        return self.elicitation(name)

    def elicitation(self, name: str) -> StoredElicitation:
        by_name = {stored["name"]: stored for stored in self._index.read().elicitations.values()}
        if (stored := by_name.get(checked_name("elicitation", name))) is None:
            remedy = f"It has {named(by_name)}." if by_name else "Start one first."
            raise InputError(f"This study has no elicitation {quoted(name)}. {remedy}")
        return self._open(stored)

    def _open(self, stored: Payload) -> StoredElicitation:
        if stored["id"] not in self._opened:
            space = space_from(stored["options"], partial(load_frame, self._database, self.id))

            def check_listed() -> None:
                self._index.read().check_listed(stored["id"])

            opened = StoredElicitation(
                self._database, self.id, stored["id"], space, settings_from(stored["settings"]), check_listed
            )
            self._opened.setdefault(stored["id"], opened)
        return self._opened[stored["id"]]

    def workshop(self, subject: str) -> PairWorkshop | CostWorkshop:
        """By the id of an elicitation or an analysis."""
        stored = self._index.read().elicitations.get(subject)
        return self._open(stored).workshop if stored else self.analyses.desk(subject).workshop

    def pair_workshop(self, elicitation_id: str) -> PairWorkshop:
        index = self._index.read()
        index.check_listed(elicitation_id)
        return self._open(index.elicitations[elicitation_id]).workshop

    def question(self, subject: str) -> str:
        """What a workshop on this elicitation or analysis asks."""
        stored = self._index.read().elicitations.get(subject)
        return stored["name"] if stored else worth_question(self.analyses.desk(subject).terms.words)

    def rename_elicitation(self, elicitation_id: str, name: str) -> str:
        """Returns the name as stored."""
        name = checked_name("elicitation", name)

        def decide(index: _Index) -> Entry:
            index.check_listed(elicitation_id)
            index.check_unused(name, apart_from=elicitation_id)
            return Entry("elicitation_renamed", {"id": elicitation_id, "name": name})

        self._index.append(decide)
        return name

    def delete_elicitation(self, elicitation_id: str) -> None:
        """With everyone's answers to it, its copy of the options, and their table unless something else uses that."""
        table = self.own_table(elicitation_id)

        def decide(index: _Index) -> Entry:
            index.check_listed(elicitation_id)
            others = [stored["options"] for key, stored in index.elicitations.items() if key != elicitation_id]
            own = {index.elicitations[elicitation_id]["options"].get("table")}
            unused = own - {stored.get("table") for stored in (*others, *index.tables.values())}
            its_streams = events.c.stream.startswith(stream_prefix(elicitation_id))
            erasures = (
                events.delete().where(events.c.study_id == self.id, its_streams),
                blobs.delete().where(blobs.c.study_id == self.id, blobs.c.hash.in_(unused)),
                erasure_of_link(self.id, elicitation_id),
            )
            return Entry("elicitation_deleted", {"id": elicitation_id}, erasures)

        self._index.append(decide)
        self._opened.pop(elicitation_id, None)
        if table:
            self.delete_table(table)
        erase_deleted(self._database, self.id)

    def own_table(self, elicitation_id: str) -> str | None:
        """The table that only this question uses."""
        name = next((each.table for each in self.elicitations if each.id == elicitation_id), None)
        return name if name in self.table_names and len(self.users_of_table(name or "")) == 1 else None
