"""A table with its scores worked out and its rows given their roles."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

import numpy as np
import pandas as pd

from engine._wording import counted, named, quoted
from engine.errors import InputError
from engine.models._ids import id_columns
from engine.models._splitting import FOLDS, lots, rarer_count
from engine.policies._fitting import Fitted, fit_score, with_fitting_roles
from engine.policies._recipe import Learner, Recipe, Role, ScoreColumn, check_features
from engine.policies._rows import Rows, usable_rows
from engine.policies._sample import Sample
from engine.policies._scorers import Scorer, column_scores
from engine.policies._terms import lacks_a_cost
from engine.tables._labels import as_labels, has_label
from engine.tables._table import Table

FEWEST_TO_TEST = 20  # of the rarer outcome; below that, test rows would tell nothing and be missed
MOST_SCORES = 12
Progress = Callable[[float], object]


@dataclass(frozen=True, eq=False)
class Analysis:
    recipe: Recipe
    table: Table
    rows: Rows
    roles: np.ndarray
    fitted: dict[str, Fitted]  # by the score's name
    _samples: dict[tuple[str, Role], Sample] = field(default_factory=dict, repr=False)

    def score_name(self, wanted: str | None) -> str:
        return wanted if wanted in self.fitted else next(iter(self.fitted))

    def scorer(self, wanted: str | None) -> Scorer:
        return self.fitted[self.score_name(wanted)].scorer

    def sample(self, score: str | None = None, role: Role = Role.CHOOSE) -> Sample:
        name = self.score_name(score)
        if (name, role) not in self._samples:
            fitted, keep = self.fitted[name], self.roles == role
            risks = None if fitted.risks is None else fitted.risks[keep]
            sample = Sample.of(fitted.scorer, self.table.frame, self.rows.at(keep), fitted.scores[keep], risks)
            self._samples[name, role] = sample
        return self._samples[name, role]

    @cached_property
    def role_counts(self) -> dict[Role, int]:
        """Cases, for the roles that have any."""
        counts = np.bincount(self.roles[self.rows.cases()[0]] if self.rows.one_decision else self.roles)
        return {Role(role): int(number) for role, number in enumerate(counts) if number}


def analyse(table: Table, recipe: Recipe, progress: Progress = lambda _: None) -> Analysis:
    recipe = with_found_ids(recipe, id_columns(table))
    check_recipe(recipe)
    rows, roles = assign_roles(table.frame, recipe)
    roles = with_fitting_roles(rows, roles, recipe)
    frame = table.frame.iloc[rows.positions]
    done, fits = count(1), len(recipe.learners) * (1 if (roles == Role.TRAIN).any() else FOLDS + 1)
    sources: list[ScoreColumn | Learner] = [*recipe.columns, *recipe.learners]
    fitted = {
        source.name: fit_score(source, frame, rows, roles, recipe, on_fit=lambda: progress(next(done) / fits))
        for source in sources
    }
    return Analysis(recipe, table, rows, roles, fitted)


def with_found_ids(recipe: Recipe, found: list[str]) -> Recipe:
    """Add the table's ids to a recipe, so that none is learned from and none has rows on both sides of a split."""
    settled = {*recipe.reserved_columns, *recipe.not_ids, *(column.name for column in recipe.columns)}
    return replace(recipe, other_ids=(*recipe.other_ids, *(name for name in found if name not in settled)))


def check_recipe(recipe: Recipe) -> None:
    names = recipe.score_names
    if not names:
        raise InputError("There is no score yet. Choose a column that holds one, or a model to train.")
    if len(names) > MOST_SCORES or len(set(names)) < len(names):
        raise InputError(f"Compare up to {MOST_SCORES} scores, each with a name of its own. These are {named(names)}.")
    if recipe.learners:
        check_features(recipe.features)
    if recipe.outcome.column in (*recipe.features, *(column.name for column in recipe.columns)):
        raise InputError(f"{quoted(recipe.outcome.column)} is the outcome, so it cannot also predict it.")
    if ids := [name for name in recipe.features if name in (*recipe.other_ids, recipe.ids and recipe.ids.column)]:
        raise InputError(
            f"{named(ids)} tells cases apart, and a model that learns from an id only remembers them. Take it out of "
            "the features, or out of the ids if it is none."
        )


def assign_roles(frame: pd.DataFrame, recipe: Recipe) -> tuple[Rows, np.ndarray]:
    """Test rows are drawn before blank scores are dropped, so that choosing other scores leaves them the same."""
    rows, split = usable_rows(frame, recipe.outcome, recipe.ids).kept_together(frame, recipe.other_ids), recipe.split
    roles = np.full(len(frame), Role.CHOOSE, np.int8)
    if split.column:
        rows, roles = _own_roles(frame, rows, recipe, split.column)
    elif rarer_count(rows.units, rows.events) >= FEWEST_TO_TEST:
        drawn = lots(rows.units, rows.events, (recipe.random_state, Role.TEST))
        roles[rows.positions[drawn < split.test_share]] = Role.TEST
    for column in recipe.columns:
        rows = rows.without(np.isnan(column_scores(column, frame))[rows.positions], f"without {quoted(column.name)}")
    for aware in filter(None, (learner.cost_aware for learner in recipe.learners)):
        rows = rows.without(lacks_a_cost(frame, aware.cost_columns)[rows.positions], "without a cost")
    if not (roles[rows.positions] == Role.CHOOSE).any():
        raise InputError("No row is left to choose a threshold on. Keep fewer rows for the test.")
    return rows, roles[rows.positions]


def _own_roles(frame: pd.DataFrame, rows: Rows, recipe: Recipe, column: str) -> tuple[Rows, np.ndarray]:
    roles = np.full(len(frame), -1, np.int8)
    for label, role in recipe.split.roles.items():
        roles[has_label(frame[column], [label])] = role
    rows = rows.without(roles[rows.positions] < 0, f"with no role in {quoted(column)}")
    parts = pd.Series(roles[rows.positions])
    is_divided = parts.groupby(rows.units).transform("nunique").to_numpy() > 1
    for name in (*([recipe.ids.column] if recipe.ids else []), *recipe.other_ids) if is_divided.any() else ():
        ids = pd.Series(as_labels(frame[name].iloc[rows.positions]))[is_divided]
        part_counts = parts[is_divided].groupby(ids, observed=True).nunique()
        if len(divided := part_counts.index[part_counts > 1]):
            raise InputError(
                f"{quoted(column)} puts the rows of {counted(len(divided), 'id')} of {quoted(name)} in different parts "
                f"({named(divided, most=3)}), so the test would not be fair. Give all rows of an id one part, or let "
                "Weighpoint split the rows."
            )
    if not (roles[rows.positions] == Role.CHOOSE).any():
        roles[roles == Role.TRAIN] = Role.CHOOSE
    elif not recipe.learners:
        rows = rows.without(roles[rows.positions] == Role.TRAIN, "marked for training")
    return rows, roles
