"""From a file of any supported kind to its grid of text. The content decides the kind."""

import gzip
import io
import os
import zlib
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from engine.errors import InputError
from engine.tables._delimited import delimited_grid
from engine.tables._grid import MAX_BYTES, Grid, check_bytes, check_shape, trimmed
from engine.tables._workbooks import workbook_grid
from engine.wording import quoted

_ROW_NUMBERS = "__index_level_0__"
Source = str | os.PathLike[str] | BinaryIO
_OTHER_KINDS = {
    (b"%PDF",): "a PDF document",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"): "a picture",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a Python pickle, which is never opened",
    (b"SQLite format",): "a database",
    (b"{\\rtf",): "a word-processor document",
    (b"Rar!", b"7z\xbc\xaf", b"\xfd7zXZ", b"BZh9"): "a compressed archive",
}


def parquet_grid(raw: bytes) -> Grid:
    pa.array(pd.PeriodIndex([], freq="D").array)  # pandas teaches Arrow its own types only when it first uses one
    try:
        file = pq.ParquetFile(pa.BufferReader(raw))
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_bytes(sum(group.total_byte_size for group in groups), unpacked=True)
        batches, text_bytes = [], 0
        # Repeated text is stored once, so its true size shows only as it is read.
        for batch in file.iter_batches(batch_size=2_000):
            text_bytes += sum(column.nbytes for column in batch.columns if not pa.types.is_primitive(column.type))
            check_bytes(text_bytes // 4, unpacked=True)
            batches.append(batch)
        table = pa.Table.from_batches(batches, file.schema_arrow)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError("The Parquet file is damaged or cut short. Export it again.") from error
    kept = [
        (name, column)
        for name, column in zip(table.column_names, table.columns, strict=True)
        if not (name == _ROW_NUMBERS and pa.types.is_integer(column.type))
    ]
    return Grid(
        tuple(_as_text(*column) for column in kept),
        has_header=True,
        types={position: column.type for position, (_, column) in enumerate(kept)},
        levels={i: _levels(column) for i, (_, column) in enumerate(kept) if pa.types.is_dictionary(column.type)},
    )


def _levels(column: pa.ChunkedArray) -> list[str]:
    levels = trimmed(column.combine_chunks().dictionary.cast(pa.string()))
    return [level for level in levels.unique().to_pylist() if level]


def _spelt(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Durations and periods are stored as counts of ticks, which mean nothing to a reader."""
    if pa.types.is_duration(column.type):
        per_hour = pa.scalar(timedelta(hours=1), column.type).value
        hours = pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), per_hour)
        return pc.binary_join_element_wise(hours.cast(pa.string()), "h", " ")
    if getattr(column.type, "extension_name", "") in ("pandas.period", "pandas.interval"):
        return pa.chunked_array([pa.array(column.to_pandas().astype("str"), pa.string())])
    return column.cast(pa.string())


def _as_text(name: str, column: pa.ChunkedArray) -> pa.Array:
    try:
        cells = _spelt(column)
    except pa.ArrowException as error:
        raise InputError(
            f"The column {quoted(name)} holds lists, records or raw bytes, not single values. Export the "
            "table without it."
        ) from error
    return trimmed(pa.chunked_array([pa.array(["" if name == _ROW_NUMBERS else name]), *cells.chunks]))


def read_bytes(source: Source) -> bytes:
    if isinstance(source, str | os.PathLike):
        try:
            with Path(source).open("rb") as file:
                return read_bytes(file)
        except OSError as error:
            raise InputError(f"{quoted(source)} cannot be opened: {error.strerror}. Check the path.") from error
    if not hasattr(source, "read") or isinstance(source, io.TextIOBase):
        raise InputError(f"Give a path or a file opened in binary mode ('rb'), not {type(source).__name__}.")
    if source.seekable():
        source.seek(0)
    raw = source.read(MAX_BYTES + 1)
    check_bytes(len(raw))
    return raw


def load_grid(raw: bytes, *, sheet: str | None = None, encoding: str | None = None) -> Grid:
    if raw.startswith(b"\x1f\x8b"):
        raw = _unzipped(raw)
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return workbook_grid(raw, sheet)
    if raw.startswith(b"PAR1\x15"):
        return parquet_grid(raw)
    for starts, kind in _OTHER_KINDS.items():
        if raw.startswith(starts):
            raise InputError(f"This file is {kind}. Save the table as CSV or Excel, and use that file.")
    return delimited_grid(raw, encoding)


def _unzipped(raw: bytes) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(raw)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError("The compressed file is damaged or cut short. Get a fresh copy of it.") from error
    check_bytes(len(unpacked), unpacked=True)
    return unpacked
