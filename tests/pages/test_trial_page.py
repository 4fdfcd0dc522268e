"""The Trial page without a browser."""

import pytest

from engine.demos._studies import TRIAL_DEMOS
from engine.study import create_study, load_study
from pages.parts.trial.setup import STEPS
from tests.cases import DOSES, PATIENT, TOXIC, past_doses, past_toxicity
from tests.pages.tabs import tab_opener

NEXT, RECORD, RESULTS, PROTOCOL = "Enrolment", "Outcomes", "Results", "Protocol"
on = tab_opener("step")


def at(user, step):
    user.app.session_state["stage"] = user.app.query_params["stage"] = step
    return user


def draws_every_tab(user):
    for tab in user.app.tabs:
        assert not on(user, tab.label).run().app.exception
        assert "nan" not in (user.reads("markdown") + user.reads("subheader")).split()
        assert "went wrong" not in user.reads("error")


def fill(user, tab, **values):
    for label, value in values.items():
        user.find("text_input", label).set_value(str(value))
    return on(user, tab)


def as_person(visit, name="Nurse"):
    user = visit("trial", "s")
    user.find("text_input", "Your name").set_value(name)
    return user.press("Use this name")


@pytest.mark.parametrize("key", TRIAL_DEMOS)
def test_a_demo_steps_and_shows_its_truth(visit, key):
    title = TRIAL_DEMOS[key].title
    visit().demo(title)
    user = visit("trial", study := f"Demo: {title.lower()}")
    for _ in range(3):
        on(user, NEXT).press("Next case")
    assert len(load_study(study).trial(f"{title} (synthetic)").log) == (33 if key == "toxicity" else 3)
    assert "In truth" in user.set("toggle", "Show the hidden", True).reads("info")
    draws_every_tab(user)


def test_methods_are_compared_in_a_job(visit):
    visit().demo("Dosing")
    user = on(on(visit("trial", "Demo: dosing"), RESULTS).run(), RESULTS).press("Simulate")
    assert on(user, RESULTS).run().column("Method")[-1] == "No constraint"


def set_up(visit, history, standard):
    create_study("s")
    user = visit("trial", "s").paste(history.to_csv(index=False, sep=";")).type("Your name", "Designer").press("Begin")
    user = as_person(visit, "Designer").set("multiselect", "What was done", ["dose"])
    user.set("radio", "The values of", "Amounts, such as doses").type("Highest", 40.0).type("Step", 10.0)
    return user.set("multiselect", "Context", ["weight"]).set("selectbox", "Standard care is", standard).press("Save")


def test_from_a_history_through_a_draft_that_a_colleague_locks(visit):
    user = at(set_up(visit, past_doses(), 1), STEPS[2]).run().set("multiselect", "Safety outcomes", ["comfort"])
    user.set("radio", "Better comfort", "Higher").type("Tolerable", 1.0)
    user.set("selectbox", "Objective", "effect").set("radio", "Better effect", "Higher").press("Save")
    assert "Only 0 of the history's 200" in at(user, STEPS[3]).run().reads("error")

    user = at(as_person(visit, "Colleague"), STEPS[1]).run()
    assert (user.find("text_input", "Step").value, user.find("selectbox", "Standard care is").value) == ("10", 1)
    at(at(user, STEPS[1]).set("selectbox", "Standard care is", 0), STEPS[1]).press("Save")
    assert "mostly give standard care" in at(user, STEPS[3]).run().reads("markdown")
    at(at(at(user, STEPS[2]).run(), STEPS[2]).type("Tolerable", 9.0), STEPS[2]).press("Save")
    assert "at least 20 cases" in at(at(user, STEPS[3]).run(), STEPS[3]).type("Planned", 10).reads("error")
    at(at(user, STEPS[3]).type("Planned", 20), STEPS[3]).press("Save")
    assert "approval's reference" in at(at(user, STEPS[4]).run(), STEPS[4]).press("Lock version").reads("error")
    user.find("text_input", "The approval").set_value("EC 1")
    at(user, STEPS[4]).press("Lock version")
    study = load_study("s")
    assert study.trial("New trial").propose({"weight": 70}).action == 30
    assert set(study.audit_trail["Who"][:-1]) == {"Designer", "Colleague"}


