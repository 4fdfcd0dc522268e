"""A file's cells as text, before anything is known about headers or types, and how many there may be."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import InputError

MAX_BYTES = 200 * 2**20
MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000
# Rows and columns that are each within their limit can still span more cells than memory holds.
MAX_CELLS = 100_000_000
# Three times what a cell of Excel holds. A browser needs gigabytes to show a cell of many megabytes.
MAX_CELL_LENGTH = 100_000
# Room for the header, titles and notes, until it is known which rows they are.
SPARE_ROWS = 1_000
# Spreadsheets and web pages also pad with no-break and zero-width spaces.
_PADDING = " \t\r\n\u00a0\u202f\u200b\ufeff"
_ROWS_AT_ONCE = 300  # few enough lists that the garbage collector stays idle


def check_bytes(size: int, *, unpacked: bool = False) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"The file {'unpacks to' if unpacked else 'is'} more than {MAX_BYTES // 2**20} MB, which is the "
            "limit. Save only the rows and columns that you need as CSV, and use that file."
        )


def check_shape(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            f"The table has more than {MAX_ROWS:,} rows, which is the limit. Use a sample or a part of it."
        )
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Delete the columns that "
            "you do not need, and any stray cell far to the right."
        )
    check_cells(rows * columns, MAX_CELLS)


def check_cell_length(length: int, row: int, column: int) -> None:
    """Refuse a cell that is too long. `row` and `column` count from 0."""
    if length > MAX_CELL_LENGTH:
        raise InputError(
            f"The cell in row {row + 1:,} of column {column + 1:,} has more than {MAX_CELL_LENGTH:,} characters, which "
            "is the limit for one cell. Shorten it, or delete its column."
        )


def check_cells(cells: int, max_cells: int) -> None:
    if cells > max_cells:
        raise InputError(
            f"The table spans more than {max_cells:,} cells, which is the limit for this kind of file. "
            "Delete the rows and columns that you do not need, and any stray cell far from the table."
        )


@dataclass(frozen=True)
class Grid:
    """Trimmed cells, column by column. Row `i` is row `i + 1` in the user's spreadsheet."""

    columns: tuple[pa.Array, ...]
    separator: str | None = None  # None for files that store numbers as numbers
    field_counts: np.ndarray | None = None  # only for text files whose rows differ in length
    has_header: bool = False  # the format itself says that the first row is the header
    types: Mapping[int, pa.DataType] = field(default_factory=dict)  # by column, where the format declares them
    levels: Mapping[int, list[str]] = field(default_factory=dict)  # by column, where it declares their order
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    hidden_columns: frozenset[int] = frozenset()
    hidden_rows: Sequence[int] = ()
    uncalculated: Mapping[int, list[int]] = field(default_factory=dict)  # by column, rows of formulas with no result
    far_rows: Sequence[int] = ()  # stray cells far below the others, which the columns do not reach
    labels: dict[str, str] = field(default_factory=dict)  # by column name
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)  # by column name and code
    declared_missing: Mapping[str, list[str]] = field(default_factory=dict)  # by column, codes that are blank already

    def __post_init__(self) -> None:
        for position, cells in enumerate(self.columns):
            if len(cells) and pc.max(pc.binary_length(cells)).as_py() > MAX_CELL_LENGTH:
                lengths = pc.utf8_length(cells).to_numpy()
                check_cell_length(lengths.max(), int(lengths.argmax()), position)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def rows(self, positions: Sequence[int] | np.ndarray) -> list[list[str]]:
        taken = pa.array(positions, pa.int64())
        return [list(row) for row in zip(*(c.take(taken).to_pylist() for c in self.columns), strict=True)]


def is_filled(cells: pa.Array) -> np.ndarray:
    return as_mask(pc.not_equal(cells, ""))


def any_filled(columns: Iterable[pa.Array], length: int) -> np.ndarray:
    filled = np.zeros(length, bool)
    for column in columns:
        if not filled.all():
            filled |= is_filled(column)
    return filled


def as_mask(flags: pa.Array) -> np.ndarray:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def trimmed(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    cells = pc.utf8_trim(cells.fill_null(""), _PADDING)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def columns_of(rows: Iterable[list[str]]) -> tuple[tuple[pa.Array, ...], np.ndarray]:
    """Turn rows of any length into columns, a batch at a time. Also returns each row's length."""
    rows = iter(rows)
    chunks: list[list[pa.Array]] = []
    lengths: list[int] = []
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        above = len(lengths)
        lengths += map(len, batch)
        for row in batch:
            while row and not row[-1]:
                row.pop()
        width = max(len(chunks), *map(len, batch))
        check_shape(len(lengths) - SPARE_ROWS, width)
        chunks += [[pa.nulls(above, pa.string())] for _ in range(width - len(chunks))]
        for column, cells in zip_longest(chunks, zip_longest(*batch)):
            column.append(pa.array(cells or [None] * len(batch), pa.string()))
    return tuple(trimmed(pa.chunked_array(column)) for column in chunks), np.array(lengths)
