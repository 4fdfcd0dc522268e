"""The Outside audit page without a browser."""

import streamlit as st

from engine.analyses.thresholds import Learner
from engine.simulators import _self_check
from tests.cases import analysed, stored
from tests.pages.tabs import tab_opener

TABS = ("Acceptance", "Thresholds", "Fidelity", "Drivers", "Recourse")
on = tab_opener("topic")


def draws_every_tab(user):
    for tab in user.app.tabs:
        assert not on(user, tab.label).run().app.error
        assert "nan" not in (user.reads("markdown") + user.reads("subheader")).split()
    return [tab.label for tab in user.app.tabs]


def test_the_demo_checks_itself_and_keeps_its_settings(visit, monkeypatch):
    monkeypatch.setattr(_self_check, "_REPEATS", 1)
    visit().demo("Hidden lender")
    user = visit("outside", "Demo: hidden lender")
    assert user.reads("subheader").startswith("An estimated")
    assert draws_every_tab(user) == list(TABS)
    on(on(user, "Fidelity").run(), "Fidelity").press("Audit logs of every size")
    assert on(user, "Fidelity").run().column("Decisions in the log")[-1] == "400"
    user.set("select_slider", "Decisions", 25).set("slider", "Noise", 0.3).set(
        "multiselect", "Groups by", ["Sex", "Age"]
    )
    user = visit("outside", "Demo: hidden lender")
    assert "nothing is concluded" in on(user, "Thresholds").run().reads("info")
    assert draws_every_tab(user) == list(TABS)


def test_a_log_of_groups_and_decisions_is_enough(visit):
    log = (
        "Sex;Decision\n"
        + "![f](http://x);Denied\n" * 30
        + "![f](http://x);approved\nm;denied\n" * 10
        + "m;Approved\n" * 40
    )
    visit("outside").paste(log).set("multiselect", "Features", []).press("Audit the decisions")
    user = visit("outside", "Audit of Typed table")
    assert user.reads("subheader").startswith("In the log, 25% in “![f](http://x)” are accepted, against 80% in “m”")
    assert draws_every_tab(user) == ["Acceptance", "Fidelity"]


def test_too_few_refusals_for_a_rebuild_still_show_the_log(visit):
    log = "Sex,Pay,Decision\nf,1,refused\n" + "".join(f"{'fm'[n % 2]},{n},accepted\n" for n in range(30))
    visit("outside").paste(log).set("checkbox", "**Each of these features", True).press("Audit the decisions")
    user = visit("outside", "Audit of Typed table")
    assert "at least 3 accepted and 3 refused" in user.reads("warning")
    assert draws_every_tab(user) == ["Acceptance", "Fidelity"]


def test_a_model_of_the_study_can_be_hidden_and_its_deletion_is_explained(visit, ward):
    analyses, analysis_id = stored(analysed(ward, learners=(Learner("logistic"),)))
    visit("outside", "s").press("Hide it and audit it")
    assert draws_every_tab(visit("outside", "s")) == list(TABS)
    analyses.delete(analysis_id)
    st.cache_resource.clear()
    assert "has been deleted" in visit("outside", "s").reads("error")


def test_a_column_that_is_set_after_the_decision_is_no_feature(visit):
    log = "Sex,Pay,Rate,Approved\n" + "".join(
        f"{'fm'[n % 2]},{n * n},{'5,yes' if n > 9 else ',no'}\n" for n in range(30)
    )
    user = visit("outside").paste(log)
    assert user.find("multiselect", "Features").value == ["Sex", "Pay"]
    assert "probably set after it: “Rate”" in user.reads("warning")
