"""The Trial page without a browser."""

import pytest

from engine.demos._studies import TRIAL_DEMOS
from engine.study import create_study, load_study
from tests.cases import DOSES, PATIENT, past_doses
from tests.pages.tabs import tab_opener

NEXT, RECORD, OTHERS = "The next case", "Record outcomes", "And other methods?"
on = tab_opener("step")


def draws_every_tab(user):
    for tab in user.app.tabs:
        assert not on(user, tab.label).run().app.exception
        assert "nan" not in (user.reads("markdown") + user.reads("subheader")).split()
        assert "went wrong" not in user.reads("error")


def fill(user, tab, **values):
    for label, value in values.items():
        user.find("text_input", label).set_value(str(value))
    return on(user, tab)


@pytest.mark.parametrize("key", TRIAL_DEMOS)
def test_a_demo_steps_and_shows_its_truth(visit, key):
    visit().press(key.capitalize())
    user = visit("trial", f"Demo: {key}")
    draws_every_tab(user)
    on(user, NEXT).run()
    for _ in range(7):
        on(user, NEXT).press("Next case")
    assert "after 7 of 200 cases" in user.reads("subheader")
    assert "In truth" in user.set("toggle", "Show the hidden", True).reads("info")
    draws_every_tab(user)


def test_methods_are_compared_in_a_job(visit):
    visit().press("Dosing")
    user = on(on(visit("trial", "Demo: dosing"), OTHERS).run(), OTHERS).press("Simulate")
    assert on(user, OTHERS).run().column("Method")[-1] == "No constraint"


def set_up(visit, history):
    create_study("s")
    user = visit("trial", "s").paste(history.to_csv(index=False, sep=";")).set("multiselect", "What was done", ["dose"])
    user.set("radio", "The values of", "Amounts, such as doses").type("Highest", 40.0).type("Step", 10.0)
    return user.set("multiselect", "What must not", ["comfort"])


def test_from_a_history_through_the_readiness_check_to_a_locked_trial(visit):
    user = set_up(visit, past_doses()).set("radio", "Better comfort", "higher").type("Tolerable", 1.0)
    user.set("selectbox", "What should improve", "effect").set("radio", "Better effect", "higher")
    user.set("selectbox", "Standard care is", 1).set("multiselect", "What is known", ["weight"])
    assert "Only 0 of the history's 200" in user.reads("error")
    assert "mostly give standard care" in user.set("selectbox", "Standard care is", 0).reads("markdown")
    assert "can leave standard care" in user.type("Tolerable", 9.0).reads("markdown")
    assert "at least 20 cases" in user.type("Planned", 10).reads("markdown")
    user.type("Planned", 20).press("Rehearse")
    assert "simulator fitted to the history" in user.reads("info")
    user.press("Lock the protocol")
    assert load_study("s").trial("Trial of dose").propose({"weight": 70}).action == 30


def test_a_yes_no_safety_outcome_is_refused_at_once(visit):
    assert "yes/no outcome" in set_up(visit, past_doses().assign(comfort=["yes", "no"] * 100)).reads("error")


def test_slips_are_asked_about_before_they_are_logged(visit):
    trial = create_study("s").start_trial("t", past_doses(), **DOSES, planned=20)
    user = fill(visit("trial", "s"), NEXT, weight="75,5").press("Enrol and")
    assert ("Left blank: “ward”" in user.reads("warning"), len(trial.log)) == (True, 0)
    user.find("selectbox", "ward").set_value("east")
    assert "weight 75.5" in on(user, NEXT).press("Enrol and").reads("markdown")
    assert "Case 1: dose" in on(user, NEXT).press("Enrol and").reads("subheader")  # a second click
    trial.propose(PATIENT)

    on(on(user, RECORD).run(), RECORD).set("selectbox", "Which case", 1)
    assert "“comfort” is 6.5" in fill(user, RECORD, comfort=6.5).press("Record").reads("warning")
    assert trial.log["status"][1] == "awaited"
    user.find("checkbox", "It is right").check()
    assert "0 of 1 left in the safety budget: 1 breach" in on(user, RECORD).press("Record").reads("subheader")

    on(user, RECORD).set("selectbox", "Which case", 2)
    user.find("selectbox", "What was given").set_value(3)
    assert "Say why" in fill(user, RECORD, comfort=65.0, effect=30.0).press("Record").reads("error")
    user.find("text_input", "A note").set_value("![x](http://x)")
    assert "voids the guarantee" in on(user, RECORD).press("Record").reads("warning")
    user.find("checkbox", "It is right").check()
    assert "guarantee is void, because case 2" in on(user, RECORD).press("Record").reads("error")
    draws_every_tab(user)


def test_what_another_person_has_just_entered_is_never_taken_over_or_lost_unseen(visit):
    trial = create_study("s").start_trial("t", past_doses(), **DOSES)
    trial.propose(PATIENT)
    user = on(on(visit("trial", "s"), RECORD).run(), RECORD).set("selectbox", "Which case", 1)
    trial.correct(1, action=20)
    assert "did nothing" in fill(user, RECORD, comfort=65.0, effect=30.0).press("Record").reads("toast")
    trial.record(1, action=20, outcome=64, objective=31)
    assert "did nothing" in on(user, RECORD).press("Record").reads("toast")
    on(user, RECORD).set("selectbox", "Case to correct", 1)
    trial.correct(1, outcome=63)
    assert "did nothing" in fill(user, RECORD, comfort=66, What="typo").press("Correct it").reads("toast")
    assert "Case 1: overridden with dose 20" in on(user, NEXT).run().reads("subheader")
    trial.propose(PATIENT)
    on(user, NEXT).run()
    on(user, NEXT).set("selectbox", "Show", 2)
    trial.correct(2, action=20)
    assert "did nothing" in on(user, NEXT).press("Accept").reads("toast")
