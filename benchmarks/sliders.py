"""The Costs page in Chromium at 1,000,000 rows: from letting go of a slider to the redrawn page."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.output import print_table, verdict
from engine.analyses.thresholds import AnalysisConfig, CostSettings, Outcome, ScoreColumn, Split, analyse
from engine.study import create_study
from engine.tables import Table
from tests.browser.driver import Server, launch

_ROWS = 1_000_000
_MOVES = 30
_TABS = ("Whom to flag?", "What happens?", "What if the costs are wrong?")

# Timed inside the page, from the release until the frame after the finding has changed, the run has ended and every
# plot has been drawn.
_WATCH = """() => { window.redrawn = new Promise(resolve => document.addEventListener('pointerup', () => {
    const finding = () => document.querySelector('.st-key-finding').innerText;
    const isIdle = () => document.querySelector('[data-test-script-state=notRunning]')
        && !document.querySelector('[data-stale=true]');
    const before = finding(), start = performance.now();
    const check = () => finding() !== before && isIdle()
        ? requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)))
        : requestAnimationFrame(check);
    check();
}, {once: true, capture: true})) }"""
_POINTS = """() => [...document.querySelectorAll('.js-plotly-plot')].flatMap(plot => plot._fullData)
    .reduce((sum, trace) => sum + trace.x.length, 0)"""


def _store_study() -> None:
    rng = np.random.default_rng(0)
    risks = rng.beta(1, 6, _ROWS)
    frame = pd.DataFrame({"Event": (rng.random(_ROWS) < risks).astype(int), "Risk": risks})
    table = Table(frame, dict.fromkeys(frame, "number"), {}, [])
    config = AnalysisConfig(Outcome("Event", ("1",), ("0",)), (ScoreColumn("Risk"),), split=Split(test_share=0))
    contents = create_study("s").store
    contents.analyses.add(analyse(table, config), contents.add_table("rows", table), CostSettings())


def _drag(page: Page, pixels: int) -> float:
    thumb = page.locator(".st-key-cost-false_negative").get_by_test_id("stSliderThumbValue").locator("..")
    thumb.hover()
    box = thumb.bounding_box()
    assert box
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + pixels, box["y"] + box["height"] / 2, steps=3)
    page.wait_for_timeout(100)
    page.evaluate(_WATCH)
    page.mouse.up()
    milliseconds = page.evaluate("window.redrawn")
    page.wait_for_timeout(400)
    return float(milliseconds)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.environ["WEIGHPOINT_STORAGE"] = f"sqlite:///{Path(folder, 'studies.db')}"
        _store_study()
        page, rows = launch(playwright).new_page(viewport={"width": 1366, "height": 768}), []
        with Server() as server:
            page.goto(f"{server.url}/costs?study=s")
            process = psutil.Process(server.process.pid)
            for tab in _TABS:
                page.get_by_role("tab", name=tab).click()
                page.wait_for_timeout(3000)
                times, memory = [], 0
                for move in range(_MOVES):
                    times.append(_drag(page, 20 if move % 2 else -20))
                    memory = max(memory, process.memory_info().rss)
                slow, megabytes = np.percentile(times, 95), memory / 2**20
                rows.append(
                    {
                        "Open tab": tab,
                        "Median": f"{np.median(times):.0f} ms",
                        "95th percentile (target < 500 ms)": f"{slow:.0f} ms, {verdict(slow < 500)}",
                        "Server memory (target < 1 GB)": f"{megabytes:.0f} MB, {verdict(megabytes < 1024)}",
                        "Points plotted": f"{page.evaluate(_POINTS):,}",
                    }
                )
    print_table("Slider release to redrawn page", rows)
