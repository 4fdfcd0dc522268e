"""Validating in a study, with censored, weighted and labelled cases. All of them are synthetic."""

import io
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

import docx
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from engine import figures
from engine.analyses.policy import needed_columns
from engine.analyses.thresholds import CostSettings, choose_operating_point
from engine.costs import Costs, Reviewer
from engine.errors import InputError, InputWarning
from engine.report import write_report
from engine.storage import Database, StudyCatalogue, export_study
from engine.study import create_study, import_study, load_study
from engine.tables import Codebook, Derived, Keep
from engine.validation import validate
from tests.cases import registry

COSTS = Costs(false_positive=1, false_negative=2)
TIMED = {"outcome": "dead", "time": "days", "horizon": 365}


@pytest.fixture
def study():
    return create_study("s")


@pytest.mark.databases("sqlite", "postgresql")
def test_a_censored_analysis_reopens_with_the_figures_of_the_uncensored_cases(study):
    cases = registry(20_000)
    study.add_analysis("t", cases, scores="risk", censoring_groups="site", **TIMED).set_costs(COSTS)
    study.analysis().describe(vendor="Acme 2")
    truth = study.add_analysis("u", cases, outcome="died", event=True, scores="risk")
    direct = validate(cases["dead"], cases["risk"], time=cases["days"], horizon=365, censoring_groups=cases["site"])
    name = study.store.analyses.listings[0].name
    analysis = load_study("s").analysis(name)
    pd.testing.assert_frame_equal(analysis.validation().metrics, direct.metrics)
    assert analysis.operating_point.table.loc["cost", "estimate"] == pytest.approx(
        truth.set_costs(COSTS).table.loc["cost", "estimate"], rel=0.05
    )
    assert study.store.analyses.plan(study.store.analyses.listings[0].id).background.vendor == "Acme 2"


def test_each_group_has_its_own_censoring(study):
    cases = registry(20_000)
    analysis, risks = study.add_analysis("t", cases, scores="risk", **TIMED), cases.groupby("site")["died"].mean()
    analysis.set_costs(COSTS)
    subgroups, rates = analysis.subgroups(["site", "age"], cuts={"age": [50]}), analysis.by_group("site").table
    assert subgroups.table.loc["site", "observed"].tolist() == pytest.approx(risks.tolist(), abs=0.02)
    assert rates.xs("Prevalence", level=1)["estimate"].tolist() == pytest.approx(risks.tolist(), abs=0.025)
    assert [(gap.measure, gap.higher.name) for gap in subgroups.leading][:2] == [
        ("sensitivity", "A"),
        ("observed_expected", "B"),
    ]
    assert len(subgroups.table.loc["age"]) == 2


def test_a_group_with_no_event_has_a_risk_of_0_and_one_with_short_follow_up_has_none(study):
    cases = registry()
    cases.loc[:59, ["site", "dead", "days"]] = "Healthy", 0, 400
    cases.loc[60:119, ["site", "dead", "days"]] = "New", 0, 30
    analysis = study.add_analysis("t", cases, scores="risk", **TIMED)
    table = analysis.subgroups("site").table.loc["site"]
    assert table.loc["Healthy", "observed"] == 0 < table.loc["Healthy", "observed_high"]
    assert np.isnan(table.loc["New", "observed"])
    assert table.loc["New", "flag_rate"] > 0
    assert np.isnan(analysis.by_group("site").table.loc[("New", "Prevalence"), "estimate"])
    assert figures.gaps_by_threshold(analysis.by_group("site"), "Sensitivity").data
    with pytest.raises(InputError, match="“New”"):
        study.add_analysis("t", cases, scores="risk", censoring_groups="site", **TIMED)


