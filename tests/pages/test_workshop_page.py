import pytest

from engine.costs import EitherOrAnswer
from engine.study import Plan, create_study, load_study
from pages.parts.access.gate import Guesses


def test_with_nothing_to_ask_it_offers_a_demo_whose_every_tab_draws(visit):
    visit("workshop").press("Demo: simulated room")
    user = visit("workshop", "Demo: simulated room")
    assert "30 simulated people" in user.reads("markdown")
    workshop = load_study("Demo: simulated room").store.questions.find("Which car would you rather have?").workshop
    workshop.start_round(2)
    for number in range(3):
        workshop.simulate(f"Simulated person {number + 1}", "Town", workshop.space.table["Engine"].to_numpy())
    user.run()
    for tab, finding in [
        ("Participants", "30 people have joined, and 3 finished"),
        ("Rounds", "Among the 3 people in both rounds"),
        ("Rules", "Overall"),
        ("Disagreement", "The sharpest split"),
        ("Ranking", "2 segments"),
    ]:
        assert finding in user.open_tab(tab, "aspect").reads("subheader")
    for part, finding in [("Segments", "2 segments"), ("Roles", "differ by more than chance")]:
        assert finding in user.open_part("Disagreement", "aspect", part).reads("subheader")
    user.open_tab("Ranking", "aspect").app.button_group[0].set_value(2)
    assert "From 3 people" in user.open_tab("Ranking", "aspect").reads("markdown")


def test_a_workshop_is_opened_paused_and_its_people_left_out(visit, flats, answer_by):
    study = create_study("s")
    study.start_elicitation("e", flats.head(4))
    answer_by(study.elicitation("e", participant="One"), lambda flat: flat["area"], 3)
    user = visit("workshop", "s")
    user.find("text_input", "Roles").set_value("Nurse, Patient")
    user.press("Open it to the room")
    assert "--host 0.0.0.0" in user.reads("warning")
    user.press("Pause").open_part("Participants", "aspect", "Each person's answers").find("button", "Leave out").click()
    user.open_tab("Participants", "aspect")
    workshop = study.store.questions.find("e").workshop
    assert (workshop.plan.questions, workshop.plan.roles, workshop.plan.phase) == (6, ("Nurse", "Patient"), "paused")
    assert not workshop.attendees()[0].is_counted


def test_a_rooms_ratios_show_their_stakes_and_set_the_sliders(visit):
    user = visit("costs")
    user.press("Demo: lending")
    contents = load_study("Demo: lending").store
    workshop = contents.workshop(contents.analyses.listings[0].id)
    workshop.open(Plan(10, roles=("Lender", "Borrower"), prevalence=0.3))
    for round, ratios in ((1, (1, 2, 3, 4, 20, 30, 40, 50)), (2, (6,) * 8)):
        workshop.start_round(round)
        for number, ratio in enumerate(ratios):
            person = workshop.join(str(number), "", workshop.plan.roles[number // 4])
            for _ in range(10):
                dilemma = (state := workshop.read(person, round)).ask(0.3)
                took_first = (ratio > dilemma.break_even) == (dilemma.first.missed < dilemma.second.missed)
                workshop.write(person, round, state, EitherOrAnswer(dilemma, took_first))
        if round == 1:
            user = visit("workshop", "Demo: lending")
            assert "changes the decision for" in user.open_tab("Impact", "aspect").reads("subheader")
            assert "differ by more than chance" in user.open_tab("Roles", "aspect").reads("subheader")
    assert "4 went up and 4 down" in user.run().open_tab("Rounds", "aspect").reads("subheader")
    user.open_tab("Cost ratio", "aspect").find("button", "Set the sliders").click()
    user.open_tab("Cost ratio", "aspect")
    settings = contents.analyses.settings_store(workshop.subject).settings
    assert (settings.costs.false_negative / settings.costs.false_positive, settings.source.people) == (
        pytest.approx(6, rel=0.25),
        8,
    )


def test_each_wrong_guess_doubles_that_addresss_wait():
    now = [0.0]
    guesses, waits = Guesses(lambda: now[0]), []
    for _ in range(8):
        assert guesses.claim("guesser") == 0
        waits.append(guesses.claim("guesser"))
        assert guesses.claim("facilitator") == 0
        guesses.forget("facilitator")
        now[0] += waits[-1]
    assert waits == [1, 2, 4, 8, 16, 32, 60, 60]
