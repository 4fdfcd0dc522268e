"""What a worker does for each request."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import joblib

from engine._processes import end_with
from engine.demos._experiments import run_experiment
from engine.demos._planted import FEATURES, planted_risks
from engine.demos._self_check import try_sizes
from engine.demos._worlds import WORLDS
from engine.errors import InputError
from engine.models._outside_model import OutsideModel
from engine.policies._advice import first_terms
from engine.policies._analysis import analyse
from engine.policies._audit import Auditee, explain_case, run_audit
from engine.policies._cost_training import compare_training
from engine.policies._logs import check_unchanged, scored_by
from engine.policies._search._evolution import run_search
from engine.study._contents import Contents
from engine.study._requests import (
    Auditing,
    Comparing,
    Experimenting,
    Explaining,
    Rehearsing,
    Request,
    Scoring,
    Searching,
    Sizing,
    Training,
)
from engine.trials._baseline import fit_baseline
from engine.trials._history import read_history
from engine.trials._readiness import rehearse

_CLUSTER_WAIT_SECONDS = 10


def carry_out(contents: Contents, request: Request, report: Callable[..., object]) -> object:
    match request:
        case Training(table, recipe, terms):
            analysis = analyse(contents.table(table), recipe, report)
            return contents.analyses.add(analysis, table, first_terms(analysis, terms)).id
        case Scoring(table, log):
            assert log.model
            model = OutsideModel.load(contents.logs.model_bytes(log.model), log.model.columns)
            scored, log = scored_by(model, contents.table(table), log)
            return contents.logs.add(contents.add_table(f"{table} with the model's risks", scored), log).id
        case Comparing(subject, learner, terms):
            return compare_training(contents.analyses.open(subject), learner, terms, report)
        case Auditing(subject, score, settings):
            return run_audit(_auditee(contents, subject, score), settings, report)
        case Explaining(subject, score, settings, position):
            return explain_case(_auditee(contents, subject, score), settings, position)
        case Searching(subject, wishes):
            with _cores_or_cluster():
                return run_search(contents.analyses.open(subject), wishes, report)
        case Sizing(_, rehearsal, approach, group):
            return try_sizes(rehearsal.hidden(contents.analyses.open), rehearsal.conditions, approach, group, report)
        case Rehearsing(table, population, protocol):
            history = read_history(protocol, contents.table(table).frame)
            baseline = fit_baseline(protocol, history, contents.table(population).frame if population else None)
            return rehearse(protocol, history, baseline, report)
        case Experimenting(_, world, experiment, runs):
            return run_experiment(WORLDS[world], experiment, runs, report)


def _auditee(contents: Contents, subject: str, score: str | None) -> Auditee:
    if (log := next((each for each in contents.logs.listings if each.id == subject), None)) is None:
        return Auditee.of_analysis(contents.analyses.open(subject), score)
    table, file = contents.table(log.table), log.recipe.model
    if log.recipe.demo_model:
        return Auditee.of_function(table, list(FEATURES), planted_risks)
    assert file
    assert log.recipe.score
    model = OutsideModel.load(contents.logs.model_bytes(file), file.columns)
    predict = partial(model.risks, event_class=file.event_class or 0)
    check_unchanged(predict(table.frame), table.frame[log.recipe.score.name], file)
    return Auditee.of_function(table, model.columns, predict, model.levels, log.recipe.id)


@contextmanager
def _cores_or_cluster() -> Iterator[None]:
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
