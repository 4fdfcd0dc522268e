"""One decision, from a table to a report."""

import re
import time

from playwright.sync_api import expect

from engine.storage import Database, StudyCatalogue
from engine.study import Searching, StudyStore
from tests.browser.driver import PROJECT, READING_MS

MOST_CLICKS = 27


def answer_all(page, cost):
    """`cost` takes the numbers on a card."""
    shown = None
    while True:
        page.wait_for_function(
            "shown => !document.querySelector('.cards') || document.querySelector('.cards').innerText != shown",
            arg=shown,
        )
        page.wait_for_timeout(READING_MS)
        if not page.locator(".cards").count():
            return
        shown, cards = page.locator(".cards").inner_text(), page.locator(".card").all()
        numbers = [card.locator(".errors b, .row span:last-child").all_inner_texts() for card in cards]
        first, second = (cost(*(float(number.replace(",", "")) for number in own)) for own in numbers)
        page.keyboard.press("ArrowLeft" if first < second else "ArrowRight")


def leave_until_the_search_ends(page):
    """It must go on without the page, whose charts would take a core."""
    url, deadline = page.url, time.monotonic() + 300
    page.goto("about:blank")
    contents = StudyStore(Database(), StudyCatalogue(Database()).all()[0].id)
    while contents.jobs.of(Searching, contents.analyses.set_ups[0].id)[0].state == "running":
        assert time.monotonic() < deadline
        time.sleep(0.5)
    page.goto(url)


def test_from_the_clinical_table_to_the_report_in_27_clicks(server, new_page, tmp_path):
    page, clicks = new_page(server.url), []

    def click(role, name, on=page, **how):
        clicks.append(name)
        on.get_by_role(role, name=name, **how).first.click()

    def type_in(label, text):
        clicks.append(label)
        page.get_by_role("textbox", name=label).fill(text)

    click("button", "Use my data")
    clicks.append("the file")
    expect(page.get_by_text("1. Past cases")).to_be_visible()
    page.locator("input[type=file]").set_input_files(PROJECT / "sample_data/seriously_ill_patients.csv")
    click("button", "Validate", exact=True)
    click("link", "Next: Costs and threshold")
    click("button", "Answer questions instead")
    expect(page.locator(".cards")).to_be_visible()
    answer_all(page, lambda missed, alarms: 1.5 * missed + alarms)
    click("button", "Set the sliders to this")
    expect(page.locator(".live h3")).to_contain_text(re.compile(r"about (3|4)\d% risk"))

    click("link", "Fairness")
    expect(page.locator(".st-key-finding h3")).to_contain_text("are flagged, against")
    click("tab", "Remedies")
    clicks.append("new models too")
    page.get_by_text("Also train new models").click()
    clicks.append("the features are known in time")
    page.get_by_text("Each of these features is known").click()
    click("button", "Search for remedies")
    expect(page.locator(".st-key-savable-forming")).to_be_visible(timeout=90_000)
    leave_until_the_search_ends(page)
    expect(page.locator(".st-key-finding")).to_contain_text("Parity gap (points)")
    type_in("Who shortlists them?", "Analyst")
    click("button", "Shortlist the best remedies")

    expect(page.get_by_text("policies each do better on some count")).to_be_visible()
    click("button", "Ask a room")
    page.get_by_role("textbox", name="Questions for each person").fill("3")
    clicks.append("fewer questions")
    click("button", "Open it to the room")
    link = page.locator(".qr a").inner_text()
    for name in ("CONFIDENTIAL", ""):
        phone = new_page(link)
        phone.get_by_label("Your name").fill(name)
        click("button", "Start", on=phone)
        expect(phone.locator(".card").first).to_contain_text(
            re.compile("Misses per 1,000.*False alarms per 1,000.*Parity gap")
        )
        answer_all(phone, lambda missed, alarms, gap: 1.5 * missed + alarms + gap / 10)
        phone.close()

    click("button", "Go to Decision")
    expect(page.get_by_text("comes first for the 2 people who compared them")).to_be_visible()
    type_in("Who decides?", "The <b>ethics</b> committee")
    type_in("Why?", ("=1+1 </script><img src=http://localhost:9/x>" + " It is the longest reason allowed." * 40)[:1200])
    click("button", "Adopt the policy")
    expect(page.get_by_text("Adopted. ")).to_be_visible()
    with page.expect_download(timeout=90_000) as download:
        click("button", "As a web page")
    assert len(clicks) <= MOST_CLICKS

    download.value.save_as(tmp_path / "report.html")
    report = new_page((tmp_path / "report.html").as_uri(), offline=True)
    first = report.locator(".first")
    for text in (
        "Taken by: The <b>ethics</b> committee",
        "=1+1 </script><img src=",
        "A room of 2 ranked it first of",
        "On the test rows",
    ):
        expect(first).to_contain_text(text)
    expect(report.get_by_text("comes from the facilitator's either-or answers").first).to_be_visible()
    assert report.locator("figure img").count() > 4
    assert report.evaluate("[...document.images].every(picture => picture.naturalWidth > 0)")
    assert "CONFIDENTIAL" not in report.content()
    report.emulate_media(media="print")
    report.set_viewport_size({"width": 672, "height": 927})  # within the margins of both A4 and Letter
    assert first.bounding_box()["height"] < 927
    assert report.evaluate("document.documentElement.scrollWidth") <= 672