def test_an_outcome_with_two_labels_is_a_yes_no_one(visit):
    history = past_toxicity().replace({"toxicity": {False: "none", True: "severe"}})
    user = at(set_up(visit, history, 0), STEPS[2]).run().set("multiselect", "Safety outcomes", ["toxicity"])
    user.set("radio", "The bad value", 1).type("Tolerable extra", 5).set("selectbox", "Objective", "toxicity").press(
        "Save"
    )
    at(at(user, STEPS[3]).run(), STEPS[3]).press("Save")
    (harm,) = load_study("s").store.trials.drafts[0].protocol.harms
    assert (harm.labels, harm.lower_is_better, harm.margin) == (("none", "severe"), True, 0.05)


def test_a_harm_an_adverse_event_and_an_amendment_are_entered_by_name(visit):
    trial = create_study("s").start_trial("t", past_toxicity(), **TOXIC)
    trial.propose(PATIENT)
    assert "Give your name" in visit("trial", "s").reads("markdown")
    user = on(on(as_person(visit), RECORD).run(), RECORD).set("selectbox", "Which case", 1)
    user.find("selectbox", "toxicity").set_value("yes")
    on(user, RECORD).press("Record the outcome")
    on(user, RECORD).set("button_group", "What is entered", "Adverse event").find("selectbox", "Grade").set_value(3)
    fill(user, RECORD, Adverse="Nausea").press("Note the")
    on(on(user, PROTOCOL).run(), PROTOCOL).set("button_group", "Part", "Amendment")
    assert "needs a reason" in fill(user, PROTOCOL, Planned=300, Its="EC 2").press("Amend").reads("error")
    fill(user, PROTOCOL, Reason="More funds").press("Amend")
    state = trial.state
    assert (state.case(1).harms, state.adverse_events[0].grade, state.protocol.planned) == ((1,), 3, 300)
    assert [event.who for event in state.events] == ["", "Nurse", "Nurse", "Nurse"]
    draws_every_tab(user)


def test_slips_are_asked_about_before_they_are_logged(visit):
    trial = create_study("s").start_trial("t", past_doses(), **DOSES, planned=20)
    user = fill(as_person(visit), NEXT, weight="75,5").press("Enrol and")
    assert ("Left blank: “ward”" in user.reads("warning"), len(trial.log)) == (True, 0)
    user.find("selectbox", "ward").set_value("east")
    assert "weight 75.5" in on(user, NEXT).press("Enrol and").reads("markdown")
    assert "Case 1: dose" in on(user, NEXT).press("Enrol and").reads("subheader")  # a second click
    trial.propose(PATIENT)

    on(on(user, RECORD).run(), RECORD).set("selectbox", "Which case", 1)
    assert "“comfort” is 6.5" in fill(user, RECORD, comfort=6.5).press("Record").reads("warning")
    assert trial.log["status"][1] == "awaited"
    user.find("checkbox", "It is right").check()
    on(user, RECORD).press("Record")
    assert (trial.log["status"][1], trial.budget_left) == ("flagged", 0)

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
    user = on(on(as_person(visit), RECORD).run(), RECORD).set("selectbox", "Which case", 1)
    trial.correct(1, action=20)
    assert "did nothing" in fill(user, RECORD, comfort=65.0, effect=30.0).press("Record").reads("toast")
    trial.record(1, action=20, outcome=64, objective=31)
    assert "did nothing" in on(user, RECORD).press("Record").reads("toast")
    on(user, RECORD).set("button_group", "What is entered", "Correction of an outcome")
    trial.correct(1, outcome=63)
    assert "did nothing" in fill(user, RECORD, comfort=66, What="typo").press("Correct the").reads("toast")
    assert "Case 1: overridden with dose 20" in on(user, NEXT).run().reads("subheader")
    trial.propose(PATIENT)
    on(user, NEXT).run()
    on(user, NEXT).set("selectbox", "Show", 2)
    trial.correct(2, action=20)
    assert "did nothing" in on(user, NEXT).press("Accept").reads("toast")
