"""The finished demo study: its pages, its report, and both again with ten times the rows."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.output import print_table, verdict
from engine.demos._finished import FINISHED_STUDY
from engine.study._archive import import_study
from engine.study._database import Database
from scripts.make_finished_study import build
from tests.browser.driver import WEIGHPOINT, Server, launch

_PAGES = ("Preferences", "Costs", "Fairness", "Outside audit", "Trial", "Workshop", "Decision", "Report", "Home")
_VISITS = 5
# Timed inside the page, from the click until the script has ended and every chart and table has been painted.
_OPEN = """name => new Promise(resolve => {
    const all = selector => [...document.querySelectorAll(selector)];
    const title = () => all('h1')[0]?.innerText, before = title(), start = performance.now();
    all('a').find(link => link.innerText.trim() == name).click();
    const isDrawn = () => title() && title() != before && all('[data-test-script-state=notRunning]').length
        && !all('[data-testid=stSkeleton]').length
        && all('[data-testid=stPlotlyChart]').every(chart => chart.querySelector('.main-svg'))
        && all('[data-testid=stDataFrame]').every(table => table.querySelector('canvas'));
    const check = () => requestAnimationFrame(isDrawn() ? () => resolve((performance.now() - start) / 1000) : check);
    check();
})"""


def _tour(page: Page, server: Server, study: str | None = None) -> dict[str, float]:
    """Seconds by page. It starts and ends on Home."""
    if study:
        page.goto(f"{server.url}/?study={study}")
        page.get_by_text("Next:").wait_for()
    seconds = {}
    for name in _PAGES:
        page.wait_for_timeout(400)
        seconds[name] = page.evaluate(_OPEN, name)
    return seconds


def _report(page: Page) -> tuple[float, float]:
    """Seconds, and MB."""
    page.evaluate(_OPEN, "Report")
    start = time.perf_counter()
    with page.expect_download(timeout=300_000) as download:
        page.get_by_role("button", name="Download the report").click()
    return time.perf_counter() - start, download.value.path().stat().st_size / 1e6


def _measure(page: Page, study: str) -> dict[str, float]:
    """Another study loads the libraries first, so that only this one's own time and memory count."""
    with Server() as server:
        _tour(page, server, "warm-up")
        _report(page)
        process = psutil.Process(server.process.pid)
        before = process.memory_info().rss
        found = {f"{name}, first": seconds for name, seconds in _tour(page, server, study).items()}
        tours = [_tour(page, server) for _ in range(_VISITS)]
        found |= {name: float(np.median([tour[name] for tour in tours])) for name in _PAGES}
        found["report"], found["size"] = _report(page)
        return found | {
            "grown": (process.memory_info().rss - before) / 2**20,
            "memory": process.memory_info().rss / 2**20,
        }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.environ["WEIGHPOINT_STORAGE"] = f"sqlite:///{Path(folder, 'studies.db')}"
        for name in ("warm-up", "demo"):
            import_study(Database(), FINISHED_STUDY, name=name)
        build(Database(), "tenfold", times=10)
        page = launch(playwright).new_page(viewport={"width": 1366, "height": 768})
        demo, tenfold = _measure(page, "demo"), _measure(page, "tenfold")
        start = time.perf_counter()
        subprocess.run(
            [*WEIGHPOINT, "report", "demo", "--output", Path(folder, "r.html")], check=True, capture_output=True
        )
        by_command = time.perf_counter() - start
    growth = {name: max(tenfold[key] / demo[key] for key in (name, f"{name}, first")) for name in _PAGES}
    rows = [
        {
            "Page": name,
            "Warm (target < 1 s)": f"{demo[name]:.2f} s, {verdict(demo[name] < 1)}",
            "First opening": f"{demo[f'{name}, first']:.2f} s",
            "Warm, at ten times the rows": f"{tenfold[name]:.2f} s",
            "First, at ten times the rows": f"{tenfold[f'{name}, first']:.2f} s",
            "Growth (target ≤ 10)": f"{growth[name]:.1f}, {verdict(growth[name] <= 10)}",
        }
        for name in _PAGES
    ]
    print_table("From the click to the drawn page", rows)
    print(
        f"\nThe report takes {demo['report']:.1f} s from the app (target < 5 s: {verdict(demo['report'] < 5)}) and "
        f"{by_command:.1f} s from the command, with Python's start ({verdict(by_command < 5)}). It has "
        f"{demo['size']:.1f} MB (target < 10 MB: {verdict(demo['size'] < 10)}). At ten times the rows it takes "
        f"{tenfold['report']:.1f} s.\nThe study adds {demo['grown']:.0f} MB to the server, and {tenfold['grown']:.0f} "
        f"MB at ten times the rows ({verdict(tenfold['grown'] <= 10 * demo['grown'])}), which makes "
        f"{demo['memory']:.0f} and {tenfold['memory']:.0f} MB in all."
    )