@pytest.mark.parametrize("design", ["censored", "weights", "case-control"])
def test_a_model_trained_on_weighted_cases_gives_the_populations_risks(study, design):
    cases = registry(12_000)
    population, keywords = cases["died"].mean(), TIMED | {"censoring_groups": "site"}
    if design != "censored":
        cases = cases[cases["died"] | (cases.index % 4 == 0)].assign(weight=lambda rows: np.where(rows["died"], 1, 4))
        keywords = {"outcome": "died", "event": True} | (
            {"weights": "weight"} if design == "weights" else {"prevalence": population}
        )
    analysis = study.add_analysis("t", cases, models="logistic", features=["frailty", "site"], **keywords)
    estimates = analysis.validation().metrics["estimate"]
    assert estimates[["observed", "expected"]].tolist() == pytest.approx([population] * 2, abs=0.025)
    assert estimates["calibration_slope"] == pytest.approx(1, abs=0.15)
    assert analysis.test().table.loc["prevalence", "estimate"] == pytest.approx(population, abs=0.035)
    with pytest.raises(InputError, match="search cannot train"):
        analysis.search("site", features=["frailty"])
    assert analysis.search("site").pick().has_score_in_use


def test_a_second_score_takes_no_case_from_the_first(study, ward):
    ward = ward.assign(noisy=(ward["risk"] * np.random.default_rng(0).random(len(ward))).mask(ward.index % 5 == 0))
    alone, both = (
        study.add_analysis("w", ward, outcome="sepsis", event="yes", scores=names)
        for names in ("risk", ["risk", "noisy"])
    )
    pd.testing.assert_frame_equal(alone.validation().metrics, both.validation("risk").metrics)
    pd.testing.assert_frame_equal(alone.operating_point.table, both.operating_point.table)
    shared = ward.dropna(subset="noisy")
    assert (len(alone.validation().cases), len(both.validation("noisy").cases)) == (len(ward), len(shared))
    analyses = study.store.analyses
    (rival,) = analyses.validated(analyses.listings[1].id, both.operating_point).rivals
    paired = validate(shared["sepsis"] == "yes", shared["risk"]).compare(shared["noisy"]).loc["auc"]
    assert rival.differences["auc"].numbers == pytest.approx(paired.tolist())
    assert analyses.look_count == 0


def test_a_score_for_another_horizon_is_only_ranked(study):
    with pytest.warns(InputWarning, match="another horizon"):
        analysis = study.add_analysis("t", registry().rename(columns={"risk": "risk_30d"}), scores="risk_30d", **TIMED)
    assert list(analysis.validation().metrics.index) == ["observed", "auc"]
    sample = analysis.operating_point.sample
    assert sample.mean_risk == pytest.approx(sample.prevalence, abs=0.01)


def labelled(study):
    labels = Codebook(
        {"dead": "Vital status", "r": "Risk of death", "age": "Age"}, {"dead": {"0": "Alive", "1": "Dead"}}
    )
    steps = [Keep("age", "at least", 18), Derived("r", "complement", "alive"), labels]
    analysis = study.add_analysis("t", registry(), scores="r", steps=steps, **TIMED)
    analysis.set_costs(COSTS)
    return analysis


def test_the_cohorts_steps_are_counted_and_replayed_on_a_later_file_in_codes(study):
    analysis, later = labelled(study), registry(3000, seed=1)
    assert (analysis.flow.rows, analysis.flow.cases) == (6000, (registry()["age"] >= 18).sum())
    analysis.save_policy("p", who="A")
    export = export_study(Database(), StudyCatalogue(Database()).find("s"))
    copy = load_study(import_study(Database(), io.BytesIO(export)).name)
    policy, (stored,) = copy.policy("p"), copy.store.analyses.shortlist
    assert set(needed_columns(copy.store.analyses.open(stored.analysis), stored)) == {"alive", "age"}
    with pytest.warns(InputWarning, match="outside the cohort"):
        decided = policy.apply(later[["alive", "age"]])
    expected = np.where(
        later["age"] < 18, "not decided", np.where(later["risk"] >= analysis.operating_point.threshold, "flag", "pass")
    )
    assert (decided["Decision"] == expected).all()
    with pytest.warns(InputWarning, match="outside the cohort"):
        checked = policy.check(later.assign(days=later["days"].mask(later["age"] < 18, -1)))
    assert checked.table.loc["prevalence", "estimate"] == pytest.approx(later["died"].mean(), abs=0.04)
    assert copy.store.analyses.look_count == 0
    with pytest.warns(InputWarning, match="outside the cohort"):
        policy.check(registry())
    assert copy.store.analyses.look_count == 1


