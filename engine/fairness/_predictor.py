"""A model as the explainers call it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.fairness._coding import Coding


@dataclass(frozen=True, eq=False)
class Predictor:
    """In two steps, so that rows are encoded once however often SHAP mixes them."""

    embed: Callable[[np.ndarray], np.ndarray]  # coded rows, to the columns that the model reads
    owners: np.ndarray  # the feature that each of those columns comes from
    predict: Callable[[np.ndarray], np.ndarray]  # those columns, to the probability of the event

    @classmethod
    def of_function(cls, predict: Callable[[pd.DataFrame], object], coding: Coding) -> "Predictor":
        def checked(matrix: np.ndarray) -> np.ndarray:
            return probabilities(predict(coding.decoded(matrix)), len(matrix))

        return cls(np.asarray, np.arange(len(coding.names)), checked)

    def __call__(self, coded: np.ndarray) -> np.ndarray:
        return self.predict(self.embed(coded))


def probabilities(output: object, rows: int) -> np.ndarray:
    values = np.asarray(output)
    if values.shape not in ((rows,), (rows, 1)) or values.dtype.kind not in "fiub":
        raise InputError(
            f"The model must give one probability for each row, but for {rows:,} rows it gave {values.dtype} values "
            f"of shape {values.shape}. From predict_proba, return the event's column."
        )
    values = values.astype(float).ravel()
    if len(wrong := values[~((values >= 0) & (values <= 1))]):
        cause = "Check how it treats blanks" if np.isnan(wrong[0]) else "Give probabilities, not points or log odds"
        raise InputError(f"The model must give finite probabilities from 0 to 1, but it gave {wrong[0]:g}. {cause}.")
    return values
