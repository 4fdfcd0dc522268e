"""Checking outcomes and scores."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from engine._wording import counted, listed, named
from engine.errors import InputError


def outcomes_and_scores(y_true: ArrayLike, y_score: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Booleans and floats, matched by position."""
    outcomes, scores = yes_or_no("y_true", y_true, meaning="the event"), _column("y_score", y_score)
    if len(outcomes) != len(scores):
        raise InputError(f"y_true has {len(outcomes):,} rows and y_score {len(scores):,}. Give one score per outcome.")
    numbers = pd.to_numeric(scores, errors="coerce") if scores.dtype.kind not in "mM" else scores.map(lambda _: np.nan)
    values = numbers.to_numpy(float, na_value=np.nan)
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        raise InputError(
            f"y_score must hold finite numbers, but position {bad[0]:,} holds {scores.iloc[bad[0]]!s}. Correct or "
            "drop such rows."
        )
    return outcomes, values


def yes_or_no(name: str, values: ArrayLike, *, meaning: str) -> np.ndarray:
    column = _column(name, values)
    if column.dtype.kind != "b" and not ((column == 0) | (column == 1)).all():
        labels = column.unique()[:6].tolist()
        example = f"{name} >= 0.5" if column.dtype.kind == "f" and len(labels) > 2 else f"{name} == {labels[0]!r}"
        raise InputError(
            f"{name} must be 1 or True for {meaning} and 0 or False otherwise, but it holds {named(labels, most=5)}. "
            f"Say which label is {meaning}, as in {example}."
        )
    return column.to_numpy(bool)


def _column(name: str, values: ArrayLike) -> pd.Series:
    try:
        shape = np.shape(values)
    except ValueError:  # rows of different lengths
        shape = ()
    if len(shape) != 1 or not shape[0]:
        hint = " From predict_proba, pass the event's column." if name == "y_score" and len(shape) == 2 else ""
        raise InputError(f"{name} must be one column with at least one row, but its shape is {shape}.{hint}")
    column = pd.Series(values)
    if len(blanks := np.flatnonzero(column.isna())):
        raise InputError(
            f"{name} has {counted(len(blanks), 'blank')}, at position {listed(blanks[:3], total=len(blanks))}. "
            "Drop those rows from every argument."
        )
    return column
