"""What each page of the demos opens on: its words, its tabs, and what axe-core finds, in both themes."""

import os
import tempfile
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Page, sync_playwright

from benchmarks.output import print_table, verdict
from pages.parts.navigation import TITLES
from tests.browser.driver import Server, launch

# By its place on Home, each demo's pages.
_TOURS = (
    ("costs", "validation", "fairness", "decision", "monitoring", "report", "home"),
    ("preferences", "workshop", "choices"),
    ("trial",),
)
_WORDS = r"""() => {
    const texts = document.createTreeWalker(document.querySelector('[data-testid=stMain]'), NodeFilter.SHOW_TEXT);
    const uncounted = 'svg, table, style, script, textarea, .cards, .pictured, [data-testid=stIconMaterial]';
    let count = 0;
    while (texts.nextNode()) {
        const parent = texts.currentNode.parentElement, box = parent.getBoundingClientRect();
        const isSeen = parent.checkVisibility() && box.top < innerHeight && box.width > 1;
        if (isSeen && !parent.closest(uncounted)) count += texts.currentNode.data.match(/\S*\p{L}\S*/gu)?.length ?? 0;
    }
    return count;
}"""
_IS_WIDER = "() => (main => main.scrollWidth > main.clientWidth)(document.querySelector('[data-testid=stMain]'))"


def _settle(page: Page) -> None:
    page.wait_for_timeout(1_000)
    page.locator("[data-test-script-state=notRunning]").wait_for(timeout=120_000)
    page.wait_for_timeout(1_500)


def _row(page: Page, name: str) -> dict[str, str]:
    words, tabs, serious = page.evaluate(_WORDS), page.get_by_role("tab").count(), 0
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        page.reload()
        _settle(page)
        serious += sum(each["impact"] in ("serious", "critical") for each in Axe().run(page).response["violations"])
    size, scrolls = page.viewport_size, False
    assert size
    for width in (820, 390):
        page.set_viewport_size({"width": width, "height": 900})
        page.wait_for_timeout(700)
        scrolls |= page.evaluate(_IS_WIDER)
    page.set_viewport_size(size)
    return {
        "Page": TITLES[name],
        "Words (target < 120)": f"{words}, {verdict(words < 120)}",
        "Tabs (at most 5)": f"{tabs}, {verdict(tabs <= 5)}",
        "Serious findings (target 0)": f"{serious}, {verdict(not serious)}",
        "Scrolls sideways on a tablet or phone": "**yes**" if scrolls else "no",
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.environ["WEIGHPOINT_STORAGE"] = f"sqlite:///{Path(folder, 'studies.db')}"
        page, rows = launch(playwright).new_page(viewport={"width": 1366, "height": 768}), []
        with Server() as server:
            for place, names in enumerate(_TOURS):
                page.goto(server.url)
                page.get_by_role("button", name="Try the demo").nth(place).click()
                page.wait_for_url("**study=*", timeout=120_000)
                study = page.evaluate("new URLSearchParams(location.search).get('study')")
                for name in names:
                    page.goto(f"{server.url}/{name.replace('home', '')}?study={study}")
                    _settle(page)
                    rows.append(_row(page, name))
    print_table("First screens at 1366 by 768", rows)
