"""Checks on a set-up before anything is fitted. They never look at a test row."""

from dataclasses import replace

import numpy as np
import pandas as pd

from engine.costs._sweep import Sweep
from engine.models._leaks import goes_with, leak_signs, strengths
from engine.policies._analysis import assign_roles
from engine.policies._guesses import rival_outcomes, shares_a_word
from engine.policies._recipe import Recipe, Role, ScoreColumn
from engine.policies._rows import Rows
from engine.policies._scorers import column_scores
from engine.tables._table import Table

_CLEARLY_BELOW_CHANCE = 0.3  # an AUC that is worth a warning however few the rows


def _visible_rows(frame: pd.DataFrame, recipe: Recipe) -> Rows:
    rows, roles = assign_roles(frame, recipe)
    return rows.at(roles != Role.TEST)


def looks_reversed(frame: pd.DataFrame, recipe: Recipe, column: ScoreColumn) -> bool:
    rows = _visible_rows(frame, replace(recipe, columns=(column,)))
    auc = Sweep.of(rows.events, column_scores(column, frame)[rows.positions]).auc
    return auc.high < 0.5 or auc.value < _CLEARLY_BELOW_CHANCE


def _first_rows(frame: pd.DataFrame, recipe: Recipe, names: list[str]) -> tuple[pd.DataFrame, np.ndarray]:
    rows = _visible_rows(frame, recipe)
    rows = rows.at(np.sort(np.unique(rows.units, return_index=True)[1]))  # an id's rows would vouch for each other
    return frame[names].iloc[rows.positions], rows.events


def suspect_features(table: Table, recipe: Recipe, names: list[str]) -> dict[str, str]:
    frame, events = _first_rows(table.frame, recipe, names)
    rivals = [
        name
        for name in rival_outcomes(table, recipe.outcome.column)
        if name in names and shares_a_word(name, recipe.outcome.column) and goes_with(frame[name], events)
    ]
    return dict.fromkeys(rivals, "is named like the outcome, and mostly goes with it") | leak_signs(frame, events)


def feature_strengths(table: Table, recipe: Recipe, names: list[str]) -> dict[str, float]:
    return strengths(*_first_rows(table.frame, recipe, names))
