"""Small matrices are faster on one thread, many times so when the machine is busy."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import scipy.linalg  # noqa: F401  (its own BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController

_BLAS = ThreadpoolController().select(user_api="blas")
# The limit holds for the whole process, so two threads must not set and restore it across each other.
_LOCK = threading.RLock()


@contextmanager
def one_thread() -> Iterator[None]:
    with _LOCK, _BLAS.limit(limits=1):
        yield
