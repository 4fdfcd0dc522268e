import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.analyses.policy import apply_policy, check_policy, decisions_behind, holds_the_test_rows
from engine.analyses.thresholds import (
    PRACTICE,
    CostSettings,
    Ids,
    Learner,
    Noun,
    Practice,
    ScoreColumn,
    Split,
    Words,
    choose_operating_point,
)
from engine.costs import Capacity, Costs, Limits, Reviewer
from engine.errors import InputError
from engine.figures import cost_by_threshold
from engine.figures._costs import crowd
from engine.text.cost_ratio import as_typed, from_typed, threshold_stops
from engine.text.costs import (
    cautions,
    headline,
    meaning_of_threshold,
    restrictions,
    robustness,
    rule_in_full,
    still_holds,
    verdict,
)
from tests.cases import FEATURES, SEPSIS, analysed, settings, stored

SIX = pd.DataFrame(
    {
        "risk": [0.9, 0.7, 0.4, 0.4, 0.2, 0.1],
        "sepsis": ["yes", "no", "yes", "no", "no", "no"],
        "today": [1, 1, 0, 0, 0, None],
    }
)
EVERY_KIND_OF_TERMS = {
    "cheapest": settings(),
    "formula": settings(by_formula=True),
    "by hand": settings(threshold=0.5),
    "capacity": settings(limits=Limits(Capacity(10))),
    "no room": settings(limits=Limits(Capacity(0))),
    "minimum": settings(limits=Limits(sensitivity=0.95)),
    "reviewer": settings(reviewer=Reviewer(0.2, 0.9, 0.9, 0.3)),
    "by case": settings(cost_columns={"false_negative": "bill"}, limits=Limits(Capacity(30))),
    "free misses": settings(0),
    "free alarms": CostSettings(Costs(false_positive=0, false_negative=1)),
    "benefits": CostSettings(Costs(false_positive=1, false_negative=0, true_positive=-6)),
}


def saved(analysis, chosen):
    analyses, analysis_id = stored(analysis)
    analyses.save_policy(
        analysis_id, choose_operating_point(analysis.sample(), chosen), name="p", who="Analyst", why=""
    )
    return analyses.open(analysis_id), analyses.shortlist[0]


def test_the_finding_in_the_users_words():
    words = Words(Noun.of("patient"), Noun.of("missed sepsis"), Noun.of("needless work-up"))
    point = choose_operating_point(analysed(SIX).sample(), settings(4, words=words, practice=Practice("today", ("1",))))
    assert headline(point) == (
        "Flag patients at 40% risk or more: 0 cases of missed sepsis and 334 needless work-ups per 1,000. That is 200 "
        "fewer cases of missed sepsis and 200 more needless work-ups than current practice, on the 5 patients where "
        "it is recorded."
    )
    assert verdict(point).startswith("It is not clearly cheaper than current practice")
    assert robustness(point).startswith("It is the cheapest if one missed sepsis is worth at least 2 needless")
    assert meaning_of_threshold(point) is None  # the costs said it, and an echo of another ratio would confuse
    by_hand = choose_operating_point(point.sample, settings(4, words=words, threshold=0.4))
    assert meaning_of_threshold(by_hand) == pytest.approx(
        (1.5, "This threshold says that one missed sepsis is worth 1.5 needless work-ups.")
    )
    assert "With only 2 cases with the event" in cautions(point)[0]


def test_a_tie_that_does_not_fit_is_reported():
    point = choose_operating_point(analysed(SIX).sample(), settings(4, limits=Limits(Capacity(3, 6))))
    assert restrictions(point) == (
        "The limits add 333 per 1,000. It uses 1 of 3 places. A tie that does not fit is left out whole."
    )


def test_a_falling_score_is_cut_in_its_own_units():
    sample = analysed(SIX.assign(alive=[0.1, 0.3, 0.6, 0.6, 0.8, 0.9]), ScoreColumn("alive", rises=False)).sample()
    point = choose_operating_point(sample, settings(4))
    assert (point.threshold, sample.scorer.risk_at(point.rule.threshold)) == pytest.approx((0.6, 0.4))
    assert re.findall(r"[\d.]+%?", headline(point))[:2] == ["0.6", "40%"]
    assert rule_in_full(sample.scorer, point.rule) == "flag when alive ≤ 0.6"
    assert from_typed(sample.scorer, as_typed(sample.scorer, point.rule.threshold)) == point.rule.threshold


