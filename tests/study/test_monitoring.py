"""A study's exports, its new versions, and the commands for a scheduler."""

import io
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from engine import cli
from engine.analyses.policy import Dating
from engine.costs import Costs
from engine.errors import InputError, InputWarning
from engine.report import as_html, monitoring_report
from engine.storage import Database, StudyCatalogue, export_study
from engine.study import create_study, import_study, load_study, statuses
from engine.tables import Keep, Table
from tests.cases import admissions


def adopted(first=None, review=None, **how):
    study = create_study("s")
    first = admissions(3000, 0).drop(columns="day") if first is None else first
    analysis = study.add_analysis("First", first, outcome="sepsis", event="yes", **(how or {"scores": "risk"}))
    analysis.set_costs(Costs(false_positive=1, false_negative=4))
    analysis.by_group("sex")
    analysis.save_policy("Screen", who="Analyst")
    study.adopt("Screen", who="Chair", why="It pays", review=review)
    return study


@pytest.mark.databases("sqlite", "postgresql")
@pytest.mark.parametrize("ids", ["visit", None])
def test_overlapping_rows_count_once_and_late_outcomes_fill_in(ids):
    study, year = adopted(), admissions(2000, 1)
    early = year[year["day"] < "2024-07-01"]
    early = early.assign(sepsis=early["sepsis"].mask(early["day"] >= "2024-05-01"))
    assert study.monitor("Half", early, date="day", ids=ids).table["pending"].tolist()[1] > 0
    later = year[year["day"] >= "2024-03-01"].sample(frac=1, random_state=0)
    later = later.assign(
        sepsis=later["sepsis"].mask(later["day"] < "2024-04-01").str.upper(), sex=later["sex"].str.title()
    )
    study.monitor("Rest", later.rename(columns=str.upper))
    found, by_quarter = load_study("s").monitoring.table, year.groupby(year["day"].dt.quarter)["sepsis"]
    assert (found["cases"].tolist(), found["pending"].sum()) == (by_quarter.size().tolist(), 0)
    assert found["prevalence"].tolist() == pytest.approx(by_quarter.agg(lambda own: (own == "yes").mean()).tolist())
    women = [each.count for each in study.monitoring.charts.series("flag_rate", "sex: female")]
    assert women == year[year["sex"] == "female"].groupby(year["day"].dt.quarter).size().tolist()
    assert not any(each.is_clear for each in study.monitoring.shifts)
    with pytest.warns(InputWarning, match="already been added"):
        assert study.monitor("Again", early[::-1]).table.equals(found)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.rename(columns={"risk": "chance"}), "lacks “risk”"),
        (lambda frame: frame.assign(risk=100 * frame["risk"]), "units"),
        (lambda frame: frame.replace({"sepsis": {"yes": "septic"}}), "Spell the outcomes"),
        (lambda frame: frame.assign(day=frame["day"] + pd.DateOffset(years=80)), "still to come"),
        (lambda frame: frame.assign(age="old"), "age"),
        (lambda frame: frame.assign(age=12 * frame["age"]), "units"),
        (lambda frame: frame.assign(visit=frame["visit"].mask(frame.index == 4)), "blank in row 4"),
    ],
)
def test_an_export_that_cannot_be_read_changes_nothing(change, message):
    study = adopted()
    before = study.monitor("First year", admissions(500, 1), date="day", ids="visit").table
    with pytest.raises(InputError, match=message):
        study.monitor("Second", change(admissions(500, 2, start="2025-01-01")))
    assert (load_study("s").monitoring.table.equals(before), study.store.table_names) == (True, ["First", "First year"])


def test_the_cohorts_steps_are_replayed_and_an_undated_table_has_its_period():
    study, quarter = adopted(scores="risk", steps=[Keep("age", "at least", 50)]), admissions(800, 1).drop(columns="day")
    with pytest.warns(InputWarning, match="Outside the cohort"):
        found = study.monitor("Spring", quarter, period_of=date(2024, 5, 1)).table
    assert (found["period"].tolist(), found["cases"].tolist()) == (["2024Q2"], [(quarter["age"] >= 50).sum()])


def test_a_censored_period_is_pending_until_its_horizon():
    def timed(frame, longest):
        days = np.where(frame["sepsis"] == "yes", frame["age"] % 20 + 1, 60)
        return frame.assign(days=np.minimum(days, longest), sepsis=frame["sepsis"].where(days <= longest, "no"))

    study = adopted(timed(admissions(3000, 0), 60), scores="risk", time="days", horizon=30)
    year = admissions(2000, 1)
    found = study.monitor("Year", timed(year, np.where(year["day"].dt.quarter == 4, 10, 60)), date="day")
    assert (len(found.settled), found.is_alerting) == (3, False)
    for name, stale in (("Older", timed(year, 10)), ("Blank", timed(year, 60).assign(sepsis=None, days=200))):
        assert study.monitor(name, stale).table.equals(found.table)


@pytest.mark.filterwarnings("ignore::engine.errors.InputWarning")
def test_undated_exports_keep_their_periods_and_a_case_can_leave_the_cohort():
    study = adopted(scores="risk", steps=[Keep("age", "at least", 30)])
    spring, summer = (admissions(400, seed).drop(columns="day").assign(visit=range(400)) for seed in (1, 2))
    study.monitor("April", spring[:150], period_of=date(2024, 4, 15), ids="visit")
    study.monitor("Summer", summer, period_of=date(2024, 8, 1))
    spring.loc[:49, "age"] = 20
    found = study.monitor("Spring", spring, period_of=date(2024, 6, 30))
    assert found.table["cases"].tolist() == [(each["age"] >= 30).sum() for each in (spring, summer)]


