"""Advice that comes as a list, with a feature's name and its new value on each line."""

import pandas as pd

from engine.fairness._rebuild._alignment import left_out
from engine.tables._labels import folded, matched


def one_row_each(
    table: pd.DataFrame, ids: pd.Series, log: pd.DataFrame, source: str
) -> tuple[pd.DataFrame, pd.Series, list[str]]:
    """With the rows' ids, and notes. A table that is no such list comes back as it is."""
    if len(table.columns) != 2 or matched(log, table):
        return table, ids, []
    for names, values in (table.columns, table.columns[::-1]):
        features = table[names].map(folded)
        if features.isin(map(folded, log)).mean() <= 0.5:
            continue
        # A feature that comes again for the same id begins another piece of advice.
        piece = table.groupby([ids, features], dropna=False).cumcount()
        first_row = table.index.to_series().groupby([ids, piece], dropna=False).transform("first")
        lines = pd.DataFrame({"row": first_row, "name": features, "value": table[values]})
        wide = lines.pivot(index="row", columns="name", values="value")
        why = "without a new value; if they hold words among numbers, change that column's type to text"
        return wide, ids[wide.index], left_out(source, table.index[table[values].isna()], why)
    return table, ids, []
