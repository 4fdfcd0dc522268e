"""Synthetic cohorts whose true outcomes are known, for the benchmarks of validation. The horizon is 1."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit


def cohort(
    count: int, rng: np.random.Generator, *, censoring: str = "at random", competing: bool = False
) -> pd.DataFrame:
    """Draw cases with a miscalibrated `risk` and a noisier `rival`. About 40% are censored before the horizon.

    `censoring` is "at random", "by score" or "by group". The group's risk is higher, by more than the score knows.
    """
    frailty, group = rng.normal(size=count), rng.random(count) < 0.4
    events = rng.exponential(1 / (0.25 * np.exp(frailty + 0.7 * group)))
    rivals = rng.exponential(4, count) if competing else np.full(count, np.inf)
    rates = {"at random": 0.68, "by score": 0.68 * np.exp(0.5 * frailty), "by group": np.where(group, 1.5, 0.35)}
    leaving = rng.exponential(1 / np.asarray(rates[censoring]), count)
    ends, risks = (
        np.array([leaving, events, rivals]),
        expit(0.2 + 1.2 * logit(-np.expm1(-0.3 * np.exp(np.minimum(frailty + 0.3 * group, 4))))),
    )
    columns = {"status": ends.argmin(axis=0), "time": ends.min(axis=0), "truth": (events <= 1) & (events < rivals)}
    return pd.DataFrame(
        columns | {"group": group, "risk": risks, "rival": expit(logit(risks) + rng.normal(0, 0.8, count))}
    )


def censored_share(cases: pd.DataFrame) -> float:
    return float(((cases["status"] == 0) & (cases["time"] < 1)).mean())
