"""Databases written by earlier releases open whole. The files in formats/ hold synthetic data, and never change."""

import io
import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engine.analyses.groups import GroupSpec
from engine.analyses.outside import AuditConfig
from engine.analyses.policy import apply_policy
from engine.analyses.thresholds import CostSettings, Ids, Noun, Practice, Role, Words
from engine.costs import Capacity, Costs, Limits, Reviewer
from engine.errors import StorageError
from engine.fairness import Grouping
from engine.report import trial_report
from engine.simulators import Conditions, Rehearsal
from engine.storage import Database, StudyCatalogue, export_study
from engine.storage._schema import REVISION
from engine.study import Auditing, Explaining, Plan, Searching, Sizing, import_study, load_study
from engine.trials._history import as_frame

FORMATS = sorted(Path(__file__).with_name("formats").glob("*.db"))
REMEDIES = {
    "By sex": {"pass": 280, "flag": 120},
    "Bands": {"review": 199, "pass": 173, "flag": 28},
    "Triage": {"watch": 187, "home": 108, "treat": 105},
}
FLAGGED = {
    "By case": {"flag": 58, "pass": 42},
    "Nobody": {"pass": 100},
    "Trees": {"pass": 154, "flag": 146},
    "Reviews": {"review": 139, "flag": 98, "pass": 63},
    "Gains": {"flag": 248, "pass": 52},
}


@pytest.fixture(
    params=[*((path, False) for path in FORMATS), (FORMATS[-1], True)],
    ids=lambda way: way[0].stem + " through PostgreSQL" * way[1],
)
def stored(request, tmp_path, monkeypatch):
    """Each database as it is, and the latest also after its studies have gone to PostgreSQL and back."""
    path, travels = request.param
    shutil.copy(path, tmp_path / "studies.db")
    if travels:
        stops = [Database(), Database(request.getfixturevalue("postgresql")), Database(f"sqlite:///{tmp_path}/back.db")]
        for source, target in pairwise(stops):
            for study in StudyCatalogue(source).all():
                import_study(target, io.BytesIO(export_study(source, study)))
        monkeypatch.setenv("WEIGHPOINT_STORAGE", str(stops[-1].url))
    return path.stem


def test_an_upgrade_backs_the_database_up_first_and_is_refused_if_it_cannot(tmp_path):
    shutil.copy(FORMATS[0], file := tmp_path / "studies.db")
    (obstacle := tmp_path / "studies.db.format-0001.backup.part").mkdir()
    with pytest.raises(StorageError, match="backup"):
        Database()
    assert dump(file) == (before := dump(shutil.copy(FORMATS[0], tmp_path / "original.db")))
    obstacle.rmdir()
    (backup,) = Database().backups
    assert dump(backup) == before != dump(file)


def dump(file):
    with closing(sqlite3.connect(file)) as connection:
        return list(connection.iterdump())


def test_a_stored_participant_can_be_erased(stored):
    workshop = load_study("Synthetic flats").store.questions.find("Which flat?").workshop
    assert [each.person.name for each in workshop.attendees()] == ["Facilitator", "Second person"]
    workshop.seats.erase(workshop.attendees()[1].person)
    assert [each.person.name for each in workshop.attendees()] == ["Facilitator"]


def test_the_current_format_has_its_database():
    assert FORMATS[-1].stem == REVISION