@pytest.mark.databases("sqlite", "postgresql")
def test_the_latest_verdict_is_in_force(study):
    analysis, decision, review = labelled(study), study.store.decision, date.today() + timedelta(90)
    analysis.save_policy("p", who="A")
    for wrong in ({"conditions": "Audit it."}, {"conditions": "Audit it.", "review": date.today()}):
        with pytest.raises(InputError, match="review"):
            study.adopt("p", who="B", why="It helps.", **wrong)
    study.adopt("p", who="B", why="It helps.", conditions="Audit it.", review=review)
    assert load_study("s").store.decision.adopted.review == review
    analysis.reject(who="C", why="It does not.")
    assert (study.adopted, load_study("s").store.decision.rejected.who) == (None, "C")
    decision.withdraw()
    assert (decision.adopted, decision.rejected) == (None, None)


def test_word_and_html_hold_the_same_paper_in_labels_with_no_script(study, tmp_path):
    analysis, awkward = labelled(study), "<b>R&D</b> $5 to $9"
    analysis.describe(intended_use=f"{awkward}\x0b", action="A review", characteristics=["frailty"])
    analysis.reject(who="The committee", why="It understates the risk.")
    for name in ("paper.docx", "paper.html"):
        write_report(study, tmp_path / name)
    word, page = (
        docx.Document(tmp_path / "paper.docx"),
        BeautifulSoup((tmp_path / "paper.html").read_bytes(), "html.parser"),
    )
    assert [each.text for each in word.paragraphs if each.style.name == "Heading 1"] == [
        each.text for each in page("h2")
    ]
    assert len(word.inline_shapes) == len(page("img")) >= 7
    cells = [cell.text.replace("\xa0", " ") for table in word.tables for row in table.rows for cell in row.cells]
    assert {cell.text for table in page("table", class_=lambda name: name != "figures") for cell in table("td")} <= set(
        cells
    )
    first = page.find(class_="first").text
    assert awkward in first
    assert any(awkward in paragraph.text for paragraph in word.paragraphs)
    assert all(f"{analysis.validation()[measure].value:.2f}" in first for measure in ("auc", "observed_expected"))
    assert all(name in first for name in ("Reject", "Vital status", "Sensitivity", "PPV", "Flagged"))
    assert not any(text in page.text for text in ("“dead”", "could not be worked out", "GESD", "pymoo", "DeLong"))
    assert not page("script")
    assert (tmp_path / "paper.html").stat().st_size < 1e6


def point_of(analysis, **settings):
    return choose_operating_point(analysis._analysis.sample(), CostSettings(COSTS, **settings))


def test_a_weighted_sample_has_the_populations_mean_costs_and_its_limit_on_reviews(study):
    cases = registry(12_000).assign(miss=lambda rows: np.where(rows["site"] == "B", 20, 2))
    drawn = cases[(cases["site"] == "B") | (cases.index % 8 == 0)].assign(w=lambda rows: 8 - 7 * (rows["site"] == "B"))
    analysis = study.add_analysis("t", drawn, outcome="died", event=True, scores="risk", weights="w")
    by_case = point_of(analysis, cost_columns={"false_negative": "miss"})
    assert by_case.costs.false_negative == pytest.approx(cases["miss"][cases["died"]].mean(), rel=0.05)
    reviewed = point_of(analysis, reviewer=Reviewer(0.01, most_share=0.1))
    assert (reviewed.tally.deferred / len(reviewed.sample), reviewed.broken_limits) == (
        pytest.approx(0.1, abs=0.005),
        [],
    )


def test_in_a_case_control_sample_the_same_decisions_get_the_same_figures(study):
    cases = registry().assign(partial=lambda rows: rows["risk"].mask(rows["died"] & (rows.index % 2 == 0)))
    analysis = study.add_analysis("t", cases, outcome="died", event=True, scores=["risk", "partial"], prevalence=0.1)
    for score in ("risk", "partial"):
        analysis._store.analyses.settings_store(analysis._id).change(partial(replace, score=score, threshold=0.4))
        analysis.save_policy(score, who="A")
    assert study.shortlist.table["misses"].tolist() == pytest.approx([study.shortlist.table["misses"].iloc[0]] * 2)


