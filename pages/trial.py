"""Trial: can we try something better without doing worse than standard care?"""

import streamlit as st

from pages.parts import forms, studies
from pages.parts.layout import draw_open_tab
from pages.parts.trial import enrolling, progress, setup, view
from pages.parts.trial.view import TrialView

TABS = {
    studies.FIRST_STEP: enrolling.draw,
    "Record outcomes": enrolling.draw_outcomes,
    "How is it going?": progress.draw,
    "What is guaranteed?": progress.draw_guarantee,
    "The log": progress.draw_log,
}


def draw_tabs(view: TrialView) -> None:
    tabs = TABS | ({"And other methods?": progress.draw_experiments} if view.listing.demo else {})
    draw_open_tab(tabs, view, key="step")


study = studies.open_study()
listings = studies.contents(study.id).trials.listings if study else []

if study is None or not listings or forms.open_on("trial"):
    setup.draw(study, can_go_back=bool(listings))
else:
    draw_tabs(view.draw_header(study, listings))
st.caption("This is decision support for a study with its own ethical approval. It is not a medical device.")
