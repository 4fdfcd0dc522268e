"""Synthetic choice studies."""

import numpy as np
import pandas as pd

from engine.choices import fit_choices

ATTRIBUTES = ["price", "risk", "route"]


def simulated(weights, *, answers=12, alternatives=2, seed=0):
    """Synthetic choices. Each row of `weights` is a person's, for 10 of price, 1 of risk and a pill."""
    rng, count = np.random.default_rng(seed), len(weights) * answers * alternatives
    levels = {"price": [10, 20, 40], "risk": [1, 2, 4], "route": ["injection", "pill"]}
    rows = pd.DataFrame({name: rng.choice(own, count) for name, own in levels.items()})
    features = np.column_stack([rows["price"] / 10, rows["risk"], rows["route"] == "pill"])
    utilities = (features * np.repeat(weights, answers * alternatives, axis=0)).sum(axis=1) + rng.gumbel(size=count)
    picks, numbers = utilities.reshape(-1, alternatives).argmax(axis=1), np.arange(count) // alternatives
    chosen = np.eye(alternatives, dtype=int)[picks].ravel()
    return rows.assign(who=numbers // answers + 1, task=numbers % answers + 1, chosen=chosen)


def fitted(rows, attributes=ATTRIBUTES, **more):
    return fit_choices(rows, respondent="who", task="task", chosen="chosen", attributes=attributes, **more)


def around(mean, spread, people, seed=0):
    return np.array(mean) + spread * np.random.default_rng(seed).standard_normal((people, 3))
