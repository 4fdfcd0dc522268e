from dataclasses import replace
from datetime import date, timedelta

from engine.costs import Costs
from engine.demos import FINISHED_STUDY
from engine.storage import Database
from engine.study import import_study, load_study
from tests.cases import analysed, stored


def test_every_page_of_the_finished_study_draws_and_a_change_upstream_shows(visit):
    name = import_study(Database(), FINISHED_STUDY).name
    assert "Next:** Alert" in visit(None, name).reads("markdown")
    for page in (
        "preferences",
        "costs",
        "fairness",
        "outside",
        "trial",
        "workshop",
        "monitoring",
        "report",
        "decision",
    ):
        user = visit(page, name)
        assert (user.reads("error"), "Out of date" in user.reads("warning")) == ("", False)
    assert "is adopted. On the test rows" in user.reads("subheader")

    analyses = load_study(name).store.analyses
    analyses.settings_store(analyses.listings[0].id).change(
        lambda settings: replace(settings, costs=Costs(false_positive=1, false_negative=9))
    )
    for page in ("decision", "report"):
        assert "one missed death now costs 9" in visit(page, name).reads("warning")
    user = visit("decision", name).press("Withdraw the decision")
    assert "policies each do better" in user.reads("subheader")
    assert "needs a name" in user.press("Adopt it").reads("error")


def test_with_no_study_both_pages_offer_the_demo(visit):
    for page in ("decision", "report"):
        assert visit(page).find("button", "Demo: a finished study")


def test_the_rule_in_use_can_be_adopted_on_conditions_and_the_score_then_rejected(visit, ward):
    analyses, review = stored(analysed(ward))[0], date.today() + timedelta(30)
    user = visit("decision", "s").set("radio", "Verdict", "Adopt on conditions")
    user.type("Who decides", "Chair").set("text_area", "Why", "It helps.").set("text_area", "On what", "Audit it.")
    assert "review" in user.press("Adopt it").reads("error")
    assert analyses.shortlist == []
    user.set("date_input", "Review", review).press("Adopt it")
    decision = load_study("s").store.decision
    assert (decision.adopted.review, decision.adopted.policy.id) == (review, analyses.shortlist[0].id)
    user.press("Withdraw the decision").set("radio", "Verdict", "Reject")
    user.type("Who decides", "Chair").set("text_area", "Why", "It failed.").press("Reject the score")
    assert (decision.adopted, decision.rejected.score) == (None, "risk")
    assert "reject “risk”" in visit("report", "s").reads("subheader")