def test_neither_a_few_later_cases_nor_adopting_again_clears_an_alert():
    study = adopted()
    study.monitor("Worse", admissions(1000, 1, odds=3, days=90), date="day")
    assert study.monitor("Few", admissions(3, 2, start="2024-04-01", days=9)).is_alerting
    study.adopt("Screen", who="Chair", why="On terms", conditions="Only on wards", review=date.today() + timedelta(9))
    assert statuses(Database())[study.store.id].alert
    found = study.monitoring
    study.store.monitor.adopt(found.revised("recalibration", found.changed_since), who="Chair", why="The alert")
    assert study.store.decision.adopted.conditions == "Only on wards"
    assert study.monitor("Rest", admissions(500, 3, start="2024-05-01", days=60)).table["cases"].tolist() == [500]


@pytest.mark.parametrize("how", [{"scores": "risk"}, {"models": "logistic", "features": ["lactate", "age"]}])
@pytest.mark.parametrize("remedy", ["recalibration", "threshold"])
def test_an_alert_leads_to_a_new_version_that_later_periods_test(how, remedy):
    study = adopted(**how)
    study.monitor("Calm", admissions(1500, 1, days=180), date="day", ids="visit")
    found, monitor = (
        study.monitor("Worse", admissions(2000, 2, odds=3, start="2024-07-01", days=180)),
        study.store.monitor,
    )
    assert (found.table["alert"].tolist(), str(found.changed_since)) == ([False, False, True, True], "2024Q3")
    assert statuses(Database())[study.store.id].alert
    revision = found.revised(remedy, found.changed_since)
    assert revision.new.tally.counts.sensitivity.value > revision.old.tally.counts.sensitivity.value
    if remedy == "recalibration":
        assert revision.new.sample.mean_risk == pytest.approx(revision.new.sample.prevalence, rel=0.01)
    with pytest.raises(InputError, match="Give the reason"):
        monitor.adopt(revision, who="Chair", why=" ")
    monitor.adopt(revision, who="Chair", why="The alert")
    with pytest.raises(InputError, match="Another version"):
        monitor.adopt(revision, who="Chair", why="A second press")
    assert (study.adopted.name, statuses(Database())[study.store.id].alert) == ("Screen, version 2", "")

    next_year = admissions(1000, 3, odds=3, start="2025-01-01", days=90)
    later = load_study("s").monitor("Next", next_year)
    assert (later.table["period"].tolist(), later.is_alerting) == (["2025Q1"], False)
    assert later.table["flags"][0] == (study.adopted.apply(next_year)["Decision"] == "flag").sum()
    assert monitor.result(monitor.versions[0]).table.equals(found.table)
    copy = import_study(Database(), io.BytesIO(export_study(Database(), StudyCatalogue(Database()).find("s"))))
    assert load_study(copy.name).monitoring.table.equals(later.table)


@pytest.mark.filterwarnings("ignore:The formula")
def test_a_broken_limit_of_the_decision_alerts_and_a_review_falls_due():
    study = create_study("s")
    analysis = study.add_analysis("First", admissions(600, 0), outcome="sepsis", event="yes", scores="risk")
    analysis.set_costs(Costs(false_positive=1, false_negative=30), capacity=0.2)
    analysis.save_policy("Screen", who="Analyst")
    study.adopt("Screen", who="Chair", why="It pays", review=date.today() + timedelta(30))
    sicker = admissions(6000, 1, days=90)
    found = study.monitor("Sicker", sicker[(sicker["risk"] > 0.05) | (sicker.index % 2 == 0)], date="day")
    assert ("flag_rate", "limit") in {(each.measure, each.against) for each in found.charts.standing_alerts}
    status = statuses(Database())[study.store.id]
    assert ["review" in status.attention(date.today() + timedelta(days)) for days in (29, 30)] == [False, True]


def test_a_table_in_use_is_kept_and_one_taken_out_no_longer_counts():
    study = adopted()
    monitor = study.store.monitor
    for number, start in enumerate(("2024-01-01", "2024-04-01")):
        monitor.add(f"Q{number + 1}", Table.of(admissions(300, number + 1, start=start, days=90)), Dating("day"))
    with pytest.raises(InputError, match="still needed for “Monitoring”"):
        study.store.delete_table("Q1")
    monitor.remove(monitor.exports[0].id)
    study.store.delete_table("Q1")
    assert load_study("s").monitoring.table["period"].tolist() == ["2024Q2"]
    assert "Q2" in as_html(monitoring_report("s", study.store)).decode()


def test_the_commands_decide_a_file_and_exit_with_3_on_an_alert(tmp_path):
    adopted()
    for name, frame in (
        ("calm", admissions(1000, 1, days=90)),
        ("worse", admissions(1000, 2, odds=3, start="2024-04-01", days=90)),
    ):
        frame.to_csv(tmp_path / f"{name}.csv", sep=";", index=False)
    cli.main(["monitor", "s", str(tmp_path / "calm.csv"), "--date", "day"])
    with pytest.raises(SystemExit) as stop:
        cli.main(["monitor", "s", str(tmp_path / "worse.csv")])
    cli.main(["apply", "s", str(tmp_path / "calm.csv"), "--output", str(tmp_path / "out.csv")])
    flags = (pd.read_csv(tmp_path / "out.csv")["Decision"] == "flag").sum()
    assert (stop.value.code, flags) == (3, load_study("s").monitoring.table["flags"][0])
