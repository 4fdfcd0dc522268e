"""Fairness: does our model treat, and explain itself to, every group alike?"""

from collections.abc import Callable
from functools import partial

import streamlit as st

from pages.parts import forms, studies
from pages.parts.fairness import explanations, outcomes, search, setup
from pages.parts.fairness.view import FairnessView, subjects
from pages.parts.layout import draw_open_tab

TABS = {
    studies.FIRST_PART: outcomes.draw,
    "Gaps": outcomes.draw_gaps,
    "Explanations": explanations.draw,
    studies.SEARCH_PART: search.draw,
}


def draw_if_grouped(draw: Callable[[FairnessView], None], view: FairnessView) -> None:
    if view.group_spec.grouping.columns:
        _ = view.metrics  # no tab has anything to say about one group
        draw(view)
    else:
        st.info(
            "Choose a column to make the groups from."
            if view.columns
            else "This table has no column to make groups from."
        )


study = studies.open_study()
on_offer = subjects(studies.contents(study.id)) if study else {}

with st.container():  # always there, so that what follows keeps its place
    if study:
        setup.follow_scoring(study)

if study is None or not on_offer or forms.open_on("fairness"):
    setup.draw(study, can_go_back=bool(on_offer))
else:
    tabs = {name: partial(draw_if_grouped, draw) for name, draw in TABS.items()}
    draw_open_tab(tabs, outcomes.draw_header(study, on_offer), key="part")