@pytest.mark.parametrize(
    ("change", "finding", "caution"),
    [
        ({"sepsis": "no"}, "Flag nobody", "No case here has the event"),
        ({"sepsis": "yes"}, "Flag everybody", "Every case here has the event"),
        ({"risk": 0.25}, "Flag everybody", "the same for every case"),
        ({"risk": lambda ward: 1 - ward["risk"]}, "Flag", "looks reversed"),
        ({"risk": lambda ward: ward["risk"] ** 0.3}, "stated risk", "needs calibrating"),
    ],
)
def test_a_doubtful_score_gives_a_result_and_says_why(ward, change, finding, caution):
    point = choose_operating_point(analysed(ward.assign(**change)).sample(), settings())
    assert finding in headline(point)
    assert caution in " ".join(cautions(point))


def test_a_good_score_needs_no_caution_and_a_perfect_model_does(ward):
    assert cautions(choose_operating_point(analysed(ward).sample(), settings())) == []
    leaky = analysed(ward.assign(age=ward["sepsis"] == "yes"), learners=(Learner("logistic"),))
    assert "often a leak" in " ".join(cautions(choose_operating_point(leaky.sample(), settings())))


@pytest.mark.parametrize("name", EVERY_KIND_OF_TERMS)
def test_counts_pictures_download_and_saved_policy_agree_on_who_is_flagged(ward, name):
    frame = ward[:1000]
    analysis = analysed(frame, split=Split(0))
    point = choose_operating_point(analysis.sample(), EVERY_KIND_OF_TERMS[name])
    passed, flagged, reviewed = point.tally.table.sum(axis=0)
    decisions = decisions_behind(point, None)["Decision"]
    assert [(decisions == each).sum() for each in ("pass", "flag", "review")] == [passed, flagged, reviewed]
    assert sum(count for count, name, _ in crowd(point, 1000) if name.endswith(("caught", "false alarms"))) == flagged
    assert apply_policy(*saved(analysis, point.settings), frame).decisions["Decision"].tolist() == decisions.tolist()
    if point.is_one_threshold and flagged:
        marks = [trace.y[0] for trace in cost_by_threshold(point).data[1:]]
        assert pytest.approx(point.tally.row_costs.sum()) in marks
    sentences = " ".join(say(point) for say in (headline, verdict, robustness, restrictions))
    assert "nan" not in sentences
    assert "not known" not in sentences


@pytest.mark.parametrize("name", ["cheapest", "capacity", "by case", "reviewer"])
def test_regret_is_nothing_at_the_assumed_costs_and_grows_away_from_them(ward, name):
    excess = choose_operating_point(analysed(ward).sample(), EVERY_KIND_OF_TERMS[name]).regret(np.array([0.02, 1]))[0]
    assert excess[1] == pytest.approx(0, abs=1e-12)
    assert excess[0] > 0.1


def test_plots_and_sliders_stay_small_on_many_rows():
    rng = np.random.default_rng(0)
    risk = rng.random(100_000)
    sample = analysed(
        pd.DataFrame({"risk": risk, "sepsis": np.where(rng.random(len(risk)) < risk, "yes", "no")})
    ).sample()
    point = choose_operating_point(sample, settings())
    assert sum(len(trace.x) for trace in cost_by_threshold(point).data) < 1000
    stops = threshold_stops(sample, point.rule.threshold)
    assert len(stops) < 130
    assert point.rule.threshold in stops.values()


def test_swapped_or_blank_costs_by_case(ward):
    ward.loc[:99, "bill"] = np.nan
    sample = analysed(ward.assign(refund=-1), split=Split(0)).sample()
    assert choose_operating_point(sample, settings(cost_columns={"false_negative": "bill"})).sample.rows.left_out == {
        "without a cost": 100
    }
    with pytest.raises(InputError, match="probably swapped"):
        choose_operating_point(sample, settings(cost_columns={"false_negative": "refund", "false_positive": "refund"}))


