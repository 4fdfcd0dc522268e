"""A hundred phones answer beside the facilitator's open results and a running search. Then the server is killed."""

import asyncio
import os
import random
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.output import print_table, verdict
from benchmarks.people import make_person
from benchmarks.phones import PACE_SECONDS, Phone
from engine.analyses.search import SearchConfig
from engine.analyses.thresholds import analyse
from engine.demos import COST_DEMOS
from engine.fairness import Grouping
from engine.study import Plan, Searching, Study, StudyStore, create_study
from pages.parts.access.rules import browser_of
from tests.browser.driver import Server, launch, sign_in
from tests.postgresql import new_database, running_server

_PHONES, _ANSWERS, _KILLS = 100, 25, 20
_QUESTION = "Which?"
_LENDING = COST_DEMOS["lending"]


@contextmanager
def _in_background(work: Callable[[threading.Event], object]) -> Iterator[None]:
    is_over = threading.Event()
    (thread := threading.Thread(target=work, args=(is_over,))).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def _keep_searching(contents: StudyStore, is_over: threading.Event) -> None:
    (analysis,) = contents.analyses.listings
    for seed in count():
        job = contents.jobs.start(
            Searching(
                analysis.id,
                SearchConfig(Grouping(("Sex",)), _LENDING.config.features, _LENDING.settings, random_state=seed),
            )
        )
        while (now := contents.jobs.get(job.id)) and now.state == "running":
            if is_over.wait(0.5):
                return contents.jobs.cancel(job.id)
        if not now or now.state != "done":
            raise RuntimeError("The search did not finish.")
    return None


async def _keep_answering(phones: list[Phone], is_over: threading.Event) -> None:
    tasks = [asyncio.create_task(phone.run()) for phone in phones]
    await asyncio.to_thread(is_over.wait)
    for task in tasks:
        if task.done():
            task.result()


def _wait_until(page: Page, is_true: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 600
    while not is_true():
        if time.monotonic() > deadline:
            raise RuntimeError("The phones have stopped answering.")
        page.wait_for_timeout(200)


def _astray(study: Study, phones: list[Phone]) -> int:
    """Acknowledged answers that are not stored in their place, pairs that are stored twice, and other faults."""
    seats, astray = study.store.questions.find(_QUESTION).workshop.seats, 0
    for phone in phones:
        person = seats.holder(browser_of(phone.cookie) or "")
        assert person
        stored = list(study.elicitation(_QUESTION, participant=person.name).answers.astype(str).itertuples(False, None))
        astray += sum(stored[position : position + 1] != [answer] for position, answer in phone.acknowledged.items())
        astray += len(stored) - len({frozenset(answer[:2]) for answer in stored}) + len(phone.faults)
    return astray


def _measure(database: str, storage: str, page: Page) -> dict[str, str]:
    os.environ["WEIGHPOINT_STORAGE"] = storage
    study, server = create_study("s"), Server.for_a_room()
    study.start_elicitation(_QUESTION, make_person(0).options)
    (workshop := study.store.questions.find(_QUESTION).workshop).open(Plan(200))
    assert workshop.link
    contents, table = study.store, _LENDING.table()
    contents.analyses.add(analyse(table, _LENDING.config), contents.add_table("loans", table), _LENDING.settings)
    phones = [Phone(server.port, workshop.link.token, number) for number in range(_PHONES)]
    with (
        _in_background(lambda over: _keep_searching(contents, over)),
        _in_background(lambda over: asyncio.run(_keep_answering(phones, over))),
    ):
        with server:
            page.goto(f"{server.url}/workshop?study=s&workshop={workshop.subject}&aspect=What does the room prefer?")
            sign_in(page, server.secret)
            process, memory = psutil.Process(server.process.pid), [0]

            def is_through() -> bool:
                memory.append(process.memory_info().rss)
                return min(len(phone.waits) for phone in phones) >= _ANSWERS

            _wait_until(page, is_through)
            page.get_by_text(f"From {_PHONES} people").wait_for()
            waits = 1000 * np.concatenate([phone.waits for phone in phones])
        for _ in range(_KILLS - 1):
            _wait_until(page, lambda: not any(phone.is_answering for phone in phones))
            with server:
                _wait_until(page, lambda: all(phone.is_answering for phone in phones))
                page.wait_for_timeout(1000 * random.uniform(2, PACE_SECONDS))
    slow, gigabytes, astray = np.percentile(waits, 95), max(memory) / 2**30, _astray(study, phones)
    return {
        "Database": database,
        "Next question, median": f"{np.median(waits):.0f} ms",
        "95th percentile (target < 500 ms)": f"{slow:.0f} ms, {verdict(slow < 500)}",
        "Server memory (target < 1.5 GB)": f"{gigabytes:.2f} GB, {verdict(gigabytes < 1.5)}",
        f"Acknowledged, over {_KILLS} kills": f"{sum(len(phone.acknowledged) for phone in phones):,}",
        "Lost or doubled (target 0)": f"{astray}, {verdict(not astray)}",
    }


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server() as postgresql,
        new_database(postgresql) as url,
        sync_playwright() as playwright,
    ):
        browser, rows = launch(playwright), []
        for database, storage in {"SQLite": f"sqlite:///{Path(folder, 'studies.db')}", "PostgreSQL": url}.items():
            with browser.new_page(viewport={"width": 1366, "height": 768}) as page:
                rows.append(_measure(database, storage, page))
    print_table(f"{_PHONES} phones, an answer every {PACE_SECONDS} s each", rows)
