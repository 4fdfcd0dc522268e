"""What a worker can be asked to do, and how it does each."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from engine.analyses.groups import (
    AuditedModel,
    CaseExplanation,
    GesdAudit,
    GesdConfig,
    LogConfig,
    check_unchanged,
    scored_by,
)
from engine.analyses.outside import AuditConfig
from engine.analyses.search import SearchConfig, SearchResult, run_search
from engine.analyses.thresholds import (
    AnalysisConfig,
    Contender,
    CostSettings,
    Learner,
    analyse,
    compare_training,
    first_settings,
)
from engine.errors import InputError
from engine.models import OutsideModel
from engine.simulators import (
    FEATURES,
    WORLDS,
    Experiment,
    Rehearsal,
    SizeTried,
    planted_risks,
    run_experiment,
    try_sizes,
)
from engine.study._jobs import Request
from engine.study._store import StudyStore
from engine.study._trial_drafts import DesignEvidence, TrialDraft
from engine.study._trials import TrialListing
from engine.system import end_with
from engine.trials import (
    Characteristics,
    Protocol,
    SimulationSummary,
    WhatIf,
    operating_characteristics,
    usual_scenarios,
)

_CLUSTER_WAIT_SECONDS = 10


@dataclass(frozen=True)
class Training(Request, kind="training", gives=str):
    """Fit an analysis, and give its id."""

    table: str
    config: AnalysisConfig
    settings: CostSettings
    subject: str = ""

    def run(self, contents: StudyStore, report: Callable[..., object]) -> str:
        analysis = analyse(contents.table(self.table), self.config, report)
        return contents.analyses.add(analysis, self.table, first_settings(analysis, self.settings)).id


@dataclass(frozen=True)
class Scoring(Request, kind="scoring", gives=str):
    """Score a table by an uploaded model, and give the id of the log that results."""

    table: str
    config: LogConfig
    subject: str = ""

    def run(self, contents: StudyStore, report: Callable[..., object]) -> str:
        file = self.config.model
        assert file
        model = OutsideModel.load(contents.logs.model_bytes(file), file.columns)
        scored, log = scored_by(model, contents.table(self.table), self.config)
        name = contents.add_table(f"{self.table} with the model's risks", scored)
        return contents.add_log(name, log, source=self.table).id


@dataclass(frozen=True)
class Comparing(Request, kind="comparing", gives=list[Contender]):
    """Compare ways of training with the costs."""

    subject: str
    learner: Learner
    settings: CostSettings

    def run(self, contents: StudyStore, report: Callable[..., object]) -> list[Contender]:
        return compare_training(contents.analyses.open(self.subject), self.learner, self.settings, report)


@dataclass(frozen=True)
class Auditing(Request, kind="auditing", gives=GesdAudit):
    """Audit the stability of a model's explanations, by GESD."""

    subject: str
    score: str | None
    settings: GesdConfig

    def run(self, contents: StudyStore, report: Callable[..., object]) -> GesdAudit:
        return _audited_model(contents, self.subject, self.score).audit(self.settings, report)


@dataclass(frozen=True)
class Explaining(Request, kind="explaining", gives=CaseExplanation):
    """Explain one case and its perturbed copies."""

    subject: str
    score: str | None
    settings: GesdConfig
    position: int

    def run(self, contents: StudyStore, report: Callable[..., object]) -> CaseExplanation:
        return _audited_model(contents, self.subject, self.score).explain_case(self.settings, self.position)


@dataclass(frozen=True)
class Searching(Request, kind="searching", gives=SearchResult):
    """Run the FEU search on an analysis."""

    subject: str
    search_config: SearchConfig

    def run(self, contents: StudyStore, report: Callable[..., object]) -> SearchResult:
        with _cores_or_cluster():
            return run_search(contents.analyses.open(self.subject), self.search_config, report)


