"""From a REDCap export of synthetic patients to the committee's Word document."""

import docx
from playwright.sync_api import expect

from tests.cases import registry

DICTIONARY = """Variable / Field Name,Field Type,Field Label,"Choices, Calculations, OR Slider Labels"
dead,radio,Vital status,"0, Alive | 1, Dead"
days,text,Days of follow-up,
risk,text,Acme risk,
"""


def test_an_export_and_its_dictionary_become_a_paper(new_page, server, tmp_path):
    registry(1500)[["dead", "days", "site", "risk"]].to_csv(tmp_path / "export.csv", index=False)
    (tmp_path / "dictionary.csv").write_text(DICTIONARY, encoding="utf-8")
    page = new_page(f"{server.url}/validation")
    page.locator("input[type=file]").set_input_files(tmp_path / "export.csv")
    page.get_by_text("It is a REDCap export").click()
    expect(page.locator("input[type=file]")).to_have_count(2)
    page.locator("input[type=file]").last.set_input_files(tmp_path / "dictionary.csv")
    expect(page.get_by_text("Acme risk holds")).to_be_visible()
    page.get_by_text("Follow-up varies: a time").click()
    page.get_by_role("textbox", name="Horizon").fill("365")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Within 365 days")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Validate", exact=True).click()
    expect(page.get_by_role("heading", name="“Acme risk” has an AUC")).to_be_visible()

    page.get_by_role("button", name="Save the chart").click()
    with page.expect_download() as picture:
        page.get_by_role("button", name="PNG").click()
    assert picture.value.path().read_bytes().startswith(b"\x89PNG")

    page.get_by_role("button", name="Write the report").click()
    page.get_by_role("textbox", name="Intended use").fill("Planning care")
    with page.expect_download() as paper:  # with the cursor still in the box
        page.get_by_role("button", name="Download the report").click()
    text = "".join(docx.Document(paper.value.path()).element.xpath("//w:t/text()"))
    assert [
        words for words in ("Planning care", "“Vital status” being “Dead” within 365 days") if words not in text
    ] == []
