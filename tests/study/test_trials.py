"""A trial's draft, its locking, its audit trail and its documents."""

import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, timedelta

import docx
import pytest

from engine import cli
from engine.errors import InputError
from engine.report import as_html, trial_report, write_report
from engine.storage import Database, StudyCatalogue, export_study
from engine.study import Characterising, Endpoints, Treatment, TrialDesign, create_study, import_study, load_study
from engine.trials import Actions, Measure, Standard, WhatIf
from tests.cases import PATIENT, TOXIC, as_table, past_toxicity, settings


def drafted(who="Designer"):
    contents = create_study("s", who=who).store
    draft = contents.trials.add_draft("Escalation", contents.add_table("Past", as_table(past_toxicity())))
    harm = Measure("toxicity", lower_is_better=True, margin=0.05, is_yes_no=True)
    contents.trials.revise(
        draft.id, treatment=Treatment(Actions.checked(["dose"], [10, 20, 30]), ("weight",), Standard(1))
    )
    contents.trials.revise(draft.id, endpoints=Endpoints((harm,), Measure("effect"), 2), design=TrialDesign(planned=60))
    return contents, contents.trials.drafts[0]


def words(path):
    document = docx.Document(path)
    cells = [cell.text for table in document.tables for row in table.rows for cell in row.cells]
    return " ".join([*(each.text for each in document.paragraphs), *cells])


@pytest.mark.databases("sqlite", "postgresql")
def test_only_the_version_that_was_seen_is_locked_and_only_once():
    contents, draft = drafted()
    load_study("s").store.trials.revise(draft.id, aim="Another aim")
    with pytest.raises(InputError, match="to version 4"):
        contents.trials.lock(draft, "EC 1")
    (draft,) = contents.trials.drafts

    def lock(_):
        try:
            return load_study("s").store.trials.lock(draft, "EC 1").version
        except InputError:
            return 0

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(lock, range(3))) == [0, 0, 4]
    assert (contents.trials.drafts, contents.trials.listings[0].protocol.aim) == ([], "Another aim")
    with pytest.raises(InputError, match="has been locked"):
        contents.trials.revise(draft.id, aim="Too late")


def test_the_protocol_has_its_scenarios_before_and_after_locking(no_workers, tmp_path):
    contents, draft = drafted()
    scenarios = (WhatIf("A <b>scenario</b>", {"toxicity": 0.2}),)
    contents.trials.revise(draft.id, scenarios=scenarios, aim="To find a dose")
    (draft,) = contents.trials.drafts
    write_report(load_study("s"), tmp_path / "draft.docx", document="protocol")
    assert all(
        text in words(tmp_path / "draft.docx") for text in ("To find a dose", "not yet locked", "not been simulated")
    )
    job = contents.jobs.wait_for(replace(Characterising.of(draft, scenarios), runs=3))
    listing = contents.trials.lock(draft, "EC 2026/17", contents.jobs.result(job))
    assert load_study("s").store.trials.listings[0].evidence.characteristics == listing.evidence.characteristics
    page = as_html(trial_report(contents, listing, "protocol")).decode()
    assert all(text in page for text in ("EC 2026/17", "A &lt;b&gt;scenario", "Equal randomisation"))


@pytest.mark.databases("sqlite", "postgresql")
def test_the_audit_trail_has_who_and_the_old_and_new_values():
    contents, draft = drafted()
    contents.trials.lock(draft, "EC 1")
    nurse, doctor = (load_study("s", who=who).trial("Escalation") for who in ("Nurse", "Doctor"))
    case = nurse.propose({"weight": 70})
    nurse.record(1, action=case.action, outcome="no")
    doctor.correct(1, outcome="yes", reason="A late result")
    doctor.correct_case(1, {"weight": 71}, reason="Misread")
    doctor.amend(planned=80, reason="More funds", approval="EC 2")
    trail = load_study("s").audit_trail
    assert trail["Who"].tolist() == ["Designer"] * 5 + ["Nurse"] * 2 + ["Doctor"] * 3
    assert trail[["Old", "New", "Why"]].to_numpy()[-3:-1].tolist() == [
        ["toxicity: no", "toxicity: yes", "A late result"],
        ["weight: 70", "weight: 71", "Misread"],
    ]
    assert (trail["Old"].iloc[-1][:17], trail["New"].iloc[-1][:17]) == ("Planned cases: 60", "Planned cases: 80")
    assert "Standard of care: dose 20" in trail["New"][3]
    for with_names, first in ((True, "Designer"), (False, "(name left out)")):
        exported = export_study(Database(), StudyCatalogue(Database()).find("s"), with_names=with_names)
        assert load_study(import_study(Database(), io.BytesIO(exported)).name).audit_trail["Who"][0] == first


def test_other_pages_changes_are_in_the_trail(ward):
    analysis = create_study("s", who="Analyst").add_analysis("Ward", ward, outcome="sepsis", event="yes", scores="risk")
    for miss in (5, 8):
        analysis.set_costs(settings(miss).costs)
    last = load_study("s").audit_trail.iloc[-1]
    assert (last["Who"], "5" in last["Old"], "8" in last["New"]) == ("Analyst", True, True)


def test_a_trial_with_cases_is_deleted_only_after_archiving_and_takes_its_draft_along():
    contents, draft = drafted()
    listing, trial = contents.trials.lock(draft, "EC 1"), load_study("s").trial("Escalation")
    trial.propose({"weight": 70})
    with pytest.raises(InputError, match="Archive it first"):
        contents.trials.delete(listing.id)
    contents.trials.archive(listing.id)
    with pytest.raises(InputError, match="is archived"):
        trial.mark_lost(1)
    contents.trials.delete(listing.id)
    assert contents.trials.everything == load_study("s").store.trials.everything == []
    assert "Escalation" not in load_study("s").audit_trail.to_csv()


def test_a_safety_report_counts_nothing_after_its_cut_off(tmp_path):
    trial = create_study("s").start_trial("t", past_toxicity(), **TOXIC, approval="EC 9")
    trial.record(1, action=trial.propose(PATIENT).action, outcome=True)
    trial.note_adverse_event(1, "Neutropenia", grade=3)
    for day, is_there in ((date.today(), True), (date.today() - timedelta(1), False)):
        cli.main(
            ["report", "s", "--document", "safety", "--cut-off", str(day), "--output", str(path := tmp_path / "r.docx")]
        )
        assert ("Neutropenia" in words(path), "EC 9" in words(path)) == (is_there, True)
