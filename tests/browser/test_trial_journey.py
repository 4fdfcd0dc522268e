from playwright.sync_api import expect

from engine.study import create_study
from tests.browser.driver import Server
from tests.cases import DOSES, past_doses


def test_a_double_click_enrols_once_and_its_outcome_is_recorded_after_a_restart(server, new_page):
    trial = create_study("s").start_trial("t", past_doses(), **DOSES | {"context": ["weight"]})
    with Server() as killed:
        page = new_page(killed.url + "/trial?study=s")
        page.get_by_role("textbox", name="Your name").fill("Nurse Ä; one")
        page.get_by_role("button", name="Use this name").click()
        page.get_by_label("weight").fill("75")
        page.get_by_role("button", name="Enrol and recommend").dblclick(delay=60)
        expect(page.locator(".st-key-finding h3")).to_contain_text("Case 1: dose", timeout=60_000)
        expect(page.locator(".js-plotly-plot")).to_have_count(2)
        page.get_by_role("button", name="Accept").click()
        expect(page.get_by_text("outcome is awaited")).to_be_visible()
        page.goto("about:blank")

    page.goto(server.url + "/trial?study=s&step=Outcomes")
    figures = page.locator(".st-key-budget")
    expect(figures).to_contain_text("9 left")
    page.get_by_role("combobox", name="Which case").click()
    page.get_by_role("option", name="Case 1").click()
    page.get_by_label("comfort").fill("64")
    page.get_by_label("effect").fill("33")
    page.get_by_role("button", name="Record the outcome").click()
    expect(figures).to_contain_text("10 left")

    page.get_by_role("tab", name="Enrolment").click()
    page.get_by_text("Enrol a table of cases").click()
    page.locator("input[type=file]").set_input_files(
        {"name": "c.csv", "mimeType": "", "buffer": b"Id;Weight\na;60\nb;700\nc;80"}
    )
    page.get_by_text("It is right").last.click()
    page.get_by_role("button", name="Enrol 3 new cases").click()
    expect(figures).to_contain_text("4 of 200", timeout=60_000)
    assert (trial.log["status"][1], trial.state.account.pending) == ("recorded", 2)
    assert {event.who for event in trial.state.events} == {"Nurse Ä; one"}
