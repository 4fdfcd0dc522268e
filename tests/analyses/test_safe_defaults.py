"""Findings that must not claim more than the rows hold, and new rows that must not be decided."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.analyses.groups import DecidedCases, GroupMetrics, GroupSpec, LogConfig, offered_groups
from engine.analyses.guesses import likely_acceptances
from engine.analyses.policy import Policy, apply_policy
from engine.analyses.thresholds import (
    PRACTICE,
    Ids,
    Learner,
    Outcome,
    Practice,
    ScoreColumn,
    Split,
    cheaper_score,
    choose_operating_point,
    first_settings,
    likely_class,
    true_classes,
)
from engine.costs import Capacity, Limits
from engine.errors import InputError
from engine.fairness import Grouping, group_rates
from engine.tables import read_table
from engine.text import fairness as fairness_text
from engine.text.cost_ratio import typed_range
from engine.text.costs import cautions, headline, performance_of
from tests.cases import analysed, as_table, settings


def decisions(analysis, rows, **options):
    point = choose_operating_point(analysis.sample(), settings())
    policy = Policy("p", "p", "a", point.settings, point.rule, performance_of(point), "", "", None)
    return apply_policy(analysis, policy, pd.DataFrame(rows), **options).decisions


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"age": 999}, "“age” is 999, far outside"),
        ({"age": -1}, "“age” is −1, far outside"),
        ({"age": np.nan}, "“age” is blank"),
        ({"age": np.nan, "unit": None}, "only 1 of 3 values"),
        ({"unit": "maternity"}, "“unit” is “maternity”"),
    ],
)
def test_one_unlikely_row_is_not_decided(ward, change, reason):
    analysis, usual = analysed(ward, learners=(Learner("logistic"),)), {"lactate": 6.0, "age": 90, "unit": "Intensive"}
    assert decisions(analysis, [usual])["Decision"].tolist() == ["flag"]
    for rows in ([usual | change], [usual, usual | change]):
        last = decisions(analysis, rows).iloc[-1]
        assert (last["Decision"], last["Why not decided"].startswith(reason)) == ("not decided", True)


@pytest.mark.parametrize(
    ("scale", "good", "wrong"), [("percent", 62, 0.62), ("points", 6, 99), ("probability", 0.62, 1.2)]
)
def test_a_score_on_another_scale_is_not_decided(ward, scale, good, wrong):
    scores = {"percent": 100 * ward["risk"], "points": (6 * ward["risk"]).round(), "probability": ward["risk"]}
    analysis = analysed(ward.assign(risk=scores[scale]), ScoreColumn("risk", scale))
    assert [decisions(analysis, {"risk": [each]})["Decision"][0] for each in (good, wrong)] == ["flag", "not decided"]


def test_new_rows_in_another_unit_are_refused(ward):
    analysis = analysed(ward, ScoreColumn("lactate", "points"))
    analysis = replace(analysis, table=replace(analysis.table, units={"lactate": "mmol/L"}))
    assert len(decisions(analysis, {"lactate": [4]}, units={"lactate": "mmol/l"})) == 1
    with pytest.raises(InputError, match="is in mg/dL here, but in mmol/L"):
        decisions(analysis, {"lactate": [4]}, units=read_table(io.BytesIO(b"lactate\n4 mg/dL\n5 mg/dL")).attrs["units"])


def test_a_typed_threshold_must_lie_within_the_scores(ward):
    sample = analysed(ward.assign(points=(6 * ward["risk"]).round()), ScoreColumn("points", "points")).sample()
    assert typed_range(sample.scorer, sample.scores) == (0, 6)


def test_current_practice_is_compared_where_it_is_recorded(ward):
    frame = ward.assign(today=ward["risk"].where(ward.index % 2 == 0))
    sample, practice = analysed(frame, split=Split(0)).sample(), Practice("today", threshold=0.2)
    point = choose_operating_point(sample, settings(threshold=0.2, practice=practice))
    assert (point.savings[PRACTICE].value, point.baselines[PRACTICE].counts.rows) == (0, 600)
    assert (
        choose_operating_point(sample, settings(threshold=0.2, practice=replace(practice, blank_is_no_flag=True)))
        .savings[PRACTICE]
        .low
        > 0
    )
    assert (
        "looks reversed"
        in cautions(choose_operating_point(sample, settings(practice=replace(practice, rises=False))))[0]
    )


def test_a_column_that_holds_only_flags_has_no_flag_where_it_is_blank(ward):
    sample = analysed(ward.assign(today=np.where(ward["risk"] >= 0.2, "yes", None)), split=Split(0)).sample()
    assert choose_operating_point(sample, settings(practice=Practice("today", ("yes",)))).baselines[
        PRACTICE
    ].counts.rows == len(ward)


def test_practice_that_became_the_outcome_is_dropped(ward):
    assert first_settings(analysed(ward), settings(practice=Practice("sepsis", ("yes",)))).practice is None


def test_the_headline_s_misses_rise_as_a_miss_gets_cheaper(ward):
    sample = analysed(ward).sample()
    sentences = [headline(choose_operating_point(sample, settings(miss))) for miss in (50, 10, 5, 1.5, 1, 0.5)]
    misses = [float(sentence.partition(": ")[2].split()[0]) for sentence in sentences]
    assert misses == sorted(misses)


def test_the_cheapest_score_leads_and_a_dearer_one_is_told_so(ward):
    analysis = analysed(ward, ScoreColumn("bill", "points"), ScoreColumn("risk"))
    assert first_settings(analysis, settings()).score == "risk"
    assert cheaper_score(analysis, choose_operating_point(analysis.sample("bill"), settings(score="bill")))[0] == "risk"
    assert cheaper_score(analysis, choose_operating_point(analysis.sample("risk"), settings(score="risk"))) is None


def test_a_capacity_is_named_as_the_reason_for_flagging_nobody(ward):
    sample = analysed(ward.assign(risk=(ward["risk"] > 0.2) / 2)).sample()
    assert "A cheaper threshold exists" in " ".join(
        cautions(choose_operating_point(sample, settings(limits=Limits(Capacity(1)))))
    )


def test_copies_of_a_row_do_not_narrow_any_interval(ward):
    once = choose_operating_point(analysed(ward, split=Split(0)).sample(), settings())
    copies = ward.assign(patient=ward.index).loc[ward.index.repeat(5)].reset_index(drop=True)
    often = choose_operating_point(
        analysed(copies, split=Split(0), ids=Ids("patient", one_decision=False)).sample(), settings()
    )
    for of in (
        lambda point: point.tally.cost,
        lambda point: point.tally.counts.sensitivity,
        lambda point: point.sample.auc,
    ):
        assert of(often).high - of(often).low == pytest.approx(of(once).high - of(once).low, rel=0.1)


@pytest.mark.parametrize(("groups", "rows_each"), [(2, 10), (6, 1)])
def test_a_gap_is_rarely_claimed_where_there_is_none(groups, rows_each):
    rng, claims = np.random.default_rng(0), 0
    config = LogConfig(flags=Outcome("alert", ("1",), ("0",)), id="patient")
    for _ in range(100):
        patients = np.arange(300).repeat(rows_each)
        alerts = rng.random(len(patients)) < rng.beta(0.6, 1.4, 300)[patients]
        frame = pd.DataFrame(
            {"patient": patients, "site": rng.integers(groups, size=300)[patients], "alert": alerts.astype(int)}
        )
        group_spec = GroupSpec(Grouping(("site",)))
        claims += "no clear gap" not in fairness_text.headline(
            GroupMetrics.of(DecidedCases.of_log(as_table(frame), config, group_spec), group_spec)
        )
    assert claims <= 9


def test_the_library_s_rates_take_ids():
    flagged, groups = np.arange(100) % 4 == 0, np.arange(100) // 50
    once = group_rates(None, flagged, groups=groups)
    often = group_rates(None, flagged.repeat(10), groups=groups.repeat(10), ids=np.arange(100).repeat(10))
    assert often["flag_rate_high"].tolist() == pytest.approx(once["flag_rate_high"].tolist(), abs=0.005)


def test_two_hundred_sites_can_make_groups(ward):
    table = as_table(ward.assign(site=[f"site {number % 200}" for number in ward.index]))
    assert "site" in offered_groups(table)


@pytest.mark.parametrize(
    ("labels", "column", "accepted"),
    [
        (["Approval denied", "Approved"], "", ["Approved"]),
        (["Approval denied", "OK"], "", []),
        (["no", "yes"], "approval denied", []),
    ],
)
def test_a_denial_is_never_taken_for_an_acceptance(labels, column, accepted):
    assert likely_acceptances(labels, column) == accepted


def test_labels_are_grouped_into_the_classes_that_span_them():
    classes = ["KTAS 1–2", "KTAS 3", "KTAS 4-5"]
    class_of = {label: likely_class(label, classes) for label in "123456"}
    assert true_classes(pd.Series([1, 2, 3, 5, 6]), classes, class_of).codes.tolist() == [0, 0, 1, 2, -1]
