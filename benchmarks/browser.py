"""The app in Chromium: the time to the first page, from a click to the next question, and the server's memory."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.output import print_table, verdict
from benchmarks.people import Person, make_person
from engine.study import create_study
from tests.browser.driver import READING_MS, Server, launch

_CLICKS = 100
_STARTS = 5
_STUDIES = 1_000

# Timed inside the page, from the click until the frame after the new cards and their buttons are in place.
_CLICK = """label => new Promise(resolve => {
    const find = selector => document.querySelector(selector);
    const state = () => [find('.cards')?.innerText, find('[class*=st-key-first-]')?.className];
    const before = state(), start = performance.now();
    [...document.querySelectorAll('.st-key-answers button')].find(b => b.innerText.startsWith(label)).click();
    const check = () => state().every((part, i) => part && part !== before[i])
        ? requestAnimationFrame(() => resolve(performance.now() - start)) : requestAnimationFrame(check);
    check();
})"""


def _first_page_seconds(page: Page) -> float:
    start = time.perf_counter()
    with Server() as server:
        page.goto(server.url)
        page.wait_for_function("document.body.innerText.includes('Try the demo')")  # at each frame
        return time.perf_counter() - start


def _answering(page: Page, person: Person) -> dict[str, str]:
    count = len(person.options)
    create_study(str(count)).start_elicitation("Which?", person.options)
    times, memory = [], 0
    with Server() as server:
        page.goto(f"{server.url}/preferences?study={count}")
        page.locator(".st-key-answers button").first.wait_for()
        process = psutil.Process(server.process.pid)
        for _ in range(_CLICKS):
            page.wait_for_timeout(READING_MS)
            first, second = map(int, page.locator(".card .name").all_inner_texts())
            times.append(page.evaluate(_CLICK, person.answer(first, second).capitalize()))
            memory = max(memory, process.memory_info().rss)
        has_torch = any("libtorch" in mapped.path for mapped in process.memory_maps())
    slow, megabytes = np.percentile(times, 95), memory / 2**20
    return {
        "Options": f"{count:,}",
        "Click to next question, median": f"{np.median(times):.0f} ms",
        "95th percentile (target < 150 ms)": f"{slow:.0f} ms, {verdict(slow < 150)}",
        "Server memory (target < 400 MB)": f"{megabytes:.0f} MB, {verdict(megabytes < 400)}",
        "PyTorch loaded": "yes" if has_torch else "no",
    }


def _home_seconds(page: Page) -> float:
    for number in range(_STUDIES):
        create_study(f"Study {number}")
    with Server() as server:
        for _ in range(2):  # the first visit loads the engine
            start = time.perf_counter()
            page.goto(server.url)
            page.get_by_text("New study, import and storage").wait_for()
        return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.environ["WEIGHPOINT_STORAGE"] = f"sqlite:///{Path(folder, 'studies.db')}"
        browser = launch(playwright)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed app has its bytecode
        starts = []
        for _ in range(_STARTS):
            with browser.new_page() as page:
                starts.append(_first_page_seconds(page))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        print_table("In Chromium", [_answering(page, make_person(0, count=count)) for count in (100, 100_000)])
        home = _home_seconds(page)
    start = np.median(starts)
    print(
        f"\nStart to first page: {start:.1f} s, slowest {max(starts):.1f} s (target under 3 s: {verdict(start < 3)}). "
        f"With {_STUDIES:,} studies, Home loads in {home:.1f} s."
    )
