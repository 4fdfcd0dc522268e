"""Keeping a helper process from slowing, or outliving, the one that it works for."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

_PAUSE_SECONDS = 0.25


def end_with(pid: int, last_words: Callable[[], object] = lambda: None) -> None:
    """It watches, because a process that is killed tells nobody."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            other = psutil.Process(pid)
            while other.is_running() and other.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_PAUSE_SECONDS)
        try:
            last_words()
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def give_way() -> None:
    """So that people who are answering come first. The processes that this one starts do the same."""
    with suppress(psutil.AccessDenied):  # it is lower already
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
