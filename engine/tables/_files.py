"""From a file of any supported kind to its grid of text. The content decides the kind."""

import gzip
import io
import os
import zlib
from pathlib import Path
from typing import BinaryIO

from engine.errors import InputError
from engine.tables._delimited import delimited_grid
from engine.tables._grid import MAX_BYTES, Grid, check_bytes
from engine.tables._parquet import parquet_grid
from engine.tables._statistical import statistical_grid, statistical_kind
from engine.tables._workbooks import workbook_grid
from engine.wording import quoted

Source = str | os.PathLike[str] | BinaryIO
_OTHER_KINDS = {
    (b"%PDF",): "a PDF document",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"): "a picture",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a Python pickle, which is never opened",
    (b"SQLite format",): "a database",
    (b"{\\rtf",): "a word-processor document",
    (b"Rar!", b"7z\xbc\xaf", b"\xfd7zXZ", b"BZh9"): "a compressed archive",
}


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
    if statistical := statistical_kind(raw):
        return statistical_grid(raw, statistical, encoding)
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
