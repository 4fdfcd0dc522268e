from playwright.sync_api import expect

from engine.tables import read_table


def test_from_the_template_workbook_to_a_scored_population(server, new_page, tmp_path):
    page = new_page(server.url + "/outside")
    page.get_by_role("button", name="Templates").click()
    with page.expect_download() as template:
        page.get_by_role("button", name="All three").click()
    template.value.save_as(tmp_path / "audit.xlsx")
    page.keyboard.press("Escape")
    page.locator("input[type=file]").set_input_files(tmp_path / "audit.xlsx")
    page.get_by_text("Each of these features is known").click()
    page.get_by_text("New values, such as").click()
    expect(page.get_by_text("pieces of advice")).to_contain_text("A population of 600.")
    page.get_by_role("button", name="Audit the decisions").click()
    expect(page.locator(".st-key-finding h3")).to_contain_text("An estimated")

    page.reload()
    page.get_by_role("tab", name="Thresholds").click()
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    with page.expect_download() as scored:
        page.get_by_role("button", name="Scored population (CSV)").click()
    assert read_table(scored.value.path())["Rebuilt score"].between(0, 1).sum() == 600

    for name in ("Set up again", "Audit the decisions"):
        page.get_by_role("button", name=name).click()
    expect(page.get_by_role("button", name="Set up again")).to_be_in_viewport()
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollTop") == 0
