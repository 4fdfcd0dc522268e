import pandas as pd
from playwright.sync_api import expect

from engine.study import load_study


def test_from_survival_probabilities_to_a_download_of_who_is_flagged(server, new_page, ward, tmp_path):
    ward.assign(survival=(1 - ward.pop("risk")).round(4)).to_csv(
        tmp_path / "ward.csv", sep=";", decimal=",", index=False
    )
    page = new_page(server.url + "/costs")
    page.locator("input[type=file]").set_input_files(tmp_path / "ward.csv")
    expect(page.get_by_text("low values will be flagged")).to_be_visible()
    page.get_by_role("link", name="Home").click()
    expect(page.get_by_text("Your studies")).to_be_visible()
    page.get_by_role("link", name="Costs").click()
    expect(page.get_by_text("Still using")).to_be_visible()
    page.get_by_role("button", name="Find the threshold").click()
    finding = page.locator(".st-key-finding h3")
    expect(finding).to_contain_text("Flag cases with survival of")
    expect(page.locator(".js-plotly-plot")).to_be_visible()
    assert page.locator(".crowd img").evaluate("picture => picture.naturalWidth") > 0

    before = finding.inner_text()
    page.locator(".st-key-cost-false_negative").get_by_test_id("stSliderThumbValue").locator("..").hover()
    page.mouse.down()
    page.mouse.move(0, 300, steps=3)
    page.mouse.up()
    expect(finding).to_contain_text("Flag nobody")
    expect(typed := page.get_by_label("One miss costs, typed")).to_have_count(1)  # the redrawing is over
    typed.fill("5,0")
    page.keyboard.press("Enter")
    expect(finding).to_have_text(before)

    page.get_by_role("link", name="Fairness").click()
    page.wait_for_url("**/fairness?*subject=*")
    page.go_back()
    expect(finding).to_have_text(before)

    page.reload()
    page.get_by_role("tab", name="What happens?").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Each decision").click()
    decisions = pd.read_csv(download.value.path())
    flagged, passed = (decisions["survival"][decisions["Decision"] == each] for each in ("flag", "pass"))
    assert flagged.max() < passed.min()
    assert f"{flagged.max():.3g} or less" in before
    assert not load_study("sepsis, from survival").store.analyses.looks
