"""A synthetic model that decides alike for two groups, but whose reasoning wobbles for one."""

import numpy as np
import pandas as pd
from scipy.special import expit

FEATURES = ("Income", "Savings", "Debts", "Postcode index", "Years at address", "Group")
_STEADY, _WOBBLY = "Group A", "Group B"


def _margins(cases: pd.DataFrame) -> np.ndarray:
    return cases[["Debts", "Income", "Savings"]].to_numpy(float) @ [1.2, -0.8, -0.5]


def planted_risks(cases: pd.DataFrame, strength: float = 1) -> np.ndarray:
    """The wobble multiplies the log odds by a positive number, so it never moves a case across 50%."""
    wobble = strength * (cases["Group"] == _WOBBLY).to_numpy() * np.sin(20 * cases["Postcode index"].to_numpy())
    return expit(_margins(cases) * np.exp(wobble))


def synthetic_applicants(count: int, random_state: int = 0) -> pd.DataFrame:
    """In standard deviations. The groups take turns."""
    rng = np.random.default_rng(random_state)
    cases = pd.DataFrame(rng.standard_normal((count, 5)).round(3), columns=FEATURES[:5])
    defaulted = np.where(rng.random(count) < expit(_margins(cases)), "yes", "no")
    return cases.assign(Group=np.resize([_STEADY, _WOBBLY], count), Defaulted=defaulted)


def twins(count: int) -> pd.DataFrame:
    """The same applicants in both groups, so every gap in the decisions is exactly 0."""
    cases = synthetic_applicants(count)
    both = pd.concat([cases.assign(Group=_STEADY), cases.assign(Group=_WOBBLY)], ignore_index=True)
    return both.assign(Risk=planted_risks(both))
