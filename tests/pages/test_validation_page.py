"""The Validation page and its set-up, on synthetic cases."""

import pytest

from engine.analyses.thresholds import Learner, ScoreColumn
from engine.storage import Database, StudyCatalogue
from engine.study import load_study
from engine.tables import Keep
from tests.cases import analysed, registry, stored

TABS = ("Calibration", "Discrimination", "Decision curve", "Subgroups", "Participants")


def latest():
    analyses = load_study(StudyCatalogue(Database()).all()[0].name).store.analyses
    return analyses, analyses.listings[-1], analyses.open(analyses.listings[-1].id)


def test_a_censored_cohort_is_set_up_then_labelled_and_keeps_its_plan(visit):
    cases = registry(900)[["dead", "days", "site", "age", "risk"]]
    user = visit("validation").paste(cases.to_csv(index=False))
    user.set("button_group", "Add a step", "Keep rows").set("selectbox", "Keep the rows where", "age")
    assert "None of the 900 rows" in user.type("This number", 200).press("Add the step").reads("error")
    user.type("This number", 18).press("Add the step").set("radio", "Follow-up", True)
    assert "followed to the horizon" in user.type("Horizon", 99_999).reads("error")
    user.type("Horizon", 365).press("Validate")
    analyses, first, analysis = latest()
    assert analysis.table.steps == (Keep("age", "at least", 18),)
    assert analysis.config.outcome.follow_up.horizon == 365
    study = StudyCatalogue(Database()).all()[0].name
    visit("report", study).set("text_area", "Vendor", "Acme 2")

    user = visit("validation", study, {"form": "change"}).set("multiselect", "Label these", ["dead", "site", "risk"])
    user.type("**dead**", "Vital status").type("0", "Alive").type("1", "Dead").type("**site**", "Clinic")
    user.type("**risk**", "Acme").press("Validate")
    analyses, second, analysis = latest()
    assert analysis.config.outcome.text == "“Vital status” being “Dead” within 365 days"
    assert (analysis.roles == analyses.open(first.id).roles).all()
    plan = analyses.plan(second.id)
    assert (plan.background.vendor, plan.subgroups, analysis.config.score_names) == (
        "Acme 2",
        ("age", "Clinic"),
        ["Acme"],
    )
    for page, key, tabs in (
        ("validation", "measure", TABS),
        ("costs", "tab", ("Performance", "Groups", "Robustness")),
    ):
        for tab in tabs:
            assert not visit(page, study).open_tab(tab, key).reads("error")


def test_cutting_a_time_needs_a_word_that_nobody_was_censored(visit):
    user = visit("validation").paste(registry(200)[["dead", "days", "risk"]].to_csv(index=False))
    user.set("selectbox", "The outcome is in", "days").type("This value", 365)
    assert not any(button.label == "Validate" for button in user.app.button)
    assert user.set("checkbox", "No case's follow-up", True).find("button", "Validate")


@pytest.mark.parametrize(
    "make",
    [
        lambda ward: analysed(
            ward, ScoreColumn("age", "points"), ScoreColumn("risk"), ScoreColumn("lactate", "points")
        ),
        lambda ward: analysed(ward, ScoreColumn("risk"), learners=(Learner("logistic"),)),
        lambda ward: analysed(ward.assign(sepsis="no")),
        lambda ward: analysed(ward.assign(risk=0.2)),
        lambda ward: analysed(ward[:25].assign(risk=ward["risk"].round())),
    ],
)
def test_every_tab_draws_for_any_kind_of_score(visit, ward, make):
    stored(make(ward))
    user = visit("validation", "s")
    user.app.session_state["recalibration"] = True
    for tab in TABS:
        assert not user.open_tab(tab, "measure").reads("error")


def test_a_typed_threshold_is_the_one_that_costs_uses(visit, ward):
    analyses, analysis_id = stored(analysed(ward))
    user = visit("validation", "s").type("Threshold", "30").open_tab("Decision curve", "measure")
    assert analyses.settings_store(analysis_id).settings.threshold == 0.3
    flagged = dict(zip(user.column("Threshold"), user.column("Flagged"), strict=True))["30%, in use"]
    assert flagged.startswith(f"{(ward['risk'] >= 0.3).mean():.0%}")
