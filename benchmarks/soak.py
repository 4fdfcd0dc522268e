"""Memory over time: a server whose visitors abandon large uploads, and a long trial in the library."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import Browser, sync_playwright

from benchmarks.output import print_table, verdict
from engine.trials import Trial
from pages.parts.frame import GRACE_SECONDS
from tests.browser.driver import Server, launch
from tests.cases import DOSES, PATIENT, past_doses

_UPLOADS = 8
_CASES = 2_000


def _megabytes(process: psutil.Process) -> float:
    return process.memory_info().rss / 2**20


def _write_table(path: Path, rows: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    numbers = pd.DataFrame(rng.normal(50, 10, (rows, 8)).round(3)).add_prefix("lab ")
    numbers.assign(ward=rng.choice(["North", "South"], rows)).to_csv(path, index=False)


def _upload_and_leave(browser: Browser, server: Server, path: Path) -> None:
    with browser.new_page() as page:
        page.goto(f"{server.url}/costs")
        page.locator("input[type=file]").set_input_files(path)
        page.get_by_text("The outcome is in").wait_for(timeout=120_000)


def _abandoned_uploads(folder: Path) -> dict[str, str]:
    path, highest = folder / "cases.csv", 0.0
    with sync_playwright() as playwright, Server() as server:
        browser, process = launch(playwright), psutil.Process(server.process.pid)
        _write_table(path, 100, seed=0)
        _upload_and_leave(browser, server, path)  # so that the libraries are loaded
        before = _megabytes(process)
        for seed in range(_UPLOADS):
            _write_table(path, 900_000, seed)
            _upload_and_leave(browser, server, path)
            highest = max(highest, _megabytes(process))
        time.sleep(GRACE_SECONDS + 20)
        after = _megabytes(process)
    return {
        "Uploads": f"{_UPLOADS} of {path.stat().st_size / 1e6:.0f} MB",
        "Before": f"{before:,.0f} MB",
        "Highest after an upload": f"{highest:,.0f} MB",
        "Two minutes later (target ≤ twice before)": f"{after:,.0f} MB, {verdict(after <= 2 * before)}",
    }


def _long_trial() -> list[dict[str, str]]:
    trial, rng, rows = Trial(past_doses(), **DOSES, planned=_CASES), np.random.default_rng(0), []
    for number in range(1, _CASES + 1):
        start, weight = time.perf_counter(), round(rng.uniform(50, 100))
        dose = trial.propose(PATIENT | {"weight": weight}).action
        trial.record(number, action=dose, outcome=rng.normal(50 + weight / 5), objective=rng.normal(28 + dose / 10, 2))
        if number % (_CASES // 4) == 0:
            seconds, held = time.perf_counter() - start, _megabytes(psutil.Process())
            rows.append(
                {
                    "Cases": f"{number:,}",
                    "Departures": f"{(trial.log['action'] != trial.log['standard_of_care']).sum():,}",
                    "That step": f"{1000 * seconds:.0f} ms",
                    "Memory (target < 1 GB)": f"{held:,.0f} MB, {verdict(held < 1024)}",
                }
            )
    return rows


def main() -> None:
    print_table("A long trial", _long_trial())
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WEIGHPOINT_STORAGE"] = f"sqlite:///{Path(folder, 'studies.db')}"
        print_table("Abandoned uploads", [_abandoned_uploads(Path(folder))])
