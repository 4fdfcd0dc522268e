"""Helper processes for a crowded room. One interpreter can work out only some 70 questions a second."""

import asyncio
import os
import sys
import time
import zlib
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from functools import cache
from typing import Any, TypeVar

import anyio

from engine.system import end_with

T = TypeVar("T")

_CROWDED = 60  # requests within the window
_WINDOW_SECONDS, _IDLE_SECONDS = 4, 300
_MOST_HELPERS = 4
_SWITCH_SECONDS = 0.0002  # so that a facilitator's page, while it computes, does not hold up the relaying


@cache
def _threads() -> anyio.CapacityLimiter:
    """The work holds the interpreter, so more threads would only take turns. The second covers the disk's waits."""
    return anyio.CapacityLimiter(2)


async def in_a_thread(work: Callable[..., T], *arguments: object) -> T:
    return await anyio.to_thread.run_sync(work, *arguments, limiter=_threads())


class Helpers:
    """They start once a room is crowded, and stop when it has gone quiet. Any of them could answer any phone."""

    def __init__(self, warm_up: Callable[[], object]) -> None:
        self._warm_up = warm_up
        self._helpers: list[tuple[Any, Future[object]]] = []  # each with its warming up
        self._window, self._requests, self._crowded_at = time.monotonic(), 0, 0.0
        self._usual_switch = sys.getswitchinterval()

    async def run(self, key: str, work: Callable[..., T], *arguments: object) -> T:
        """Do work that is safe to repeat. One `key` stays with one helper, which then has its answers fitted."""
        self._count_request()
        if self._helpers:
            helper, warming = self._helpers[zlib.crc32(key.encode()) % len(self._helpers)]
            try:
                if warming.done():
                    return await asyncio.wrap_future(helper.submit(work, *arguments))
            except BrokenExecutor:
                self.stop()
        return await in_a_thread(work, *arguments)

    def _count_request(self) -> None:
        if (now := time.monotonic()) - self._window > _WINDOW_SECONDS:
            self._window, self._requests = now, 0
        self._requests += 1
        if self._requests >= _CROWDED:
            self._crowded_at = now
            self._start()

    def _start(self) -> None:
        from joblib.externals.loky import ProcessPoolExecutor  # slow to import

        if self._helpers or (count := min(os.cpu_count() or 1, _MOST_HELPERS)) < 2:
            return
        for _ in range(count):
            helper = ProcessPoolExecutor(1, initializer=end_with, initargs=(os.getpid(),), env={"OMP_NUM_THREADS": "1"})
            self._helpers.append((helper, helper.submit(self._warm_up)))
        sys.setswitchinterval(_SWITCH_SECONDS)

    def stop(self) -> None:
        helpers, self._helpers = self._helpers, []
        for helper, _ in helpers:
            helper.shutdown(wait=False)
        sys.setswitchinterval(self._usual_switch)

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_WINDOW_SECONDS)
            if self._helpers and time.monotonic() - self._crowded_at > _IDLE_SECONDS:
                self.stop()
