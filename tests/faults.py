"""Making a database fail as it does in life."""

import os
from contextlib import contextmanager

import psutil
import pytest

from tests.postgresql import unreachable


@contextmanager
def out_of_order(storage, pid=None):
    """PostgreSQL loses its connections. For SQLite, the process can write no more to any file, as on a full disk."""
    if storage.startswith("postgresql"):
        with unreachable(storage):
            yield
        return
    process = psutil.Process(pid or os.getpid())
    if not hasattr(process, "rlimit"):
        pytest.skip("This system cannot limit a process's files.")
    before = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, before)
