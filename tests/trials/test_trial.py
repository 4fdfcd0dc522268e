from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

from engine.errors import InputError, InputWarning
from engine.study import create_study
from engine.text.trial import trail_rows
from engine.trials import Recorder, Trial, TrialEstimates
from tests.cases import DOSES, PATIENT, past_doses

pytestmark = pytest.mark.filterwarnings("ignore:.*If that is a slip")
FINE, AWFUL = {"outcome": 65, "objective": 33}, {"outcome": 0, "objective": 33}


def started(history=None, **changes):
    return Trial(past_doses() if history is None else history, **DOSES | changes)


def threshold(trial, number=1):
    return trial.state.case(number).enrolled.thresholds[0]


def test_pending_and_lost_departures_hold_the_budget_until_their_outcomes_are_in():
    trial = started(planned=40)
    first, second, third = (trial.propose(PATIENT) for _ in range(3))
    assert (20 in (first.action, second.action), third.action, trial.budget_left) == (False, 20, 0)
    assert "taken up by 0 breaches and 2 pending" in third.reason
    trial.mark_lost(1)
    trial.record(3, action=20, **AWFUL)
    assert trial.budget_left == 0
    trial.record(2, action=second.action, **FINE)
    assert trial.log["status"].tolist() == ["lost", "recorded", "recorded"]
    assert trial.propose(PATIENT).action != 20


def test_a_breach_is_a_departure_strictly_below_its_stored_threshold():
    trial = started()
    trial.propose(PATIENT), trial.propose(PATIENT)
    assert threshold(trial) == pytest.approx(65 + 1.645 - 30, abs=0.7)
    trial.record(1, action=30, outcome=threshold(trial), objective=1)
    trial.record(2, action=30, outcome=np.nextafter(threshold(trial, 2), 0), objective=1)
    assert trial.log["status"].tolist() == ["recorded", "flagged"]


def test_lower_is_better_is_the_mirror_image():
    history = past_doses()
    trials = (
        started(history, margin=6),
        started(
            history.assign(comfort=-history["comfort"], effect=-history["effect"]),
            margin=6,
            lower_is_better=["comfort", "effect"],
        ),
    )
    for value in (64, 50, 66, 63, 40, 65):
        for trial, sign in zip(trials, (1, -1), strict=True):
            proposal = trial.propose(PATIENT)
            trial.record(proposal.number, action=proposal.action, outcome=sign * value, objective=sign * value / 2)
    plain, mirrored = (trial.log.drop(columns="reason") for trial in trials)
    pd.testing.assert_frame_equal(plain, mirrored.assign(comfort=-mirrored["comfort"], effect=-mirrored["effect"]))
    assert "flagged" in trials[1].log["status"].tolist()
    assert "comfort at most −" in trials[1].log["reason"][1]


def test_an_override_at_a_shut_gate_is_logged_and_voids_the_guarantee_until_it_is_corrected():
    trial = started(planned=20)
    trial.propose(PATIENT), trial.propose(PATIENT)
    trial.record(1, action=30, **FINE)  # so there is room again, but there was none when case 2 was treated
    with pytest.warns(InputWarning, match="void, because case 2"):
        trial.record(2, action=40, **FINE)
    assert (trial.guarantee_holds, trial.log["action"][2]) == (False, 40)
    trial.correct(2, action=20)
    assert trial.guarantee_holds


def test_a_correction_that_overspends_says_so_shuts_the_gate_and_keeps_the_old_entry():
    trial = started(planned=20)
    for number, outcomes in ((1, FINE), (2, AWFUL)):
        trial.record(number, action=trial.propose(PATIENT).action, **outcomes)
    with pytest.warns(InputWarning, match="overspent.*Every new case gets standard care"):
        trial.correct(1, outcome=6.5, reason="a slipped point")
    assert (trial.budget_left, trial.propose(PATIENT).action) == (-1, 20)
    correction = list(trail_rows(trial.state))[-2]
    assert (correction.old, correction.new) == ("comfort: 65", "comfort: 6.5")


def test_an_unlisted_action_counts_as_a_departure():
    trial = started()
    trial.record(trial.propose(PATIENT).number, action=25, unlisted=True, **AWFUL)
    assert (trial.log["status"][1], trial.propose(PATIENT).number) == ("flagged", 2)


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ({"weight": 750}, "“weight” at “750”"),
        ({"ward": "north"}, "“ward” at “north”"),
        ({"weight": None}, "a blank “weight”"),
    ],
)
def test_a_case_unlike_the_history_gets_standard_care_and_any_departure_is_a_breach(case, cause):
    trial = started()
    proposal = trial.propose(PATIENT | case)
    assert (proposal.action, cause in proposal.reason) == (20, True)
    trial.record(1, action=30, **FINE)
    assert trial.log["status"][1] == "flagged"


