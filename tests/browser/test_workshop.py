"""A room answers on its phones, and nothing is lost."""

import io
from dataclasses import replace

import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

from engine.study import Plan, create_study, load_study
from tests.browser.driver import READING_MS, Server, sign_in
from tests.faults import out_of_order

WCAG = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]}
PHONE = {"viewport": {"width": 320, "height": 740}, "has_touch": True, "is_mobile": True}


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def asked(page, number):
    expect(page.get_by_role("heading", name=f"Question {number} of")).to_be_focused(timeout=60_000)
    page.wait_for_timeout(READING_MS)
    return page.locator(".card .name").all_inner_texts()


def check_accessible(page):
    assert [
        (each["id"], each["nodes"][0]["html"]) for each in Axe().run(page, options=WCAG).response["violations"]
    ] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def answers(name):
    return load_study("s").elicitation("Which?", participant=name).answers["answer"].tolist()


def test_a_workshop_from_the_qr_code_through_a_killed_server_to_the_projector(new_page, flats):
    create_study("s").start_elicitation("Which?", flats)
    with (server := Server.for_a_room()):
        lead = new_page(server.url + "/preferences?study=s")
        sign_in(lead, server.secret)
        press(lead, "Ask a room")
        lead.get_by_label("Your introduction").fill("*Welcome* ![x](http://localhost:9/x.png)")
        lead.get_by_label("Roles to choose from").fill("Nurse, Patient")
        lead.get_by_role("textbox", name="Questions for each person").fill("3")
        press(lead, "Open it to the room")
        expect(lead.get_by_text("No other device has opened it yet")).to_be_visible()
        phone = new_page(lead.locator(".qr a").inner_text(), **PHONE)
        expect(lead.get_by_text("Room check passed")).to_be_visible()
        expect(phone.get_by_text("*Welcome* ![x]")).to_be_visible()
        check_accessible(phone)
        phone.get_by_label("Your name").fill("Zoë")
        phone.get_by_text("Nurse").tap()
        press(phone, "Start")
        asked(phone, 1)
        phone.locator(".card").last.tap()
        asked(phone, 2)
        check_accessible(phone)
        press(lead, "Pause")
        expect(lead.get_by_text("Paused")).to_be_visible()
        press(phone, "First")
        expect(phone.get_by_text("has paused the questions")).to_be_visible()
        press(lead, "Resume")
        asked(phone, 2)
        server.process.kill()
        phone.keyboard.press("Tab")
        phone.keyboard.press("Enter")
        expect(phone.get_by_role("status")).to_contain_text("not saved yet")

    with server:
        pair = asked(phone, 3)
        phone.reload()
        assert asked(phone, 3) == pair
        press(phone, "About equal")
        expect(phone.get_by_text("Your own result")).to_be_visible()
        check_accessible(phone)

        phone.get_by_text("Sharing this device?").tap()
        press(phone, "Pass it to the next person")
        expect(phone.get_by_label("Your name")).to_have_value("")
        phone.get_by_text("Patient").tap()
        press(phone, "Start")
        asked(phone, 1)
        press(phone, "First")
        expect(lead.get_by_text("2 people have joined, and 1 finished.")).to_be_visible(timeout=60_000)

        press(lead, "Projector")
        expect(lead.get_by_text("Scan the code with your phone")).to_be_visible()
        press(lead, "Reveal the results")
        expect(lead.get_by_text("of 2 people")).to_be_visible()
        assert "Zoë" not in lead.content()
    assert (answers("Zoë"), answers("Guest 1")) == (["second", "first", "equal"], ["first"])


@pytest.mark.databases("sqlite", "postgresql")
def test_an_answer_that_cannot_be_stored_is_not_shown_as_saved_and_is_sent_later(cold_server, new_page, storage, flats):
    study = create_study("s")
    study.start_elicitation("Which?", flats)
    (workshop := study.store.questions.find("Which?").workshop).open(Plan(5))
    phone = new_page(f"{cold_server.url}/?token={workshop.link.token}", **PHONE)
    press(phone, "Start")
    asked(phone, 1)
    with out_of_order(storage, cold_server.process.pid):
        press(phone, "Second")
        expect(phone.get_by_role("status")).to_contain_text("not saved yet")
        assert not any(part in phone.inner_text("body") for part in ("1 of 5 saved", "127.0.0.1", "studies.db"))
        phone.goto("about:blank")
    phone.goto(f"{cold_server.url}/?token={workshop.link.token}")
    asked(phone, 2)
    assert answers("Guest 1") == ["second"]
    if storage.startswith("postgresql"):
        with Server() as other:
            phone.goto(f"{other.url}/?token={workshop.link.token}")
            asked(phone, 2)
            press(phone, "First")
            asked(phone, 3)
            other.process.kill()
            phone.goto(f"{cold_server.url}/?token={workshop.link.token}")
            asked(phone, 3)


def test_a_survey_is_set_up_previewed_and_answered_in_another_language(server, new_page, flats):
    study = create_study("s")
    study.start_elicitation("Which?", flats.assign(risk=flats["area"] / 10))
    (workshop := study.store.questions.find("Which?").workshop).open(Plan(1))
    lead = new_page(server.url + "/workshop?study=s")
    press(lead, "More")
    press(lead, "Set up a survey")
    lead.get_by_role("textbox", name="Consent text").fill("Freiwillig.\n\n<b>Anonym.</b>")
    lead.get_by_role("tab", name="Background").click()
    lead.get_by_role("textbox", name="Question 1").fill("Über 18?")
    lead.get_by_role("textbox", name="Answers to 1", exact=True).fill("Ja; Nein")
    lead.get_by_role("tab", name="Questions", exact=True).click()
    lead.get_by_text("Ask a fixed, balanced design").click()
    Image.new("RGB", (900, 600), "teal").save(picture := io.BytesIO(), "PNG")
    files = [{"name": f"{name}.png", "mimeType": "image/png", "buffer": picture.getvalue()} for name in flats.index[:2]]
    lead.locator("input[type=file]").set_input_files(files)
    lead.get_by_role("tab", name="Wording").click()
    lead.get_by_role("textbox", name="First", exact=True).fill("Erste")
    press(lead, "Save the survey")
    expect(lead.get_by_text("Johnson and Orme")).to_be_visible()
    assert sorted(workshop.pictures) == [0, 1]
    workshop.set_survey(replace(workshop.plan.survey, design=(((0, 1),),), icon_arrays=("risk",), language="de"))

    for address in (
        lead.get_by_role("link", name="Preview it").get_attribute("href"),
        lead.locator(".qr a").inner_text(),
    ):
        assert not workshop.attendees()
        phone = new_page(address.replace("localhost", "127.0.0.1"), **PHONE)
        expect(phone.get_by_text("<b>Anonym.</b>")).to_be_visible()
        check_accessible(phone)
        press(phone, "I agree")
        phone.get_by_label("Ja").check()
        press(phone, "Start")
        asked(phone, 1)
        assert (
            phone.locator(".card img").first.evaluate("picture => picture.decode().then(() => picture.naturalWidth)")
            == 400
        )
        expect(phone.locator(".card svg")).to_have_count(2)
        check_accessible(phone)
        phone.get_by_role("button", name="Erste").dblclick()
        expect(phone.get_by_text("That was the last question")).to_be_visible()
    (attendee,) = workshop.attendees()
    assert (attendee.joining.background, answers("Guest 1")) == ({"Über 18?": "Ja"}, ["first"])
