"""Parquet files. They pass through text like every other kind, so that one set of rules types all columns."""

import pyarrow as pa
import pyarrow.parquet as pq

from engine._wording import quoted
from engine.errors import InputError
from engine.tables._grid import Grid, trimmed
from engine.tables._limits import check_bytes, check_shape

_ROW_NUMBERS = "__index_level_0__"


def parquet_grid(raw: bytes) -> Grid:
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
    text_columns = frozenset(position for position, (_, column) in enumerate(kept) if "string" in str(column.type))
    return Grid(tuple(_as_text(*column) for column in kept), has_header=True, text_columns=text_columns)


def _as_text(name: str, column: pa.ChunkedArray) -> pa.Array:
    try:
        cells = column.cast(pa.string())
    except pa.ArrowException as error:
        raise InputError(
            f"The column {quoted(name)} holds lists, records or raw bytes, not single values. Export the "
            "table without it."
        ) from error
    return trimmed(pa.chunked_array([pa.array(["" if name == _ROW_NUMBERS else name]), *cells.chunks]))
