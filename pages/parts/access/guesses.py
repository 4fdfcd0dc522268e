"""Slowing down guesses at the secret. Each network address waits for itself."""

import threading
import time
from collections.abc import Callable

_LONGEST_WAIT = 60
_FORGOTTEN_AFTER = 900


class Guesses:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._waits: dict[str, tuple[float, float]] = {}  # by address: the latest wait, and when it ends

    def claim(self, address: str) -> float:
        """The seconds left to wait. If none, a guess may be made, and the next wait is twice as long."""
        with self._lock:
            now = self._clock()
            self._waits = {each: own for each, own in self._waits.items() if now < own[1] + _FORGOTTEN_AFTER}
            wait, end = self._waits.get(address, (0.5, now))
            if now < end:
                return end - now
            wait = min(2 * wait, _LONGEST_WAIT)
            self._waits[address] = wait, now + wait
            return 0

    def forget(self, address: str) -> None:
        with self._lock:
            self._waits.pop(address, None)