def test_a_stored_study_opens_whole_and_can_be_continued(stored):
    study = load_study("Synthetic flats")
    contents = study.store
    assert [listing.name for listing in contents.questions.listings] == ["Which flat?", "Which dose?"]
    table = contents.table("flats.csv")
    assert (table.kinds["free"], table.units, table.notes) == ("date", {"rent": "€"}, ["Skipped 1 blank row."])

    flats, pinned = study.elicitation("Which flat?"), contents.questions.find("Which flat?")
    assert flats.answers.agg(" ".join, axis=1).tolist() == [
        "B A second",
        "D C second",
        "A D first",
        "A D equal",
        "B C skip",
    ]
    assert flats.options.loc["A"].tolist() == [900, 40.5, "yes", pd.Timestamp("2027-01-01"), "Sunny and quiet", True]
    assert pinned.round().read().answers[2].forecast == pytest.approx(0.635, abs=1e-3)
    assert (pinned.setup.hide_tree, pinned.setup.space.ways) == (True, {"rent": "lower", "garden": ["yes"]})
    assert (pinned.settings.goal, pinned.settings.max_depth, pinned.settings.random_state) == ("rank", 3, 7)
    assert len(study.elicitation("Which flat?", participant="Second person").answers) == 1
    flats.tell("A", "D", "equal", key="k")
    flats.tell(*flats.ask(), "first")
    assert len(flats.answers) == 6

    doses = study.elicitation("Which dose?")
    assert doses.options.to_numpy().tolist() == [[45, 4], [75, 6], [45, 2], [0, 9]]
    assert doses.answers.to_numpy().tolist() == [[1, 2, "first"], [3, 4, "second"]]


def test_a_stored_analysis_opens_whole_and_its_policies_flag_the_same_people(stored):
    contents = load_study("Synthetic ward").store
    analyses = contents.analyses
    by_case, trained = analyses.listings
    assert (by_case.config.ids, by_case.config.split.roles["b"]) == (Ids("stay", True, "hour", "onset"), Role.TEST)
    assert trained.config.learners[-1].cost_aware.cost_columns == {"false_negative": "bill"}
    settings_store = analyses.settings_store(trained.id)
    assert settings_store.settings == CostSettings(
        Costs(false_positive=1, false_negative=4, true_positive=0.5, true_negative=-0.25),
        Words(Noun("baby", "babies"), unit="€"),
        "Small network",
        True,
        0.25,
        Limits(Capacity(40, 100, True, True), 0.1, 0.2),
        Reviewer(0.2, 0.9, 0.8, 0.5),
        {"false_negative": "bill"},
        Practice("lactate", threshold=4, rises=False),
    )
    assert [choice.took_first for choice in settings_store.either_or().choices] == [True]
    assert ([look.record.counts.rows for look in analyses.looks], analyses.matrix.costs) == ([75], ((0, 1), (5, 0)))

    flagged = {}
    for policy in analyses.shortlist:
        analysis = analyses.open(policy.analysis)
        flagged[policy.name] = apply_policy(analysis, policy, analysis.table.frame).counts
        assert (policy.who, policy.why) == ("Ward lead", "To keep the format")
    assert flagged == FLAGGED


def test_stored_logs_jobs_and_outside_audits_open_whole(stored):
    contents = load_study("Synthetic applicants").store
    (log,), (analysis,), jobs = contents.logs.listings, contents.analyses.listings, contents.jobs
    assert (log.config.flags.events, contents.analyses.look_count) == (("refused",), 1)
    assert contents.logs.group_specs[log.id] == GroupSpec(Grouping(("Sex", "Age"), {"Age": (40,)}, ("x",)), "m", 0.3, 2)
    audit, case, search = (jobs.result(jobs.of(kind, analysis.id)[0]) for kind in (Auditing, Explaining, Searching))
    assert (audit.groups, len(audit.values("f")), case.values.shape) == (["f", "m"], 10, (2, 11, 3))
    assert (len(search.candidates), search.baselines[0].scorer.columns) == (4, ["Income", "Debt", "Age"])

    brought, rehearsed = contents.outside.listings
    audit_data = brought.files.audit_data(contents.table)
    assert (audit_data.accepted.sum(), len(audit_data.counterfactuals.rows), audit_data.population.is_known.sum()) == (
        175,
        125,
        300,
    )
    assert brought.audit_config == AuditConfig(Grouping(("Sex",)), "f", "metric", False, ("Age",))
    assert rehearsed.rehearsal == Rehearsal(Conditions("minimal", 50, 0.1, 0.2, 3), "tree")
    assert [each.size for each in jobs.result(jobs.of(Sizing, rehearsed.id)[0])] == [25, 50, 100, 200, 400]


