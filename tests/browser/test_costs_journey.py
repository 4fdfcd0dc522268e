import pandas as pd
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from engine.study import load_study
from tests.browser.driver import go_to


def test_from_survival_probabilities_to_a_download_of_who_is_flagged(server, new_page, ward, tmp_path):
    ward.assign(survival=(1 - ward.pop("risk")).round(4)).to_csv(
        tmp_path / "ward.csv", sep=";", decimal=",", index=False
    )
    page = new_page(server.url + "/costs")
    page.locator("input[type=file]").set_input_files(tmp_path / "ward.csv")
    expect(page.get_by_text("low values will be flagged")).to_be_visible()
    page.get_by_role("link", name="Home").click()
    expect(page.get_by_text("Make a hard decision")).to_be_visible()
    go_to(page, "Costs and threshold")
    expect(page.get_by_text("Still using")).to_be_visible()
    page.get_by_role("button", name="Find the threshold").click()
    finding = page.locator(".live h3")
    expect(finding).to_contain_text("Flag cases with survival of")

    before, figures = finding.inner_text(), page.locator(".live .key-figures b")
    settings = load_study("sepsis, from survival").store.analyses
    settings = settings.settings_store(settings.listings[0].id)
    box = page.get_by_role("slider", name="One miss costs").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 10)
    page.mouse.down()
    page.mouse.move(0, box["y"] + 10, steps=3)
    expect(finding).to_have_text("Flag nobody.")
    frame = figures.all_inner_texts()
    assert settings.settings.costs.false_negative == 5
    page.mouse.up()
    expect(typed := page.get_by_role("textbox", name="One miss costs")).to_have_value("0")
    assert (figures.all_inner_texts(), settings.settings.costs.false_negative) == (frame, 0)
    page.keyboard.press("ArrowRight")
    expect(typed).to_have_value("0.1")
    typed.fill("5,0")
    page.keyboard.press("Enter")
    expect(finding).to_have_text(before)

    go_to(page, "Fairness")
    page.wait_for_url("**/fairness?*subject=*")
    page.go_back()
    expect(finding).to_have_text(before)

    page.reload()
    page.get_by_role("tab", name="Performance").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Each decision").click()
    decisions = pd.read_csv(download.value.path())
    flagged, passed = (decisions["survival"][decisions["Decision"] == each] for each in ("flag", "pass"))
    assert flagged.max() < passed.min()
    assert f"{flagged.max():.3g} or less" in before
    assert not load_study("sepsis, from survival").store.analyses.looks


def test_the_demo_in_the_dark_with_unsent_typing_and_the_way_back(server, new_page):
    page = new_page(server.url, color_scheme="dark")
    page.get_by_role("button", name="Try the demo").first.click()
    expect(page.locator(".live h3")).to_contain_text("Flag patients")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    assert not [
        each["id"] for each in Axe().run(page).response["violations"] if each["impact"] in ("serious", "critical")
    ]

    page.get_by_role("button", name="Set-up").click()
    page.get_by_role("button", name="New analysis").click()
    page.wait_for_url("**form=new*")
    go_to(page, "Monitoring")
    page.get_by_role("tab", name="New version").click()
    page.get_by_role("textbox", name="Why?").fill("Half a thought")
    page.get_by_role("tab", name="Exports").click()
    expect(page.get_by_role("textbox", name="Why?")).to_have_count(0)
    page.get_by_role("tab", name="New version").click()
    expect(page.get_by_role("textbox", name="Why?", exact=True)).to_have_value("Half a thought")
    page.go_back()
    expect(page.locator(".live h3")).to_contain_text("Flag patients")
