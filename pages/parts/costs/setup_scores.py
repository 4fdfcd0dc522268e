"""The scores of a set-up: brought in columns, trained here, or both."""

from dataclasses import replace

import streamlit as st

from engine._wording import quoted
from engine.models._training import MODEL_NAMES
from engine.policies._column_kinds import number_columns
from engine.policies._guesses import likely_scale, likely_scores
from engine.policies._recipe import Learner, Recipe, Scale, ScoreColumn
from engine.policies._screening import looks_reversed
from pages.parts.choices import kept, lasting_multiselect
from pages.parts.features import ask_features
from pages.parts.memory import remembered
from pages.parts.tables.chosen import ChosenTable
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
    taken = recipe.reserved_columns
    guess = remembered(
        "scores", (chosen.identity, recipe.outcome.column), lambda: likely_scores(table, recipe.outcome.column)
    )
    learners = {name: Learner(kind) for kind, name in MODEL_NAMES.items()} | {
        each.name: each for each in (before.trainable if before else ())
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
        default = [each.name for each in before.trainable] if before else [] if guess else [MODEL_NAMES["logistic"]]
        trained = lasting_multiselect("Or models to train here", list(learners), default=default, key=f"models-{key}")
    known = {column.name: column for column in before.columns} if before else {}
    columns = tuple(ask_about_score(chosen, recipe, name, known.get(name)) for name in names)
    features = ask_features(chosen, recipe, before.features if before else ()) if trained else []
    return replace(
        recipe, columns=columns, learners=tuple(learners[name] for name in trained), features=tuple(features)
    )


def ask_about_score(
    chosen: ChosenTable, recipe: Recipe | None, name: str, known: ScoreColumn | None = None
) -> ScoreColumn:
    """Without a recipe there is no outcome to check its direction by."""
    key, scales = f"{chosen.source}-{name}", list(_SCALES)
    left, right = st.columns(2, gap="medium")
    first = scales.index(known.scale if known else likely_scale(chosen.table, name))
    scale = left.selectbox(f"**{plain(name)}** holds", scales, first, _SCALES.__getitem__, **kept(f"scale-{key}"))

    def is_reversed(rises: bool) -> bool:
        if recipe is None:
            return False
        column = ScoreColumn(name, scale, rises)
        inputs = chosen.identity, recipe.what_draws_the_test, column
        return remembered(
            f"reversed-{name}-{rises}", inputs, lambda: looks_reversed(chosen.table.frame, recipe, column)
        )

    guess = known.rises if known else not is_reversed(True)
    rises = right.radio(
        f"A higher **{plain(name)}** means",
        list(_WAYS),
        int(not guess),
        _WAYS.__getitem__,
        horizontal=True,
        **kept(f"way-{key}-{guess}"),
    )
    if is_reversed(rises):
        st.warning(
            f"{plain(quoted(name))} looks reversed: cases with the event mostly have {'lower' if rises else 'higher'} "
            f"values. Choose **{_WAYS[not rises]}**, or check which label is the event."
        )
    elif not (rises or known):
        st.info(
            f"Cases with the event mostly have a lower {plain(quoted(name))}, so low values will be flagged. If that "
            "surprises you, check which label is the event."
        )
    return ScoreColumn(name, scale, rises)
