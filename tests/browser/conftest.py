import os
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from engine.storage import Database, StudyCatalogue
from tests.browser.driver import Server, find_chromium, launch


@pytest.fixture(scope="package")
def browser():
    if not find_chromium():
        reason = "Chromium was not found. Put it on the PATH, or name it in WEIGHPOINT_CHROMIUM."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(scope="package")
def _shared_server(browser, tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('shared') / 'studies.db'}"
    with Server(settings={"WEIGHPOINT_STORAGE": url}) as running:
        yield running, url


@pytest.fixture
def server(_shared_server, storage, monkeypatch):
    """It holds no study. Tests share it, because starting one takes longer than most of them."""
    running, url = _shared_server
    monkeypatch.setenv("WEIGHPOINT_STORAGE", url)
    yield running
    for study in StudyCatalogue(Database()).all():
        StudyCatalogue(Database()).delete(study.id)


@pytest.fixture
def cold_server(browser, storage):
    with Server() as running:
        yield running


@pytest.fixture
def new_page(browser):
    """Opens pages on a laptop's screen, and fails the test if any of them asks for something outside."""
    contexts, requests = [], []

    def open_page(url, **device):
        contexts.append(browser.new_context(**{"viewport": {"width": 1366, "height": 768}} | device))
        contexts[-1].on("request", lambda request: requests.append(urlsplit(request.url)))
        page = contexts[-1].new_page()
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert {url.hostname for url in requests if url.scheme.startswith("http")} <= {"127.0.0.1"}
