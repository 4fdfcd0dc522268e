"""The Costs page without a browser."""

from dataclasses import replace

import pandas as pd
import pytest

from engine.analyses.thresholds import Ids, Practice, Role, ScoreColumn
from engine.costs import Capacity, Limits, Reviewer
from engine.demos import COST_DEMOS
from engine.study import create_study, load_study
from tests.cases import analysed, settings, stored

CONFIRMATION = "**Each of these features"
TABS = [
    "Threshold",
    "Performance",
    "Robustness",
    "Groups",
    "Test and policies",
]


@pytest.fixture
def settings_store(ward):
    analyses, analysis_id = stored(analysed(ward))
    return analyses.settings_store(analysis_id)


@pytest.mark.parametrize("key", COST_DEMOS)
def test_each_demo_opens_on_a_finding_with_no_warning(visit, key):
    visit().demo(COST_DEMOS[key].title)
    user = visit("costs", f"Demo: {COST_DEMOS[key].title.lower()}")
    assert user.sentence.startswith("Flag ")
    assert not user.app.warning


@pytest.mark.parametrize(
    ("change", "chosen"),
    [
        ({"sepsis": "no"}, settings()),
        ({"risk": 0.5}, settings(0)),
        ({"risk": lambda ward: ward["risk"].round()}, settings(limits=Limits(Capacity(0)))),
        ({}, settings(reviewer=Reviewer(0.2, 0.9, 0.9), cost_columns={"false_negative": "bill"})),
    ],
    ids=["one class", "constant", "only 0 and 1", "reviews and costs by case"],
)
def test_every_tab_draws_at_the_edges(visit, ward, change, chosen):
    analyses, analysis_id = stored(analysed(ward.assign(**change), ScoreColumn("risk"), ScoreColumn("age", "points")))
    analyses.settings_store(analysis_id).change(lambda _: chosen)
    user = visit("costs", "s")
    for tab in TABS:
        assert not user.open_tab(tab, "tab").app.error
        assert "nan" not in user.reads("markdown").split()
    assert not user.open_part("Robustness", "tab", "Other prevalence").app.error


def test_labels_1_and_2_must_be_explained_and_a_reversed_score_is_pointed_out(visit, ward):
    frame = ward.assign(sepsis=1 + (ward["sepsis"] == "yes"), survival=1 - ward["risk"])[["sepsis", "survival"]]
    user = visit("costs").paste(frame.to_csv(index=False))
    assert "Say which label is the event" in user.reads("info")
    assert "low values will be flagged" in user.set("multiselect", "The event is", ["2"]).reads("info")
    assert "looks reversed" in user.set("radio", "A higher", True).reads("warning")
    assert not user.set("radio", "A higher", False).app.warning
    user.press("Find the threshold")
    assert "survival of" in visit("costs", "sepsis, from survival").sentence


def test_a_table_with_no_score_gets_a_model_once_its_features_are_confirmed(visit, ward):
    user = visit("costs").paste(ward.drop(columns="risk").to_csv(index=False))
    assert user.find("button", "Train and find").disabled
    assert not user.set("checkbox", CONFIRMATION, True).find("button", "Train and find").disabled
    assert user.set("multiselect", "Features", ["age", "lactate"]).find("button", "Train and find").disabled
    user.set("checkbox", CONFIRMATION, True).press("Train and find")
    assert visit("costs", "sepsis, from Logistic regression").sentence.startswith("Flag ")


