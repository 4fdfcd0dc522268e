"""What a trial must not do or say under its defaults."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.errors import InputError
from engine.journal import MemoryJournal
from engine.text.trial import open_recommendations
from engine.text.trial_design import protocol_table, verdict
from engine.trials import (
    CaseCondition,
    Exclusion,
    Screener,
    Trial,
    TrialState,
    _enrolling,
    check_readiness,
    enrol,
    read_history,
)
from tests.cases import DOSES, PATIENT, as_table, past_doses

WIDE = DOSES | {"actions": range(10, 210, 10)}


def state_of(history=None, **changes):
    first = Trial(past_doses() if history is None else history, **DOSES).state
    return TrialState(replace(first.protocol, **changes), first.baseline)


def readiness(state, history):
    return check_readiness(state.protocol, read_history(state.protocol, history), state.baseline)


def test_the_first_patient_is_offered_at_most_one_step():
    assert Trial(past_doses(), **WIDE).propose(PATIENT).action in (10, 30)
    assert Trial(past_doses(), **WIDE, largest_step=None).propose(PATIENT).action > 30


@pytest.mark.parametrize("as_text", [False, True])
def test_a_history_in_which_standard_care_improved_is_refused(as_text):
    days = pd.date_range("2024-01-01", periods=200)
    steady = past_doses().assign(seen=days.strftime("%Y-%m-%d") if as_text else days)
    rise = np.linspace(0, 2, 200)
    for change in (0, -rise):  # a bound from better times is only too strict
        assert Trial(steady.assign(comfort=steady["comfort"] + change), **DOSES).budget_left == 10
    with pytest.raises(InputError, match="By “seen”, standard care improved"):
        Trial(steady.assign(comfort=steady["comfort"] + rise).sample(frac=1, random_state=0), **DOSES)


def test_a_case_with_no_other_action_is_not_counted_as_free_to_depart():
    state = state_of(exclusions=(Exclusion(CaseCondition("weight", "is at least", 0), (0, 2, 3)),))
    found = readiness(state, past_doses())
    assert (found.possible, found.has_choice, found.margins_needed) == (0, 0, ())
    assert "ruled out" in verdict(state.protocol, state.baseline, found)
    assert enrol(MemoryJournal(state), PATIENT).why == "ruled out"


@pytest.mark.parametrize("seed", range(3))
def test_the_advised_margin_does_allow_half(seed):
    history = past_doses(seed=seed)
    state = state_of(history, exclusions=(Exclusion(CaseCondition("weight", "is under", 60), (0, 2, 3)),))
    (advised,) = readiness(state, history).margins_needed
    protocol = replace(state.protocol, safety=(replace(state.protocol.safety[0], margin=advised),))
    assert readiness(TrialState(protocol, state.baseline), history).possible >= 0.5


def test_a_harm_counts_before_the_objective_is_known():
    trial = Trial(past_doses(), **DOSES | {"margin": 8})
    harmed, well = trial.propose(PATIENT), trial.propose(PATIENT)
    trial.record(1, action=harmed.action, outcome=50)
    trial.record(2, action=well.action, outcome=66)
    assert (trial.log["status"].tolist(), trial.budget_left) == (["flagged", "awaited"], 9)
    assert trial.propose(PATIENT).number == 3
    trial.record(2, action=well.action, objective=31)
    assert (trial.log["status"][2], trial.state.case(2).outcomes) == (
        "recorded",
        {"comfort": 66, "effect": 31},
    )


def test_an_open_recommendation_is_withdrawn_by_breaches_at_its_dose():
    trial = Trial(past_doses(), **DOSES | {"margin": 8})
    for _ in range(6):  # enough good outcomes for two cases to be offered the same departure
        case = trial.propose(PATIENT)
        trial.record(case.number, action=case.action, outcome=66, objective=40 if case.action == 30 else 30)
    first, second = trial.propose(PATIENT), trial.propose(PATIENT)
    assert first.action == second.action != 20
    assert "likely to keep" in open_recommendations(trial.state)["Reason"][1]
    trial.record(first.number, action=first.action, outcome=50)
    assert open_recommendations(trial.state)["Reason"][0].startswith("Do not rely on this")


def test_the_protocol_prints_every_digit_and_every_dose():
    state = Trial(past_doses(), **WIDE | {"margin": 12.25}).state
    protocol = replace(
        state.protocol, exclusions=(Exclusion(CaseCondition("weight", "is under", 60), tuple(range(5, 20))),)
    )
    parts = dict(protocol_table(protocol).to_numpy())
    assert ("12.25" in parts["Safety outcome"], "and dose 200, if" in parts["Ruled out"]) == (True, True)


def test_cases_in_another_unit_are_refused():
    history = past_doses()
    history.attrs["units"] = {"weight": "kg"}
    state = Trial(history, **DOSES).state
    table = replace(as_table(pd.DataFrame([PATIENT | {"ref": "a", "weight": 99}])), units={"weight": "lb"})
    with pytest.raises(InputError, match="is in lb here, but in kg"):
        Screener(state).new_cases(table, "ref")


def test_a_key_is_refused_for_another_outcome_and_a_reason_has_a_limit():
    trial = Trial(past_doses(), **DOSES)
    action = trial.propose(PATIENT).action
    for comfort in (65, 65.0):
        trial.record(1, action=action, outcome=comfort, objective=30, key="form")
    with pytest.raises(InputError, match="already used"):
        trial.record(1, action=action, outcome=64, objective=30, key="form")
    with pytest.raises(InputError, match="limit is 5,000"):
        trial.correct(1, outcome=64, reason="x" * 5_001)


def test_a_long_trial_recommends_as_it_would_if_solved_afresh(monkeypatch):
    def gains():
        trial, rng = Trial(past_doses(), **DOSES), np.random.default_rng(0)
        for number in range(1, 9):
            trial.record(number, action=trial.propose(PATIENT).action, outcome=rng.normal(65), objective=rng.normal(31))
            if number == 5:
                trial.correct(2, objective=28)
        return [case.enrolled.picture.gains for case in trial.state.cases]

    afresh = gains()
    monkeypatch.setattr(_enrolling, "_MOST_SOLVED_AFRESH", 2)
    np.testing.assert_allclose(gains(), afresh, atol=1e-6)


@pytest.mark.parametrize(("change", "is_offered"), [(-12, False), (0, True), (12, True)])
def test_the_history_can_speak_against_a_treatment_but_not_for_it(change, is_offered):
    usual, other = past_doses().assign(dose="usual"), past_doses(40, seed=1).assign(dose="new")
    history = pd.concat([usual, other.assign(comfort=other["comfort"] + change)], ignore_index=True)
    trial = Trial(history, **DOSES | {"actions": ["usual", "new"], "standard_of_care": "usual", "margin": 5})
    assert (trial.propose(PATIENT).action == "new") == is_offered
    assert bool(trial.state.baseline.warm_start) != is_offered
