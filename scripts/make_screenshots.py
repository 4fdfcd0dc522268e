"""Take the walk-through's pictures of the finished demo study: python -m scripts.make_screenshots"""

import os
import tempfile
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

from engine import cli
from engine.demos import FINISHED_STUDY
from engine.storage import Database
from engine.study import StudyStore, import_study
from tests.browser.driver import PROJECT, Server, launch


def take(page: Page, name: str) -> None:
    page.wait_for_timeout(2500)
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0, timeout=60_000)
    page.wait_for_timeout(2500)  # charts draw after their placeholders go
    page.screenshot(path=PROJECT / "docs" / "images" / f"{name}.png")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.environ["WEIGHPOINT_STORAGE"] = f"sqlite:///{Path(folder, 'studies.db')}"
        study, browser = import_study(Database(), FINISHED_STUDY), launch(playwright)
        cli.main(["report", study.name, "--output", str(report := Path(folder, "report.html"))])
        with Server() as server:
            page = browser.new_page(viewport={"width": 1280, "height": 720})
            for name in ("validation", "costs", "fairness", "workshop", "decision", "monitoring"):
                page.goto(f"{server.url}/{name}?study={study.name}")
                page.locator("h3").first.wait_for()
                take(page, name)
            page.goto(f"{server.url}/choices")
            page.get_by_role("button", name="Demo: treatment choices").click()
            page.locator(".js-plotly-plot").first.wait_for()
            take(page, "choices")
            page.goto(f"{server.url}/trial")
            page.get_by_role("button", name="Demo: dose escalation").click()
            page.get_by_role("button", name="Run to the end").click()
            expect(page.locator(".st-key-budget")).to_contain_text("200 of 200", timeout=120_000)
            page.get_by_role("tab", name="Safety").click()
            take(page, "trial")
            contents = StudyStore(Database(), study.id)
            workshop = contents.questions.open(contents.questions.listings[0].id).workshop
            workshop.change(phase="open", roles=())
            workshop.replace_link()
            assert workshop.link
            page.set_viewport_size({"width": 360, "height": 520})
            page.goto(f"{server.url}/answer/{workshop.link.token}")
            page.get_by_role("button", name="Start").click()
            take(page, "phone")
        page.set_viewport_size({"width": 760, "height": 860})
        page.goto(report.as_uri())
        take(page, "report")


if __name__ == "__main__":
    main()
