"""What one study holds: its tables and elicitations, and the way to its analyses, logs, audits, trials and jobs."""

import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import pandas as pd

from engine.analyses.groups import LogConfig, scored_later
from engine.analyses.policy import Policy, needed_columns
from engine.analyses.search import SearchResult
from engine.choices import ChoiceModel
from engine.errors import InputError
from engine.models import OutsideModel, is_onnx
from engine.preferences import as_choices
from engine.storage import Blobs, Database, Index, Registry, Shares, StudyRow, import_archive, table_id
from engine.study._analyses import Analyses
from engine.study._audits import LogListing, Logs, OutsideAudits
from engine.study._choice_studies import ChoiceStudies
from engine.study._decision import Decision
from engine.study._elicitations import Elicitations
from engine.study._jobs import Job, Jobs
from engine.study._matrix_policies import MatrixPolicies
from engine.study._monitoring import Monitor
from engine.study._trials import Trials
from engine.study._workshop import CostWorkshop, PairWorkshop
from engine.tables import Kind, Step, Table, matched
from engine.text.cost_ratio import ratio_question
from engine.wording import distinct_names, named, quoted, unused_name


@dataclass(frozen=True)
class _StoredTable:
    name: str
    table: str  # the hash of a blob
    kinds: dict[str, Kind]
    units: dict[str, str]
    notes: list[str]
    id: str = ""
    steps: tuple[Step, ...] = ()
    removed: tuple[int, ...] = ()
    source: str | None = None  # for a cohort, the name of the table that it was made from


