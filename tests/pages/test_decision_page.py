from dataclasses import replace

from engine.costs import Costs
from engine.demos import FINISHED_STUDY
from engine.storage import Database
from engine.study import import_study, load_study
from tests.cases import analysed, stored


def test_every_page_of_the_finished_study_draws_and_a_change_upstream_shows(visit):
    name = import_study(Database(), FINISHED_STUDY).name
    assert "Next:** Download the report" in visit(None, name).reads("markdown")
    for page in ("preferences", "costs", "fairness", "outside", "trial", "workshop", "report", "decision"):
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


def test_the_rule_on_the_sliders_can_begin_the_shortlist(visit, ward):
    analyses = stored(analysed(ward))[0]
    user = visit("decision", "s")
    user.find("text_input", "Who chose").set_value("Analyst")
    user.press("Save to the shortlist")
    assert user.column("Policy") == [f"1. {analyses.shortlist[0].name}"]
