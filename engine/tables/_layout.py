"""Which row is the header, which rows hold data, and why the others do not."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from engine._wording import distinct_names, quoted
from engine.errors import InputError
from engine.tables._footer import rows_below_table
from engine.tables._grid import Grid, any_filled, as_mask, is_filled
from engine.tables._header import TopRows, filled_count
from engine.tables._header_rows import Reason, read_header
from engine.tables._sections import rows_between_data

_ROWS_SEARCHED = 100


@dataclass(frozen=True)
class Layout:
    header: int | None
    rows: np.ndarray
    columns: dict[str, int]  # name -> position in the grid
    left_out: dict[int, Reason]  # blank rows are only counted
    blank_rows: int
    units: dict[str, str]


def find_layout(grid: Grid, *, header_row: int | None = None, last_row: int | None = None) -> Layout:
    """`header_row` and `last_row` count from 1, as a spreadsheet does; header row 0 means that there is none."""
    filled = np.flatnonzero(any_filled(grid.columns, len(grid)))
    if not len(filled):
        raise InputError("The file is empty. Choose a file, or a sheet, that holds a table.")
    if header_row and header_row - 1 not in filled:
        raise InputError(f"Row {header_row} is empty or past the end, so it cannot be the header. Choose another.")
    top = TopRows(grid, filled[filled >= (header_row or 1) - 1][:_ROWS_SEARCHED])
    if header_row is None and not grid.has_header:
        header, start = top.find_header()
    else:
        header = None if header_row == 0 else (header_row or 1) - 1
        start = 0 if header is None else header + 1

    left_out = {}
    for row in filled[filled < (start if header is None else header)].tolist():
        could_be_header = header_row is None and row + 1 == header and top.spans(top.cells[row])
        left_out[row] = Reason("above the header", is_guess=could_be_header)
    rows = filled[filled >= start]
    labels = [""] * len(grid.columns) if header is None else grid.rows([header])[0]
    unit_cells = [""] * len(labels)
    if header is not None and not grid.has_header:
        first_labels, found = labels, read_header(top, header, is_given=header_row is not None)
        header, labels, unit_cells, rows = found.row, found.labels, found.units, rows[rows > found.end]
        left_out |= found.left_out
        for cells in (first_labels, *(top.cells[row] for row in top.cells if start <= row <= found.end)):
            repeats = _repeats_of(cells, grid, rows)
            left_out |= dict.fromkeys(repeats.tolist(), Reason("a repeat of the header"))
            rows = np.delete(rows, np.searchsorted(rows, repeats))

    below: dict[int, Reason] = {}
    if last_row is not None:
        below = dict.fromkeys(rows[rows >= last_row].tolist(), Reason("below the last row"))
    elif not grid.has_header:
        below = {row: Reason(why, is_guess=True) for row, why in rows_below_table(grid, rows, top).items()}
    rows = rows[: len(rows) - len(below)]
    if not len(rows):
        raise InputError("The table has a header but no rows of data. Add rows below it, or choose another header.")
    if not grid.has_header and last_row is None and (between := rows_between_data(grid, rows, top)):
        left_out |= {row: Reason(why, is_guess=True) for row, why in between.items()}
        rows = np.setdiff1d(rows, list(between), assume_unique=True)

    if header is not None and grid.field_counts is not None:
        labels = _aligned_labels(grid, labels, header, rows)
    columns = _named_columns(grid, labels, rows)
    units = {name: unit_cells[position] for name, position in columns.items() if unit_cells[position]}
    return Layout(header, rows, columns, left_out | below, int(filled[-1]) + 1 - len(filled), units)


def _repeats_of(labels: list[str], grid: Grid, rows: np.ndarray) -> np.ndarray:
    if filled_count(labels) < 2:
        return rows[:0]
    for label, column in zip(labels, grid.columns, strict=True):
        if len(rows):
            rows = rows[as_mask(pc.equal(column, label))[rows]]
    return rows


def _aligned_labels(grid: Grid, labels: list[str], header: int, rows: np.ndarray) -> list[str]:
    """Refuse rows that are longer than the header, because their cells have slipped out of their columns."""
    assert grid.field_counts is not None
    length = int(grid.field_counts[header])
    beyond = any_filled(grid.columns[length:], len(grid))[rows]
    if not beyond.any():
        return labels
    first_cells = grid.columns[0].take(rows)
    if (grid.field_counts[rows] == length + 1).all() and len(first_cells.unique()) == len(rows):
        counts_rows = first_cells.to_pylist() == [str(number + 1) for number in range(len(rows))]
        if counts_rows or grid.separator in (" ", "\t"):
            return ["", *labels[:-1]]  # R writes no header above its row names
    row, separator = int(rows[beyond][0]), "(a tab)" if grid.separator == "\t" else quoted(grid.separator)
    raise InputError(
        f"Row {row + 1:,} has {grid.field_counts[row]} cells, but the header has {length}. A cell probably "
        f"holds the separator {separator}: put that "
        "cell in double quotes, or give every column a name in the header."
    )


def _named_columns(grid: Grid, labels: list[str], rows: np.ndarray) -> dict[str, int]:
    kept = [i for i, label in enumerate(labels) if label or is_filled(grid.columns[i])[rows].any()]
    names = (" ".join(labels[position].split()) or f"Column {n}" for n, position in enumerate(kept, 1))
    return dict(zip(distinct_names(names), kept, strict=True))
