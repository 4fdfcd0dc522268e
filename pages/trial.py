"""Trial: can we try something better without doing worse than standard care?"""

import streamlit as st

from engine.study import TrialDraft
from pages.parts import forms, studies
from pages.parts.layout import draw_open_tab
from pages.parts.trial import enrolling, outcomes, protocol, reports, setup, view

TABS = {
    studies.FIRST_STEP: enrolling.draw,
    "Outcomes": outcomes.draw,
    "Safety": reports.draw_safety,
    "Results": reports.draw_results,
    "Protocol": protocol.draw,
}

study = studies.open_study()
trials = studies.contents(study.id).trials.everything if study else []

if study is None or not trials or forms.open_on("trial"):
    setup.draw_start(study, can_go_back=bool(trials))
elif isinstance(chosen := view.draw_header(study, trials), TrialDraft):
    setup.draw_draft(study, chosen)
else:
    draw_open_tab(TABS, chosen, key="step")
st.caption("This is decision support for a study with its own ethical approval. It is not a medical device.")