def test_a_policy_decides_a_retyped_table_and_keeps_the_rows_it_cannot_score(ward):
    analysis, policy = saved(analysed(ward), settings(by_formula=True))
    result = apply_policy(analysis, policy, pd.DataFrame({"RISK ": [1 / 6, None, 0.1], "Decision": "theirs"}))
    assert result.decisions["Decision (2)"].tolist() == ["flag", "not decided", "pass"]
    assert ["risk" in reason for reason in result.decisions["Why not decided"]] == [False, True, False]
    with pytest.raises(InputError, match="lacks “risk”"):
        apply_policy(analysis, policy, ward[["age"]])


def test_a_policy_on_hourly_scores_decides_each_case_once(ward):
    analysis, policy = saved(analysed(ward.assign(stay=ward.index // 2), ids=Ids("stay")), settings(threshold=0.5))
    result = apply_policy(analysis, policy, pd.DataFrame({"stay": [7, 8, 7], "risk": [0.1, 0.2, 0.6]}))
    assert result.decisions[["stay", "Decision"]].to_numpy().tolist() == [[7, "flag"], [8, "pass"]]


def test_newer_outcomes_show_whether_a_policy_still_holds(ward):
    analysis, policy = saved(analysed(ward[:600]), settings())
    for scale, has_changed in ((1, False), (1 / 5, True)):
        check = check_policy(analysis, policy, ward[600:].assign(risk=ward["risk"] * scale), SEPSIS)
        assert (check.tally.cost.minus(policy.record.cost).low > 0) == has_changed
        assert (check.tally.counts.sensitivity.minus(policy.record.counts.sensitivity).high < 0) == has_changed
        verdict_on_cost, *others = still_holds(policy, check)
        assert ("more" in verdict_on_cost, any("sensitivity" in line for line in others)) == (has_changed, has_changed)


def test_a_cut_that_the_saved_model_would_place_elsewhere_is_pointed_out(ward):
    coarse, usual = (analysed(ward, learners=(Learner("logistic"),), features=each) for each in (("unit",), FEATURES))
    limited = settings(limits=Limits(Capacity(20)))
    assert "Saved as a policy" in cautions(choose_operating_point(coarse.sample(), limited))[0]
    assert not cautions(choose_operating_point(usual.sample(), limited))


def test_costs_by_case_near_an_impossible_limit_still_give_a_finding(ward):
    tight = settings(cost_columns={"false_negative": "bill"}, limits=Limits(Capacity(30), sensitivity=0.62))
    assert "half as much" in robustness(choose_operating_point(analysed(ward).sample(), tight))


def test_a_reviewer_counts_against_the_limits_and_changes_nothing_if_never_asked(ward):
    sample = analysed(ward).sample()
    fallible = choose_operating_point(
        sample, settings(limits=Limits(sensitivity=0.95), reviewer=Reviewer(0.05, 0.8, 0.95))
    )
    assert fallible.tally.counts.sensitivity.value >= 0.95
    room = Limits(Capacity(10))
    reviewed, alone = (
        choose_operating_point(sample, settings(limits=room, reviewer=own)) for own in (Reviewer(0.05, 0.9, 0.95), None)
    )
    assert reviewed.tally.counts.flag_rate.value <= 0.1
    assert reviewed.tally.cost.value < alone.tally.cost.value
    assert choose_operating_point(sample, replace(reviewed.settings, threshold=0.1)).broken_limits == ["the capacity"]
    assert (
        choose_operating_point(sample, settings(reviewer=Reviewer(100))).tally.counts
        == choose_operating_point(sample, settings()).tally.counts
    )


def test_equal_points_get_equal_decisions(ward):
    analysis = analysed(ward.assign(points=(10 * ward["risk"]).round()), ScoreColumn("points", "points"))
    point = choose_operating_point(analysis.sample(), settings(reviewer=Reviewer(0.2, 0.9, 0.9, 0.3)))
    assert point.tally.deferred
    assert pd.Series(point.tally.actions).groupby(point.sample.scores).nunique().max() == 1


def test_a_small_change_keeps_its_sign():
    frame = pd.DataFrame({"sepsis": ["yes"] * 124 + ["no"] * 9876, "risk": [0.9] * 3 + [0.01] * 9997})
    sample = analysed(frame.assign(today=[0] * 9999 + [1]), split=Split(0)).sample()
    assert "0.3 fewer misses" in headline(choose_operating_point(sample, settings(practice=Practice("today", ("1",)))))


def test_a_stop_sets_the_threshold_that_it_shows(ward):
    sample = analysed(ward.assign(heat=98 + 6 * ward["risk"]), ScoreColumn("heat", "points")).sample()
    assert threshold_stops(sample, 99)["100"] == 100


def test_a_model_points_out_other_units_and_decides_no_empty_row(ward):
    analysis, policy = saved(analysed(ward, learners=(Learner("logistic"),)), settings())
    assert not apply_policy(analysis, policy, ward).cautions
    measured = ward.dropna()
    assert apply_policy(analysis, policy, measured.assign(lactate=9 * measured["lactate"])).counts == {
        "not decided": len(measured)
    }
    assert "“lactate” are far" in apply_policy(analysis, policy, ward.assign(lactate=ward["lactate"] / 9)).cautions[0]
    assert apply_policy(analysis, policy, ward[:2].reindex([0, 1, 2])).counts["not decided"] == 1


def test_a_feature_that_was_constant_changes_nothing_later(ward):
    analysis = analysed(ward.assign(heat=36.6), learners=(Learner("network"),), features=(*FEATURES, "heat"))
    analysis, policy = saved(analysis, settings())
    counts = [apply_policy(analysis, policy, ward.assign(heat=heat)).counts["flag"] for heat in (36.6, 36.61)]
    assert counts[1] == pytest.approx(counts[0], abs=5)


def test_practice_in_another_code_is_not_compared_with(ward):
    today = np.where(ward["risk"] > 0.3, "yes", "no")
    analysis, policy = saved(analysed(ward.assign(today=today)), settings(practice=Practice("today", ("yes",))))
    check = check_policy(analysis, policy, ward.assign(today=(today == "yes") * 1), SEPSIS)
    assert PRACTICE not in check.baselines
    assert "Current practice is left out" in " ".join(still_holds(policy, check))


def test_the_test_rows_are_recognised_in_any_order_and_company(ward):
    analysis = analysed(ward[:600])
    assert holds_the_test_rows(analysis, ward[1:].sort_values("age").rename(columns=str.upper))
    assert not holds_the_test_rows(analysis, ward[600:].assign(sepsis=ward["sepsis"][:600].to_numpy()))
    assert not holds_the_test_rows(analysed(ward, split=Split(0)), ward)


def test_hourly_scores_go_by_time_and_never_by_what_followed_the_event():
    columns = {"stay": [1, 1, 2, 2, 3, 3, 4], "hour": [1, 0, 0, 1, 0, 1, 0], "bill": [50, 1, 9, 9, 9, 9, 9]}
    frame = pd.DataFrame(columns).assign(
        sepsis=["no"] * 2 + ["yes"] * 5, onset=[None] * 4 + [0, 0, 1], risk=[0.2, 0.2, 0.1, 0.9, 0.9, 0.9, 0.9]
    )
    analysis = analysed(frame, ids=Ids("stay", True, "hour", "onset"))
    assert analysis.rows.left_out["of cases whose event has no time"] == 2
    analysis, policy = saved(analysis, settings(cost_columns={"false_negative": "bill"}))
    for table in (frame, frame[::-1]):
        decisions = apply_policy(analysis, policy, table, SEPSIS).decisions.set_index("stay")["Decision"]
        assert decisions.to_dict() == {1: "pass", 2: "not decided", 3: "not decided", 4: "flag"}
    assert apply_policy(analysis, policy, frame.drop(columns=["hour", "onset"]), SEPSIS).counts == {"flag": 4}
