"""Opening the database, and turning its failures into plain messages."""

import os
import shutil
import sqlite3
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import platformdirs
import sqlalchemy as sa

from engine._wording import quoted
from engine.errors import InputError, StorageError
from engine.study._schema import metadata
from engine.study._sqlite_files import LogEraser, backups_of, is_writable, make_private
from engine.study._upgrades import bring_up_to_date

Storage = str | sa.URL | None
_WAIT_SECONDS = 30
_LEAST_ROOM = 50 * 2**20
_INSTALL_DRIVER = 'Install it in this environment: pip install "psycopg[binary]"'
# A lost connection must fail within seconds, while the person who answered is still looking.
_POSTGRESQL_PATIENCE = {"connect_timeout": "5", "tcp_user_timeout": "10000", "keepalives_idle": "10"}


def _own_folder() -> Path:
    return platformdirs.user_data_path("weighpoint", appauthor=False)


def storage_url(storage: Storage) -> sa.URL:
    storage = storage or os.environ.get("WEIGHPOINT_STORAGE")
    if not storage:
        return sa.URL.create("sqlite", database=str(_own_folder() / "studies.db"))
    try:
        url = sa.make_url(storage)
    except (sa.exc.ArgumentError, ValueError) as error:
        raise InputError(
            "The storage must be a database URL, not a path or a name. For a file, write sqlite:///studies.db."
        ) from error
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg", query={**_POSTGRESQL_PATIENCE, **url.query})
    if url.get_backend_name() != "sqlite":
        raise InputError(
            f"Studies are kept in SQLite or PostgreSQL, not in {quoted(url.drivername)}. Write sqlite:///studies.db or "
            "postgresql://user@host/database."
        )
    if url.database in (None, "", ":memory:"):
        raise InputError("A database in memory would lose every study. Name a file: sqlite:///studies.db.")
    return url.set(database=str(Path(url.database or "").expanduser().absolute()))


class Database:
    def __init__(self, storage: Storage = None) -> None:
        url = self.url = storage_url(storage)
        self._is_sqlite = url.get_backend_name() == "sqlite"
        self.place = str(url.database if self._is_sqlite else url.set(drivername="postgresql", query={}))
        self._was_read_only, self._log = False, LogEraser(Path(self.place))
        try:
            if self._is_sqlite:
                self._secure_files()
                self._engine = self._reader = sa.create_engine(url, connect_args={"timeout": _WAIT_SECONDS})
                sa.event.listen(self._engine, "connect", _configure_sqlite)
            else:
                self._engine = sa.create_engine(url, pool_pre_ping=True)
                self._reader = sa.create_engine(url, isolation_level="AUTOCOMMIT", pool_size=10, max_overflow=0)
        except OSError as error:
            raise self._failure(error.strerror) from error
        except (ImportError, sa.exc.ArgumentError) as error:
            remedy = "Write sqlite:///studies.db." if self._is_sqlite else _INSTALL_DRIVER
            raise InputError(f"No driver is installed for {quoted(url.drivername)} databases. {remedy}") from error
        for engine in (self._engine, self._reader):
            weakref.finalize(self, engine.dispose)
        with self.transaction() as connection:
            bring_up_to_date(connection, self.place)

    @classmethod
    def in_memory(cls) -> "Database":
        """For a trial run. It leaves nothing on the disk, however the program ends."""
        self = cls.__new__(cls)
        self.url, self.place, self._is_sqlite, self._was_read_only = sa.make_url("sqlite://"), "in memory", True, False
        self._engine = self._reader = sa.create_engine(self.url, poolclass=sa.StaticPool)
        sa.event.listen(self._engine, "connect", _configure_sqlite)
        metadata.create_all(self._engine)
        return self

    def _secure_files(self) -> None:
        file = Path(self.place)
        make_private(file, is_own_folder=file.parent == _own_folder())
        self._was_read_only = not is_writable(file)

    def _recover_if_mended(self) -> None:
        """A connection that was opened on a read-only file stays read-only."""
        if self._was_read_only and is_writable(Path(self.place)):
            self._secure_files()
            self.close()

    @property
    def trouble(self) -> str:
        """What a user should know before going on, or "" if all is well."""
        if not self._is_sqlite:
            return ""
        if not is_writable(Path(self.place)):
            self._was_read_only = True
            return (
                f"The database {self.place} is read-only, so nothing can be saved. Allow writing to it and its folder."
            )
        if shutil.disk_usage(Path(self.place).parent).free < _LEAST_ROOM:
            return f"The disk that holds {self.place} is almost full, so saving may fail. Make room on it."
        if self._log.is_waiting:
            return (
                f"Another program is reading {self.place}, so a copy of what was deleted is still in the file beside "
                "it. Close that program, and the copy is erased within seconds."
            )
        return ""

    @property
    def backups(self) -> list[Path]:
        """Those that upgrades made."""
        return backups_of(Path(self.place)) if self._is_sqlite else []

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """Commits on leaving. An IntegrityError passes through, because it tells a writer that it lost a race."""
        self._recover_if_mended()
        with self._failures_named(), self._engine.begin() as connection:
            yield connection

    def rows(self, query: sa.Executable, **values: object) -> Sequence[sa.Row]:
        """One read, in one round trip. A full transaction takes four, which a room of phones would feel."""
        with self._failures_named():
            try:
                with self._reader.connect() as connection:
                    return connection.execute(query, values).all()
            except sa.exc.DBAPIError as error:
                if not error.connection_invalidated:
                    raise
            with self._reader.connect() as connection:  # the pool held a connection that had since been cut
                return connection.execute(query, values).all()

    @contextmanager
    def _failures_named(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.IntegrityError:
            raise
        except sa.exc.DBAPIError as error:
            self._was_read_only |= self._is_sqlite and "readonly" in str(error.orig)
            raise self._failure(error.orig) from error
        except sa.exc.TimeoutError as error:
            raise self._failure("it is too busy") from error

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """For several reads that must see one moment."""
        with self.transaction() as connection:
            connection.exec_driver_sql(
                "BEGIN" if self._is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield connection

    def close(self) -> None:
        self._engine.dispose()
        self._reader.dispose()

    def insert_unless_there(self, table: sa.Table, *with_it: sa.Executable, **values: object) -> bool:
        """`with_it` runs in the same transaction, and only if the row is new."""
        try:
            with self.transaction() as connection:
                connection.execute(table.insert().values(values))
                for statement in with_it:
                    connection.execute(statement)
        except sa.exc.IntegrityError:
            return False
        return True

    def erase_deleted(self) -> None:
        """Clear the other places that hold deleted rows: SQLite's log, and the backups that upgrades made."""
        if self._is_sqlite:
            self._log.erase()
        for backup in self.backups:
            try:
                backup.unlink(missing_ok=True)
            except OSError as error:
                raise StorageError(
                    f"It is deleted here, but the backup {backup} could not be removed ({error.strerror}). Delete "
                    "that file."
                ) from error

    def _failure(self, cause: object) -> StorageError:
        check = "it is a Weighpoint database" if self._is_sqlite else "its server is running and the URL is right"
        return StorageError(
            f"The database {self.place} cannot be used ({str(cause).partition(chr(10))[0]}), so nothing was saved. "
            f"Check that {check}, that you may write to it and that its disk has room; then try again."
        )


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
