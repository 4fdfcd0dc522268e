"""Which rows hold data, and why the others do not: titles, section rows, totals and notes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import InputError
from engine.tables._grid import Grid, any_filled, as_mask, is_filled
from engine.tables._header import Reason, TopRows, filled_count, is_blank, is_value, read_header
from engine.tables._missing import MISSING
from engine.tables._numbers import parse_numbers
from engine.wording import distinct_names, quoted

_MOST_NOTES = 40
_BELOW = "a note below the table"
_ROWS_COMPARED = 2 * _MOST_NOTES
_SUMMARY = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|sum|gesamt|summe|totaal|totale|(?P<centre>average|mean|median|moyenne))"
    r"( ?\(.*\))?\s*:?",
    re.IGNORECASE,
)
NOTE = re.compile(
    r"[*#†©]+ ?[^\d\s]|\(?\d+ (rows?|records?)\b|((foot)?notes?|sources?|key|nb)\b ?[:\d]|end of (report|file|data)\b"
    r"|(generated|exported|printed|downloaded|prepared|created|(last )?updated)(:| (on|by|at|from)\b)",
    re.IGNORECASE,
)
_MOST_TITLES = 2_000
_CELLS_COMPARED = 200
_SUBTOTAL = re.compile(r"(sub[ -]?)?total\b|.* (sub[ -]?)?total:?$", re.IGNORECASE)
_ROWS_SEARCHED = 100


def rows_below_table(grid: Grid, rows: np.ndarray, top: TopRows) -> dict[int, str]:
    """The run of such rows at the end, each with what it is taken for."""
    last = rows[-_ROWS_COMPARED:]
    cells = dict(zip(last.tolist(), grid.rows(last), strict=True))
    gaps = [below for above, below in pairwise(cells) if below > above + 1]
    full = [row for row in cells if _is_full(cells[row], top)]
    # A blank row sets notes off only in a table that is not double-spaced.
    if len(set(gaps).intersection(full)) >= max(2, len(full) / 3):
        gaps = []
    first_set_off = min(gaps, default=len(grid))
    found: dict[int, str] = {}
    unsure: list[int] = []  # scraps that count as notes only if there is a note, a total or a blank row above them
    for row in list(cells)[:0:-1][:_MOST_NOTES]:
        above = [other for position, other in cells.items() if position < row and top.spans(other)]
        is_short = grid.field_counts is not None and grid.field_counts[row] < grid.field_counts[last].max()
        is_scrap = bool(full) and top.width > 1 and row not in full
        if _is_summary(cells[row], above, top, sees_all=len(rows) == len(last)):
            why = "a total"
        elif _is_note(cells[row], above, top, is_set_off=row >= first_set_off, is_short=is_short) or (
            is_scrap and row in gaps and _is_out_of_place(cells[row], above, top)
        ):
            why = _BELOW
        elif is_scrap and (not top.spans(cells[row]) or _is_out_of_place(cells[row], above, top)):
            unsure.append(row)
            continue
        else:
            break
        found |= dict.fromkeys(unsure, _BELOW) | {row: why}
        unsure = []
    return found


def _is_full(cells: list[str], top: TopRows) -> bool:
    return top.spans(cells) and (top.holds_values(cells) or not top.numeric)


def _is_out_of_place(cells: list[str], above: list[list[str]], top: TopRows) -> bool:
    """Whether the row has words among numbers, or lacks the first cell that every row of data has."""
    if any(not is_blank(cells[column]) and not is_value(cells[column]) for column in top.numeric):
        return True
    return bool(above) and _first_cell(cells)[0] > max(_first_cell(other)[0] for other in above)


def _first_cell(cells: list[str]) -> tuple[int, str]:
    return next((column, cell) for column, cell in enumerate(cells) if cell)


def _is_summary(cells: list[str], above: list[list[str]], top: TopRows, *, sees_all: bool) -> bool:
    column, label = _first_cell(cells)
    kind = _SUMMARY.fullmatch(label)
    if not kind or not top.numeric or any(other[column] == label for other in above):
        return False
    if other_words := [cells[other] for other in top.worded if other != column]:
        return MISSING.issuperset(other_words)
    # "Total" is also a brand and "Average" a grade, so with nothing else to go by the numbers must fit.
    body = [other for other in above if not _SUMMARY.fullmatch(other[column])]
    columns = [[row[i] for row in (*body, cells) if row[i]] for i in top.numeric if cells[i] and i != column]
    return not sees_all or not columns or any(_sums_up(each, is_centre=bool(kind["centre"])) for each in columns)


def _sums_up(cells: list[str], *, is_centre: bool) -> bool:
    for values in parse_numbers(pa.array(cells, pa.string())).by_mark.values():
        body, last = values[:-1][~np.isnan(values[:-1])], values[-1]
        if len(body) and is_centre and np.isclose(last, [body.mean(), np.median(body)], rtol=0.02).any():
            return True
        if len(body) and not is_centre and (last > body.max() or np.isclose(last, body.sum(), rtol=0.02)):
            return True
    return False


def _is_note(cells: list[str], above: list[list[str]], top: TopRows, *, is_set_off: bool, is_short: bool) -> bool:
    column, text = _first_cell(cells)
    others = [other[column] for other in above]
    is_marked = bool(NOTE.match(text)) and 2 * sum(bool(NOTE.match(other)) for other in others) < max(len(others), 1)
    if text in MISSING or (is_value(text) and not is_marked):
        return False
    is_unlike = (column in top.numeric and " " in text) or len(text) > 20 + 2 * max(map(len, others), default=0)
    if filled_count(cells) == 1 and top.width > 1:  # a lone cell may also be an option with only a name
        is_unlike |= top.width > 2 and _is_out_of_place(cells, above, top)
        return is_marked or is_unlike or is_set_off or (is_short and text.count(" ") > 2)
    if top.holds_values(cells):  # such as "Exported on:, 1 May 2024"
        return is_marked and is_set_off
    return (is_set_off and (is_marked or is_unlike)) or (is_marked and bool(top.numeric))


def rows_between_data(grid: Grid, rows: np.ndarray, top: TopRows) -> dict[int, str]:
    """Such rows, each with what it is taken for.

    A row with only its first cell may also be a case of which nothing is known, so it needs a further sign.
    """
    if top.width < 2 or not top.numeric:
        return {}
    column = next((i for i, cells in enumerate(grid.columns) if is_filled(cells)[rows].any()), 0)
    is_alone = ~any_filled(grid.columns[column + 1 :], len(grid))[rows]
    if not 0 < is_alone.sum() <= min(_MOST_TITLES, len(rows) / 2):
        return {}
    cells = grid.columns[column]
    data = cells.take(rows[~is_alone])
    usual = data[:_CELLS_COMPARED].to_pylist()
    shapes, longest = set(map(_shape, usual)), max(map(len, usual))
    places = np.flatnonzero(is_alone[:-1])
    texts = cells.take(rows[places])
    recurs = pc.is_in(texts, data).to_pylist()
    alone = {
        int(place): text
        for place, text, is_level in zip(places, texts.to_pylist(), recurs, strict=True)
        if not (is_level or is_blank(text) or is_value(text) or _shape(text) in shapes)
    }
    has_no_gap = np.diff(rows, prepend=rows[0] - 1) == 1
    heads = [place for place in alone if not is_alone[place + 1]]
    starts_with_title = 0 in alone and len(heads) > 1 and top.width > 2
    found: dict[int, str] = {}
    for place, text in alone.items():
        if NOTE.match(text) or len(text) > 20 + 2 * longest:
            found[int(rows[place])] = "a note among the rows"
        elif (
            starts_with_title
            or column in top.numeric
            or text.endswith(":")
            or (not has_no_gap[place] and has_no_gap[~is_alone].all())
            or (text.isupper() and len(text) > 4 and not any(map(str.isupper, usual)))
        ):
            found[int(rows[place])] = "a section title"
    titles = [place for place in alone if found.get(rows[place]) == "a section title"]
    for row in rows[[place - 1 for place in titles if place] + [-1]].tolist() if titles else ():
        if _SUBTOTAL.match(cells[row].as_py()):
            found[row] = "a total"
    return found


def _shape(text: str) -> str:
    """What ids such as P001 and P002 have in common."""
    return re.sub("[0-9]+", "0", text)


@dataclass(frozen=True)
class Layout:
    header: int | None
    rows: np.ndarray
    columns: dict[str, int]  # name -> position in the grid
    left_out: dict[int, Reason]  # blank rows are only counted
    blank_rows: int
    units: dict[str, str]

    def count_among(self, rows: Sequence[int]) -> int:
        """Count those of some rows that hold data."""
        # The data rows are sorted. np.isin would hash them all first, which takes seconds in a large table.
        return int((np.searchsorted(self.rows, rows, "right") - np.searchsorted(self.rows, rows)).sum())


def find_layout(grid: Grid, *, header_row: int | None = None, last_row: int | None = None) -> Layout:
    """Find the header and the rows of data.

    `header_row` and `last_row` count from 1, as a spreadsheet does; header row 0 means that there is none.
    """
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
