from dataclasses import replace
from datetime import date, timedelta
from io import BytesIO
from zipfile import ZipFile

from engine.costs import Costs
from engine.demos import FINISHED_STUDY
from engine.storage import Database, Shares, export_study
from engine.study import import_study, load_study
from pages.parts import connection
from tests.cases import analysed, stored


def test_every_page_of_the_finished_study_draws_and_a_change_upstream_shows(visit):
    name = import_study(Database(), FINISHED_STUDY).name
    assert "Next:** Alert" in visit(None, name).reads("markdown")
    for page in (
        "preferences",
        "costs",
        "fairness",
        "validation",
        "choices",
        "help",
        "workshop",
        "monitoring",
        "report",
        "decision",
    ):
        user = visit(page, name)
        assert (user.reads("error"), "Out of date" in user.reads("warning")) == ("", False)
    assert "Adopted. Flag patients by risk" in user.reads("subheader")

    analyses = load_study(name).store.analyses
    analyses.settings_store(analyses.listings[0].id).change(
        lambda settings: replace(settings, costs=Costs(false_positive=1, false_negative=9))
    )
    for page in ("decision", "report"):
        assert "one missed patient now costs 9" in visit(page, name).reads("warning")
    user = visit("decision", name).press("Withdraw the decision")
    assert "policies each do better" in user.reads("subheader")
    assert "needs a name" in user.press("Adopt the policy").reads("error")


def test_with_no_study_both_pages_offer_the_demo(visit):
    for page in ("decision", "report"):
        assert visit(page).find("button", "Demo: a finished study")


def test_the_rule_in_use_can_be_adopted_on_conditions_and_the_score_then_rejected(visit, ward):
    analyses, review = stored(analysed(ward))[0], date.today() + timedelta(30)
    user = visit("decision", "s").set("radio", "Verdict", "Adopt on conditions")
    user.type("Who decides", "Chair").set("text_area", "Why", "It helps.").set("text_area", "On what", "Audit it.")
    assert "review" in user.press("Adopt the policy").reads("error")
    assert analyses.shortlist == []
    user.set("date_input", "Review", review).press("Adopt the policy")
    decision = load_study("s").store.decision
    assert (decision.adopted.review, decision.adopted.policy.id) == (review, analyses.shortlist[0].id)
    user.press("Withdraw the decision").set("radio", "Verdict", "Reject")
    user.type("Who decides", "Chair").set("text_area", "Why", "It failed.").press("Reject the score")
    assert (decision.adopted, decision.rejected.score) == (None, "risk")
    assert "reject “risk”" in visit("report", "s").reads("subheader")


def test_a_reader_sees_every_page_and_changes_nothing_and_a_stranger_sees_none(visit, monkeypatch):
    study = import_study(Database(account=lambda: "owner@example.org"), FINISHED_STUDY)
    monkeypatch.setattr(connection, "signed_in_account", lambda: "reader@example.org")
    assert visit("decision", study.id).app.session_state["open_study"] is None
    assert "finished study" not in visit().reads("markdown")

    Shares(Database(), study.id).set("reader@example.org", "read")
    before = export_study(Database(), study)
    for page in ("validation", "costs", "fairness", "preferences", "workshop", "choices", "monitoring", "report"):
        user = visit(page, study.id)
        assert (user.reads("error"), "to read" in user.reads("info")) == ("", True)
    assert "only to read" in visit("costs", study.id).type("One missed patient", 9).reads("error")
    assert "only to read" in visit("decision", study.id).press("Withdraw the decision").reads("error")
    stored_rows = (ZipFile(BytesIO(each)).read("study.json") for each in (before, export_study(Database(), study)))
    assert len(set(stored_rows)) == 1
