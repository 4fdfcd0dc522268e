"""What a form keeps, and what it must not carry anywhere else."""

import numpy as np
import pytest

from engine.analyses.outside import LogColumns
from engine.analyses.thresholds import (
    AnalysisConfig,
    Boundary,
    CostSettings,
    Outcome,
    ScoreColumn,
    analyse,
    choose_operating_point,
)
from engine.storage import Database, StudyCatalogue
from engine.study import AuditFiles, StudyStore
from tests.cases import as_table
from tests.pages.tabs import tab_opener

on = tab_opener("tab")


@pytest.fixture
def frame(ward):
    return ward.assign(
        decision=np.where(ward["risk"] > 0.3, "refused", "accepted"),
        days=(20 * ward["risk"] + np.random.default_rng(0).normal(5, 4, len(ward))).round(1),
    )


@pytest.fixture
def contents(frame):
    contents = StudyStore(Database(), StudyCatalogue(Database()).add("s").id)
    contents.add_table("cases", as_table(frame))
    return contents


def save_policy(contents, days):
    config = AnalysisConfig(Outcome("days", cut=Boundary(days, is_under=False)), (ScoreColumn("risk"),))
    analysis = analyse(contents.table("cases"), config)
    listing = contents.analyses.add(analysis, "cases", CostSettings())
    contents.analyses.save_policy(
        listing.id, choose_operating_point(analysis.sample(), CostSettings()), name=f"{days:g}", who="A", why=""
    )


def upload(user, frame):
    user.app.file_uploader[0].set_value(("ward.csv", frame.to_csv(index=False).encode(), "text/csv"))
    return user.run()


def go_to(user, page):
    user.app.switch_page(f"pages/{page}.py")
    return user.run()


def test_a_flag_on_one_page_does_not_become_an_acceptance_on_another(visit, contents):
    user = visit("fairness", "s").set("radio", "Where is the table?", "From this study")
    user.set("multiselect", "A case is flagged", ["refused"])
    go_to(user, "outside").set("radio", "Where is the table?", "From this study")
    assert user.find("multiselect", "Accepted when").value == ["accepted"]


def test_each_policy_is_checked_against_its_own_outcome(visit, contents, frame):
    save_policy(contents, 7.0)
    save_policy(contents, 14.0)
    user, tab = visit("costs", "s"), "Test and policies"
    on(user, tab).run()
    on(user, tab).set("radio", "Where is the table?", "Paste or type")
    on(user, tab).set("text_area", "Paste cells", frame.to_csv(index=False))
    assert user.find("text_input", "This value").value == "14"
    assert on(user, tab).set("selectbox", "Policy", "7").find("text_input", "This value").value == "7"


def test_back_discards_a_change_to_the_set_up(visit, contents):
    save_policy(contents, 7.0)
    user = visit("costs", "s").press("Change the set-up").type("This value", 14.0)
    assert user.press("Back").press("Change the set-up").find("text_input", "This value").value == "7"


def test_a_kept_upload_can_be_removed(visit, contents, frame):
    user = go_to(go_to(upload(visit("costs", "s"), frame), "trial"), "costs")
    assert "Still using **ward.csv**" in user.reads("caption")
    assert "What happened" not in user.press("Remove").reads("header")


def test_an_upload_stays_behind_when_another_study_is_opened(visit, contents, frame):
    StudyCatalogue(Database()).add("other")
    user = upload(visit("costs", "s"), frame)
    assert "What happened" not in user.set("selectbox", "Study", "other").reads("header")
    assert "ward.csv" not in user.reads("caption")
    assert "Still using **ward.csv**" in user.set("selectbox", "Study", "s").reads("caption")


def test_a_reload_keeps_the_set_up_of_its_own_window(visit, contents, frame):
    save_policy(contents, 7.0)
    user = upload(visit("costs", "s").press("New analysis"), frame)
    user.set("multiselect", "Leave out columns", ["bill"]).set("multiselect", "The event is", ["no"])
    second = visit("costs", address=user.app.query_params).set("multiselect", "The event is", ["yes"])
    for window, event in (user, "no"), (second, "yes"):
        reloaded = visit("costs", address=window.app.query_params)
        assert "Still using **ward.csv**" in reloaded.reads("caption")
        assert reloaded.find("multiselect", "Leave out columns").value == ["bill"]
        assert reloaded.find("multiselect", "The event is").value == [event]


def test_a_set_up_that_made_a_study_is_gone_from_the_next(visit):
    user = visit("preferences").paste("name,price\na,1\nb,2\nc,3").press("Start comparing")
    assert user.app.session_state["open_study"]
    without_study = visit("preferences", address={"window": user.app.query_params["window"]})
    assert without_study.find("radio", "Where is the table?").value == "Upload a file"


def test_a_renamed_study_stays_open_in_another_window(visit, contents):
    user = visit("costs", "s").run()
    StudyCatalogue(Database()).rename(contents.id, "Sepsis")
    for window in user.run(), visit("costs", address=user.app.query_params):
        assert window.find("selectbox", "Study").value == "Sepsis"


def test_an_outside_audit_is_set_up_again_from_its_own_answers(visit, contents):
    decision, outcome = Outcome("risk", cut=Boundary(0.3, is_under=True)), Outcome("sepsis", ("no",), ("yes",))
    files = AuditFiles(LogColumns(decision, ("age", "lactate"), outcome=outcome, is_random=False), "cases")
    contents.outside.add("First", files=files)
    visit("outside", "s").press("Set up again").press("Audit the decisions")
    assert [each.files for each in StudyStore(Database(), contents.id).outside.listings] == [files, files]
