"""A synthetic choice study about treatments, with three segments and a few careless respondents."""

from dataclasses import replace

import numpy as np
import pandas as pd

from engine.simulators._samples import synthetic_table
from engine.tables import Table

_PEOPLE, _TASKS, _CARELESS = 240, 12, 12
_LEVELS = {
    "Chance of relief": [30, 50, 70],
    "Risk of serious infection": [1, 3, 6],
    "Monthly cost": [20, 60, 120],
    "Taken as": [0, 1, 2],
}
_UNITS = {"Chance of relief": "%", "Risk of serious infection": "%", "Monthly cost": "€"}
_ROUTES = np.array(["a daily pill", "a weekly injection", "a monthly infusion"])
_SHARES = [0.45, 0.33, 0.22]
_WEIGHTS = np.array([[2.2, -0.5, -0.4, -0.2], [0.6, -2.2, -0.3, -0.3], [0.5, -0.4, -1.9, -0.9]])  # by segment


def treatment_choices() -> Table:
    rng, rows = np.random.default_rng(0), 2 * _PEOPLE * _TASKS
    person, segments = np.arange(rows) // (2 * _TASKS), rng.choice(3, _PEOPLE, p=_SHARES)
    options = pd.DataFrame({name: rng.choice(levels, rows) for name, levels in _LEVELS.items()})
    weights = _WEIGHTS[segments] + rng.normal(0, 0.25, (_PEOPLE, len(_LEVELS)))
    utilities = (options / options.std() * weights[person]).sum(axis=1).to_numpy() + rng.gumbel(size=rows)
    picks = np.where(person[::2] < _PEOPLE - _CARELESS, utilities.reshape(-1, 2).argmax(axis=1), 0)
    is_severe = rng.random(_PEOPLE) < np.array([0.7, 0.3, 0.3])[segments]
    design = {
        "Respondent": person + 1,
        "Task": np.arange(rows) // 2 % _TASKS + 1,
        "Chosen": np.eye(2, dtype=int)[picks].ravel(),
    }
    traits = {"Taken as": _ROUTES[options["Taken as"]], "Illness": np.where(is_severe, "severe", "mild")[person]}
    table = synthetic_table(pd.concat([pd.DataFrame(design), options.assign(**traits)], axis=1))
    return replace(table, units=_UNITS)
