"""Checking outcomes and scores."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from engine._wording import counted, listed, named
from engine.errors import InputError


def outcomes_and_scores(y_true: ArrayLike, y_score: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Booleans and floats, matched by position."""
    outcomes, scores = _column("y_true", y_true), _column("y_score", y_score)
    if len(outcomes) != len(scores):
        raise InputError(f"y_true has {len(outcomes):,} rows and y_score {len(scores):,}. Give one score per outcome.")
    if not outcomes.isin([0, 1]).all() and outcomes.dtype.kind != "b":
        labels = outcomes.unique()[:6].tolist()
        raise InputError(
            f"y_true must be 1 or True for the event and 0 or False otherwise, but it holds {named(labels, most=5)}. "
            f"Say which label is the event, as in y_true == {labels[0]!r}."
        )
    numbers = pd.to_numeric(scores, errors="coerce") if scores.dtype.kind not in "mM" else scores.map(lambda _: np.nan)
    values = numbers.to_numpy(float, na_value=np.nan)
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        raise InputError(
            f"y_score must hold finite numbers, but position {bad[0]:,} holds {scores.iloc[bad[0]]!s}. Correct or "
            "drop such rows."
        )
    return outcomes.to_numpy(bool), values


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
            "Drop those rows from both y_true and y_score."
        )
    return column
