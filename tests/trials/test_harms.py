"""Yes/no harms and target ranges: the budget of extra harms, the stopping rules and the closing analysis."""

import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from engine.errors import InputError, InputWarning
from engine.journal import MemoryJournal
from engine.text.trial import second_thoughts
from engine.trials import (
    Actions,
    CaseCondition,
    Exclusion,
    Formula,
    Recorder,
    Standard,
    StoppingRules,
    Trial,
    TrialState,
    WhatIf,
)
from engine.trials._risk import RiskModel
from tests.cases import DOSES, PATIENT, TOXIC, past_doses, past_toxicity

BUDGET = 3


@cache
def first_state():
    return Trial(past_toxicity(), **TOXIC, planned=60).state


def fresh(**changes):
    state = first_state()
    return Trial._over(MemoryJournal(TrialState(replace(state.protocol, **changes), state.baseline)), None)


def run(trial, count, harmed=lambda number, dose: False, effect=lambda dose: 30):
    rng = np.random.default_rng(0)
    for _ in range(count):
        case = trial.propose({"weight": rng.integers(55, 95), "ward": rng.choice(["east", "west"])})
        outcomes = {"outcome": harmed(case.number, case.action), "objective": effect(case.action) + rng.normal(0, 2)}
        trial.record(case.number, action=case.action, **outcomes)
    return trial


@pytest.fixture(autouse=True)
def _without_pytorch(monkeypatch):
    """Other tests hold the two processes equal, and this one is quicker."""
    monkeypatch.setattr("engine.trials._enrolling._MOST_SOLVED_AFRESH", -1)


class AnyHarms(RuleBasedStateMachine):
    """Any harms, delays and losses. No stretch of cases may hold more extra harms than the budget."""

    def __init__(self):
        super().__init__()
        self.trial, self.open_cases, self.harmed = fresh(), {}, {}

    @rule(weight=st.sampled_from([55, 75, 95, 500]))
    def enrol(self, weight):
        case = self.trial.propose(PATIENT | {"weight": weight})
        self.open_cases[case.number] = case.action
        if case.action != 20:
            self.harmed[case.number] = True

    @precondition(lambda self: self.open_cases)
    @rule(data=st.data(), is_harmed=st.booleans(), is_lost=st.sampled_from([False] * 4 + [True]))
    def settle(self, data, is_harmed, is_lost):
        number = data.draw(st.sampled_from(sorted(self.open_cases)))
        action = self.open_cases.pop(number)
        if is_lost:
            self.trial.mark_lost(number)
        else:
            self.trial.record(number, action=action, outcome=is_harmed, objective=35)
            self.harmed |= {number: is_harmed} if action != 20 else {}

    @invariant()
    def no_stretch_passes_the_budget(self):
        extra = [harmed - self.trial.state.case(number).expected_harms[0] for number, harmed in self.harmed.items()]
        totals = np.cumsum([0, *extra])
        assert (totals - np.minimum.accumulate(totals)).max() <= BUDGET + 1e-9
        assert self.trial.budget_left == int(BUDGET - (totals[-1] - totals.min()) + 1e-9)
        assert self.trial.guarantee_holds


TestAnyHarms = AnyHarms.TestCase
TestAnyHarms.settings = settings(max_examples=12, stateful_step_count=40)


def test_the_risk_agrees_with_scikit_learn_and_its_cautious_form_is_lower():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(4000, 2))
    happened = rng.random(4000) < expit(rows @ [1, -0.5] - 2)
    ours, theirs = RiskModel.learn(rows, happened, ()), LogisticRegression(C=np.inf).fit(rows, happened)
    assert ours(rows) == pytest.approx(theirs.predict_proba(rows)[:, 1], abs=0.01)
    assert (ours(rows, -1) < ours(rows)).all()


def test_a_good_run_does_not_pay_for_a_bad_one():
    trial = run(fresh(), 25, effect=lambda dose: 28 + dose / 10)
    assert trial.budget_left == BUDGET
    run(trial, 20, harmed=lambda _, dose: dose != 20, effect=lambda dose: 28 + dose / 10)
    assert 1 <= trial.log["toxicity"].sum() <= BUDGET + 1


@pytest.mark.parametrize("spelling", [(0, 1), (False, True), ("no", "YES"), ("False", "true")])
def test_a_yes_no_outcome_is_the_same_in_any_spelling_and_takes_no_half(spelling):
    history = past_toxicity().assign(
        toxicity=lambda frame: frame["toxicity"].map(dict(zip((False, True), spelling, strict=True)))
    )
    trial = Trial(history, **TOXIC, planned=60)
    case = trial.propose(PATIENT)
    with pytest.raises(InputError, match="must be “yes” or “no”"):
        trial.record(1, action=case.action, outcome=0.5)
    trial.record(1, action=case.action, outcome=spelling[1])
    assert trial.state.case(1).harms == (1,)
    assert trial.state.case(1).expected_harms == fresh_case().expected_harms


def fresh_case():
    (trial := fresh()).propose(PATIENT)
    return trial.state.case(1)


