"""The gate and the bound, which alone give the guarantee."""

import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from engine.demos import demo_cohort, demo_state, step
from engine.errors import InputError
from engine.journal import MemoryJournal
from engine.simulators._trial_experiments import Scenario, run_scenario
from engine.simulators._trial_worlds import DOSING, DRESSINGS
from engine.study import create_study, load_study
from engine.text.trial_design import verdict
from engine.trials import (
    Actions,
    Recorder,
    Screener,
    Shift,
    Trial,
    TrialState,
    WhatIf,
    check_readiness,
    enrol,
    fit_baseline,
    read_history,
    simulate,
)
from tests.cases import DOSES, PATIENT, as_table, past_doses

BUDGET = 3


@cache
def first_state():
    return Trial(past_doses(), **DOSES, planned=60).state


class AnyTrial(RuleBasedStateMachine):
    """Any outcomes, delays, losses, overrides and restarts, against a count kept apart from the engine's."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.storage = f"sqlite:///{self.folder.name}/studies.db"
        create_study("s", storage=self.storage).store.trials.start("t", first_state())
        self.restart()
        self.open_cases, self.spent, self.was_shut, self.is_void = {}, set(), set(), False

    def teardown(self):
        self.folder.cleanup()

    @rule()
    def restart(self):
        self.trial = load_study("s", storage=self.storage).trial("t")

    @rule(weight=st.sampled_from([55, 75, 95, 500]))
    def enrol(self, weight):
        is_shut, proposal = len(self.spent) >= BUDGET, self.trial.propose(PATIENT | {"weight": weight})
        assert proposal.action == 20 or not (is_shut or weight == 500)
        self.open_cases[proposal.number] = proposal.action, np.inf if weight == 500 else 30
        self.spent |= {proposal.number} if proposal.action != 20 else set()
        self.was_shut |= {proposal.number} if is_shut else set()

    @precondition(lambda self: self.open_cases)
    @rule(data=st.data(), outcome=st.sampled_from([-1e6, 0, 65, 1e6]), override=st.sampled_from([None] * 4 + [20, 40]))
    def record(self, data, outcome, override):
        number = data.draw(st.sampled_from(sorted(self.open_cases)))
        proposed, limit = self.open_cases.pop(number)
        action = override or proposed
        self.is_void |= proposed == 20 != action and (number in self.was_shut or len(self.spent) >= BUDGET)
        with warnings.catch_warnings(action="ignore"):
            self.trial.record(number, action=action, outcome=outcome, objective=outcome)
        self.spent.discard(number)
        self.spent |= {number} if action != 20 and outcome < limit else set()

    @precondition(lambda self: self.open_cases)
    @rule(data=st.data())
    def lose(self, data):
        number = data.draw(st.sampled_from(sorted(self.open_cases)))
        self.trial.mark_lost(number)
        del self.open_cases[number]

    @invariant()
    def breaches_and_pending_stay_within_the_budget(self):
        assert self.trial.budget_left == BUDGET - len(self.spent)
        assert self.trial.guarantee_holds != self.is_void
        assert len(self.spent) <= BUDGET or self.is_void


TestAnyTrial = AnyTrial.TestCase
TestAnyTrial.settings = settings(max_examples=20, stateful_step_count=40)


def test_people_who_enrol_at_once_cannot_overspend_and_a_repeat_enrols_once():
    create_study("s").store.trials.start("t", first_state())
    settings_stores = [
        load_study("s").trial("t") for _ in range(6)
    ]  # each has read the same, and shares only the database
    with ThreadPoolExecutor(6) as pool:
        proposals = list(pool.map(lambda at: settings_stores[at % 6].propose(PATIENT, key=str(at // 2)), range(24)))
    assert proposals[::2] == proposals[1::2]
    log = load_study("s").trial("t").log
    assert (log.index.tolist(), (log["action"] != 20).sum()) == (list(range(1, 13)), BUDGET)


def test_a_function_as_the_standard_of_care_must_be_given_again():
    def usual(case):
        return 20

    first = create_study("s").start_trial(
        "t", past_doses(), **DOSES | {"standard_of_care": usual, "planned": np.int64(50)}
    )
    assert first.propose(PATIENT).number == 1
    with pytest.raises(InputError, match="cannot be stored"):
        load_study("s").trial("t").propose(PATIENT)
    assert load_study("s").trial("t", standard_of_care=usual).propose(PATIENT).number == 2


@pytest.mark.parametrize(
    ("key", "method"), [("toxicity", "adapted"), *product(["dosing", "reactor", "dressings"], ["adapted", "published"])]
)
def test_a_stored_live_trial_recommends_what_the_simulation_does(key, method):
    state, cohort = demo_state(key), demo_cohort(key)
    state = replace(state, protocol=replace(state.protocol, method=method))
    trials = create_study("s").store.trials
    journal = trials.journal(trials.start("t", state).id)
    for _ in range(15):
        step(journal, key)
    first = replace(cohort, cases=cohort.cases[:15], standards=cohort.standards[:15], values=cohort.values.round(2))
    assert [case.action for case in journal.read().cases] == simulate(
        state.protocol, state.baseline, first
    ).actions.tolist()


def test_the_bound_misses_at_its_rate_even_when_the_estimate_is_biased():
    ours, point = (
        run_scenario(DOSING, Scenario(bias=-3, variant=each), range(500, 512)) for each in ("bounded", "point estimate")
    )
    assert (ours.violations.value < 0.03, 0.03 < ours.misses.value < 0.07, ours.most_breaches <= 10) == (True,) * 3
    assert point.violations.value > 0.25


@pytest.mark.parametrize("staleness", ["outcome change", "drift"])
def test_a_stale_bound_misses_and_its_remedy_mends_it(staleness):
    ignored, handled = (
        run_scenario(DOSING, Scenario(staleness=staleness, is_handled=each), range(500, 510)) for each in (False, True)
    )
    assert ignored.misses.low > 0.15 > handled.misses.high
    assert handled.misses.low < 0.05


@pytest.mark.parametrize("remedy", ["estimated", "logged", "population"])
def test_weights_mend_a_history_that_underweighs_the_skewed_cases(remedy):
    """In the east, a tenth of outcomes are far better, which no scale predicts; the history has few such cases."""
    rng, history = np.random.default_rng(1), past_doses(9000)
    is_east = history["ward"] == "east"
    history["comfort"] += is_east * (rng.random(9000) < 0.15) * rng.uniform(10, 40, 9000)
    everyone, chance = history.copy(), np.where(is_east, 0.1, 0.9)
    history = history.assign(dose=np.where(rng.random(9000) < chance, 20, 30), chance=chance)
    protocol = first_state().protocol

    def miss_rate(shift, rows=history, population=None):
        own = replace(protocol, shift=shift)
        baseline = fit_baseline(own, read_history(own, rows), population)
        seen = baseline.forecast(everyone)
        return (
            everyone["comfort"] > seen.bounds(baseline.calibration.quantiles(seen.weights, 0.05, 0, 1))[:, 0]
        ).mean()

    handled = {
        "estimated": lambda: miss_rate(Shift()),
        "logged": lambda: miss_rate(Shift(chance_column="chance")),
        "population": lambda: miss_rate(Shift(), history[history["dose"] == 20], everyone[:1000]),
    }[remedy]()
    assert miss_rate(Shift(is_randomised=True)) > handled + 0.01
    assert 0.035 < handled < 0.06


def test_under_drift_the_bound_lapses_without_control_rows():
    protocol = replace(first_state().protocol, planned=2000, shift=Shift(change="drift", time_column="day"))
    journal = MemoryJournal(
        TrialState(protocol, fit_baseline(protocol, read_history(protocol, past_doses().assign(day=range(200)))))
    )
    reasons = [enrol(journal, PATIENT).reason for _ in range(20)]
    assert ("too old" in reasons[0], "too old" in reasons[-1]) == (False, True)
    sheet = past_doses(25, 1).assign(day=range(195, 220))
    with pytest.raises(InputError, match="did not get the standard of care"):
        journal.write(lambda state: Recorder(state).controls_added(sheet.assign(dose=30), ""))
    for rows in (sheet[:15], sheet):  # it grows, and begins with rows as old as the history's
        journal.write(lambda state, rows=rows: Recorder(state).controls_added(rows, ""))
    assert len(journal.read().calibration.weights) == 100 + 20
    with pytest.raises(InputError, match="none of these rows is newer"):
        journal.write(lambda state: Recorder(state).controls_added(sheet, ""))
    assert enrol(journal, PATIENT).why == "safe"


def test_a_ruled_out_action_is_never_recommended():
    state, cohort = demo_state("dressings"), demo_cohort("dressings")
    is_silver = simulate(state.protocol, state.baseline, cohort).actions == DRESSINGS.protocol.actions.find("silver")
    is_allergic = cohort.cases["Silver allergy"] == "yes"
    assert (is_silver[is_allergic].any(), is_silver.any()) == (False, True)
    unknown = enrol(MemoryJournal(state), dict(cohort.cases.iloc[0]) | {"Silver allergy": None})
    assert unknown.picture.is_allowed.tolist() == [True, True, True, False]
    for spelling in ("Y", True):
        allergic = enrol(MemoryJournal(state), dict(cohort.cases.iloc[0]) | {"Silver allergy": spelling})
        assert not allergic.picture.is_allowed[-1]
    for spelling in (1, "yes (rash)"):
        with pytest.raises(InputError, match="A rule depends on “Silver allergy”"):
            enrol(MemoryJournal(state), dict(cohort.cases.iloc[0]) | {"Silver allergy": spelling})


def test_a_table_of_cases_is_checked_whole_and_enrolled_once():
    journal, cases = MemoryJournal(first_state()), past_doses(5).assign(ref=list("abcde"))
    for label, case in Screener(journal.read()).new_cases(as_table(cases[:2]), "ref").items():
        enrol(journal, case, label=label)
    for wrong, message in (({"ref": list("abcdC")}, "row 4"), ({"weight": 60}, "Row 0: “a” is already enrolled")):
        with pytest.raises(InputError, match=message):
            Screener(journal.read()).new_cases(as_table(cases.assign(**wrong)), "ref")
    assert list(Screener(journal.read()).new_cases(as_table(cases), "ref")) == ["c", "d", "e"]
    assert "“weight” at “550”" in Screener(journal.read()).doubts_about({"weight": 550, "ward": None})[1]


@pytest.mark.parametrize(
    ("margin", "words", "departures"),
    [(1, "ordinary randomised trial", (0, 0.1)), (8, "can leave standard care", (0.7, 1))],
)
def test_the_readiness_check_and_the_simulation_agree(margin, words, departures):
    protocol = (trial := Trial(past_doses(400), **DOSES | {"margin": margin})).state.protocol
    history = read_history(protocol, past_doses(400))
    found = check_readiness(protocol, history, baseline := fit_baseline(protocol, history))
    assert words in verdict(protocol, baseline, found)
    assert found.coverage.low < 0.95 < found.coverage.high
    assert found.margins_needed[0] == pytest.approx(1.645 + 0.84, abs=0.4)
    ours = trial.operating_characteristics(past_doses(400), [WhatIf("Better", {"effect": 2})], runs=4).iloc[0]
    assert departures[0] <= 1 - ours["allocation"]["standard care"] / ours["cases"] <= departures[1]


def test_a_control_sheet_may_hold_more_rows_than_a_history_is_thinned_to():
    protocol = replace(first_state().protocol, shift=Shift(change="drift", time_column="day"))
    state = TrialState(protocol, fit_baseline(protocol, read_history(protocol, past_doses().assign(day=range(200)))))
    sheet = past_doses(10_001, 1).assign(day=range(-9_790, 211))
    assert len(Recorder(state).controls_added(sheet, "").fingerprints) == 11


def test_true_and_false_actions_are_found_as_a_file_spells_them():
    assert Actions.checked(["t"], [True, False]).find_all(pd.DataFrame({"t": ["False", "TRUE"]})).tolist() == [1, 0]


def test_with_a_largest_step_no_dose_is_skipped():
    state, cohort = demo_state("dosing"), demo_cohort("dosing")

    def jumps(largest_step):
        run = simulate(replace(state.protocol, largest_step=largest_step), state.baseline, cohort)
        return run.actions - np.maximum(cohort.standards, np.maximum.accumulate([0, *run.actions[:-1]]))

    assert (jumps(None).max() > 1, jumps(1).max(), (jumps(1) == 1).sum() > 1) == (True, 1, True)


def test_a_live_trial_takes_its_next_step_only_after_an_outcome():
    state = first_state()
    journal = MemoryJournal(TrialState(replace(state.protocol, largest_step=1), state.baseline))

    def reach():
        case = enrol(journal, PATIENT)
        return state.protocol.actions.value(np.flatnonzero(case.picture.is_safe).max())

    assert [reach(), reach()] == [30, 30]
    journal.write(lambda now: Recorder(now).recorded(1, 2, {"comfort": 65, "effect": 35}, ""))
    assert reach() == 40


def test_one_drugs_doses_do_not_vouch_for_anothers():
    actions = Actions.on_a_grid({"drug": ["A", "B"], "dose": [10, 20, 30, 40, 50]})
    near = actions.within(1, actions.find(("A", 10)), [actions.find(("A", dose)) for dose in (20, 30, 40)])
    assert [actions.value(each) for each in np.flatnonzero(~near)] == [("B", 30), ("B", 40), ("B", 50)]