def test_a_stored_trial_opens_whole_keeps_its_bound_and_can_be_continued(stored):
    study = load_study("Synthetic trial")
    trial, (listing,) = study.trial("Dressings"), study.store.trials.listings
    state = trial._journal.read()
    assert trial.log["status"].tolist() == ["flagged", "lost", "awaited", "awaited"]
    assert (trial.budget_left, state.case(3).action, state.case(4).enrolled.thresholds) == (7, 2, (np.inf,))
    assert (len(state.calibration.weights), len(state.baseline.warm_start)) == (80, 40)
    assert listing.protocol.standard.text(listing.protocol.actions) == "foam if Age is at least 99; otherwise gauze"
    first = state.case(1).enrolled
    seen = state.baseline.forecast(as_frame([first.cells], state.baseline.fields))
    assert seen.bounds(state.baseline.calibration.quantiles(seen.weights, 0.05, 0, 0.97))[0] == pytest.approx(
        first.bounds
    )
    assert trial.propose(first.cells).number == 5
    assert study.audit_trail["What"].iloc[-1] == "Enrolled"
    for document in ("protocol", "safety", "closing"):
        assert trial_report(study.store, listing, document).sections


def test_a_stored_workshop_opens_whole_and_can_be_continued(stored):
    if stored < "0002":
        pytest.skip("This format has no workshops.")
    contents = load_study("Synthetic room").store
    pairs, costs = (contents.workshop(each[0].id) for each in (contents.questions.listings, contents.analyses.listings))
    assert replace(pairs.plan, counted={}) == Plan(
        6, "Welcome", ("Nurse", "Patient"), False, "paused", 2, True, "http://192.0.2.1:8501"
    )
    assert [
        (each.person.name, each.role, each.is_counted, [len(own.answers) for own in each.rounds.values()])
        for each in pairs.attendees()
    ] == [
        ("First person", "Nurse", True, [6, 2]),
        ("Guest 1", "Patient", True, [4]),
        ("Third person", "Patient", False, [1]),
    ]
    assert [len(each.rounds[1].choices) for each in costs.attendees()] == [10, 6]
    assert costs.groups(costs.attendees())[1].spread.value == pytest.approx(10, rel=0.3)
    assert contents.analyses.settings_store(costs.subject).settings.source.people == 2
    assert pairs.join("tablet", "Guest 1", "Patient").name == "Guest 1"
    assert pairs.seats.holder("phone").name == "First person"


def test_a_stored_decision_opens_whole(stored):
    if stored < "0002":
        pytest.skip("This format has no decisions.")
    decision = load_study("Synthetic room").store.decision
    earlier, adopted = decision.adoptions
    assert (earlier.policy.name, adopted.policy.name, adopted.who, adopted.why) == (
        "Low",
        "High",
        "Chair",
        "To keep the format",
    )
    assert (adopted.earlier_looks, adopted.tested.counts.rows, adopted.standing.options) == (1, 99, 2)
    assert list(decision.comparison.options.values()) == ["Low", "High"]
    assert decision.changes_since_adoption(adopted) == []


@pytest.mark.parametrize("path", sorted(FORMATS[0].parent.glob("*.weighpoint")), ids=lambda path: path.name)
def test_a_stored_export_imports_whole(path):
    contents = load_study(import_study(Database(), path).name).store
    assert [len(each.rounds) for each in contents.workshop(contents.questions.listings[0].id).attendees()] == [2, 1, 1]
    assert contents.decision.adopted.who == "Chair"


def test_stored_remedies_and_shares_open_whole(stored):
    if stored < "0003":
        pytest.skip("This format has neither.")
    study = load_study("Synthetic remedies")
    ward = study.store.table("ward").frame
    counts = {name: study.policy(name).apply(ward)["Decision"].value_counts().to_dict() for name in REMEDIES}
    assert counts == REMEDIES
    assert study.adopted.name == "Triage"
    if "back.db" not in os.environ["WEIGHPOINT_STORAGE"]:  # an export leaves its shares behind
        assert study.store.shares.by_account() == {"lead@example.org": "own", "reader@example.org": "read"}
