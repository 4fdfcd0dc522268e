"""The studies in a database, and their blobs, which are stored under the hash of their bytes."""

import hashlib
import io
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime

import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from engine.checks import checked_name
from engine.errors import InputError, StorageError
from engine.storage._database import Database
from engine.storage._schema import blobs, events, studies
from engine.storage._shares import Shares, first_share, visible_to
from engine.wording import named, quoted, unused_name


@dataclass(frozen=True)
class StudyRow:
    id: str
    name: str
    created: datetime


@dataclass(frozen=True)
class StudyCatalogue:
    """The studies in one database."""

    database: Database

    def all(self) -> list[StudyRow]:
        """List the studies that the account at work may open, newest first."""
        with self.database.transaction() as connection:
            rows = connection.execute(
                studies.select().where(visible_to(self.database.account())).order_by(studies.c.created.desc())
            )
            return [StudyRow(row.id, row.name, _aware(row.created)) for row in rows]

    def last_changed(self) -> dict[str, datetime]:
        """Give by id when each study that has any event was last changed."""
        query = sa.select(events.c.study_id, sa.func.max(events.c.time)).group_by(events.c.study_id)
        return {study_id: _aware(time) for study_id, time in self.database.rows(query)}

    def unused_name(self, wanted: str) -> str:
        """Number a name if it is taken, even by a study that is not shared."""
        return unused_name(wanted, [row.name for row in self.database.rows(sa.select(studies.c.name))])

    def find(self, name: str) -> StudyRow:
        by_name = {study.name: study for study in self.all()}
        if (study := by_name.get(checked_name("study", name))) is None:
            remedy = f"It holds {named(by_name)}." if by_name else "Create one first."
            raise InputError(f"There is no study {quoted(name)} in {self.database.place}. {remedy}")
        return study

    def add(self, name: str) -> StudyRow:
        study = StudyRow(uuid.uuid4().hex, checked_name("study", name), datetime.now(UTC))
        if not self.database.insert_unless_there(studies, *first_share(self.database, study.id), **vars(study)):
            raise name_taken(study.name)
        return study

    def rename(self, study_id: str, name: str) -> str:
        """Rename a study, and give the name as stored."""
        name = checked_name("study", name)
        Shares(self.database, study_id).check("edit")
        try:
            with self.database.transaction() as connection:
                connection.execute(studies.update().where(studies.c.id == study_id).values(name=name))
        except sa.exc.IntegrityError as error:
            raise name_taken(name) from error
        return name

    def delete(self, study_id: str) -> None:
        Shares(self.database, study_id).check("own")
        with self.database.transaction() as connection:
            connection.execute(studies.delete().where(studies.c.id == study_id))
        self.database.erase_deleted()


def _aware(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)  # SQLite forgets the zone


def name_taken(name: str) -> InputError:
    return InputError(f"There is already a study called {quoted(name)}. Choose another name.")


class DamagedError(StorageError):
    pass


@dataclass(frozen=True)
class Blobs:
    """A study's tables and files, each stored once under the hash of its bytes."""

    database: Database
    study_id: str

    def store_frame(self, frame: pd.DataFrame) -> str:
        try:
            content = frame.to_parquet(index=True, compression="zstd")
        except (pa.ArrowException, ValueError, TypeError) as error:
            raise InputError(
                "The table cannot be stored, because its ids mix kinds of value. Make them all text or all numbers."
            ) from error
        return self.store_bytes(content)

    def store_bytes(self, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        self.database.insert_unless_there(blobs, study_id=self.study_id, hash=digest, content=content)
        return digest

    def load_frame(self, digest: str) -> pd.DataFrame:
        return pd.read_parquet(io.BytesIO(self.load_bytes(digest)))

    def load_bytes(self, digest: str) -> bytes:
        with self.database.transaction() as connection:
            content = connection.scalar(
                sa.select(blobs.c.content).where(blobs.c.study_id == self.study_id, blobs.c.hash == digest)
            )
        if content is None or hashlib.sha256(content).hexdigest() != digest:
            raise DamagedError(
                f"A table of this study is missing or damaged. Restore {self.database.place} from a backup."
            )
        return content