def test_so_does_an_unseen_mix_of_ordinary_values():
    history = past_doses().assign(height=lambda rows: 100 + rows["weight"])
    assert "such a mix" in started(history, context=["weight", "height"]).propose({"weight": 52, "height": 198}).reason


def test_retyped_cases_blanks_and_a_repeated_key():
    history = past_doses().assign(weight=lambda rows: rows["weight"].mask(rows.index % 8 == 0))
    trial, untouched = started(history), history.copy()
    first = trial.propose({"Weight": "75", "ward": " EAST", "name": "x"}, key="k")
    assert first == trial.propose(PATIENT, key="k") == started(history).propose(pd.Series(PATIENT))
    assert (trial.propose(PATIENT | {"weight": np.nan}).action != 20, len(trial.log)) == (True, 2)
    assert history.equals(untouched)


@pytest.mark.parametrize(
    ("rows", "planned", "message"), [(37, 200, "needs at least 38"), (200, 19, "at least 20 cases")]
)
def test_a_trial_that_can_never_depart_says_so_before_it_starts(rows, planned, message):
    with pytest.warns(InputWarning, match=message):
        trial = started(past_doses(rows), planned=planned)
    assert trial.propose(PATIENT).action == 20
    assert started(past_doses(38), planned=20).propose(PATIENT).action != 20


def test_two_settings_two_outcomes_and_a_standard_that_is_a_function():
    history = past_doses().assign(
        drug="a", dose=lambda rows: np.where(rows["weight"] < 70, 10, 20), rash=lambda rows: rows["effect"] / 9
    )
    trial = started(
        history,
        action=["drug", "dose"],
        actions=[(drug, dose) for drug in "ab" for dose in (10, 20, 30)],
        standard_of_care=lambda case: ("a", 10 if case["weight"] < 70 else 20),
        outcome=["comfort", "rash"],
        margin={"comfort": 30, "rash": 3},
        lower_is_better="rash",
    )
    trial.record(1, action=trial.propose(PATIENT).action, outcome={"comfort": 65, "rash": 9}, objective=30)
    assert (trial.log["standard_of_care"][1], trial.log["status"][1]) == (("a", 20), "flagged")
    assert trial.state.protocol.miss_rate == 0.025


def test_named_treatments_a_standard_in_a_column_and_a_yes_no_objective():
    history = past_doses().assign(
        dose="Old", usual="old", effect=lambda rows: np.where(rows["effect"] > 30, "yes", "no")
    )
    trial = started(history, actions=["Old", "New"], standard_of_care="usual")
    assert trial.propose(PATIENT | {"usual": "Old"}).action == "New"
    trial.record(1, action="new", outcome=60, objective=True)
    with pytest.raises(InputError, match="standard of care is “Other”, which is not among"):
        trial.propose(PATIENT | {"usual": "Other"})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"history": past_doses().assign(comfort=[0, 1] * 100)}, "“comfort” is a yes/no outcome"),
        ({"history": past_doses().assign(comfort=["yes", "no"] * 100)}, "“comfort” is a yes/no outcome"),
        ({"history": past_doses().assign(comfort=np.inf)}, "“comfort” is infinite in row 0"),
        ({"standard_of_care": 25}, "standard of care is “25”, which is not among"),
        ({"standard_of_care": lambda case: 25}, "standard of care of row 0 of the history is “25”"),
        ({"standard_of_care": 30}, "Only 0 of the history's 200 usable rows had the standard of care"),
        ({"context": ["height"]}, "lacks “height”"),
        ({"context": ["weight", "effect"]}, "not known before acting"),
        ({"margin": -1}, "margin of “comfort”"),
        ({"margin": np.nan}, "margin of “comfort”"),
        ({"alpha": 10}, "between 0 and 1"),
        ({"planned": 10**6}, "from 1 to 2,000"),
        ({"actions": [20, 20.0]}, "listed twice"),
        ({"actions": [20, np.nan]}, "needs a number or a name"),
        ({"outcome": ["comfort", "effect"]}, "a mapping"),
        ({"lower_is_better": "pain"}, "“pain”"),
    ],
)
def test_a_bad_protocol_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        started(**changes)


