"""Columns as numbers."""

import numpy as np
import pandas as pd
import pyarrow as pa

from engine._wording import quoted
from engine.errors import InputError
from engine.tables._bounds import without_bounds


def as_numbers(column: pd.Series, *, purpose: str) -> np.ndarray:
    """Floats, with NaN for a blank. A bound such as >1000 counts as its number."""
    if isinstance(column.dtype, pd.StringDtype):  # the reader takes bounds with no exact value beside them for classes
        bare, _ = without_bounds(pa.array(column, pa.string()))
        numbers = pd.to_numeric(pd.Series(bare.to_pandas().array, column.index), errors="coerce")
        if numbers.count() == column.count():
            column = numbers.rename(column.name)
    if column.dtype.kind not in "iufb" and column.notna().any():
        words = column.dropna()[pd.to_numeric(column.dropna(), errors="coerce").isna()]
        if len(words) or column.dtype.kind == "M":
            example = (words if len(words) else column.dropna()).head(1)
            raise InputError(
                f"{quoted(column.name)} must hold numbers to be {purpose}, but row {example.index[0]} holds "
                f"{quoted(example.iloc[0])}. Correct the cell or the column's type, or choose another column."
            )
    numbers = pd.to_numeric(column).to_numpy(float, na_value=np.nan)
    if np.isinf(numbers).any():
        raise InputError(
            f"{quoted(column.name)} is infinite in row {column.index[np.isinf(numbers).argmax()]}. Correct or clear "
            "that cell."
        )
    return numbers


def as_days(column: pd.Series) -> np.ndarray:
    """Dates as days from 1970, with NaN for a blank."""
    return ((column - pd.Timestamp(0, tz=column.dt.tz)) / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)


def is_ordered(column: pd.Series) -> bool:
    return column.dtype.kind in "iufM"
