"""A room answers on its phones, and nothing is lost."""

import time

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from engine.study import Plan, create_study, load_study
from tests.browser.driver import READING_MS, Server, sign_in
from tests.faults import out_of_order

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def asked(page, number):
    expect(page.get_by_role("heading", name=f"Question {number} of")).to_be_focused(timeout=60_000)
    page.wait_for_timeout(READING_MS)
    return page.locator(".card .name").all_inner_texts()


def check_accessible(page):
    found = Axe().run(page).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")] == []
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")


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
        pair = asked(phone, 2)
        check_accessible(phone)
        press(lead, "Pause")
        expect(phone.get_by_text("has paused the questions")).to_be_visible()
        press(lead, "Resume")
        asked(phone, 2)
        server.process.kill()
        expect(phone.get_by_text("No connection. The answers shown as saved are safe.")).to_be_visible()

    heard = []
    phone.on("websocket", lambda socket: socket.on("framereceived", lambda frame: heard.append(frame)))
    with server:
        deadline = time.monotonic() + 90
        while b"1 of 3 saved" not in b"".join(heard):  # the old question stays on the screen meanwhile
            assert time.monotonic() < deadline
            phone.wait_for_timeout(100)
        assert asked(phone, 2) == pair
        phone.keyboard.press("Tab")
        phone.keyboard.press("Enter")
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
        expect(lead.get_by_text("From 2 people and 4 answers")).to_be_visible()
        assert "Zoë" not in lead.content()
    assert (answers("Zoë"), answers("Guest 1")) == (["second", "first", "equal"], ["first"])


@pytest.mark.databases("sqlite", "postgresql")
def test_an_answer_that_cannot_be_stored_is_not_shown_as_saved_and_can_be_retried(
    cold_server, new_page, storage, flats
):
    study = create_study("s")
    study.start_elicitation("Which?", flats)
    (workshop := study.store.questions.find("Which?").workshop).open(Plan(5))
    phone = new_page(f"{cold_server.url}/?token={workshop.link.token}", **PHONE)
    press(phone, "Start")
    asked(phone, 1)
    with out_of_order(storage, cold_server.process.pid):
        press(phone, "Second")
        expect(phone.get_by_text("Your last answer was not saved")).to_be_visible()
        expect(phone.locator(".card")).to_have_count(0)
        assert not any(part in phone.inner_text("body") for part in ("1 of 5", "127.0.0.1", "studies.db"))
    press(phone, "Try again")
    asked(phone, 2)
    assert answers("Guest 1") == ["second"]
    if storage.startswith("postgresql"):
        with Server() as other:
            phone.goto(f"{other.url}/?token={workshop.link.token}")
            asked(phone, 2)
            press(phone, "First")
            asked(phone, 3)
            phone.goto(f"{cold_server.url}/?token={workshop.link.token}")
            asked(phone, 3)
