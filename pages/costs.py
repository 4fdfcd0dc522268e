"""Costs: whom should we flag, given what each error costs?"""

from collections.abc import Callable
from functools import partial

import streamlit as st

from pages.parts import forms, studies
from pages.parts.costs import (
    advanced,
    benefit,
    by_group,
    classes,
    counts,
    either_or,
    elsewhere,
    finding,
    header,
    quality,
    setup,
    shortlist,
    sliders,
    training,
    wrong_costs,
)
from pages.parts.costs.view import View, open_view
from pages.parts.layout import draw_open_tab
from pages.parts.text import explained

BESIDE_THE_SLIDERS = {
    "Whom to flag?": finding.draw_pictures,
    "What happens?": counts.draw,
    "Is it worth using?": benefit.draw,
    "What if the costs are wrong?": wrong_costs.draw,
    "And elsewhere?": elsewhere.draw,
}
FULL_WIDTH = {
    "Who bears the cost?": by_group.draw,
    "How good is the score?": quality.draw,
    "Train for the costs?": training.draw,
    "Test, save, apply": shortlist.draw,
}


def beside_the_sliders(draw: Callable[[View], None], view: View) -> None:
    controls, place = st.columns([7, 16], gap="medium")
    with controls:
        sliders.draw(view)
    with place, explained():
        draw(view)


def draw_tabs(view: View) -> None:
    tabs: dict[str, Callable[[View], None]] = {
        name: partial(beside_the_sliders, draw) for name, draw in BESIDE_THE_SLIDERS.items()
    }
    tabs |= {
        name: draw for name, draw in FULL_WIDTH.items() if draw is not training.draw or view.analysis.recipe.learners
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
    either_or.draw(open_view(study))
else:
    view = header.draw(study)
    finding.draw(view)
    draw_tabs(view)
    advanced.draw(view)
