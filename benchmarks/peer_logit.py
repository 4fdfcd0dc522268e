"""The peer for pooled choices: xlogit's mixed logit, with independent normal weights."""

import numpy as np
import pandas as pd
from scipy.special import log_expit, softmax
from xlogit import MixedLogit

from benchmarks.choice_sets import Split

_DRAWS = 4_000


def fit_xlogit(rows: pd.DataFrame, features: pd.DataFrame) -> MixedLogit:
    model, names = MixedLogit(), list(features)
    ids = {"alts": rows["alternative"].to_numpy(object), "ids": rows["choice_id"], "panels": rows["respondent"]}
    model.fit(features, rows["chosen"], names, **ids, randvars=dict.fromkeys(names, "n"), verbose=0, random_state=0)
    return model


def xlogit_values(split: Split) -> np.ndarray:
    """Give each person's weights their mean given that person's answers (Revelt and Train, 2000)."""
    options, values = split.rows[split.attributes], np.empty(len(split.rows))
    features = (options - options.mean()) / options.std()
    means, spreads = np.split(fit_xlogit(split.rows[split.is_given], features[split.is_given]).coeff_, 2)
    draws, matrix = (
        means + spreads * np.random.default_rng(0).standard_normal((_DRAWS, len(means))),
        features.to_numpy(),
    )
    for _, own in split.rows.groupby("respondent"):
        firsts = own.index[split.is_given[own.index]][::2]
        gaps = (matrix[firsts] - matrix[firsts + 1]) * (2 * own.loc[firsts, ["chosen"]].to_numpy() - 1)
        values[own.index] = matrix[own.index] @ (softmax(log_expit(gaps @ draws.T).sum(axis=0)) @ draws)
    return values
