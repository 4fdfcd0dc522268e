"""The Costs page in Chromium at 1,000,000 rows: from a slider's move, and its release, to the redrawn figures."""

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
_MOVES, _STEPS = 12, 15
_SLIDERS = {"The cost of a miss": "false_negative", "The threshold": "threshold"}
# Timed inside the page: from the pointer's move until a frame with other figures has been painted, and from the release
# until the server's own result, which alone has intervals, is shown.
_WATCH = """() => {
    const figures = () => document.querySelector('.live .key-figures');
    const values = () => [...figures().querySelectorAll('b')].map(each => each.innerText).join();
    Object.assign(window, {drags: [], values});
    let before = values();
    addEventListener('pointermove', ({timeStamp}) => requestAnimationFrame(() => setTimeout(() => {
        if (values() !== before) drags.push(performance.now() - timeStamp);
        before = values();
    })));
    addEventListener('pointerup', ({timeStamp}) => window.settled = new Promise(resolve => {
        const check = () => figures().querySelector('span').innerText
            ? resolve(performance.now() - timeStamp) : requestAnimationFrame(check);
        check();
    }));
}"""


def _store_study() -> None:
    rng = np.random.default_rng(0)
    risks = rng.beta(1, 6, _ROWS)
    frame = pd.DataFrame({"Event": (rng.random(_ROWS) < risks).astype(int), "Risk": risks})
    table = Table.of(frame.assign(Sex=rng.choice(["female", "male"], _ROWS)))
    config = AnalysisConfig(Outcome("Event", ("1",), ("0",)), (ScoreColumn("Risk"),), split=Split(test_share=0))
    contents = create_study("s").store
    contents.analyses.add(analyse(table, config), contents.add_table("rows", table), CostSettings())


def _drag(page: Page, name: str, start: float, end: float) -> float:
    """Drag between two shares of a slider's length, and give the milliseconds from the release to the result."""
    box = page.locator(f"input[name={name}]").bounding_box()
    assert box
    for step, share in enumerate(np.linspace(start, end, _STEPS)):
        page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
        if not step:
            page.mouse.down()
        page.wait_for_timeout(40)
    frame = page.evaluate("values()")
    page.mouse.up()
    milliseconds = page.evaluate("window.settled")
    if page.evaluate("values()") != frame:
        raise RuntimeError(f"The result {page.evaluate('values()')} is not the frame {frame}.")
    page.wait_for_timeout(500)
    return float(milliseconds)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.environ["WEIGHPOINT_STORAGE"] = f"sqlite:///{Path(folder, 'studies.db')}"
        _store_study()
        page, rows, sizes = launch(playwright).new_page(viewport={"width": 1366, "height": 768}), [], []
        page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: sizes.append(len(frame))))
        with Server() as server:
            page.goto(f"{server.url}/costs?study=s")
            page.locator(".live input").first.wait_for(timeout=120_000)
            page.evaluate(_WATCH)
            for title, name in _SLIDERS.items():
                releases = [_drag(page, name, *[(0.3, 0.6), (0.6, 0.3)][move % 2]) for move in range(_MOVES)]
                drags = page.evaluate("drags.splice(0)")
                slow, megabytes = np.percentile(drags, 95), psutil.Process(server.process.pid).memory_info().rss / 2**20
                rows.append(
                    {
                        "Slider": title,
                        "Moves": f"{len(drags):,}",
                        "Drag, 95th percentile (target < 50 ms)": f"{slow:.0f} ms, {verdict(slow < 50)}",
                        "Frames (target < 300 kB)": f"{max(sizes) / 1000:.0f} kB, {verdict(max(sizes) < 300_000)}",
                        "Release to intervals, median": f"{np.median(releases):.0f} ms",
                        "Server memory (target < 1 GB)": f"{megabytes:.0f} MB, {verdict(megabytes < 1024)}",
                    }
                )
    print_table("The live sliders", rows)
