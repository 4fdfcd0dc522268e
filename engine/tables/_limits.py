"""How large a table may be."""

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
    """`row` and `column` count from 0."""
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
