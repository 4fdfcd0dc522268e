"""Home: what the app is for, the demos and the studies."""

import streamlit as st

from engine.demos._costs import COST_DEMOS, CostDemo
from engine.demos._preferences import DEMOS, Demo
from pages.parts import studies, study_list
from pages.parts.demos import cost_demo_button, demo_button
from pages.parts.text import plain

st.title("Weighpoint")
st.markdown(
    "Weighpoint helps you make a difficult choice and defend it afterwards. It learns which of your options you "
    "prefer, or finds whom to flag given what each error costs, and it says how sure that is."
)

own, demos = st.columns([3, 2], gap="large")
with own:
    if study := studies.open_study():
        study_list.draw_open_study(study)
    st.header("Your studies")
    study_list.draw_new_study()
    study_list.draw_list()
    st.caption(f"Stored in {plain(studies.database().place)}")
with demos:
    st.header("Try a demo")
    every_demo: dict[str, Demo | CostDemo] = {**DEMOS, **COST_DEMOS}
    for key, demo in every_demo.items():
        with st.container(border=True, gap="xsmall"):
            st.markdown(f"**{demo.question}**  \n:small[{demo.about}]")
            (demo_button if key in DEMOS else cost_demo_button)(key, label=f"Start the {demo.title.lower()} demo")
