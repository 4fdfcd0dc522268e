import http.client
import itertools
import os
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from engine.study import create_study, load_study
from tests.browser.driver import READING_MS, Server, go_to

PAGE = "/preferences?study=s"


def button(page, name):
    return page.get_by_role("button", name=name).first


def saved(page, count):
    expect(page.get_by_text(f"{count} answer{'' if count == 1 else 's'} saved")).to_be_visible()
    page.wait_for_timeout(READING_MS)


def names(page):
    return page.locator(".card .name").all_inner_texts()


def stored_answers():
    return load_study("s").elicitation("Which?").answers


@pytest.fixture
def question(server, flats):
    return create_study("s").start_elicitation("Which?", flats)


def test_from_a_spreadsheet_to_a_ranking_across_a_restart(server, new_page, flats, tmp_path):
    flats.rename_axis("Flat").to_excel(tmp_path / "flats.xlsx", startrow=2)
    value = 100 * (flats["garden"] == "yes") + flats["area"]
    with Server() as killed:
        page = new_page(killed.url)
        page.get_by_text("New study, import and storage").click()
        page.get_by_label("Name of a new study").fill("s")
        button(page, "Create the study").click()
        expect(button(page, "Take this step")).to_be_visible()
        go_to(page, "Preferences")
        expect(page.get_by_role("heading", name="1. The options")).to_be_visible()
        page.locator("input[type=file]").set_input_files(tmp_path / "flats.xlsx")
        expect(page.get_by_text("30 rows and 5 columns. The header is row 3.")).to_be_visible()
        page.get_by_role("textbox", name="What should people be asked?").fill("Which?")
        button(page, "Start comparing").click()
        for count in range(16):
            saved(page, count)
            first, second = names(page)
            page.keyboard.press("ArrowLeft" if value[first] > value[second] else "ArrowRight")
        saved(page, 16)
        expect(page.locator(".st-key-tree svg text", has_text="garden: yes").first).to_be_visible()
        open_question = names(page)
        page.close()

    page = new_page(server.url)
    page.get_by_role("button", name="Open", exact=True).last.click()
    saved(page, 16)
    assert names(page) == open_question
    page.get_by_role("tab", name="Ranking").click()
    with page.expect_download() as download:
        button(page, "Ranking (CSV)").click()
    ranking = pd.read_csv(download.value.path())
    assert sorted(ranking["Option"]) == sorted(flats.index)
    assert ranking["Option"][0] in value.nlargest(2).index


def test_a_double_click_or_a_held_key_answers_once(question, server, new_page):
    page = new_page(server.url + PAGE)
    saved(page, 0)
    button(page, "First").dblclick(delay=100)
    saved(page, 1)
    page.keyboard.down("ArrowRight")
    page.wait_for_timeout(900)  # a slow repeat delay, which outlasts the server's own guard
    for _ in range(5):
        page.keyboard.down("ArrowRight")
        page.wait_for_timeout(200)
    page.keyboard.up("ArrowRight")
    saved(page, 2)
    for _ in range(5):
        page.keyboard.press("e", delay=100)
    saved(page, 3)
    assert stored_answers()["answer"].tolist() == ["first", "second", "equal"]


def test_keys_work_after_a_visit_to_another_tab_and_undo_brings_the_pair_back(question, server, new_page):
    page = new_page(server.url + PAGE)
    saved(page, 0)
    pair = names(page)
    page.get_by_role("tab", name="Ranking").click()
    expect(page.get_by_text("No answers yet")).to_be_visible()
    page.get_by_role("tab", name="Compare").click()
    saved(page, 0)
    page.keyboard.press("ArrowRight")
    saved(page, 1)
    page.keyboard.press("u")
    saved(page, 0)
    assert names(page) == pair


def test_keys_do_not_answer_behind_a_dialog(question, server, new_page):
    page = new_page(server.url + PAGE)
    saved(page, 0)
    button(page, "Questions").click()
    button(page, "Delete this question").click()
    expect(button(page, "Keep it")).to_be_visible()
    page.keyboard.press("ArrowLeft")
    page.wait_for_timeout(READING_MS)
    assert stored_answers().empty


def test_two_tabs_neither_lose_nor_double_an_answer(question, server, new_page):
    one, other = new_page(server.url + PAGE), new_page(server.url + PAGE)
    saved(one, 0)
    saved(other, 0)
    button(one, "First").click()
    saved(one, 1)
    button(other, "Second").click()
    expect(other.get_by_text("already dealt with in another tab")).to_be_visible()
    saved(other, 1)
    button(other, "About equal").click()
    saved(other, 2)
    assert stored_answers()["answer"].tolist() == ["first", "equal"]


def test_a_phone_answers_by_touch_without_sideways_scrolling(question, server, new_page):
    page = new_page(server.url + PAGE, viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True)
    saved(page, 0)
    page.locator(".card").last.tap()
    saved(page, 1)
    assert stored_answers()["answer"].tolist() == ["second"]
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")


