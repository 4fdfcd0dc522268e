"""Opening a database: its files' permissions, its migrations, and its failures as plain messages."""

import copy
import os
import shutil
import sqlite3
import stat
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import platformdirs
import sqlalchemy as sa

from engine.errors import InputError, StorageError
from engine.storage._schema import REVISION, VERSION_TABLE, metadata
from engine.wording import quoted

_RETRY_SECONDS = 2
_ALEMBIC = threading.Lock()  # it keeps the running migration in module globals
_POSTGRESQL_LOCK = 0x57454947  # any number that other programs are unlikely to pick
Storage = str | sa.URL | None
_WAIT_SECONDS = 30
_LEAST_ROOM = 50 * 2**20
_INSTALL_DRIVER = 'Install it in this environment: pip install "psycopg[binary]"'
# A lost connection must fail within seconds, while the person who answered is still looking.
_POSTGRESQL_PATIENCE = {"connect_timeout": "5", "tcp_user_timeout": "10000", "keepalives_idle": "10"}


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


def bring_up_to_date(connection: sa.Connection, place: str) -> None:
    """Migrate a database, all or nothing, and one program at a time."""
    if _revision(connection, place) == REVISION:
        return
    # Alembic is slow to import, and needed only once for each database.
    from alembic import command, config

    is_sqlite = connection.dialect.name == "sqlite"
    if is_sqlite:
        _start_exclusive_migration(connection)
    else:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_POSTGRESQL_LOCK)))
    found = _revision(connection, place)  # another program may have upgraded it meanwhile
    if is_sqlite and found not in (None, REVISION):
        _back_up(Path(place), Path(f"{place}.format-{found}.backup"))
    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "engine.storage:_migrations")
    with _ALEMBIC:
        command.upgrade(settings, "head")


def _revision(connection: sa.Connection, place: str) -> str | None:
    version = sa.table(VERSION_TABLE, sa.column("version_num"))
    found = connection.scalar(version.select()) if sa.inspect(connection).has_table(VERSION_TABLE) else None
    if found is not None and found > REVISION:
        raise StorageError(
            f"The database {place} was written by a newer Weighpoint (format {found}; this one reads up "
            f"to {REVISION}), and was left as it is. Upgrade Weighpoint to open it."
        )
    return found


def _back_up(file: Path, backup: Path) -> None:
    unfinished = Path(f"{backup}.part")
    try:
        unfinished.unlink(missing_ok=True)
        unfinished.touch(file.stat().st_mode & 0o777)
        with closing(sqlite3.connect(file)) as source, closing(sqlite3.connect(unfinished)) as target:
            source.backup(target)
        unfinished.replace(backup)
    except (OSError, sqlite3.Error) as error:
        raise StorageError(
            f"The database {file} needs an upgrade, but its backup {backup.name} could not be written ({error}), so it "
            "was left as it is. Make room beside it, then try again."
        ) from error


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


def _named_in_settings() -> str:
    return os.environ.get("WEIGHPOINT_WHO", "")


class Database:
    """A database of studies.

    `who` names the person who is writing at that moment, and `account` gives the address that they have signed in
    with. Either may give "".
    """

    def __init__(
        self, storage: Storage = None, *, who: Callable[[], str] = _named_in_settings, account: Callable[[], str] = str
    ) -> None:
        self.who, self.account = who, account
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
        """Open a scratch database. It leaves nothing on the disk, however the program ends."""
        self = cls.__new__(cls)
        self.who, self.account = _named_in_settings, str
        self.url, self.place, self._is_sqlite, self._was_read_only = sa.make_url("sqlite://"), "in memory", True, False
        self._engine = self._reader = sa.create_engine(self.url, poolclass=sa.StaticPool)
        sa.event.listen(self._engine, "connect", _configure_sqlite)
        metadata.create_all(self._engine)
        return self

    def with_check_before_writing(self, check: Callable[[], object]) -> "Database":
        """Give a view of this database that calls `check` before every statement that writes."""
        view = copy.copy(self)
        view._engine = self._engine.execution_options()

        @sa.event.listens_for(view._engine, "before_execute")
        def _(_connection: object, statement: sa.Executable, *_values: object) -> None:
            if statement.is_dml:
                check()

        return view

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
        """The backups that upgrades made."""
        return backups_of(Path(self.place)) if self._is_sqlite else []

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """Commits on leaving. An IntegrityError passes through, because it tells a writer that it lost a race."""
        self._recover_if_mended()
        with self._failures_named(), self._engine.begin() as connection:
            yield connection

    def rows(self, query: sa.Executable, **values: object) -> Sequence[sa.Row]:
        """Make one read, in one round trip. A full transaction takes four, which a room of phones would feel."""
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
        """Open a transaction for several reads that must see one moment."""
        with self.transaction() as connection:
            connection.exec_driver_sql(
                "BEGIN" if self._is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield connection

    def close(self) -> None:
        self._engine.dispose()
        self._reader.dispose()

    def insert_unless_there(self, table: sa.Table, *with_it: sa.Executable, **values: object) -> bool:
        """Insert a row, and say whether it was new.

        `with_it` runs in the same transaction, and only if the row is new.
        """
        try:
            with self.transaction() as connection:
                connection.execute(table.insert(), values)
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