class StudyStore:
    """Everything that one study holds. The pages work on this, and `Study` wraps it for the library."""

    def __init__(self, database: Database, study_id: str) -> None:
        self.shares = Shares(database, study_id)
        self.database, self.id = (database := self.shares.guarded()), study_id
        self._blobs = Blobs(database, study_id)
        index = Index(database, study_id, "study")
        self._tables = Registry(
            index, _StoredTable, "table", added="table_added", deleted="table_deleted", identify=table_id
        )
        self.questions = Elicitations(index, lambda: {stored.table for stored in self._tables.all()})
        self.choices = ChoiceStudies(database, study_id, self.table)
        self.analyses = Analyses(
            database, study_id, self.table, self.source_of, lambda: [each.name for each in self.matrix_policies.all()]
        )
        self.logs = Logs(database, study_id)
        self.outside = OutsideAudits(database, study_id)
        self.trials = Trials(database, study_id, self.table)
        self.jobs = Jobs(database, study_id)
        self.matrix_policies: MatrixPolicies = MatrixPolicies(database, study_id, self.analyses.check_unused)
        self.decision = Decision(database, study_id, self.analyses, self.logs, self.questions, self.matrix_policies)
        self.monitor = Monitor(
            database, study_id, self.analyses, self.decision, self.table, self.add_table, self.with_model_risks
        )

    def check_readable(self) -> None:
        """Read every list and every person's answers. An event from a newer release raises StorageError."""
        for stored in self._tables.all():
            self._blobs.load_bytes(stored.table)
        for elicitation in self.questions.listings:
            self.workshop(elicitation.id).attendees()
        for analysis in self.analyses.listings:
            self.workshop(analysis.id).attendees()
            settings_store = self.analyses.settings_store(analysis.id)
            _ = settings_store.settings, settings_store.plans.read()
        for trial in self.trials.listings:
            self.trials.journal(trial.id).read()
        _ = (
            self.choices.listings,
            self.logs.listings,
            self.outside.listings,
            self.decision.adoptions,
            self.matrix_policies.all(),
            self.monitor.exports,
        )

    def _tables_by_name(self) -> dict[str, tuple[str, _StoredTable]]:
        return {stored.name: (key, stored) for key, stored in self._tables.by_id().items()}

    @property
    def table_names(self) -> list[str]:
        return list(self._tables_by_name())

    def add_table(self, name: str, table: Table, *, source: str | None = None) -> str:
        """Store a table, and give its name. If another table has that name, this one is numbered."""
        digest, names = self._blobs.store_frame(table.frame), []

        def named_table() -> _StoredTable:
            known = self._tables_by_name()
            taken = [
                other.name
                for _, other in known.values()
                if (other.table, other.kinds, other.units, other.steps)
                != (digest, table.kinds, table.units, table.steps)
            ]
            names.append(free := unused_name(name, taken))
            if free in known:
                return replace(known[free][1], id=known[free][0], notes=table.notes)
            key = uuid.uuid4().hex
            return _StoredTable(
                free, digest, table.kinds, table.units, table.notes, key, table.steps, table.removed, source
            )

        self._tables.add(named_table)
        return names[-1]

    def table_digest(self, name: str) -> str:
        return self._tables_by_name()[name][1].table

    def table(self, name: str) -> Table:
        stored = self._tables_by_name()[name][1]
        frame = self._blobs.load_frame(stored.table)
        kinds = {column: stored.kinds[column] for column in frame}
        return Table(frame, kinds, stored.units, stored.notes, stored.steps, stored.removed)

    def add_cohort(self, name: str, table: Table, cohort: Table) -> str:
        """Store a cohort, and give its name. The table that it came from is kept too, so its steps can be changed."""
        name = self.add_table(name, table)
        if cohort.steps == table.steps:
            return name
        return self.add_table(f"{name}, as prepared", cohort, source=self.source_of(name))

    def source_of(self, name: str) -> str:
        """Name the table that a cohort was made from, even if that is deleted. Any other is its own source."""
        known = self._tables_by_name().get(name)
        return (known and known[1].source) or name

    def users_of_table(self, name: str) -> list[str]:
        """The names of what could not be opened without it, or holds a copy of it."""
        audits = (each for each in self.outside.listings if each.files)
        return [
            *(each.name for each in self.questions.listings if each.table == name),
            *(each.name for each in self.choices.listings if each.table == name),
            *(each.name for each in self.analyses.listings if each.table == name),
            *(each.name for each in self.logs.listings if each.table == name),
            *(
                each.name
                for each in audits
                if each.files and name in (each.files.log, each.files.advice, each.files.population)
            ),
            *(each.name for each in self.matrix_policies.all() if each.table == name),
            *("Monitoring" for each in self.monitor.exports if each.table == name),
            *(each.name for each in self.trials.everything if name in (each.history, each.population)),
        ]

    def users_of_analysis(self, analysis_id: str) -> list[str]:
        audits = (
            each.name for each in self.outside.listings if each.rehearsal and each.rehearsal.analysis == analysis_id
        )
        return [*self.analyses.users(analysis_id), *audits]

    def delete_table(self, name: str) -> None:
        def unused_blobs(stored: _StoredTable) -> set[str]:
            if users := self.users_of_table(name):
                raise InputError(f"{quoted(name)} is still needed for {named(users)}. Delete those first.")
            others = {other.table for other in self._tables.all() if other.name != name}
            return {stored.table} - others - {listing.options.table for listing in self.questions.listings}

        if (known := self._tables_by_name().get(name)) is None:
            raise InputError("This table has already been deleted.")
        self._tables.delete(known[0], unused_blobs, self.jobs.table.erasure_of_set_ups(name))

    def own_table(self, elicitation_id: str) -> str | None:
        """Name the table that only this question uses."""
        name = next((listing.table for listing in self.questions.listings if listing.id == elicitation_id), None)
        return name if name in self.table_names and len(self.users_of_table(name or "")) == 1 else None

    def delete_elicitation(self, elicitation_id: str) -> None:
        """Erase a question with everyone's answers, and its table unless something else uses that."""
        table = self.own_table(elicitation_id)
        self.questions.delete(elicitation_id)
        if table:
            self.delete_table(table)

    def workshop(self, subject: str) -> PairWorkshop | CostWorkshop:
        """Find the workshop of an elicitation or an analysis, by its id."""
        if any(listing.id == subject for listing in self.questions.listings):
            return self.questions.open(subject).workshop
        return self.analyses.settings_store(subject).workshop

    def question(self, subject: str) -> str:
        """Say what a workshop on this elicitation or analysis asks."""
        names = {listing.id: listing.name for listing in self.questions.listings}
        return names.get(subject) or ratio_question(self.analyses.settings_store(subject).settings.words)

    @property
    def choice_subjects(self) -> dict[str, str]:
        """By id, the names of the imported choices and of the questions that two or more people have answered."""

        def respondents(question: str) -> int:
            return sum(bool(each.is_counted and each.rounds) for each in self.workshop(question).attendees())

        names = {each.id: each.name for each in self.questions.listings if respondents(each.id) > 1}
        names |= {each.id: each.name for each in self.choices.listings}
        return dict(zip(names, distinct_names(names.values()), strict=True))

    def choice_model(self, subject: str) -> ChoiceModel:
        if any(listing.id == subject for listing in self.questions.listings):
            return self.questions.open(subject).workshop.latest_result().choice_model
        return self.choices.model(subject)

    def long_table(self, subject: str) -> pd.DataFrame:
        """Give the choices for another program. A room's have its options as the cards showed them."""
        if any(listing.id == subject for listing in self.questions.listings):
            room = self.questions.open(subject).workshop.latest_result()
            return as_choices(room.answers, room.background, as_shown=True).long_table()
        return self.choices.model(subject).choices.long_table()

    def add_log(self, table_name: str, config: LogConfig, *, source: str | None = None) -> LogListing:
        """Store a log of decisions. If it shows outcomes of an analysis's test rows, that counts as a look.

        `source` is the table that a model has scored, where `table_name` is the copy with its risks.
        """
        if config.outcome and (exposed := self.analyses.keeping_test_rows_of(source or table_name)):
            self.analyses.count_other_look(exposed.id, config.model.blob if config.model else uuid.uuid4().hex)
        return self.logs.add(table_name, config)

    def _onnx_logs(self, policy: Policy) -> list[LogListing]:
        """List the uploaded ONNX models whose risks a policy reads."""
        source = self.source_of(self.analyses.listing(policy.analysis).table)
        return [
            log
            for log in self.logs.listings
            if log.table == source
            and log.config.model
            and log.config.score
            and log.config.score.name in needed_columns(self.analyses.open(policy.analysis), policy)
            and is_onnx(self.logs.model_bytes(log.config.model))
        ]

    def with_model_risks(self, policy: Policy, table: Table) -> Table:
        """Run the uploaded ONNX model that a policy's score came from, on a later table that lacks that score."""
        for log in self._onnx_logs(policy):
            assert log.config.model
            assert log.config.score
            if not matched([log.config.score.name], table.frame):
                model = OutsideModel.load(self.logs.model_bytes(log.config.model), log.config.model.columns)
                table = scored_later(model, table, self.table(log.table), log.config)
        return table

    def about_the_model(self, policy: Policy) -> str:
        """Say which columns a new table may bring in place of the policy's score, if any."""
        return " ".join(
            f"A table that lacks {quoted(score.name)} is scored by {quoted(file.name)}, from "
            f"{named(file.columns, most=30)}."
            for log in self._onnx_logs(policy)
            if (file := log.config.model) and (score := log.config.score)
        )

    def delete_log(self, log_id: str) -> None:
        policies = [*self.analyses.shortlist, *([adoption.policy] if (adoption := self.decision.adopted) else [])]
        if users := {each.name for each in policies if log_id in (log.id for log in self._onnx_logs(each))}:
            raise InputError(f"This model is still needed by the policy {named(sorted(users))}. Remove that first.")
        self.logs.delete(log_id)

    def search_result(self, job: Job[Any], *, reveal_test: bool = False) -> SearchResult:
        """Give a finished search. Its figures on the test rows are in it only once their look has been counted."""
        if reveal_test:
            self.analyses.count_other_look(job.request.subject, job.id)
        search: SearchResult = self.jobs.result(job)
        return search if self.analyses.has_looked(job.id) else search.without_test_figures


def import_study(database: Database, file: Path | IO[bytes], *, name: str | None = None) -> StudyRow:
    """Add an exported study, all or nothing. Without a `name` it keeps its own, numbered if that is taken."""
    return import_archive(database, file, name, lambda scratch, key: StudyStore(scratch, key).check_readable())