def test_beside_a_graded_outcome_the_tighter_budget_decides():
    history = past_toxicity().assign(comfort=past_doses(300)["comfort"])
    both = TOXIC | {"outcome": ["comfort", "toxicity"], "margin": {"comfort": 9, "toxicity": 0.01}}
    trial = Trial(history, **both)
    assert [trial.propose(PATIENT).action != 20 for _ in range(3)] == [True, True, False]
    for number in (1, 2):
        trial.record(number, action=trial.log["action"][number], outcome={"toxicity": False})
    assert (trial.state.account.pending, trial.state.account.breaches_left, trial.budget_left) == (2, 8, 2)


@pytest.mark.parametrize(
    ("value", "status"), [(2.5, "recorded"), (1.6, "recorded"), (1.2, "flagged"), (3.8, "flagged")]
)
def test_a_target_range_has_a_limit_on_each_side(value, status):
    history = past_doses().assign(inr=np.random.default_rng(1).normal(2.5, 0.35, 200))
    trial = Trial(history, **DOSES | {"outcome": "inr", "objective": None, "margin": 0.5}, target=(2, 3))
    trial.propose(PATIENT)
    trial.record(1, action=30, outcome=value)
    assert trial.state.case(1).enrolled.thresholds == pytest.approx((1.5, -3.5))
    assert trial.log["status"][1] == status
    assert trial.state.results.values[0, -1] == (2 <= value <= 3)


def test_known_harms_halt_enrolment_and_pending_ones_do_not():
    trial = fresh(stopping=StoppingRules(for_harm=True))
    for _ in range(4):
        trial.propose(PATIENT)
    assert (trial.budget_left, trial.state.rule_met[0]) == (0, "")
    for number, action in trial.log["action"].items():
        trial.record(number, action=action, outcome=True)
    with pytest.raises(InputError, match="stopping for harm"):
        trial.propose(PATIENT)
    trial.stop(reason="")
    assert trial.state.stop.cause == "harm"


def test_a_grave_adverse_event_halts_enrolment_until_an_amendment():
    trial = fresh(stopping=StoppingRules(grade=4))
    assert trial.propose(PATIENT).action != 20
    trial.note_adverse_event(1, "Sepsis", grade=3)
    assert not trial.state.why_closed
    trial.note_adverse_event(1, "sepsis ", grade=4)
    assert [(each.term, each.is_serious) for each in trial.state.adverse_events] == [("Sepsis", True)]
    assert trial.state.rule_met[0] == "harm"
    with pytest.raises(InputError, match="needs a reason"):
        trial.note_adverse_event(1, "Sepsis", grade=0)
    trial.amend(reason="A typo", aim="Another")
    assert trial.state.rule_met[0] == "harm"
    trial.amend(reason="The board reviewed it", withdrawn=[30, 10], resume=True, approval="EC 2")
    assert "withdrawn" in second_thoughts(trial.state, trial.state.case(1))
    assert trial.propose(PATIENT).action == 20


def test_a_trial_without_a_gain_is_futile_at_half_and_cannot_tell():
    trial = run(fresh(worthwhile=3, stopping=StoppingRules(for_futility=True)), 30)
    assert (trial.state.rule_met[0], trial.conclusion().is_better) == ("futility", False)
    trial.amend(reason="The board says to go on", resume=True, approval="EC 2")
    assert not trial.state.why_closed


def test_the_closing_analysis_finds_a_real_gain():
    found = run(fresh(), 60, effect=lambda dose: 30 + 5 * (dose == 30)).conclusion()
    assert ([part.action for part in found.rule], found.is_better) == (["dose 30"], True)
    assert found.gain.low < 5 < found.gain.high < 8


def given(trial, count, action, **outcomes):
    for _ in range(count):
        trial.record(trial.propose(PATIENT).number, action=action, **outcomes)
    return trial


def test_cases_that_drop_out_after_a_harm_count_against_their_action():
    trial = given(fresh(planned=600), 30, 30, outcome=False, objective=35)
    assert trial.conclusion().is_better
    assert not given(trial, 15, 30, outcome=True).conclusion().is_better


def test_a_withdrawn_action_is_not_recommended_at_the_end():
    (trial := given(fresh(), 20, 30, outcome=False, objective=35)).amend(reason="Recalled", withdrawn=[30])
    assert trial.conclusion().rule == ()


def test_corrections_that_overspend_an_earlier_stretch_void_the_guarantee_for_good():
    trial = given(fresh(), 30, 30, outcome=False, objective=35)
    with warnings.catch_warnings(action="ignore"):
        for number in range(1, 6):
            trial.correct(number, outcome=True, reason="Late results")
    assert (trial.state.account.harms[0].known < BUDGET, trial.guarantee_holds) == (True, False)
    with pytest.raises(InputError, match="cannot undo"):
        trial.amend(reason="To cover it", approval="EC 2", planned=2000)


def test_a_lost_case_stays_lost_through_a_correction():
    (trial := given(fresh(), 1, 30, outcome=False)).mark_lost(1)
    trial.correct(1, outcome=True, reason="A late result")
    assert trial.log["status"][1] == "lost"