def test_a_later_table_is_checked_with_its_censoring_its_units_and_its_ids(study):
    def export(cases, censored):
        frame = cases.assign(status=np.where(cases["dead"], "dead", censored), id=cases.index // 2)
        frame.attrs["units"] = {"days": "days"}
        return frame

    timed = {"outcome": "status", "event": "dead", "time": "days", "horizon": 365}
    policy = study.add_analysis("t", export(registry(), "alive"), scores="risk", ids="id", **timed).save_policy(
        "p", who="A"
    )
    later = export(registry(seed=1), "lost to follow-up")
    expected = validate(later["dead"], later["risk"], time=later["days"], horizon=365, ids=later["id"])["observed"]
    checked = policy.check(later)
    assert checked.table.loc["prevalence", "estimate"] == pytest.approx(expected.value)
    assert len(np.unique(checked.sample.ids)) == len(later) / 2
    later.attrs["units"] = {"days": "hours"}
    with pytest.raises(InputError, match="in hours here"):
        policy.check(later)


def test_a_column_of_durations_takes_a_duration_for_its_horizon(study):
    cases = registry()
    durations, known = cases.assign(days=pd.to_timedelta(cases["days"], unit="D")), {"outcome": "dead", "time": "days"}
    with pytest.raises(InputError, match="timedelta"):
        study.add_analysis("t", durations, scores="risk", horizon=365, **known)
    analysis = study.add_analysis("t", durations, scores="risk", horizon=timedelta(days=365), **known)
    expected = validate(cases["dead"], cases["risk"], time=cases["days"], horizon=365)["observed"]
    assert (analysis.validation()["observed"].value, "365 days" in analysis.name) == (
        pytest.approx(expected.value),
        True,
    )


def test_the_subgroups_withhold_the_events_that_table_one_does(study):
    cases = registry(600).assign(ward=lambda rows: np.where(rows.index < 6, "rare", rows["site"]))
    cases.loc[:5, "died"] = [True] + [False] * 5
    table = (
        study.add_analysis("t", cases, outcome="died", event=True, scores="risk").subgroups("ward").table.loc["ward"]
    )
    assert table.loc["rare"].drop("cases").isna().all()
    assert (table["events"].isna().sum(), table["auc"].notna().sum()) == (2, 2)


def test_a_rival_with_too_little_follow_up_is_named_and_spoils_nothing(study, tmp_path):
    cases = registry().assign(early=lambda rows: rows["risk"].where(rows["days"] < 200))
    study.add_analysis("t", cases, scores=["risk", "early"], **TIMED)
    write_report(study, file := tmp_path / "paper.html")
    text = BeautifulSoup(file.read_text("utf-8"), "html.parser").get_text()
    assert ("“early” is not judged" in text, "Cases needed" in text, "could not be" in text) == (True, True, False)


def test_the_paper_owns_up_to_its_odd_groups_and_blanks_and_drops_a_repeated_set_up(study, tmp_path):
    cases = registry().assign(site=lambda rows: rows["site"].mask(rows.index < 300, "C").mask(rows.index > 5700, "D"))
    cases.loc[cases["site"] == "C", ["dead", "days"]] = 0, 400
    cases.loc[cases["site"] == "D", ["dead", "days"]] = 0, 60
    cases["age"] = cases["age"].mask(cases.index.isin(range(1000, 1050)))
    for calibration in ("auto", "platt"):
        steps = [Keep("age", "at least", 18)]
        study.add_analysis("t", cases, scores="risk", steps=steps, calibration=calibration, **TIMED).subgroups("site")
    write_report(study, file := tmp_path / "paper.html")
    text = BeautifulSoup(file.read_text("utf-8"), "html.parser").get_text()
    expected = "“C” has far fewer events", "Too few cases in “D”", "50 blanks counted", "is a recalibrated one"
    assert ([phrase for phrase in expected if phrase not in text], text.count("The threshold in use for")) == ([], 1)


@pytest.mark.parametrize("name", ["Age at admission", "age_admission", "Heart rate at admission"])
def test_a_measurement_at_admission_is_no_id(study, name):
    analysis = study.add_analysis("t", registry().rename(columns={"age": name}), scores="risk", **TIMED)
    assert analysis.validation().cases.ids is None
