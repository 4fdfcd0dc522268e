"""A real server and a real Chromium, for the browser tests and the browser benchmark."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from pages.parts.navigation import TITLES, WORKFLOWS
from tests.ports import free_port

PROJECT = Path(__file__).resolve().parents[2]
WEIGHPOINT = [sys.executable, "-m", "engine.cli"]
# Just over the time within which the app takes a press for an accident.
READING_MS = 560


def find_chromium():
    names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]  # the lightest first
    return next(filter(None, map(shutil.which, [os.environ.get("WEIGHPOINT_CHROMIUM", ""), *names])), None)


def launch(playwright):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    plain_drawing = "--disable-gpu"  # without a screen it would emulate one on the CPU
    return playwright.chromium.launch(executable_path=find_chromium(), args=[*quiet, only_loopback, plain_drawing])


class Server:
    """The app on a free loopback port, with the storage that WEIGHPOINT_STORAGE names."""

    def __init__(
        self,
        command=(*WEIGHPOINT, "--no-browser", "--port"),
        folder=PROJECT,
        flags=(),
        port=None,
        path="",
        settings=None,
    ):
        self.port, self.settings = port or free_port(), settings or {}
        self.command, self.folder = [*command, str(self.port), *flags], folder
        self.url = f"http://127.0.0.1:{self.port}{path}"

    @classmethod
    def for_a_room(cls, *flags, **more):
        """It asks for a login as it would on a network, but stays on loopback."""
        port = free_port()
        return cls(flags=["--public-url", f"http://127.0.0.1:{port}", *flags], port=port, **more)

    @property
    def secret(self):
        self._printed.seek(0)
        return re.search(r"secret: (\S+)", self._printed.read())[1]

    def __enter__(self):
        self._printed = tempfile.TemporaryFile("a+")
        self.process = subprocess.Popen(
            self.command, cwd=self.folder, env=os.environ | self.settings, stdout=self._printed
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        deadline = time.monotonic() + 90
        while time.monotonic() < deadline and self.process.poll() is None:
            try:
                direct.open(f"{self.url}/_stcore/health", timeout=2).close()
                return self
            except OSError:
                time.sleep(0.03)
        self.__exit__()
        raise RuntimeError("The server did not start.")

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._printed.close()


def sign_in(page, secret):
    page.get_by_role("textbox", name="Your name").fill("Facilitator one")
    page.get_by_role("textbox", name="The secret").fill(secret)
    page.get_by_role("button", name="Sign in").click()


def go_to(page, title):
    """Follow the navigation's menus."""
    workflow = next((each.title for each in WORKFLOWS if title in map(TITLES.get, each.pages)), "More")
    page.get_by_role("banner").get_by_role("button", name=workflow).click()
    page.get_by_role("menuitem", name=title).click()
