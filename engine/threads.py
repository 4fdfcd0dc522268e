"""Small matrices are faster on one thread, many times so when the machine is busy."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_LOCK = threading.Lock()
_LIMIT = ExitStack()
_HOLDERS: list[object] = []


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (its own BLAS must be loaded before the controller looks)

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS to one thread. The limit holds for the whole process, so the last caller to leave lifts it."""
    with _LOCK:
        if not _HOLDERS:
            _LIMIT.enter_context(_blas().limit(limits=1))
        _HOLDERS.append(None)
    try:
        yield
    finally:
        with _LOCK:
            _HOLDERS.pop()
            if not _HOLDERS:
                _LIMIT.close()
