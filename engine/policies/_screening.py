"""Checks on a set-up before anything is fitted. They never look at a test row."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.costs._sweep import Sweep
from engine.models._ids import id_columns, units_of
from engine.models._leaks import goes_with, leak_signs, strengths
from engine.policies._analysis import assign_roles, with_found_ids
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


@dataclass(frozen=True)
class Screening:
    """What a model may learn from, and which of that looks like a leak."""

    offered: list[str]
    usual: list[str]  # without suspects, free text and dates
    suspects: dict[str, str]  # with the reason
    strengths: dict[str, float]  # the AUC by itself, the highest first


def screen_features(table: Table, recipe: Recipe) -> Screening:
    """Check the columns that could be features of a model of the recipe's outcome. Ids are not offered."""
    rows, outcome = _visible_rows(table.frame, recipe), recipe.outcome.column
    rows = rows.at(np.sort(np.unique(rows.units, return_index=True)[1]))  # an id's rows would vouch for each other
    taken = with_found_ids(recipe, id_columns(table)).reserved_columns
    frame = table.frame[[name for name in table.frame if name not in taken]].iloc[rows.positions]
    rivals = [
        name
        for name in rival_outcomes(table, outcome)
        if name in frame and shares_a_word(name, outcome) and goes_with(frame[name], rows.events)
    ]
    return _screened(
        table, frame, rows.events, dict.fromkeys(rivals, "is named like the outcome, and mostly goes with it")
    )


def screen_class_features(table: Table, truth: str, classes: np.ndarray) -> Screening:
    """The same for a model of several classes, which are numbered by row, with -1 for a blank."""
    taken, units = {truth, *id_columns(table)}, units_of(table)
    known = np.flatnonzero(classes >= 0)
    rows = known[np.sort(np.unique(units[known], return_index=True)[1])]
    frame = table.frame[[name for name in table.frame if name not in taken]].iloc[rows]
    return _screened(table, frame, classes[rows], {})


def _screened(table: Table, frame: pd.DataFrame, labels: np.ndarray, suspects: dict[str, str]) -> Screening:
    suspects = suspects | leak_signs(frame, labels)
    usual = [name for name in frame if table.kinds[name] in ("number", "category") and name not in suspects]
    return Screening(list(frame), usual, suspects, strengths(frame, labels))
