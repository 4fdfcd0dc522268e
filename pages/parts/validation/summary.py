"""The top of the page: its title, its menus, the key figures and the finding."""

import streamlit as st

from engine.analyses.performance import ValidatedRule
from engine.text import validation as validation_text
from pages.parts import studies
from pages.parts.costs import overview
from pages.parts.costs.sliders import threshold_box
from pages.parts.costs.view import CostsView
from pages.parts.display import plain
from pages.parts.drafts import remembered
from pages.parts.layout import draw_finding, title_row

TITLE = "Validation"


def validated(view: CostsView) -> ValidatedRule:
    plan = view.analyses.plan(view.listing.id)
    return remembered(
        "validated", (view.listing.id, view.point, plan), lambda: view.analyses.validated(view.listing.id, view.point)
    )


def draw_validation_header(view: CostsView) -> None:
    with title_row(TITLE):
        overview.draw_score_picker(view)
        overview.draw_practice_button(view)
        overview.draw_set_up_menu(view)
        if st.button("Write the report", type="primary"):
            studies.go_to(view.study.name, "report", analysis=view.listing.id)
    overview.draw_whose_cases(view)


def draw_summary(view: CostsView) -> None:
    rule = validated(view)
    figures = validation_text.key_figures(rule)
    shown = [figures[name] for name in ("auc", "observed_expected", "sensitivity", "ppv")]
    draw_finding(validation_text.finding(rule.score), shown, validation_text.cautions(rule.score))
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        _threshold(view)
        st.caption(plain(validation_text.threshold_source(rule)), width="content")
        if view.point.is_by_hand:
            st.button("Follow the costs", on_click=view.set_threshold, args=(None,), type="tertiary")


def _threshold(view: CostsView) -> None:
    scorer = view.sample.scorer
    st.markdown(
        "Flag from a risk of (%)"
        if scorer.is_risk
        else f"Flag when {plain(scorer.name)} is at {'least' if scorer.rises else 'most'}",
        width="content",
    )
    threshold_box(
        view,
        "validated-threshold",
        label_visibility="collapsed",
        width=96,
    )
