"""The scores of a set-up: brought in columns, trained here, or both."""

from dataclasses import replace

import streamlit as st

from engine._wording import quoted
from engine.models._training import MODEL_NAMES
from engine.policies._guesses import likely_features, likely_scale, likely_scores, number_columns
from engine.policies._recipe import Learner, Recipe, Scale, ScoreColumn
from engine.policies._screening import looks_reversed, suspect_features
from pages.parts.choices import lasting_multiselect
from pages.parts.memory import remembered
from pages.parts.table_step import ChosenTable
from pages.parts.text import plain

_SCALES: dict[Scale, str] = {
    "probability": "Probabilities, 0 to 1",
    "percent": "Percentages, 0 to 100",
    "points": "Points or a measurement",
    "margin": "Margins or log odds",
}
_WAYS = {True: "A higher risk of the event", False: "A lower risk (such as survival)"}


def draw(chosen: ChosenTable, recipe: Recipe, before: Recipe | None) -> Recipe:
    table, key = chosen.table, chosen.source
    taken = {recipe.outcome.column, recipe.split.column, *(vars(recipe.ids).values() if recipe.ids else ())}
    guess = remembered(
        "scores", (chosen.identity, recipe.outcome.column), lambda: likely_scores(table, recipe.outcome.column)
    )
    learners = {name: Learner(kind) for kind, name in MODEL_NAMES.items()} | {
        each.name: each for each in (before.learners if before else ())
    }
    left, right = st.columns(2, gap="medium")
    with left:
        names = lasting_multiselect(
            "Scores that the table already has",
            [name for name in number_columns(table) if name not in taken],
            default=[column.name for column in before.columns] if before else guess,
            key=f"scores-{key}",
            help="Choose several to compare them. A row that lacks any of them is left out.",
        )
    with right:
        default = [each.name for each in before.learners] if before else []
        trained = lasting_multiselect("Or models to train here", list(learners), default=default, key=f"models-{key}")
    known = {column.name: column for column in before.columns} if before else {}
    columns = tuple(
        _column(chosen, recipe, known.get(name) or ScoreColumn(name, likely_scale(table, name))) for name in names
    )
    features = _features(chosen, recipe, [name for name in table.frame if name not in taken], before) if trained else []
    return replace(
        recipe, columns=columns, learners=tuple(learners[name] for name in trained), features=tuple(features)
    )


def _column(chosen: ChosenTable, recipe: Recipe, guess: ScoreColumn) -> ScoreColumn:
    name, key, scales = guess.name, f"{chosen.source}-{guess.name}", list(_SCALES)
    left, right = st.columns(2, gap="medium")
    scale = left.selectbox(
        f"**{plain(name)}** holds", scales, scales.index(guess.scale), _SCALES.__getitem__, f"scale-{key}"
    )
    rises = right.radio(
        f"A higher **{plain(name)}** means",
        list(_WAYS),
        int(not guess.rises),
        _WAYS.__getitem__,
        f"way-{key}",
        horizontal=True,
    )
    column = ScoreColumn(name, scale, rises)
    inputs = chosen.identity, recipe.outcome, recipe.ids, recipe.split, column
    if remembered(f"reversed-{name}", inputs, lambda: looks_reversed(chosen.table.frame, recipe, column)):
        st.warning(
            f"{plain(quoted(name))} looks reversed: cases with the event mostly have {'lower' if rises else 'higher'} "
            f"values. Choose **{_WAYS[not rises]}**, or check which label is the event."
        )
    return column


def _features(chosen: ChosenTable, recipe: Recipe, offered: list[str], before: Recipe | None) -> list[str]:
    table = chosen.table
    with st.spinner("Checking the features…"):
        inputs = chosen.identity, recipe.outcome, recipe.ids, recipe.split
        suspects = remembered("suspects", inputs, lambda: suspect_features(table.frame, recipe, offered))
    usual = [name for name in likely_features(table) if name not in suspects]
    features = lasting_multiselect(
        "Features to learn from: only what is known at the time of the decision",
        offered,
        default=before.features if before and before.features else usual,
        key=f"features-{chosen.source}",
    )
    if suspects:
        lines = [
            f"- {plain(quoted(name))} {plain(sign)}. {'**In use.**' if name in features else 'Left out.'}"
            for name, sign in suspects.items()
        ]
        st.warning(
            "These look as if they were recorded after the outcome. Other leaks may not show.\n" + "\n".join(lines)
        )
    return features
