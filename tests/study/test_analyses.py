from dataclasses import replace

import pytest

from engine.analyses.thresholds import Learner, ScoreColumn, choose_operating_point
from engine.costs import Capacity, EitherOrAnswer, Limits
from engine.errors import InputError
from engine.models import MODEL_NAMES
from engine.study import load_study
from tests.cases import analysed, settings, stored

pytestmark = pytest.mark.databases("sqlite", "postgresql")


def reopened():
    return load_study("s").store.analyses


@pytest.mark.parametrize("calibration", ["platt", "isotonic"])
def test_every_model_comes_back_to_the_last_digit(ward, calibration):
    learners = tuple(map(Learner, MODEL_NAMES)) if calibration == "platt" else ()
    before = analysed(ward[:200], ScoreColumn("age", "points"), learners=learners, calibration=calibration)
    analysis_id = stored(before)[1]
    after = reopened().open(analysis_id)
    assert (after.config, after.role_counts) == (before.config, before.role_counts)
    for name, fitted in before.fitted.items():
        old, new = fitted.scorer, after.fitted[name].scorer
        assert old.risks(old.raw(ward)).tolist() == new.risks(new.raw(ward)).tolist()
        assert before.sample(name).scores.tolist() == after.sample(name).scores.tolist()


def test_a_policy_that_flags_nobody_is_stored_with_who_and_why(ward):
    analysis = analysed(ward)
    analyses, analysis_id = stored(analysis)
    point = choose_operating_point(analysis.sample(), settings(limits=Limits(Capacity(0))))
    analyses.save_policy(analysis_id, point, name="None", who="Ward lead", why="No staff")
    (policy,) = reopened().shortlist
    assert (policy.rule, policy.who, policy.why) == (point.rule, "Ward lead", "No staff")
    assert policy.record.counts == point.tally.counts
    with pytest.raises(InputError, match="already has a policy"):
        analyses.save_policy(analysis_id, point, name="None", who="Ward lead", why="")
    with pytest.raises(InputError, match="still needs this analysis"):
        analyses.delete(analysis_id)


def test_each_different_look_is_counted_and_outlives_its_analysis(ward):
    analysis = analysed(ward)
    analyses, analysis_id = stored(analysis)
    for miss in (5, 5, 2):
        rule = choose_operating_point(analysis.sample(), settings(miss)).rule
        analyses.reveal_test_result(analysis_id, settings(miss), rule)
    analyses.delete(analysis_id)
    assert (reopened().look_count, reopened().listings) == (2, [])


def test_two_tabs_keep_each_others_settings_and_cannot_answer_twice(ward):
    analyses, analysis_id = stored(analysed(ward))
    one, other = analyses.settings_store(analysis_id), reopened().settings_store(analysis_id)
    shown = other.either_or()
    one.change(lambda now: replace(now, by_formula=True))
    other.change(lambda now: replace(now, threshold=0.3))
    assert one.settings == settings(by_formula=True, threshold=0.3)
    choice = EitherOrAnswer(shown.ask(0.1), took_first=True)
    one.choose(shown, choice)
    with pytest.raises(InputError, match="another tab"):
        other.choose(shown, choice)
    assert other.either_or().choices == (choice,)
    other.undo(other.either_or())
    assert one.either_or() == shown
