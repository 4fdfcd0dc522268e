"""Opening the database, keeping its format current, and turning its failures into plain messages."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
import sqlalchemy as sa

from engine._wording import quoted
from engine.errors import InputError, StorageError
from engine.study._schema import REVISION, VERSION_TABLE

Storage = str | sa.URL | None
_WAIT_SECONDS = 30
_ALEMBIC = threading.Lock()  # it keeps the running migration in module globals


def storage_url(storage: Storage) -> sa.URL:
    storage = storage or os.environ.get("WEIGHPOINT_STORAGE")
    if not storage:
        folder = platformdirs.user_data_path("weighpoint", appauthor=False)
        return sa.URL.create("sqlite", database=str(folder / "studies.db"))
    try:
        url = sa.make_url(storage)
    except (sa.exc.ArgumentError, ValueError) as error:
        raise InputError(
            "The storage must be a database URL, not a path or a name. For a file, write sqlite:///studies.db."
        ) from error
    if url.get_backend_name() != "sqlite":
        return url
    if url.database in (None, "", ":memory:"):
        raise InputError("A database in memory would lose every study. Name a file: sqlite:///studies.db.")
    return url.set(database=str(Path(url.database or "").expanduser().absolute()))


class Database:
    def __init__(self, storage: Storage = None) -> None:
        url = self.url = storage_url(storage)
        self._is_sqlite = url.get_backend_name() == "sqlite"
        self.place = str(url.database) if self._is_sqlite else url.render_as_string(hide_password=True)
        try:
            if self._is_sqlite:
                Path(self.place).parent.mkdir(parents=True, exist_ok=True)
            self._engine = sa.create_engine(url, connect_args={"timeout": _WAIT_SECONDS} if self._is_sqlite else {})
        except OSError as error:
            raise self._failure(error.strerror) from error
        except (ImportError, sa.exc.ArgumentError) as error:
            raise InputError(
                f"No driver is installed for {quoted(url.drivername)} databases. Use sqlite:///studies.db."
            ) from error
        weakref.finalize(self, self._engine.dispose)
        if self._is_sqlite:
            sa.event.listen(self._engine, "connect", _configure_sqlite)
        self._bring_up_to_date()

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """Commits on leaving. An IntegrityError passes through, because it tells a writer that it lost a race."""
        try:
            with self._engine.begin() as connection:
                yield connection
        except sa.exc.IntegrityError:
            raise
        except sa.exc.DBAPIError as error:
            raise self._failure(error.orig) from error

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
        """SQLite's log keeps deleted text until it is truncated."""
        if self._is_sqlite:
            with self.transaction() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def _failure(self, cause: object) -> StorageError:
        return StorageError(
            f"The database {self.place} cannot be used ({cause}), so nothing was saved. Check that it is a "
            "Weighpoint database, that you may write to it and that its disk has room; then try again."
        )

    def _bring_up_to_date(self) -> None:
        with self.transaction() as connection:
            version = sa.table(VERSION_TABLE, sa.column("version_num"))
            found = connection.scalar(version.select()) if sa.inspect(connection).has_table(VERSION_TABLE) else None
        if found == REVISION:
            return
        if found is not None and found > REVISION:
            raise StorageError(
                f"The database {self.place} was written by a newer Weighpoint (format {found}; this one reads up "
                f"to {REVISION}), and was left as it is. Upgrade Weighpoint to open it."
            )
        # Alembic is slow to import, and needed only once for each database.
        from alembic import command, config

        with self.transaction() as connection:
            if self._is_sqlite:
                _start_exclusive_migration(connection)
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", "engine.study:_migrations")
            with _ALEMBIC:
                command.upgrade(settings, "head")


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _start_exclusive_migration(connection: sa.Connection) -> None:
    # Switching to the write-ahead log does not wait for other connections, as other statements do.
    for attempts_left in reversed(range(50)):
        try:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            break
        except sa.exc.OperationalError as error:
            if not attempts_left or "locked" not in str(error.orig):
                raise
            time.sleep(0.1)
    # The driver opens no transaction for schema changes, so a crash could leave half a migration.
    connection.exec_driver_sql("BEGIN IMMEDIATE")
