"""Databases written by earlier releases open whole. The files in formats/ hold synthetic data, and never change."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engine.costs import Costs
from engine.costs._limits import Capacity, Limits
from engine.costs._prices import Reviewer
from engine.demos._self_check import Conditions, Rehearsal
from engine.fairness._groups import Grouping
from engine.policies._applying import apply_policy
from engine.policies._decided import Lens
from engine.policies._outside._inquiry import Approach
from engine.policies._recipe import Ids, Role
from engine.policies._terms import Noun, Practice, Terms, Words
from engine.study import load_study
from engine.study._requests import Auditing, Explaining, Rehearsing, Searching, Sizing
from engine.study._schema import REVISION
from engine.trials._cases import as_frame

FORMATS = sorted(Path(__file__).with_name("formats").glob("*.db"))
FLAGGED = {
    "By case": {"flag": 58, "pass": 42},
    "Nobody": {"pass": 100},
    "Trees": {"pass": 154, "flag": 146},
    "Reviews": {"review": 139, "flag": 98, "pass": 63},
    "Gains": {"flag": 248, "pass": 52},
}


def test_the_current_format_has_its_database():
    assert FORMATS[-1].stem == REVISION


@pytest.mark.parametrize("path", FORMATS, ids=lambda path: path.stem)
def test_a_stored_study_opens_whole_and_can_be_continued(path, tmp_path):
    shutil.copy(path, tmp_path / "studies.db")
    study = load_study("Synthetic flats")
    contents = study._contents
    assert [listing.name for listing in contents.elicitations] == ["Which flat?", "Which dose?"]
    table = contents.table("flats.csv")
    assert (table.kinds["free"], table.units, table.notes) == ("date", {"rent": "€"}, ["Skipped 1 blank row."])

    flats, stored = study.elicitation("Which flat?"), contents.elicitation("Which flat?")
    assert flats.answers.agg(" ".join, axis=1).tolist() == [
        "B A second",
        "D C second",
        "A D first",
        "A D equal",
        "B C skip",
    ]
    assert flats.options.loc["A"].tolist() == [900, 40.5, "yes", pd.Timestamp("2027-01-01"), "Sunny and quiet", True]
    assert stored.round().read().answers[2].forecast == pytest.approx(0.635, abs=1e-3)
    assert (stored.setup.hide_tree, stored.setup.space.ways) == (True, {"rent": "lower", "garden": ["yes"]})
    assert (stored.settings.goal, stored.settings.max_depth, stored.settings.random_state) == ("rank", 3, 7)
    assert len(study.elicitation("Which flat?", participant="Second person").answers) == 1
    flats.tell("A", "D", "equal", key="k")
    flats.tell(*flats.ask(), "first")
    assert len(flats.answers) == 6

    doses = study.elicitation("Which dose?")
    assert doses.options.to_numpy().tolist() == [[45, 4], [75, 6], [45, 2], [0, 9]]
    assert doses.answers.to_numpy().tolist() == [[1, 2, "first"], [3, 4, "second"]]


@pytest.mark.parametrize("path", FORMATS, ids=lambda path: path.stem)
def test_a_stored_analysis_opens_whole_and_its_policies_flag_the_same_people(path, tmp_path):
    shutil.copy(path, tmp_path / "studies.db")
    contents = load_study("Synthetic ward")._contents
    analyses = contents.analyses
    by_case, trained = analyses.listings
    assert (by_case.recipe.ids, by_case.recipe.split.roles["b"]) == (Ids("stay", True, "hour", "onset"), Role.TEST)
    assert trained.recipe.learners[-1].cost_aware.cost_columns == {"false_negative": "bill"}
    desk = analyses.desk(trained.id)
    assert desk.terms == Terms(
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
    assert [choice.took_first for choice in desk.either_or().choices] == [True]
    assert ([look.record.counts.rows for look in analyses.looks], analyses.matrix.costs) == ([75], ((0, 1), (5, 0)))

    flagged = {}
    for policy in analyses.shortlist:
        analysis = analyses.open(policy.analysis)
        flagged[policy.name] = apply_policy(analysis, policy, analysis.table.frame).counts
        assert (policy.who, policy.why) == ("Ward lead", "To keep the format")
    assert flagged == FLAGGED


@pytest.mark.parametrize("path", FORMATS, ids=lambda path: path.stem)
def test_stored_logs_jobs_and_outside_audits_open_whole(path, tmp_path):
    shutil.copy(path, tmp_path / "studies.db")
    contents = load_study("Synthetic applicants")._contents
    (log,), (analysis,), jobs = contents.logs.listings, contents.analyses.listings, contents.jobs
    assert (log.recipe.flags.events, contents.analyses.look_count) == (("refused",), 1)
    assert contents.logs.lenses[log.id] == Lens(Grouping(("Sex", "Age"), {"Age": (40,)}, ("x",)), "m", 0.3, 2)
    audit, case, search = (jobs.result(jobs.of(kind, analysis.id)[0]) for kind in (Auditing, Explaining, Searching))
    assert (audit.groups, len(audit.values("f")), case.values.shape) == (["f", "m"], 10, (2, 11, 3))
    assert (len(search.candidates), search.baselines[0].scorer.columns) == (4, ["Income", "Debt", "Age"])

    brought, rehearsed = contents.outside.listings
    dossier = brought.files.dossier(contents.table)
    assert (dossier.accepted.sum(), len(dossier.counterfactuals.rows), dossier.population.is_known.sum()) == (
        175,
        125,
        300,
    )
    assert brought.approach == Approach(Grouping(("Sex",)), "f", "metric", False, ("Age",))
    assert rehearsed.rehearsal == Rehearsal(Conditions("minimal", 50, 0.1, 0.2, 3), "tree")
    assert [each.size for each in jobs.result(jobs.of(Sizing, rehearsed.id)[0])] == [25, 50, 100, 200, 400]


@pytest.mark.parametrize("path", FORMATS, ids=lambda path: path.stem)
def test_a_stored_trial_opens_whole_keeps_its_bound_and_can_be_continued(path, tmp_path):
    shutil.copy(path, tmp_path / "studies.db")
    study = load_study("Synthetic trial")
    trial, (listing,) = study.trial("Dressings"), study._contents.trials.listings
    ledger = trial._journal.read()
    assert trial.log["status"].tolist() == ["flagged", "lost", "awaited", "awaited"]
    assert (trial.budget_left, ledger.case(3).action, ledger.case(4).enrolled.thresholds) == (7, 2, (np.inf,))
    assert (len(ledger.calibration.weights), len(ledger.baseline.warm_start)) == (80, 40)
    assert listing.protocol.standard.text(listing.protocol.actions) == "foam if Age is at least 99; otherwise gauze"
    first = ledger.case(1).enrolled
    seen = ledger.baseline.forecast(as_frame([first.cells], ledger.baseline.fields))
    assert seen.bounds(ledger.baseline.calibration.quantiles(seen.weights, 0.05, 0, 0.97))[0] == pytest.approx(
        first.bounds
    )
    assert trial.propose(first.cells).number == 5
    assert study._contents.jobs.result(study._contents.jobs.of(Rehearsing)[0]).runs == 40
