"""A real server and a real Chromium, for the browser tests and the browser benchmark."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
WEIGHPOINT = [sys.executable, "-m", "engine.cli"]
# Just over the time within which the app takes a press for an accident.
READING_MS = 560


def find_chromium():
    names = [os.environ.get("WEIGHPOINT_CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


def launch(playwright):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    return playwright.chromium.launch(executable_path=find_chromium(), args=quiet)


class Server:
    """The app on a free loopback port, with the storage that WEIGHPOINT_STORAGE names."""

    def __init__(self, command=(*WEIGHPOINT, "--no-browser", "--port"), folder=PROJECT):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.command, self.folder, self.url = [*command, str(port)], folder, f"http://127.0.0.1:{port}"

    def __enter__(self):
        self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=subprocess.DEVNULL)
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
