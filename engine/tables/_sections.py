"""Finding the section titles, subtotals and notes that stand between rows of data."""

import re

import numpy as np
import pyarrow.compute as pc

from engine.tables._footer import NOTE
from engine.tables._grid import Grid, any_filled, is_filled
from engine.tables._header import TopRows, is_blank, is_value

_MOST_TITLES = 2_000
_CELLS_COMPARED = 200
_SUBTOTAL = re.compile(r"(sub[ -]?)?total\b|.* (sub[ -]?)?total:?$", re.IGNORECASE)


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
