"""Bringing a database up to the current format."""

import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from engine.errors import StorageError
from engine.study._schema import REVISION, VERSION_TABLE

_ALEMBIC = threading.Lock()  # it keeps the running migration in module globals
_POSTGRESQL_LOCK = 0x57454947  # any number that other programs are unlikely to pick


def bring_up_to_date(connection: sa.Connection, place: str) -> None:
    """All or nothing, and one program at a time."""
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
    settings.set_main_option("script_location", "engine.study:_migrations")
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
        with closing(sqlite3.connect(file)) as source, closing(sqlite3.connect(unfinished)) as copy:
            source.backup(copy)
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