def test_hourly_scores_and_an_own_split_are_recognised(visit, ward):
    frame = ward.assign(stay=ward.index // 3, hour=ward.index % 3, part=["train"] * 900 + ["test"] * 300)
    frame["sepsis"] = frame.groupby("stay")["sepsis"].transform("first")
    user = visit("costs").paste(frame.to_csv(index=False)).set("multiselect", "Or models", ["Logistic regression"])
    user.set("checkbox", CONFIRMATION, True).press("Train and find")
    (listing,) = load_study("sepsis, from risk and Logistic regression").store.analyses.listings
    assert listing.config.ids == Ids("stay", time="hour")
    assert listing.config.split.roles == {"train": Role.TRAIN, "test": Role.TEST}
    assert "Based on 300 cases" in visit("costs", listing.name).open_tab(True, "method").reads("caption")


def test_typed_costs_and_the_threshold_in_reverse(visit, settings_store):
    user = visit("costs", "s").type("One miss costs", 13.0)
    slider = user.live["sliders"][0]
    assert settings_store.settings.costs.false_negative == float(slider["values"][slider["place"]]) == 13
    assert "worth 9 false alarms" in user.type("Threshold", 10.0).reads("markdown")
    user.press("Use that ratio")
    assert settings_store.settings == settings(9, costs_are_confirmed=True)
    user.open_tab(True, "advanced").app.session_state["advanced"] = True
    user.type("One event caught", 20.0).open_tab(True, "advanced").app.session_state["advanced"] = True
    assert "swapped" in user.type("One case rightly", 2.0).reads("error")
    assert settings_store.settings.costs.true_negative == 0


def test_either_or_answers_set_the_sliders(visit, settings_store):
    user = visit("costs", "s").press("Answer questions instead")
    prevalence = load_study("s").store.analyses.open(settings_store._prefix.split("/")[1]).sample().prevalence
    for _ in range(10):
        dilemma = settings_store.either_or().ask(prevalence)
        first, second = (30 * each.missed + each.false_alarms for each in (dilemma.first, dilemma.second))
        user.press("First" if first < second else "Second")
    user.press("Set the sliders")
    assert settings_store.settings.costs.false_negative == pytest.approx(30, rel=0.3)


def test_words_and_advanced_settings_are_stored(visit, settings_store):
    user = visit("costs", "s").press("Your words")
    user.find("text_input", "One row is").set_value("baby")
    assert "Flag babies" in user.press("Save").sentence
    user.open_tab(True, "advanced").find("text_input", "Room for").set_value("5")
    user.app.session_state["advanced"] = True
    user.press("Apply the limits")
    assert settings_store.settings.limits == Limits(Capacity(5))
    user.open_tab(True, "advanced").app.session_state["advanced"] = True
    user.press("Remove the limits")
    assert not settings_store.settings.limits


def test_a_finding_is_set_against_current_practice(visit, settings_store):
    settings_store.change(lambda _: settings(practice=Practice("lactate", threshold=4)))
    assert "than current practice, on the" in visit("costs", "s").reads("markdown")
    settings_store.change(lambda _: settings(practice=Practice("age", threshold=65)))
    assert visit("costs", "s").live["now"]["rivals"][0].startswith("Current practice: ")


def test_one_click_calibrates_a_score_that_is_off(visit, ward):
    stored(analysed(ward.assign(risk=ward["risk"] ** 0.3)))
    visit("costs", "s").press("Calibrate it")
    user = visit("costs", "s")
    assert user.sentence.startswith("Flag ")
    assert not user.app.warning


def test_one_click_turns_a_reversed_score_round(visit, ward):
    stored(analysed(ward.assign(risk=1 - ward["risk"])))
    visit("costs", "s").press("Read the score the other way")
    assert "or less" in visit("costs", "s").sentence


def test_test_save_and_apply(visit, settings_store, ward):
    def on_tab(user):
        user.app.session_state["tab"] = TABS[-1]
        return user

    user = on_tab(visit("costs", "s")).run()
    assert "On the test rows" not in user.reads("markdown")
    assert "1 look" in on_tab(user).press("Show the test result").reads("caption")
    assert "needs a name" in on_tab(user).press("Save to the shortlist").reads("error")
    user.find("text_input", "Who chose").set_value("Ward lead")
    on_tab(user).press("Save to the shortlist")
    on_tab(user).set("radio", "Where is the table?", "Paste or type")
    on_tab(user).set("text_area", "Paste cells", "Risk;Sepsis\n0,9;Yes\n0,01;No\n0,8;No")
    assert "3 cases: 2 flagged and 1 passed" in user.reads("subheader")
    assert "Does it still hold?" in user.reads("header")


def test_a_cost_matrix_on_a_table(visit):
    user = visit("costs").press("I have more than two")
    assert "Cheapest: admit" in user.reads("subheader")
    user.paste("Truth,mild,serious,critical\nmild,0.98,0.02,0\ncritical,0.1,0.3,0.6\nserious,0.7,0.2,0.1")
    assert "costs 0 (0 to" in user.set("selectbox", "The true class", "Truth").reads("subheader")
    user.type("Who chose", "Analyst").press("Save to the shortlist")
    user = visit("decision", "Several actions").type("Who decides", "Chair").set("text_area", "Why", "It is cheapest.")
    assert "is adopted" in user.press("Adopt the policy").reads("header")


def test_an_outcome_may_be_a_number_under_a_value(visit, ward):
    frame = pd.DataFrame({"grade": (20 - 20 * ward["risk"]).round().where(ward.index > 9), "risk": ward["risk"]})
    user = visit("costs").paste(frame.to_csv(index=False)).set("selectbox", "The outcome is in", "grade")
    user.set("selectbox", "The event is when", "under").type("This value", 10.0)
    assert f"That is {(frame['grade'] < 10).sum()} of the 1,190 rows" in user.reads("caption")
    user.press("Find the threshold")
    analyses = load_study("grade, from risk").store.analyses
    analysis = analyses.open(analyses.listings[0].id)
    assert analysis.rows.events.tolist() == (frame["grade"].dropna() < 10).tolist()
    assert (analysis.config.outcome.event_text, analysis.rows.left_out) == ("under 10", {"without an outcome": 10})


def test_example_costs_are_pointed_out_until_they_are_confirmed_and_so_is_a_score_that_goes_unused(
    visit, settings_store
):
    user = visit("costs", "s")
    assert "example costs" in user.live["remark"]
    assert not user.press("Confirm the example costs").live["remark"]
    assert "It flags nobody, so “risk” plays no part" in user.type("One miss costs", 0.0).reads("warning")


def test_a_second_outcome_is_kept_out_of_the_features_and_the_strongest_are_named(visit, ward):
    is_event, is_male = ward["sepsis"] == "yes", ward["sex"] == "male"
    frame = ward.assign(late_sepsis=(is_event & is_male) | (ward.index % 50 == 0), earlier_sepsis=is_male).drop(
        columns="risk"
    )
    user = visit("costs").paste(frame.to_csv(index=False))
    assert user.find("selectbox", "The outcome is in").value is None  # three columns could be it
    user.set("selectbox", "The outcome is in", "sepsis").set("multiselect", "Or models", ["Logistic regression"])
    assert "“late_sepsis” is named like the outcome, and mostly goes with it. Left out." in user.reads("warning")
    assert "earlier_sepsis" not in user.reads("warning")
    assert "by themselves (AUC): lactate" in user.reads("markdown")


def test_the_cost_matrix_is_stored_as_typed_and_a_table_moves_no_cost(visit):
    create_study("s")
    user = visit("costs", "s").press("I have more than two").type("What can be true", "urgent 1-2; low 3-5")
    user.type("What can be done", "wait; treat now")
    assert "is blank" in user.reads("error")
    for label, cost in {
        "wait, if urgent": "12,5",
        "treat now, if urgent": 0,
        "wait, if low": 0,
        "treat now, if low": 1,
    }.items():
        user.type(label, cost)
    stored_costs = load_study("s").store.analyses.matrix.costs
    assert stored_costs == ((12.5, 0), (0, 1))
    rows = "".join(
        f"{level},{0.9 if level < 3 else 0.01},{0.1 if level < 3 else 0.99}\n" for level in [1, 2, 3, 4, 5] * 4
    )
    user.paste(f"KTAS,a,b\n{rows}").set("selectbox", "The true class", "KTAS")
    user.set("multiselect", "Probability of urgent", ["a"]).set("multiselect", "Probability of low", ["b"])
    for window in (user, visit("costs", address=user.app.query_params)):
        assert (window.column("treat now"), window.column("wait")) == (["8", "0"], ["0", "12"])
    assert load_study("s").store.analyses.matrix.costs == stored_costs


def test_one_limit_is_cleared_by_emptying_its_box(visit, settings_store):
    settings_store.change(lambda own: replace(own, limits=Limits(Capacity(50), sensitivity=0.5)))
    user = visit("costs", "s").open_tab(True, "advanced")
    user.find("text_input", "Room for").set_value("")
    user.app.session_state["advanced"] = True
    user.press("Apply the limits")
    assert settings_store.settings.limits == Limits(sensitivity=0.5)