@dataclass(frozen=True)
class Sizing(Request, kind="sizing", gives=list[SizeTried]):
    """Find how large a log an outside audit needs."""

    subject: str
    rehearsal: Rehearsal
    audit_config: AuditConfig
    group: str

    def run(self, contents: StudyStore, report: Callable[..., object]) -> list[SizeTried]:
        hidden = self.rehearsal.hidden(contents.analyses.open)
        return try_sizes(hidden, self.rehearsal.conditions, self.audit_config, self.group, report)


@dataclass(frozen=True)
class Characterising(Request, kind="characterising", gives=list[Characteristics]):
    """Work out a trial design's operating characteristics."""

    subject: str
    history: str
    population: str | None
    protocol: Protocol
    scenarios: tuple[WhatIf, ...]
    runs: int = 1_000

    @classmethod
    def of(cls, trial: TrialDraft | TrialListing, scenarios: tuple[WhatIf, ...]) -> "Characterising":
        """The protocol's prose is left out, so that rewording it keeps the result."""
        return cls(
            trial.id, trial.history, trial.population, replace(trial.protocol, aim="", eligibility=""), scenarios
        )

    def run(self, contents: StudyStore, report: Callable[..., object]) -> list[Characteristics]:
        history, baseline, _ = contents.trials.fitted(self.protocol, self.history, self.population)
        with _cores_or_cluster():
            return operating_characteristics(self.protocol, history, baseline, self.scenarios, self.runs, report)


@dataclass(frozen=True)
class Experimenting(Request, kind="experimenting", gives=list[SimulationSummary]):
    """Simulate many trials in a demo's world."""

    subject: str
    world: str
    experiment: Experiment
    runs: int

    def run(self, contents: StudyStore, report: Callable[..., object]) -> list[SimulationSummary]:
        return run_experiment(WORLDS[self.world], self.experiment, self.runs, report)


def _audited_model(contents: StudyStore, subject: str, score: str | None) -> AuditedModel:
    if (log := next((each for each in contents.logs.listings if each.id == subject), None)) is None:
        return AuditedModel.of_analysis(contents.analyses.open(subject), score)
    table, file = contents.table(log.table), log.config.model
    if log.config.demo_model:
        return AuditedModel.of_function(table, list(FEATURES), planted_risks)
    assert file
    assert log.config.score
    model = OutsideModel.load(contents.logs.model_bytes(file), file.columns)
    predict = partial(model.risks, event_class=file.event_class or 0)
    check_unchanged(predict(table.frame), table.frame[log.config.score.name], file)
    return AuditedModel.of_function(table, model.columns, predict, model.levels, log.config.id)


@contextmanager
def _cores_or_cluster() -> Iterator[None]:
    import joblib  # slow to import, and only a worker needs it

    if not (address := os.environ.get("WEIGHPOINT_CLUSTER")):
        with joblib.parallel_config(
            "loky", n_jobs=min(joblib.cpu_count(), 12), initializer=end_with, initargs=(os.getpid(),)
        ):
            yield
        return
    from distributed import Client  # an optional extra

    try:
        client = Client(address, timeout=_CLUSTER_WAIT_SECONDS)
        client.wait_for_workers(1, timeout=_CLUSTER_WAIT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler with a worker answers at {address}. Start them, or start Weighpoint without --cluster."
        ) from error
    with client, joblib.parallel_config("dask", n_jobs=-1):
        yield


def design_evidence(contents: StudyStore, trial: TrialDraft | TrialListing, known: DesignEvidence) -> DesignEvidence:
    """Add the operating characteristics to what is `known` of a design, if a job has worked them out."""
    job = None if known.characteristics else contents.jobs.find(Characterising.of(trial, known.scenarios))
    return replace(known, characteristics=tuple(contents.jobs.result(job))) if job and job.state == "done" else known


def evidence_of(contents: StudyStore, trial: TrialListing) -> DesignEvidence:
    """Give what was stored on locking. A trial that has no scenarios from then gets the usual ones."""
    start = contents.trials.journal(trial.id).read().start
    scenarios = trial.evidence.scenarios or usual_scenarios(start.protocol, start.baseline)
    return design_evidence(contents, trial, replace(trial.evidence, scenarios=scenarios))
