"""Costs: whom should we flag, given what each error costs?"""

from collections.abc import Callable
from functools import partial

import streamlit as st

from pages.parts import forms, studies
from pages.parts.costs import classes, overview, performance, sensitivity, shortlist, sliders
from pages.parts.costs.view import CostsView
from pages.parts.display import explained
from pages.parts.layout import draw_open_tab
from pages.parts.setup.analysis import open_or_set_up

BESIDE_THE_SLIDERS = {
    "Whom to flag?": overview.draw_pictures,
    "What happens?": performance.draw_counts,
    "What if the costs are wrong?": sensitivity.draw_wrong_costs,
    "And elsewhere?": sensitivity.draw_elsewhere,
}
FULL_WIDTH = {
    "Who bears the cost?": performance.draw_by_group,
    "Train for the costs?": sensitivity.draw_training,
    "Test, save, apply": shortlist.draw,
}


def beside_the_sliders(draw: Callable[[CostsView], None], view: CostsView) -> None:
    controls, place = st.columns([7, 16], gap="medium")
    with controls:
        sliders.draw(view)
    with place, explained():
        draw(view)


def draw_tabs(view: CostsView) -> None:
    tabs: dict[str, Callable[[CostsView], None]] = {
        name: partial(beside_the_sliders, draw) for name, draw in BESIDE_THE_SLIDERS.items()
    }
    tabs |= {
        name: draw
        for name, draw in FULL_WIDTH.items()
        if draw is not sensitivity.draw_training or view.analysis.config.learners
    }
    draw_open_tab(tabs, view, key="tab")


study, form = studies.open_study(), forms.open_on("costs")
if form == "classes":
    classes.draw(study)
elif view := open_or_set_up(study, "Whom should we flag?"):
    if form == "ask":
        sliders.draw_either_or(view)
    else:
        overview.draw_header(view)
        overview.draw_finding(view)
        draw_tabs(view)
        sliders.draw_advanced(view)