@pytest.fixture(scope="module")
def under_way():
    trial = started()
    trial.record(1, action=trial.propose(PATIENT).action, **FINE)
    trial.propose(PATIENT)
    return trial


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda trial: trial.record(1, action=30, **FINE), "already has its outcome"),
        *((lambda trial, n=n: trial.record(n, action=30, **FINE), "no case") for n in (0, -1, 3, "2", True)),
        (lambda trial: trial.record(2, action=25, **FINE), "not among the allowed"),
        (lambda trial: trial.record(2, action=None, **FINE), "not among the allowed"),
        *(
            (lambda trial, v=v: trial.record(2, action=30, outcome=v, objective=1), "“comfort” must be a finite")
            for v in (np.nan, np.inf, "ok")
        ),
        (
            lambda trial: trial.record(
                2,
                action=30,
            ),
            "Give a value for “comfort” or “effect”",
        ),
        (lambda trial: trial.correct(2, outcome=60), "no outcome to correct"),
        (lambda trial: trial.correct(1, outcome=np.nan), "finite"),
        (lambda trial: trial.mark_lost(1), "not lost"),
        (lambda trial: trial.propose({"ward": "east"}), "Nothing is said of “weight”"),
        (lambda trial: trial.propose(PATIENT | {"weight": np.inf}), "“weight” must be a finite"),
        (lambda trial: trial.propose(PATIENT | {"weight": "yes"}), "“weight” must be a finite"),
        (lambda trial: trial.propose([75, "east"]), "must map each column"),
    ],
)
def test_a_bad_step_is_named_and_changes_nothing(under_way, step, message):
    trial = deepcopy(under_way)
    with pytest.raises(InputError, match=message):
        step(trial)
    assert len(trial.state.events) == 3


def test_no_case_is_enrolled_past_the_plan():
    trial = started(planned=2, alpha=0.99999999999)
    trial.propose(PATIENT), trial.propose(PATIENT)
    with pytest.raises(InputError, match="All 2 planned cases"):
        trial.propose(PATIENT)


def test_an_implausible_value_is_asked_about(under_way):
    state = under_way.state
    action = state.case(2).action
    assert Recorder(state).warnings_for(Recorder(state).recorded(2, action, {"comfort": 60, "effect": 35})) == []
    assert "“comfort” is 650" in Recorder(state).warnings_for(Recorder(state).corrected(1, None, {"comfort": 650}))[0]


def test_the_worked_bound_on_one_run():
    assert TrialEstimates(started(past_doses(400)).state).one_run_bound() == pytest.approx(0.14)


def test_an_implausible_outcome_is_recorded_with_a_warning(under_way):
    with pytest.warns(InputWarning, match="“comfort” is 650"):
        deepcopy(under_way).record(2, action=30, outcome=650, objective=30)


def test_a_function_sees_the_case_as_the_bound_does():
    history = past_doses().assign(dose=lambda rows: rows["ward"].map({"east": 10, "west": 40}))
    trial = started(
        history, standard_of_care=lambda case: 10 if case["ward"] == "east" and not case["weight"] > 500 else 40
    )
    trial.propose({"weight": None, "ward": "East "})
    assert trial.log["standard_of_care"][1] == 10


def test_a_standard_of_care_that_the_history_never_gave_has_no_bound():
    proposal = started(past_doses().assign(usual=20), standard_of_care="usual").propose(PATIENT | {"usual": 40})
    assert (proposal.action, "dose 40 as the standard of care" in proposal.reason) == (40, True)


def test_a_key_never_stands_for_another_case():
    trial = started()
    trial.propose(PATIENT, key="k"), trial.propose(PATIENT)
    with pytest.raises(InputError, match="used for case 1"):
        trial.propose(PATIENT | {"weight": 60}, key="k")
    for number in (1, 1, 2):
        trial.record(number, action=30, key="k", **FINE)
    assert trial.log["status"].tolist() == ["recorded"] * 2


def test_past_actions_are_matched_in_single_precision_and_other_spellings_are_named():
    history = past_doses().assign(dose=np.float32(0.3))
    assert started(history, actions=[0.3, 0.4], standard_of_care=0.1 + 0.2).propose(PATIENT).action == 0.4
    with pytest.warns(InputWarning, match="Took 50 rows .* such as “20 mg”"):
        started(past_doses().assign(dose=["20", "20", "20", "20 mg"] * 50))


def test_yes_or_no_can_be_the_action_also_when_stored():
    protocol = DOSES | {"actions": [False, True], "standard_of_care": np.False_}
    assert (
        create_study("s").start_trial("t", past_doses().assign(dose=False), **protocol).propose(PATIENT).action is True
    )