def test_a_function_as_the_standard_follows_a_corrected_context():
    history = past_toxicity().assign(dose=lambda frame: np.where(frame["weight"] > 75, 30, 20))
    trial = Trial(history, **TOXIC | {"standard_of_care": lambda case: 30 if case["weight"] > 75 else 20})
    trial.propose(PATIENT | {"weight": 60})
    trial.correct_case(1, {"weight": 90}, reason="Misread")
    assert trial.log["standard_of_care"][1] == 30


def test_a_history_that_underrates_standard_care_supports_no_claim():
    trial = fresh()
    for number in range(1, 41):
        trial.propose(PATIENT | {"weight": 55 + number})
        trial.record(number, action=(20, 30)[number % 2], outcome=False, objective=35 + number % 3)
    assert (trial.conclusion().is_mispredicted, trial.conclusion().is_better) == (True, False)


def test_an_amendment_cannot_overspend_the_budget_or_change_a_margin():
    trial = fresh()
    for _ in range(3):
        trial.propose(PATIENT)
    for changes, message in (
        ({"planned": 20}, "already be past"),
        ({"planned": 90}, "approval"),
        ({"alpha": 0.3}, "cannot be amended"),
    ):
        with pytest.raises(InputError, match=message):
            trial.amend(reason="To try", **changes)
    trial.amend(reason="More funds", approval="EC 2", planned=100)
    assert trial.budget_left == 2


def test_a_corrected_context_moves_the_expected_harm():
    trial, other = fresh(), fresh()
    trial.propose(PATIENT | {"weight": 55})
    other.propose(PATIENT | {"weight": 95})
    trial.correct_case(1, {"Weight": 95}, reason="Pounds")
    assert trial.state.case(1).expected_harms == other.state.case(1).expected_harms
    assert "corrected" in second_thoughts(trial.state, trial.state.case(1))


def test_after_a_change_in_standard_care_nobody_departs_until_it_has_a_history():
    trial = fresh()
    before = trial.propose(PATIENT).number
    limits = trial.state.case(before).enrolled.bounds
    trial.change_standard_care(reason="A new guideline", action=30)
    assert trial.propose(PATIENT).action == 30
    trial.change_standard_care(reason="Its history", history=past_toxicity(seed=5).assign(dose=30))
    assert trial.propose(PATIENT).action in (20, 40)
    assert trial.state.case(before).enrolled.bounds == limits
    assert [len(cases) for cases in trial.state.arms.values()] == [1, 1, 1]
    with pytest.raises(InputError, match="already has"):
        trial.change_standard_care(reason="Again", history=past_toxicity(seed=5).assign(dose=30))


def test_a_flat_standard_is_doubted_where_past_doses_followed_the_case():
    history = past_doses(1500)
    history["dose"] = (history["weight"] - 45 + np.random.default_rng(1).normal(0, 3, 1500)).round(-1).clip(10, 60)
    trial = Trial(history, **DOSES | {"actions": range(10, 70, 10), "standard_of_care": 30})
    with pytest.warns(InputWarning, match="may not suit"):
        assert trial.propose(PATIENT | {"weight": 54}).action == 30
    with warnings.catch_warnings(action="error", category=InputWarning):
        trial.propose(PATIENT | {"weight": 75})
    formula = Formula.fitted(history[["weight"]], history["dose"].to_numpy())
    cases, actions = pd.DataFrame({"weight": [55, 85]}), trial.state.protocol.actions
    assert [actions.value(each) for each in Standard(formula=formula).of(cases, actions)] == [10, 40]


def test_the_design_is_harmed_less_than_equal_randomisation():
    harmful = WhatIf("Harmful", {"toxicity": 0.4, "effect": 2}, {"toxicity": 0.2}, delay=5)
    table = fresh().operating_characteristics(past_toxicity(), [harmful], runs=10)
    ours, randomised = (each["toxicity"] for each in table["extra_harms"])
    assert ours <= BUDGET < randomised
    assert sum(table["allocation"][1].values()) == pytest.approx(60)
    with pytest.raises(InputError, match="which is no outcome"):
        fresh().operating_characteristics(past_toxicity(), [WhatIf("Odd", {"weight": 1})])


def test_rules_follow_their_doses_onto_another_grid():
    old, new = (Actions.checked(["dose"], doses) for doses in ([10, 20, 30, 40], [5, 10, 20, 30, 35, 40, 50]))
    frail = CaseCondition("age", "is at least", 75)
    carried = [Exclusion(frail, actions).carried_over(old, new).actions for actions in ((2, 3), (0,), (1,))]
    assert [list(map(new.value, each)) for each in carried] == [[30, 35, 40, 50], [5, 10], [20]]
    assert new.value(Standard(1).carried_over(old, new).otherwise) == 20


def test_an_override_beyond_the_largest_step_and_an_absurd_correction_are_asked_about():
    (trial := fresh()).propose(PATIENT)
    recorder = Recorder(trial.state)
    assert "largest step" in recorder.warnings_for(recorder.taken(1, trial.state.protocol.actions.find(40), "Why"))[0]
    assert "4500" in recorder.warnings_for(recorder.context_corrected(1, {"weight": 4500}, "Why"))[0]
