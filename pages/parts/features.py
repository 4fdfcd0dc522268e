"""Asking what a model may learn from."""

from collections.abc import Collection, Sequence

import streamlit as st

from engine._wording import listed, quoted
from engine.policies._guesses import likely_features
from engine.policies._recipe import Recipe
from engine.policies._screening import feature_strengths, suspect_features
from pages.parts.choices import lasting_multiselect
from pages.parts.memory import remembered
from pages.parts.tables.chosen import ChosenTable
from pages.parts.text import plain

_STRONGEST = 6


def ask_features(
    chosen: ChosenTable, recipe: Recipe, before: Sequence[str], *, shunned: Collection[str] = ()
) -> list[str]:
    """At first those `before`, or else all that look usable; in both cases without the `shunned`."""
    table = chosen.table
    offered = [name for name in table.frame if name not in recipe.reserved_columns]
    with st.spinner("Checking the features…"):
        inputs = chosen.identity, recipe.outcome, recipe.ids, recipe.split
        suspects = remembered("suspects", inputs, lambda: suspect_features(table, recipe, offered))
        strongest = remembered("strengths", inputs, lambda: feature_strengths(table, recipe, offered))
    usual = before or [name for name in likely_features(table) if name not in suspects]
    features = lasting_multiselect(
        "Features to learn from: only what is known at the time of the decision",
        offered,
        default=[name for name in usual if name not in shunned],
        key=f"features-{chosen.source}",
    )
    if suspects:
        lines = [
            f"- {plain(quoted(name))} {plain(sign)}. {'**In use.**' if name in features else 'Left out.'}"
            for name, sign in suspects.items()
        ]
        st.warning(
            "These may have been recorded after the outcome. Use one only if it is known in time.\n" + "\n".join(lines)
        )
    if leading := [f"{name} ({auc:.2f})" for name, auc in strongest.items() if name in features][:_STRONGEST]:
        st.markdown(
            "**Is each of these known in time?** A leak is likeliest among those that tell most by themselves (AUC): "
            f"{plain(listed(leading, most=_STRONGEST))}."
        )
    return features
