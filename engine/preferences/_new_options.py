"""Fitting a second table to the columns of the first."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from engine._wording import named, quoted
from engine.errors import InputError
from engine.preferences._options import MAX_OPTIONS, check_count, tidied
from engine.preferences._scales import as_levels
from engine.preferences._space import Space
from engine.tables._downloads import undefused
from engine.tables._matching import matched
from engine.tables._new_rows import check_units, why_unusable
from engine.tables._quantities import is_ordered


def conformed(new: pd.DataFrame, original: pd.DataFrame) -> pd.DataFrame:
    """The columns of `original`, taken from `new`, with its spellings of names and levels."""
    if not isinstance(new, pd.DataFrame) or not len(new):
        raise InputError("The new options must be a DataFrame with at least one row.")
    if len(new) > MAX_OPTIONS:
        check_count(len(new))
    new = tidied(new).rename(columns=undefused)
    names = matched(original.columns, new.columns)
    if missing := [name for name in original if name not in names]:
        raise InputError(
            f"The new options lack {named(missing)}; they have {named(new.columns)}. Add or rename those columns."
        )
    columns = {name: _conformed_column(new[names[name]], original[name]).array for name in original}
    return pd.DataFrame(columns, index=new.index)


def _conformed_column(column: pd.Series, original: pd.Series) -> pd.Series:
    if not is_ordered(original):
        levels = as_levels(column).map(undefused)
        return levels.replace(matched(levels.unique(), as_levels(original).unique()))
    if column.isna().all():
        return pd.Series(float("nan"), index=column.index)
    dated = original.dtype.kind == "M"
    if is_ordered(column) and (column.dtype.kind == "M") == dated:
        return column
    unreadable = column.dropna() if dated else column[pd.to_numeric(column, errors="coerce").isna()].dropna()
    example = unreadable if len(unreadable) else column.dropna()
    raise InputError(
        f"{quoted(column.name)} must hold {'dates' if dated else 'numbers'}, as in the first table, but it holds "
        f"{quoted(example.iloc[0])}. Correct the cell or the column's type."
    )


def why_not_scored(options: pd.DataFrame, space: Space, units: Mapping[str, str] | None) -> np.ndarray:
    """For each new option, why it cannot be scored, or "". Options in other units are refused."""
    known = space.known_values
    new = conformed(options, known)
    units = options.attrs.get("units", {}) if units is None else units
    check_units(units, {name: space.units.get(name, "") for name in known})
    in_percent = [name for name in known if space.units.get(name) == "%" and not matched([name], units)]
    # A new level is averaged over the known ones, and its interval shows that.
    return why_unusable(new, known, in_percent=in_percent, takes_new_levels=True)
