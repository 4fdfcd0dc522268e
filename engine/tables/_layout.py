"""Which row is the header, which rows hold data, and why the others do not."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from engine._wording import distinct_names, quoted
from engine.errors import InputError
from engine.tables._columns import MISSING
from engine.tables._dates import DATE
from engine.tables._grid import Grid, any_filled, as_mask, is_filled
from engine.tables._numbers import NUMBER

_ROWS_SEARCHED = 100
_NOTE_ROWS = 25
_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|sum|average|mean|median|gesamt|summe|totaal|totale|moyenne)"
    r"( ?\(.*\))?\s*:?",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"[*#†©]+ ?[^\d\s]|\(?\d+ (rows?|records?)\b|(foot)?notes?\b|sources?\b|(generated|exported|printed|"
    r"downloaded|prepared|created|(last )?updated) (on|by|at|from)\b|end of (report|file|data|table)\b|[^:]+:( |$)",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")
_RULE = re.compile(r":?[-=_+]{3,}:?")
_YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True)
class Layout:
    header: int | None
    rows: np.ndarray
    columns: dict[str, int]  # name -> position in the grid
    left_out: dict[int, str]  # row -> why; blank rows are only counted
    blank_rows: int
    units: dict[str, str]


def find_layout(grid: Grid, *, header_row: int | None = None, last_row: int | None = None) -> Layout:
    """`header_row` and `last_row` count from 1, as a spreadsheet does; header row 0 means that there is none."""
    filled = np.flatnonzero(any_filled(grid.columns, len(grid)))
    if not len(filled):
        raise InputError("The file is empty. Choose a file, or a sheet, that holds a table.")
    if header_row and header_row - 1 not in filled:
        raise InputError(f"Row {header_row} is empty or past the end, so it cannot be the header. Choose another.")
    top = _Rows(grid, filled[filled >= (header_row or 1) - 1][:_ROWS_SEARCHED])
    if header_row is None and not grid.has_header:
        header, start = top.find_header()
    else:
        header = None if header_row == 0 else (header_row or 1) - 1
        start = 0 if header is None else header + 1

    left_out = {int(row): "above the header" for row in filled[filled < start] if row != header}
    rows = filled[filled >= start]
    labels = [""] * len(grid.columns) if header is None else grid.rows([header])[0]
    unit_cells = [""] * len(labels)
    if header is not None and not grid.has_header:
        if len(rows) > 1 and top.is_units(first := grid.rows(rows[:1])[0]):
            left_out[int(rows[0])], rows = "not data, but units or a rule", rows[1:]
            unit_cells = ["" if _RULE.fullmatch(cell) else cell.strip("()[]") for cell in first]
        repeats = _repeats_of(labels, grid, rows)
        left_out |= dict.fromkeys(repeats.tolist(), "a repeat of the header")
        rows = np.delete(rows, np.searchsorted(rows, repeats))
    if last_row is not None:
        below = dict.fromkeys(rows[rows >= last_row].tolist(), "below the last row")
    else:
        below = {} if grid.has_header else _notes_below(grid, rows, top)
    rows = rows[: len(rows) - len(below)]
    if not len(rows):
        raise InputError("The table has a header but no rows of data. Add rows below it, or choose another header.")

    if header is not None and grid.field_counts is not None:
        labels = _aligned_labels(grid, labels, header, rows)
    columns = _named_columns(grid, labels, rows)
    units = {name: unit_cells[position] for name, position in columns.items() if unit_cells[position]}
    return Layout(header, rows, columns, left_out | below, int(filled[-1]) + 1 - len(filled), units)


def _is_value(cell: str) -> bool:
    return bool(NUMBER.match(cell) or DATE.match(cell))


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


class _Rows:
    """The first filled rows of a grid, and what its columns usually hold."""

    def __init__(self, grid: Grid, positions: np.ndarray) -> None:
        self.cells = dict(zip(positions.tolist(), grid.rows(positions), strict=True))
        self.lengths = {} if grid.field_counts is None else {r: grid.field_counts[r] for r in self.cells}
        widths = sorted(map(_filled, self.cells.values()), reverse=True)
        self.width = max(widths[len(widths) // 4], min(widths[0], 2) if widths[:2].count(1) == 0 else 1)
        wide = [cells for cells in self.cells.values() if self.spans(cells)]
        columns = [[cell for cell in column[1:] if cell not in MISSING] for column in zip(*wide, strict=True)]
        self.numeric = [i for i, cells in enumerate(columns) if cells and 2 * sum(map(_is_value, cells)) >= len(cells)]
        self.worded = [i for i, cells in enumerate(columns) if cells and i not in self.numeric]

    def spans(self, cells: list[str]) -> bool:
        return 2 * _filled(cells) > self.width

    def holds_values(self, cells: list[str]) -> bool:
        return any(_is_value(cells[column]) for column in self.numeric)

    def names_columns(self, cells: list[str]) -> bool:
        """Whether words, or a run such as 2019, 2020, stand where the other rows have numbers."""
        above_numbers = [cells[column] for column in self.numeric if cells[column] not in MISSING]
        values = [cell for cell in above_numbers if _is_value(cell)]
        if not values:
            return bool(above_numbers) or not self.numeric
        years = all(map(_YEAR.fullmatch, values)) and values == sorted(set(values))
        return len(values) < len(above_numbers) / 2 or (years and len(values) > 1)

    def is_units(self, cells: list[str]) -> bool:
        present = [cell for cell in cells if cell]
        if all(map(_RULE.fullmatch, present)):
            return len(present) > 1
        bare = [cells[column] for column in self.worded if cells[column] not in MISSING]
        return (
            bool(self.numeric)
            and self.names_columns(cells)
            and all(len(cell) <= 16 and not _is_value(cell) for cell in present)
            and all(map(_BRACKETED.fullmatch, bare))
            and bool(self.worded or len(present) > 1 or _BRACKETED.fullmatch(present[0]))
        )

    def find_header(self) -> tuple[int | None, int]:
        """The header row, if there is one, and the row where the data starts."""
        spanning = [row for row, cells in self.cells.items() if self.spans(cells) or self._lacks_corner(row)]
        best = spanning[0]
        for above, row in pairwise(spanning[:_NOTE_ROWS]):
            if self._is_better_header(row, best, set_off=row - 1 not in self.cells):
                best = row
            elif self.holds_values(self.cells[above]) and not self._is_caption(above):
                break
        if self.holds_values(cells := self.cells[best]) and not self._may_head(cells):
            return None, best
        return best, best + 1

    def _lacks_corner(self, row: int) -> bool:
        """A header with empty cells, as when the first column holds row names, may not look wide."""
        cells, below = self.cells[row], self.cells.get(row + 1)
        if below is None or not self.numeric or not self.spans(below) or not self.holds_values(below):
            return False
        first_column = next(column for column, cell in enumerate(below) if cell)
        return self.names_columns(cells) and any(cells[first_column + 1 :])

    def _is_caption(self, row: int) -> bool:
        """A row such as "Exported:, 1 May 2024", which is as wide as a narrow table."""
        cells = self.cells[row]
        return _filled(cells) < self.width or bool(_NOTE.match(next(filter(None, cells))))

    def _is_better_header(self, row: int, best: int, *, set_off: bool) -> bool:
        cells, rival = self.cells[row], self.cells[best]
        if not self.names_columns(cells) or self.is_units(cells) or row == max(self.cells):
            return False
        fuller = _filled(cells[1:]) > _filled(rival[1:])
        if not self.numeric:
            shorter = self.lengths.get(best, 0) < self.lengths.get(row, 0) and _filled(rival[1:]) < _filled(cells) - 1
            return (set_off and fuller) or shorter or (bool(_NOTE.match(rival[0])) and not _NOTE.match(cells[0]))
        if self.names_columns(rival):
            # Different words above several columns of numbers are a second header, not stray words.
            second = len({cells[column] for column in self.numeric} - MISSING) == len(self.numeric) > 1
            return fuller or second or (set_off and _filled(cells) == self.width) or bool(_NOTE.match(rival[0]))
        return set_off or self._is_caption(best)

    def _may_head(self, cells: list[str]) -> bool:
        """Numbers can name columns: a lone year, doses, time points. The first cell then names its column."""
        if self.names_columns(cells) or any(cells[i] and not _is_value(cells[i]) for i in self.numeric):
            return True
        others = [row for row in self.cells.values() if row is not cells and self.spans(row)]
        return all(
            _YEAR.fullmatch(cells[i]) and not any(_YEAR.fullmatch(row[i]) for row in others) for i in self.numeric
        )


def _repeats_of(labels: list[str], grid: Grid, rows: np.ndarray) -> np.ndarray:
    if _filled(labels) < 2:
        return rows[:0]
    for label, column in zip(labels, grid.columns, strict=True):
        if len(rows):
            rows = rows[as_mask(pc.equal(column, label))[rows]]
    return rows


def _notes_below(grid: Grid, rows: np.ndarray, top: _Rows) -> dict[int, str]:
    """The run of totals and notes that ends the table."""
    last = rows[-2 * _NOTE_ROWS :]
    cells = dict(zip(last.tolist(), grid.rows(last), strict=True))
    gaps = [below for above, below in pairwise(cells) if below > above + 1]
    # A blank row sets notes off only in a table that is not double-spaced.
    set_off_from = gaps[0] if 0 < len(gaps) < max(2, len(cells) / 3) else len(grid)
    full_length = max((top.lengths.get(row, 0) for row in cells), default=0)
    notes: dict[int, str] = {}
    for row in list(cells)[:0:-1][:_NOTE_ROWS]:
        column, text = next((column, cell) for column, cell in enumerate(cells[row]) if cell)
        others = [other[column] for position, other in cells.items() if position < row and top.spans(other)]
        if _TOTAL.fullmatch(text) and text not in others and top.numeric and _only_words(cells[row], column, top):
            notes[row] = "a total"
            continue
        lone = _filled(cells[row]) == 1 and top.width > 1
        marked = bool(_NOTE.match(text)) and 2 * sum(bool(_NOTE.match(other)) for other in others) < max(len(others), 1)
        unlike = (column in top.numeric and " " in text) or len(text) > 20 + 2 * max(map(len, others), default=0)
        cut_short = grid.field_counts is not None and grid.field_counts[row] < full_length and text.count(" ") > 2
        if lone:
            is_note = marked or unlike or cut_short or row >= set_off_from
        elif top.holds_values(cells[row]):
            is_note = marked and row >= set_off_from and _filled(cells[row]) < top.width
        else:
            is_note = (marked or unlike) and (row >= set_off_from or (marked and bool(top.numeric)))
        if not is_note or (_is_value(text) and not marked) or text in MISSING:
            break
        notes[row] = "a note below the table"
    return notes


def _only_words(cells: list[str], column: int, top: _Rows) -> bool:
    return all(cells[other] in MISSING for other in top.worded if other != column)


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
    row = int(rows[beyond][0])
    raise InputError(
        f"Row {row + 1:,} has {grid.field_counts[row]} cells, but the header has {length}. A cell probably "
        f"holds the separator {quoted(grid.separator) if grid.separator != chr(9) else '(a tab)'}: put that "
        "cell in double quotes, or give every column a name in the header."
    )


def _named_columns(grid: Grid, labels: list[str], rows: np.ndarray) -> dict[str, int]:
    kept = [i for i, label in enumerate(labels) if label or is_filled(grid.columns[i])[rows].any()]
    names = (" ".join(labels[position].split()) or f"Column {n}" for n, position in enumerate(kept, 1))
    return dict(zip(distinct_names(names), kept, strict=True))
