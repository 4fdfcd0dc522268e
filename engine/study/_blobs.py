"""Tables (as Parquet) and models (as JSON), stored under the hash of their bytes."""

import hashlib
import io

import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from engine.errors import InputError, StorageError
from engine.study._database import Database
from engine.study._schema import blobs


class DamagedError(StorageError):
    pass


def store_frame(database: Database, study_id: str, frame: pd.DataFrame) -> str:
    try:
        content = frame.to_parquet(index=True, compression="zstd")
    except (pa.ArrowException, ValueError, TypeError) as error:
        raise InputError(
            "The table cannot be stored, because its ids mix kinds of value. Make them all text or all numbers."
        ) from error
    return store_bytes(database, study_id, content)


def store_bytes(database: Database, study_id: str, content: bytes) -> str:
    digest = hashlib.sha256(content).hexdigest()
    database.insert_unless_there(blobs, study_id=study_id, hash=digest, content=content)
    return digest


def load_frame(database: Database, study_id: str, digest: str) -> pd.DataFrame:
    return pd.read_parquet(io.BytesIO(load_bytes(database, study_id, digest)))


def load_bytes(database: Database, study_id: str, digest: str) -> bytes:
    with database.transaction() as connection:
        content = connection.scalar(
            sa.select(blobs.c.content).where(blobs.c.study_id == study_id, blobs.c.hash == digest)
        )
    if content is None or hashlib.sha256(content).hexdigest() != digest:
        raise DamagedError(f"A table of this study is missing or damaged. Restore {database.place} from a backup.")
    return content
