"""Parquet files, and any table whose format declares its columns' types."""

from datetime import timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from engine.errors import InputError
from engine.tables._grid import Grid, check_bytes, check_shape, trimmed
from engine.wording import quoted

_ROW_NUMBERS = "__index_level_0__"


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
    return arrow_grid(table)


def arrow_grid(table: pa.Table) -> Grid:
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
