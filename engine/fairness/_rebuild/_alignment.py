"""Bringing another table's columns into line with the log's."""

import numpy as np
import pandas as pd

from engine._wording import counted, listed, named, quoted
from engine.errors import InputError
from engine.models._encoding import MOST_LEVELS
from engine.tables._labels import as_labels, respelt
from engine.tables._matching import matched
from engine.tables._quantities import as_numbers, is_ordered


def rows_text(rows: pd.Index) -> str:
    return f"{'row' if len(rows) == 1 else 'rows'} {listed(rows[:4], total=len(rows))}"


def comparable(cases: pd.DataFrame, source: str) -> pd.DataFrame:
    """Numbers as floats, and categories as text."""
    columns = {name: _typed(cases[name]) for name in cases}
    return pd.DataFrame({name: _like(own, own, source) for name, own in columns.items()}, cases.index, cases.columns)


def _typed(column: pd.Series) -> pd.Series:
    """Numbers, dates and durations that pandas holds as mere objects would otherwise pass for categories."""
    if column.dtype != object and column.dtype.kind != "m":
        return column
    match pd.api.types.infer_dtype(column):
        case "date" | "datetime":
            return pd.to_datetime(column, utc=True)
        case "timedelta" | "timedelta64":
            return pd.to_timedelta(column).dt.total_seconds()
        case "decimal" | "floating" | "integer" | "mixed-integer-float":
            return column.mask(column.isna(), np.nan).astype(float)
    return column


def too_many_levels(log: pd.DataFrame, source: str) -> list[str]:
    counts = {name: log[name].value_counts() for name in log if not is_ordered(log[name])}
    return [
        f"{source}: {quoted(name)} has {len(own):,} levels, and the rebuild tells only the {MOST_LEVELS} commonest "
        "apart. If it holds numbers or dates, correct its type."
        for name, own in counts.items()
        if own.iloc[MOST_LEVELS:].sum() > len(log) / 10
    ]


def aligned(
    table: pd.DataFrame, log: pd.DataFrame, source: str, *, partial: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    """`table` in the `comparable` log's columns, types and spellings, with notes on levels that the log never had.

    If `partial`, a column that it lacks is blank.
    """
    found = matched(log.columns, table.columns)
    if (missing := [name for name in log if name not in found]) and not (partial and found):
        raise InputError(
            f"{source} lacks {named(missing)}, which the log has; it has {named(table.columns)}. Rename its columns, "
            "or use fewer features."
        )
    blank = pd.Series(np.nan, table.index)
    columns = {name: _like(_typed(table[found[name]]) if name in found else blank, log[name], source) for name in log}
    notes = [
        f"{source}: {quoted(name)} holds {named(unseen.unique(), most=3)} in {rows_text(unseen.index)}, which the log "
        "never does. Check the spelling; if it is right, the rebuild has no decision there to learn from."
        for name, column in columns.items()
        if not is_ordered(log[name]) and len(unseen := column[column.notna() & ~column.isin(log[name].unique())])
    ]
    return pd.DataFrame(columns, table.index, log.columns), notes


def _like(column: pd.Series, model: pd.Series, source: str) -> pd.Series:
    if model.dtype.kind == "M":
        if column.notna().any() and column.dtype.kind != "M":
            example = column.dropna().head(1)
            raise InputError(
                f"{source}: {quoted(column.name)} must hold dates, as in the log, but {rows_text(example.index)} holds "
                f"{quoted(example.iloc[0])}. Correct the cell or the column's type."
            )
        return pd.to_datetime(column, utc=True).dt.tz_convert(None).dt.as_unit("us")
    if is_ordered(model):
        try:
            return pd.Series(as_numbers(column, purpose="a feature, as it is in the log"), column.index)
        except InputError as error:
            raise InputError(f"{source}: {error}") from error
    return respelt(column, as_labels(model).categories)


def left_out(source: str, rows: pd.Index, why: str) -> list[str]:
    """A note, if there are any such rows."""
    return [f"{source}: left out {counted(len(rows), 'row')} {why} ({rows_text(rows)})."] if len(rows) else []