def test_users_text_stays_text_on_every_tab(server, new_page):
    # The fixture fails the test if the picture is fetched. Its address is on loopback all the same.
    levels = ["![x](http://localhost:9/x.png)", "<b>$5k-$9k</b> & \\N\\"]
    title = "> *65* :smile: a -> b -- www.example.org :red[x] <i>"
    options = pd.DataFrame({"<5 **and** >": levels * 4}, index=[f"{levels[n % 2]} {n}" for n in range(8)])
    elicitation = create_study("s").start_elicitation(title, options)
    for first in (0, 2, 4):
        elicitation.tell(options.index[first], options.index[first + 1], "first")
    page = new_page(server.url + PAGE)
    saved(page, 3)
    assert page.locator("h1").inner_text().replace("\u2060", "") == title
    assert set(names(page)) <= set(options.index)
    tree = page.locator(".st-key-tree svg text")
    expect(tree.first).to_be_visible()
    assert all(
        f"<5 **and** > is {level}" in " ".join(tree.all_text_contents()).replace("\u00a0", " ") for level in levels
    )
    for tab, text in [("Rules", "Overall"), ("Ranking", "By the model")]:
        page.get_by_role("tab", name=tab).click()
        if tab == "Ranking":
            page.get_by_text("Why is one option above another?").click()
        expect(page.locator(".js-plotly-plot .ytick").first).to_be_visible()
        expect(page.get_by_role("tabpanel").filter(visible=True)).to_contain_text(text)
        assert "![x](http://localhost:9/x.png)" in page.locator("h3").first.inner_text().replace("\u2060", "")


def test_a_full_tree_of_depth_four_is_legible_on_a_laptop(server, new_page):
    columns = ["Monthly rent", "Distance to the station", "Floor area", "Year of renovation"]
    options = pd.DataFrame(list(itertools.product([1000, 2500], repeat=4)), columns=columns)
    elicitation = create_study("s").start_elicitation("Which?", options, model="tree")
    for first, second, times in [(8, 0, 20), (12, 8, 12), (4, 0, 6), (14, 12, 5), (2, 0, 3), (15, 14, 3), (1, 0, 2)]:
        for _ in range(times):
            elicitation.tell(first, second, "first")
    assert str(elicitation.tree).count("value") == 8
    assert f"\n{' ' * 12}Year" in str(elicitation.tree)
    page = new_page(server.url + PAGE)
    texts = page.locator(".st-key-tree svg text")
    expect(texts.first).to_be_visible()
    pixels = texts.evaluate_all("all => all.map(t => parseFloat(getComputedStyle(t).fontSize) * t.getScreenCTM().a)")
    box = page.locator(".st-key-tree svg", has=page.locator("text")).bounding_box()
    assert np.min(pixels) >= 11.5
    assert box["y"] + box["height"] <= 768


def test_a_simulated_person_plays_a_demo_in_a_round_of_its_own(server, new_page):
    page = new_page(server.url + "/preferences")
    button(page, "Demo: patient messages").click()
    page.get_by_text("Simulated person").click()
    button(page, "Play 40 answers").click()
    expect(page.get_by_text("40 answers saved")).to_be_visible(timeout=90_000)
    expect(page.locator(".st-key-tree svg text", has_text="Red flag: yes").first).to_be_visible()
    page.reload()
    saved(page, 40)
    page.get_by_text("You", exact=True).click()
    saved(page, 0)  # the user's own round is untouched


def test_a_request_under_another_host_name_or_from_another_page_is_refused(server):
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    for header, status in [({}, 101), ({"Host": "other.invalid"}, 403), ({"Origin": "http://localhost:9"}, 403)]:
        connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=10)
        connection.request(
            "GET", "/_stcore/stream", headers={"Sec-WebSocket-Key": "A" * 22 + "==", **upgrade, **header}
        )
        assert connection.getresponse().status == status
        connection.close()


@pytest.mark.parametrize("way", ["streamlit run", "WEIGHPOINT_WHEEL_COMMAND", "WEIGHPOINT_GIT_COMMAND"])
def test_every_way_of_starting_takes_a_direct_link_through_the_app_and_runs_a_demo(way, new_page, storage, tmp_path):
    if way == "streamlit run":
        server = Server([sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless=true", "--server.port"])
    elif way in os.environ:
        server = Server([os.environ[way], "--no-browser", "--port"], folder=tmp_path)
    else:
        pytest.skip(f"{way} names no installed command. .ci/run installs one.")
    with server:
        page = new_page(server.url + "/preferences")
        page.get_by_role("link", name="Home").click()
        page.get_by_text("More demos").click()
        button(page, "Cars").click()
        saved(page, 0)
        expect(button(page, "Second")).to_have_css("background-color", "rgb(31, 95, 168)")
