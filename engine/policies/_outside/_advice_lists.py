"""Advice that comes as a list, with a feature's name and its new value on each line."""

import re

import pandas as pd

from engine._wording import named
from engine.errors import InputError
from engine.fairness._rebuild._alignment import left_out
from engine.tables._matching import folded, matched


def one_row_each(
    table: pd.DataFrame, ids: pd.Series, log: pd.DataFrame, source: str
) -> tuple[pd.DataFrame, pd.Series, list[str]]:
    """With the rows' ids, and notes. A table that is no such list comes back as it is."""
    known = [folded(name) for name in log]
    naming = [] if matched(log, table) else [name for name in table if table[name].map(folded).isin(known).mean() > 0.5]
    if not naming:
        return table, ids, []
    options = [name for name in table if re.match(r"option|alternative|piece|plan", folded(name))][:1]
    rest = [name for name in table if name not in (naming[0], *options)]
    new = (
        rest if len(rest) == 1 else [name for name in rest if re.match(r"new|to$|required|needed|target", folded(name))]
    )
    if len(new) != 1:
        raise InputError(
            f"{source} lists a feature on each line, but which of {named(rest)} holds its new value is not clear. "
            "Name that column “New value”."
        )
    features, values = table[naming[0]].map(folded), table[new[0]]
    pieces = table.groupby([ids, *options], dropna=False).ngroup()
    lines = pd.DataFrame({"row": _first_rows(pieces, features), "name": features, "value": values})
    wide = lines.pivot(index="row", columns="name", values="value")
    why = "without a new value; if they hold words among numbers, change that column's type to text"
    notes = left_out(source, table.index[values.isna()], why)
    if len(wide) < len(table) and not options:
        notes.append(
            f"{source}: a case's lines are taken as changes that are all needed. If they are alternatives, number them "
            "in a column “Option”."
        )
    return wide, ids[wide.index], notes


def _first_rows(pieces: pd.Series, features: pd.Series) -> list[object]:
    """Of each line's piece of advice. A feature that comes again for the same id begins another piece."""
    open_pieces: dict[int, tuple[object, set[str]]] = {}
    found = []
    for row, case, feature in zip(pieces.index, pieces, features, strict=True):
        if case not in open_pieces or feature in open_pieces[case][1]:
            open_pieces[case] = row, set()
        open_pieces[case][1].add(feature)
        found.append(open_pieces[case][0])
    return found
