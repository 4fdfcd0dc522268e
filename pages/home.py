"""Home: what the app is for, the demos and the studies."""

from collections.abc import Callable, Mapping

import streamlit as st

from engine.demos._blurbs import Blurb
from engine.demos._costs import COST_DEMOS, CostDemo
from engine.demos._fairness import FAIRNESS_DEMOS
from engine.demos._finished import FINISHED
from engine.demos._outside import OUTSIDE_DEMOS
from engine.demos._preferences import DEMOS, Demo
from engine.demos._room import ROOM_DEMOS
from engine.demos._trials import TRIAL_DEMOS
from pages.parts import demos, studies, study_list
from pages.parts.access import gate
from pages.parts.text import plain

BY_PAGE: dict[str, tuple[Mapping[str, Demo | CostDemo | Blurb], Callable[..., None]]] = {
    "Preferences": (DEMOS, demos.demo_button),
    "Costs": (COST_DEMOS, demos.cost_demo_button),
    "Fairness": (FAIRNESS_DEMOS, demos.fairness_demo_button),
    "Outside audit": (OUTSIDE_DEMOS, demos.outside_demo_button),
    "Trial": (TRIAL_DEMOS, demos.trial_demo_button),
    "Workshop": (ROOM_DEMOS, demos.room_demo_button),
}

st.title("Weighpoint")
st.markdown(
    "Weighpoint helps you make a difficult choice and defend it afterwards. It learns which option you prefer, finds "
    "whom to flag, shows how each group fares, tries something better within a safety budget, and says how sure that "
    "is."
)

own, offered = st.columns([3, 2], gap="large")
with own:
    if study := studies.open_study():
        study_list.draw_open_study(study)
    st.header("Your studies")
    study_list.draw_new_study()
    study_list.draw_list()
    study_list.draw_import()
    st.caption(f"Stored in {plain(studies.database().place)}")
    gate.draw_sign_out(everywhere=True)
with offered:
    st.header("Try a demo")
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{FINISHED.question}**  \n:small[{FINISHED.about}]")
        demos.finished_demo_button(label="Open the finished study")
    for tab, (described, button) in zip(st.tabs(list(BY_PAGE)), BY_PAGE.values(), strict=True):
        for key, demo in described.items():
            with tab.container(border=True, gap="xsmall"):
                st.markdown(f"**{demo.question}**  \n:small[{demo.about}]")
                button(key, label=f"Start the {demo.title.lower()} demo")
