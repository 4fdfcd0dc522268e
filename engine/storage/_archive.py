"""A study as one file: a ZIP of its rows, as JSON, and of its blobs. Links, shares and passes stay behind."""

import hashlib
import io
import json
import re
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

import sqlalchemy as sa

from engine.checks import checked_name
from engine.errors import InputError, StorageError
from engine.storage._database import Database
from engine.storage._participants import NOT_IN_THE_ROOM, as_signature, is_simulated
from engine.storage._registry import blank_descriptions
from engine.storage._schema import REVISION, blobs, events, jobs, participants, studies
from engine.storage._shares import Shares, first_share
from engine.storage._streams import EVENT_VERSION, deleted_study
from engine.storage._studies import DamagedError, StudyCatalogue, StudyRow, name_taken
from engine.wording import shortened

SUFFIX = ".weighpoint"
MOST_BYTES = 2 * 1024**3  # unpacked
_ROWS = "study.json"
_TABLES = (participants, events, jobs)  # in an order that their references allow

Rows = dict[str, list[dict[str, Any]]]


def export_study(database: Database, study: StudyRow, *, with_names: bool = True) -> bytes:
    """Write a study as one file. Without names, the participants are numbered and the signatures are left out."""
    Shares(database, study.id).check("read")
    with suppress(StorageError):  # a database that cannot be written can still be exported
        blank_descriptions(database, study.id)
    file = io.BytesIO()
    with database.snapshot() as connection, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        if (name := connection.scalar(sa.select(studies.c.name).where(studies.c.id == study.id))) is None:
            raise deleted_study()
        stored: dict[str, Any] = {"format": REVISION, "name": name, "created": study.created, "blobs": []}
        for table in _TABLES:
            own = sa.select(*(column for column in table.c if column.name != "study_id")).order_by(*table.primary_key)
            stored[table.name] = list(map(dict, connection.execute(own.where(table.c.study_id == study.id)).mappings()))
        if not with_names:
            stored[participants.name] = [
                _unnamed(row, number) for number, row in enumerate(stored[participants.name], 1)
            ]
        for blob in connection.execute(blobs.select().where(blobs.c.study_id == study.id)):
            stored["blobs"].append(blob.hash)
            archive.writestr(f"blobs/{blob.hash}", blob.content)
        archive.writestr(_ROWS, json.dumps(stored, default=_in_utc))
    return file.getvalue()


def _unnamed(person: dict[str, Any], number: int) -> dict[str, Any]:
    name = person["name"]
    if "\n" in name:
        name = as_signature("(name left out)", person["id"])
    elif name not in NOT_IN_THE_ROOM and not is_simulated(name):
        name = f"Participant {number}"
    return person | {"name": name, "browser": None, "welcome_from": None}


def _in_utc(time: datetime) -> str:
    return (time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)).isoformat()


def import_archive(
    database: Database, file: Path | IO[bytes], name: str | None, check: Callable[[Database, str], object]
) -> StudyRow:
    """Add an exported study, all or nothing. `check` must be able to read it in a scratch database first."""
    wanted = None if name is None else checked_name("study", name)
    with _damage_named():
        stored, contents = _read(file)
        own = StudyCatalogue(database).unused_name(shortened(checked_name("study", stored["name"]), 190))
        study = StudyRow(uuid.uuid4().hex, wanted or own, datetime.fromisoformat(stored["created"]))
        rows = _as_new_rows(stored, study, contents)
        _rehearse(rows, lambda scratch: check(scratch, study.id))
    try:
        _insert(database, rows)
    except sa.exc.IntegrityError as error:
        raise name_taken(study.name) from error
    return study


@contextmanager
def _damage_named() -> Iterator[None]:
    damage = (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
    )
    try:
        yield
    except (InputError, StorageError):
        raise
    except (*damage, OSError, ExceptionGroup, sa.exc.StatementError) as error:
        cause = "it is cut short or has been changed" if isinstance(error, damage[:3]) else "a part is missing or wrong"
        raise InputError(
            f"This file is not a Weighpoint export, or is damaged: {cause}. Nothing was imported. Copy it again, or "
            "export the study again."
        ) from error


def _read(file: Path | IO[bytes]) -> tuple[dict[str, Any], dict[str, bytes]]:
    with zipfile.ZipFile(file) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MOST_BYTES:
            raise InputError(
                f"This export unpacks to {size / 1024**3:.1f} GB, and the limit is {MOST_BYTES // 1024**3} GB. Move "
                "the whole database instead."
            )
        stored = json.loads(archive.read(_ROWS))
        if stored["format"] > REVISION or any(event["version"] > EVENT_VERSION for event in stored["events"]):
            raise InputError(
                f"This export was written by a newer Weighpoint (format {shortened(stored['format'], 10)}; this one "
                f"reads up to {REVISION}). Nothing was imported. Upgrade Weighpoint to open it."
            )
        contents = {digest: archive.read(f"blobs/{digest}") for digest in stored["blobs"]}
    if any(hashlib.sha256(content).hexdigest() != digest for digest, content in contents.items()):
        raise zipfile.BadZipFile
    return stored, contents


def _as_new_rows(stored: dict[str, Any], study: StudyRow, contents: dict[str, bytes]) -> Rows:
    """Participants and jobs get new ids, wherever they are named, so that a copy can stand beside its original."""
    renamed = {row["id"]: uuid.uuid4().hex for row in (*stored["participants"], *stored["jobs"])}
    text = json.dumps({table.name: stored[table.name] for table in _TABLES}, allow_nan=False)
    rows: Rows = json.loads(re.sub(r"(?<![0-9a-f])[0-9a-f]{32}", lambda found: renamed.get(found[0], found[0]), text))
    rows[blobs.name] = [{"hash": digest, "content": content} for digest, content in contents.items()]
    lengths: dict[str, int] = {}
    for event in sorted(rows[events.name], key=lambda event: event["number"]):
        event["time"] = datetime.fromisoformat(event["time"])
        lengths[event["stream"]] = lengths.get(event["stream"], 0) + 1
        if event["number"] != lengths[event["stream"]]:
            raise LookupError
    for job in rows[jobs.name]:
        if job["state"] == "running":
            job.update(state="interrupted", result=None)
    owned = {table: [row | {"study_id": study.id} for row in own] for table, own in rows.items()}
    return owned | {studies.name: [vars(study)]}


def _insert(database: Database, rows: Rows) -> None:
    with database.transaction() as connection:
        for table in (studies, blobs, *_TABLES):
            if rows[table.name]:
                connection.execute(table.insert(), rows[table.name])
        for statement in first_share(database, rows[studies.name][0]["id"]):
            connection.execute(statement)


def _rehearse(rows: Rows, check: Callable[[Database], object]) -> None:
    """Try the import in a database of its own, so that a study that would not open never reaches the real one."""
    scratch = Database.in_memory()
    try:
        _insert(scratch, rows)
        check(scratch)
    except DamagedError as error:  # its message is about the rehearsal's database
        raise LookupError from error
    finally:
        scratch.close()
