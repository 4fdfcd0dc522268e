"""The Monitoring page without a browser."""

from engine.costs import Costs
from engine.study import create_study, load_study
from tests.cases import admissions
from tests.pages.tabs import tab_opener

on = tab_opener("watch")


def test_from_an_export_through_its_alert_to_a_signed_new_version(visit):
    study = create_study("s")
    assert "Once a policy is adopted" in visit("monitoring", "s").reads("markdown")
    analysis = study.add_analysis("First", admissions(1500, 0), outcome="sepsis", event="yes", scores="risk")
    analysis.set_costs(Costs(false_positive=1, false_negative=4))
    analysis.save_policy("Screen", who="Analyst")
    study.adopt("Screen", who="Chair", why="It pays")
    user = visit("monitoring", "s").paste(admissions(1200, 1, odds=3, days=180).to_csv(index=False))
    user.set("selectbox", "Each case's date", "day").press("Add the export")
    assert user.reads("subheader").startswith("Alert")
    for tab in user.app.tabs:
        assert not on(user, tab.label).run().reads("error")
    assert "Alert" in visit("home", "s").reads("markdown")

    on(user, "New version").run().find("text_input", "Who decides").set_value("Chair")
    user.find("text_input", "Why").set_value("The alert")
    assert "no cases yet" in on(user, "New version").press("Adopt the new").reads("subheader")
    assert load_study("s").adopted.name == "Screen, version 2"
    for page in ("validation", "costs", "fairness", "decision", "report", "home"):
        assert not visit(page, "s").reads("error")
