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
from playwright.sync_api import Page, sync_playwright

from benchmarks.output import print_table, verdict
from engine.demos import FINISHED_STUDY
from engine.simulators import Conditions, lender, simulate
from engine.storage import Database, StudyRow
from engine.study import AuditFiles, StudyStore, import_study
from scripts.make_finished_study import build, repeated
from tests.browser.driver import WEIGHPOINT, Server, launch
from tests.pages.driver import entry_script, opened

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


def _add_an_audit_of_files(study: StudyRow, times: int) -> None:
    """The demo's audit is a rehearsal on a table of fixed size, so the page gets one whose files can grow."""
    contents, simulation = StudyStore(Database(), study.id), simulate(lender("logistic"), Conditions())
    columns, names = simulation.columns, []
    for file in filter(None, simulation.files):
        table, rows = repeated(file.table, times), len(file.table.frame)
        if columns.id in table.frame:
            table.frame[columns.id] = table.frame[columns.id].astype(str) + [
                f"-{at // rows}" for at in range(rows * times)
            ]
        names.append(contents.add_table(file.name, table))
    contents.outside.add("From files", files=AuditFiles(columns, *names))


def _peak_megabytes(script: Path, page: str, study: str) -> float:
    """Of Python, NumPy and Arrow, when the page is the first to open the study."""
    test = opened(script, page.split()[0].lower(), study)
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


def _growth(factor: float) -> str:
    return f"{factor:.1f}, {verdict(factor <= 10)}"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.environ["WEIGHPOINT_STORAGE"] = f"sqlite:///{Path(folder, 'studies.db')}"
        for name in ("warm-up", "demo"):
            _add_an_audit_of_files(import_study(Database(), FINISHED_STUDY, name=name), 1)
        _add_an_audit_of_files(build(Database(), "tenfold", times=10), 10)
        page = launch(playwright).new_page(viewport={"width": 1366, "height": 768})
        demo, tenfold = _measure(page, "demo"), _measure(page, "tenfold")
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
            "Page": name,
            "Warm (target < 1 s)": f"{demo[name]:.2f} s, {verdict(demo[name] < 1)}",
            "First opening": f"{demo[f'{name}, first']:.2f} s",
            "Warm, at ten times the rows": f"{tenfold[name]:.2f} s",
            "First, at ten times the rows": f"{tenfold[f'{name}, first']:.2f} s",
            "Growth in time (target ≤ 10)": _growth(growth[name]),
            "Memory, and at ten times the rows": "{:.1f} and {:.1f} MB".format(*memory[name]),
            "Growth in memory (target ≤ 10)": _growth(memory[name][1] / memory[name][0]),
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
