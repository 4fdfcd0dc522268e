"""Asking what a model may learn from."""

from collections.abc import Callable, Collection, Sequence

import streamlit as st

from engine._wording import listed, quoted
from engine.policies._recipe import Recipe
from engine.policies._screening import Screening, screen_features
from pages.parts.choices import kept, lasting_multiselect
from pages.parts.memory import remembered
from pages.parts.tables.chosen import ChosenTable
from pages.parts.text import plain

_STRONGEST = 6
Remark = Callable[[list[str]], None]


def ask_features(
    chosen: ChosenTable,
    recipe: Recipe,
    before: Sequence[str],
    *,
    shunned: Collection[str] = (),
    remark: Remark | None = None,
) -> list[str]:
    """Ask for the features of a model of the recipe's outcome. There are none until the user has confirmed them.

    At first they are those `before`, which count as confirmed, or else all that look usable; in both cases without
    the `shunned`. `remark` may say something about those chosen, above the confirmation.
    """
    with st.spinner("Checking the features…"):
        inputs = chosen.identity, recipe.what_draws_the_test, recipe.not_ids
        screening = remembered("screening", inputs, lambda: screen_features(chosen.table, recipe))
    key = f"features-{chosen.source}"
    return confirmed_features(screening, key, recipe.outcome.column, before, shunned=shunned, remark=remark)


def confirmed_features(
    screening: Screening,
    key: str,
    outcome: str,
    before: Sequence[str] = (),
    *,
    shunned: Collection[str] = (),
    remark: Remark | None = None,
) -> list[str]:
    """Show the features with their suspects, and give them once the user says that they are known in time."""
    features = lasting_multiselect(
        "Features to learn from: only what is known at the time of the decision",
        screening.offered,
        default=[name for name in before or screening.usual if name not in shunned],
        key=key,
    )
    if screening.suspects:
        lines = [
            f"- {plain(quoted(name))} {plain(sign)}. {'**In use.**' if name in features else 'Left out.'}"
            for name, sign in screening.suspects.items()
        ]
        st.warning(
            "These may have been recorded after the outcome. Use one only if it is known in time.\n" + "\n".join(lines)
        )
    if not features:
        st.info("Choose at least one feature.")
        return []
    if leading := [f"{name} ({auc:.2f})" for name, auc in screening.strengths.items() if name in features]:
        st.markdown(
            "A leak is likeliest among those that tell most by themselves (AUC): "
            f"{plain(listed(leading[:_STRONGEST], most=_STRONGEST))}."
        )
    if remark:
        remark(features)
    return features if are_known_in_time(features, f"{key}-{outcome}", before) else []


def are_known_in_time(features: Sequence[str], key: str, before: Sequence[str] = ()) -> bool:
    """Ask the user to vouch for the features. Those that were confirmed `before` need no second tick."""
    # The key holds the features, so that a tick given for one list never vouches for another.
    return st.checkbox(
        "**Each of these features is known at the time of the decision**",
        set(features) <= set(before),
        **kept(f"confirmed-{key}-{sorted(features)}"),
    )
