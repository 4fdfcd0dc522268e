"""A hall of phones answers on one server: the download, the wait for the next question, and kills under load."""

import asyncio
import os
import random
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Browser, sync_playwright

from benchmarks.output import print_table, verdict
from benchmarks.people import make_person
from benchmarks.phones import Phone
from engine.study import PairWorkshop, Plan, Study, create_study
from pages.parts.access.rules import browser_of
from tests.browser.driver import Server, launch, sign_in
from tests.postgresql import new_database, running_server

_QUESTION = "Which?"
_ANSWERS, _ARRIVAL_SECONDS = 10, 20
_KILLS, _KILLED_PHONES = 100, 100
_SLOW_4G = {"offline": False, "latency": 562.5, "downloadThroughput": 180_000, "uploadThroughput": 84_375}


def _opened(storage: str, name: str) -> tuple[Study, PairWorkshop, str]:
    os.environ["WEIGHPOINT_STORAGE"] = storage
    study = create_study(name)
    study.start_elicitation(_QUESTION, make_person(0).options)
    (workshop := study.store.questions.find(_QUESTION).workshop).open(Plan(200, is_revealed=True))
    assert workshop.link
    return study, workshop, workshop.link.token


@contextmanager
def _answering(phones: list[Phone], arrival: float) -> Iterator[None]:
    is_over = threading.Event()

    async def keep_answering() -> None:
        tasks = [asyncio.create_task(phone.run(arrival)) for phone in phones]
        await asyncio.to_thread(is_over.wait)
        for task in tasks:
            if task.done():
                task.result()

    (thread := threading.Thread(target=lambda: asyncio.run(keep_answering()))).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def _wait_until(is_true: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 400
    while not is_true():
        if time.monotonic() > deadline:
            raise RuntimeError("The phones have stopped answering.")
        time.sleep(0.1)


def _download(storage: str, browser: Browser) -> None:
    token = _opened(storage, "download")[2]
    with Server.for_a_room() as server, browser.new_page() as page:
        session, sizes = page.context.new_cdp_session(page), []
        session.on("Network.loadingFinished", lambda event: sizes.append(event["encodedDataLength"]))
        session.send("Network.enable")
        session.send("Network.emulateNetworkConditions", _SLOW_4G)
        start = time.monotonic()
        page.goto(f"{server.url}/answer/{token}")
        page.get_by_role("button", name="Start").wait_for()
        seconds = time.monotonic() - start
        page.get_by_role("button", name="Start").click()
        page.get_by_text("Question 1 of").wait_for()
    print(
        f"\nOn Chromium's slow 4G, a server that has just started shows the join form in {seconds:.1f} s (target under "
        f"2.5 s: {verdict(seconds < 2.5)}). The first question takes {sum(sizes) / 1000:.1f} kB in all "
        "(target under 100 "
        f"kB: {verdict(sum(sizes) < 100_000)})."
    )


def hall(
    storage: str, browser: Browser, count: int, pace: float, most_ms: int, *, has_projector: bool
) -> dict[str, str]:
    study, workshop, token = _opened(storage, f"hall of {count}")
    with Server.for_a_room() as server, browser.new_page() as page:
        phones = [Phone([server.port], token, number, pace) for number in range(count)]
        if has_projector:
            page.goto(f"{server.url}/workshop?study={study.name}&workshop={workshop.subject}&projector=on")
            sign_in(page, server.secret)
            page.get_by_text("Results appear here").wait_for()
        start = time.monotonic()
        with _answering(phones, _ARRIVAL_SECONDS):
            _wait_until(lambda: min(len(phone.waits) for phone in phones) >= _ANSWERS)
            shown = (
                page.get_by_text("people and").first.inner_text().split("From ")[-1].split(".")[0]
                if has_projector
                else ""
            )
            process = psutil.Process(server.process.pid)
            gigabytes = sum(each.memory_info().rss for each in (process, *process.children())) / 2**30
    waits, joining = (
        1000 * np.concatenate([phone.waits for phone in phones]),
        max(phone.joined or 0 for phone in phones) - start,
    )
    slow = np.percentile(waits, 95)
    return {
        "Database": "SQLite" if storage.startswith("sqlite") else "PostgreSQL",
        "Phones": f"{count:,}, every {pace:g} s",
        "All joined (target < 30 s)": f"{joining:.0f} s, {verdict(joining < 30)}",
        "Next question, median": f"{np.median(waits):,.0f} ms",
        "95th percentile": f"{slow:,.0f} ms (< {most_ms}, {verdict(slow < most_ms)})",
        "Answers; on the projector": f"{len(waits):,}; {shown or 'it is off'}",
        "Memory, with its helpers": f"{gigabytes:.2f} GB",
    }


def _astray(study: Study, workshop: PairWorkshop, phones: list[Phone]) -> int:
    """Acknowledged answers that are not stored in their place, pairs that are stored twice, and other faults."""
    astray = 0
    for phone in phones:
        person = workshop.seats.holder(browser_of(phone.cookie) or "")
        assert person
        stored = list(study.elicitation(_QUESTION, participant=person.name).answers.astype(str).itertuples(False, None))
        astray += sum(stored[position : position + 1] != [answer] for position, answer in phone.acknowledged.items())
        astray += len(stored) - len({frozenset(answer[:2]) for answer in stored}) + len(phone.faults)
    return astray


def kills(storage: str, count: int = _KILLS) -> dict[str, str]:
    """On PostgreSQL a second server runs throughout, and each request goes to either."""
    (study, workshop, token), victim, is_shared = (
        _opened(storage, "kills"),
        Server.for_a_room(),
        storage.startswith("postgresql"),
    )
    with ExitStack() as stack:
        ports = [victim.port, *([stack.enter_context(Server.for_a_room()).port] if is_shared else [])]
        phones = [Phone(ports, token, number, 4) for number in range(_KILLED_PHONES)]
        stack.enter_context(_answering(phones, 1))
        for _ in range(count):
            with victim:
                enough = sum(len(phone.waits) for phone in phones) + random.randint(10, 60)
                _wait_until(lambda: sum(len(phone.waits) for phone in phones) >= enough)  # noqa: B023
    astray = _astray(study, workshop, phones)
    return {
        "Database": "PostgreSQL, two servers" if is_shared else "SQLite",
        "Kills": str(count),
        "Acknowledged answers": f"{sum(len(phone.acknowledged) for phone in phones):,}",
        "Lost or doubled (target 0)": f"{astray}, {verdict(not astray)}",
    }


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server() as postgresql,
        new_database(postgresql) as url,
        sync_playwright() as playwright,
    ):
        browser, file = launch(playwright), f"sqlite:///{Path(folder, 'studies.db')}"
        _download(file, browser)
        halls = [
            hall(file, browser, 500, 5, 200, has_projector=False),
            hall(file, browser, 1_000, 10, 500, has_projector=True),
        ]
        print_table("One server", halls)
        print_table(f"Kills while {_KILLED_PHONES} phones answer", [kills(file), kills(url)])
