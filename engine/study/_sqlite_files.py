"""A SQLite database's files: who may read them, and what they keep of deleted rows."""

import os
import sqlite3
import stat
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

_RETRY_SECONDS = 2


def _companions(file: Path) -> list[Path]:
    return [other for other in (Path(f"{file}-wal"), Path(f"{file}-shm")) if other.exists()]


def make_private(file: Path, *, is_own_folder: bool) -> None:
    """Create the file for its owner alone, and close one that is open to others.

    A file that its group may write was shared on purpose, and stays so. A folder that the user chose is left as it is.
    """
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    if not file.exists():
        file.touch(0o600)
    with suppress(OSError):  # another account's, or on a disk without permissions
        if is_own_folder:
            file.parent.chmod(file.parent.stat().st_mode & 0o700)
        mode = file.stat().st_mode
        mode &= 0o660 if mode & stat.S_IWGRP else 0o600
        # SQLite makes its companions with the file's mode of the moment, so they stay read-only after it is mended.
        for each in (file, *_companions(file), *backups_of(file)):
            if stat.S_IMODE(each.stat().st_mode) != mode and each.is_file():
                each.chmod(mode)


def is_writable(file: Path) -> bool:
    return os.access(file, os.W_OK) and (bool(_companions(file)) or os.access(file.parent, os.W_OK))


def backups_of(file: Path) -> list[Path]:
    start = f"{file.name}.format-"
    return sorted(other for other in file.parent.glob("*.backup") if other.name.startswith(start))


class LogEraser:
    """Empties the write-ahead log, which keeps deleted text. While another program reads, it tries again by itself."""

    def __init__(self, file: Path) -> None:
        self._file, self._retry = file, threading.Lock()

    @property
    def is_waiting(self) -> bool:
        return self._retry.locked()

    def erase(self) -> None:
        if not self._is_emptied() and self._retry.acquire(blocking=False):
            threading.Thread(target=self._keep_trying, daemon=True).start()

    def _keep_trying(self) -> None:
        time.sleep(_RETRY_SECONDS)
        while not self._is_emptied():
            time.sleep(_RETRY_SECONDS)
        self._retry.release()

    def _is_emptied(self) -> bool:
        if not self._file.exists():
            return True
        try:
            # Writers wait for as long as this does, so it gives up soon.
            with closing(sqlite3.connect(self._file, timeout=0.2)) as connection:
                return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        except sqlite3.Error:
            return False
