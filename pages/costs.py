"""Costs: whom should we flag, given what each error costs?"""

import streamlit as st

from pages.parts import studies
from pages.parts.costs import (
    advanced,
    benefit,
    classes,
    counts,
    either_or,
    elsewhere,
    finding,
    header,
    quality,
    segments,
    setup,
    shortlist,
    sliders,
    training,
    wrong_costs,
)
from pages.parts.costs.view import View, open_view
from pages.parts.text import explained

BESIDE_THE_SLIDERS = {
    "Whom to flag?": finding.draw_pictures,
    "What happens?": counts.draw,
    "Is it worth using?": benefit.draw,
    "What if the costs are wrong?": wrong_costs.draw,
    "And elsewhere?": elsewhere.draw,
}
FULL_WIDTH = {
    "Who bears the cost?": segments.draw,
    "How good is the score?": quality.draw,
    "Train for the costs?": training.draw,
    "Test, save, apply": shortlist.draw,
}


def draw_tabs(view: View) -> None:
    tabs = BESIDE_THE_SLIDERS | FULL_WIDTH
    names = [name for name, draw in tabs.items() if draw is not training.draw or view.analysis.recipe.learners]
    for name, tab in zip(names, st.tabs(names, key="tab", on_change="rerun", bind="query-params"), strict=True):
        if not tab.open:
            continue
        if name in BESIDE_THE_SLIDERS:
            controls, place = tab.columns([7, 16], gap="medium")
            with controls:
                sliders.draw(view)
        else:
            place = tab.container()
        with place, explained():
            tabs[name](view)


study, mode = studies.open_study(), st.session_state.get("costs_mode")
listings = studies.contents(study.id).analyses.listings if study else []

with st.container():  # always there, so that what follows keeps its place
    if study:
        setup.follow_training(study)

if mode == "classes":
    classes.draw(study)
elif study is None or not listings or mode == "new":
    setup.draw(study, can_go_back=bool(listings))
elif mode == "change":
    setup.draw(study, can_go_back=True, before=open_view(study))
elif mode == "ask":
    either_or.draw(open_view(study))
else:
    view = header.draw(study)
    finding.draw(view)
    draw_tabs(view)
    advanced.draw(view)
