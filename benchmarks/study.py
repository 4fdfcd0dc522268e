"""The finished demo study: its pages, its report, and both again with ten times the rows."""

import gc
import os
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import streamlit as st
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.output import print_table, verdict
from engine.demos import FINISHED_STUDY
from engine.storage import Database
from engine.study import import_study
from pages.parts.navigation import TITLES, WORKFLOWS
from scripts.make_finished_study import build
from tests.browser.driver import WEIGHPOINT, Server, launch
from tests.pages.driver import entry_script, opened

_PAGES = ("validation", "costs", "fairness", "decision", "monitoring", "preferences", "workshop", "choices", "report")
_VISITS = 5
_READING_MS = 3_000  # on Home
# Timed inside the page, from the click until the script has ended and every chart and table has been painted.
_OPEN = """name => new Promise(resolve => {
    const all = selector => [...document.querySelectorAll(selector)];
    const before = document.title, start = performance.now();
    all('a').findLast(link => link.pathname == '/' + name).click();
    const isDrawn = () => document.title != before && all('[data-test-script-state=notRunning]').length
        && (name != 'costs' || all('.live input').length)
        && !all('[data-testid=stSkeleton]').length
        && all('[data-testid=stPlotlyChart]').every(chart => chart.querySelector('.main-svg'))
        && all('[data-testid=stDataFrame]').every(table => table.querySelector('canvas'));
    const check = () => requestAnimationFrame(isDrawn() ? () => resolve((performance.now() - start) / 1000) : check);
    check();
})"""


def _tour(page: Page, server: Server, study: str | None = None) -> dict[str, float]:
    """Give the seconds by page. With a `study`, it starts from Home."""
    if study:
        page.goto(f"{server.url}/?study={study}")
        page.get_by_role("button", name="Take this step").wait_for()
        page.wait_for_timeout(_READING_MS)
    seconds = {}
    for name in _PAGES:
        if not page.evaluate("name => [...document.links].some(link => link.pathname == '/' + name)", name):
            page.get_by_role("button", name=next(each.title for each in WORKFLOWS if name in each.pages)).click()
        page.wait_for_timeout(400)
        seconds[name] = page.evaluate(_OPEN, name)
    return seconds


def _report(page: Page) -> tuple[float, float]:
    """Seconds, and MB."""
    start = time.perf_counter()
    with page.expect_download(timeout=300_000) as download:
        page.get_by_role("button", name="Download the report").click()
    return time.perf_counter() - start, download.value.path().stat().st_size / 1e6


def _measure(browser: Browser, study: str) -> dict[str, float]:
    """Another study loads the libraries first. Its times are those of a new server and a new browser."""
    with Server() as server, browser.new_page(viewport={"width": 1366, "height": 768}) as page:
        cold = {f"{name}, cold": seconds for name, seconds in _tour(page, server, "warm-up").items()}
        _report(page)
        process = psutil.Process(server.process.pid)
        before = process.memory_info().rss
        found = {f"{name}, first": seconds for name, seconds in _tour(page, server, study).items()}
        tours = [_tour(page, server) for _ in range(_VISITS)]
        found |= {name: float(np.median([tour[name] for tour in tours])) for name in _PAGES}
        found["document"], found["size"] = _report(page)
        return (
            found
            | cold
            | {
                "grown": (process.memory_info().rss - before) / 2**20,
                "memory": process.memory_info().rss / 2**20,
            }
        )


def _peak_megabytes(script: Path, page: str, study: str) -> float:
    """Of Python, NumPy and Arrow, when the page is the first to open the study."""
    test = opened(script, page, study)
    st.cache_resource.clear()
    gc.collect()
    arrow = pa.total_allocated_bytes()
    tracemalloc.start()
    test.run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    if test.exception or test.error or test.session_state["open_study"].name != study:
        raise RuntimeError(f"{page} did not open.")
    return (peak + max(pa.total_allocated_bytes() - arrow, 0)) / 2**20


def _seconds(taken: float, target: float) -> str:
    return f"{taken:.2f} s, {verdict(taken < target)}"


def _growth(factor: float) -> str:
    return f"{factor:.1f}, {verdict(factor <= 10)}"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed app has its bytecode
        os.environ["WEIGHPOINT_STORAGE"] = f"sqlite:///{Path(folder, 'studies.db')}"
        for name in ("warm-up", "demo"):
            import_study(Database(), FINISHED_STUDY, name=name)
        build(Database(), "tenfold", times=10)
        browser = launch(playwright)
        demo, tenfold = _measure(browser, "demo"), _measure(browser, "tenfold")
        start = time.perf_counter()
        subprocess.run(
            [*WEIGHPOINT, "report", "demo", "--output", Path(folder, "r.html")], check=True, capture_output=True
        )
        by_command = time.perf_counter() - start
        script = entry_script(Path(folder))
        memory = {
            name: [_peak_megabytes(script, name, study) for study in ("warm-up", "demo", "tenfold")][1:]
            for name in _PAGES
        }
    growth = {name: max(tenfold[key] / demo[key] for key in (name, f"{name}, first")) for name in _PAGES}
    rows = [
        {
            "Page": TITLES[name],
            "First visit, new server and browser (target < 1 s)": _seconds(demo[f"{name}, cold"], 1),
            "First visit of another study": f"{demo[f'{name}, first']:.2f} s",
            "Later visits (target < 0.3 s)": _seconds(demo[name], 0.3),
            "Growth in time at ten times the rows (target ≤ 10)": _growth(growth[name]),
            "Growth in memory (target ≤ 10)": _growth(memory[name][1] / memory[name][0]),
        }
        for name in _PAGES
    ]
    print_table("From the click to the drawn page", rows)
    print(
        f"\nThe report takes {demo['document']:.1f} s from the app (target < 5 s: {verdict(demo['document'] < 5)}) and "
        f"{by_command:.1f} s from the command, with Python's start ({verdict(by_command < 5)}). It has "
        f"{demo['size']:.1f} MB (target < 10 MB: {verdict(demo['size'] < 10)}). At ten times the rows it takes "
        f"{tenfold['document']:.1f} s.\nThe study adds {demo['grown']:.0f} MB to the server, and "
        f"{tenfold['grown']:.0f} "
        f"MB at ten times the rows ({verdict(tenfold['grown'] <= 10 * demo['grown'])}), which makes "
        f"{demo['memory']:.0f} and {tenfold['memory']:.0f} MB in all."
    )
