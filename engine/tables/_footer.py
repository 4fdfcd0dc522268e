"""Finding the totals and notes that end a table."""

import re
from itertools import pairwise

import numpy as np
import pyarrow as pa

from engine.tables._grid import Grid
from engine.tables._header import TopRows, filled_count, is_blank, is_value
from engine.tables._missing import MISSING
from engine.tables._numbers import parse_numbers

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
