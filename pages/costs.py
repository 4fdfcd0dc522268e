"""Costs: whom should we flag, given what each error costs?"""

from collections.abc import Callable
from functools import partial

import streamlit as st

from pages.parts import forms, studies
from pages.parts.costs import classes, overview, performance, sensitivity, setup, shortlist, sliders
from pages.parts.costs.view import CostsView, open_view
from pages.parts.display import explained
from pages.parts.layout import draw_open_tab

BESIDE_THE_SLIDERS = {
    "Whom to flag?": overview.draw_pictures,
    "What happens?": performance.draw_counts,
    "Is it worth using?": performance.draw_benefit,
    "What if the costs are wrong?": sensitivity.draw_wrong_costs,
    "And elsewhere?": sensitivity.draw_elsewhere,
}
FULL_WIDTH = {
    "Who bears the cost?": performance.draw_by_group,
    "How good is the score?": performance.draw_quality,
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
listings = studies.contents(study.id).analyses.listings if study else []

with st.container():  # always there, so that what follows keeps its place
    if study:
        setup.follow_training(study)

if form == "classes":
    classes.draw(study)
elif study is None or not listings or form == "new":
    setup.draw(study, can_go_back=bool(listings))
elif form == "change":
    setup.draw(study, can_go_back=True, before=open_view(study))
elif form == "ask":
    sliders.draw_either_or(open_view(study))
else:
    view = overview.draw_header(study)
    overview.draw_finding(view)
    draw_tabs(view)
    sliders.draw_advanced(view)
