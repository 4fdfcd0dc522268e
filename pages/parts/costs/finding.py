"""The finding, and the two pictures that show it."""

from dataclasses import replace

import streamlit as st

from engine.figures._crowd import icon_array
from engine.figures._thresholds import cost_by_threshold
from engine.policies._advice import cheaper_score
from engine.policies._advice_tables import account
from engine.policies._cautions import cautions, looks_reversed
from engine.policies._findings import cheaper_score_text, headline, restrictions, robustness, verdict
from engine.policies._recipe import Recipe
from pages.parts.charts import chart
from pages.parts.costs.setup import run_analysis
from pages.parts.costs.view import View
from pages.parts.layout import level_row
from pages.parts.memory import remembered
from pages.parts.text import explained, plain


def draw(view: View) -> None:
    advice = view.advice
    with st.container(key="finding", gap="xxsmall"):
        st.subheader(plain(headline(advice)))
        st.markdown(plain(f"{verdict(advice)} {robustness(advice)} {restrictions(advice)}"))
        if view.terms.has_example_costs:
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                st.caption("This rests on example costs of 5 to 1. Set your own below.", width="content")
                st.button(
                    "They are right",
                    on_click=view.confirm_costs,
                    type="tertiary",
                    key="confirm",
                )
        for caution in cautions(advice):
            st.warning(plain(caution))
        if cheaper := remembered("cheaper-score", advice, lambda: cheaper_score(view.analysis, advice)):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.warning(plain(cheaper_score_text(*cheaper, view.words)))
                st.button("Use that score", on_click=view.use_score, args=(cheaper[0],))
        if repaired := _offer_a_repair(view):
            with explained():
                run_analysis(
                    view.study, view.listing.table, view.analysis.table, repaired, replace(view.terms, threshold=None)
                )


def _offer_a_repair(view: View) -> Recipe | None:
    recipe, scorer = view.analysis.recipe, view.sample.scorer
    if looks_reversed(view.sample) and scorer.source in recipe.columns:
        columns = tuple(
            replace(each, rises=not each.rises) if each == scorer.source else each for each in recipe.columns
        )
        return replace(recipe, columns=columns) if st.button("Read the score the other way") else None
    if view.sample.is_off_level and not scorer.calibrator and st.button("Calibrate it"):
        return replace(recipe, calibration="platt")
    return None


def draw_pictures(view: View) -> None:
    advice = view.advice
    left, right = st.columns([9, 10], gap="medium")
    with left:
        with level_row("crowd"):
            st.markdown("**Out of**", width="content")
            people = st.segmented_control(
                "Out of how many",
                (100, 1000),
                default=1000,
                required=True,
                format_func="{:,}".format,
                key="crowd",
                persist_state="page",
                label_visibility="collapsed",
            )
            st.markdown(f"**{plain(view.words.case.many)}**")
        st.html(icon_array(advice, people))
    with right:
        level_row("cost").markdown("**What each threshold would cost**")
        chart(cost_by_threshold(advice), key="cost-by-threshold", alt="The cost of each threshold")
    st.caption(plain(account(advice, view.analysis)))
