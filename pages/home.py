"""Home: what the app is for, the demos and the studies."""

from collections.abc import Callable, Mapping

import streamlit as st

from engine.demos._costs import COST_DEMOS, CostDemo
from engine.demos._fairness import FAIRNESS_DEMOS, FairnessDemo
from engine.demos._outside import OUTSIDE_DEMOS
from engine.demos._preferences import DEMOS, Demo
from pages.parts import studies, study_list
from pages.parts.demos import cost_demo_button, demo_button, fairness_demo_button, outside_demo_button
from pages.parts.text import plain


def draw_demos(demos: Mapping[str, Demo | CostDemo | FairnessDemo], button: Callable[..., None]) -> None:
    for key, demo in demos.items():
        with st.container(border=True, gap="xsmall"):
            st.markdown(f"**{demo.question}**  \n:small[{demo.about}]")
            button(key, label=f"Start the {demo.title.lower()} demo")


st.title("Weighpoint")
st.markdown(
    "Weighpoint helps you make a difficult choice and defend it afterwards. It learns which of your options you "
    "prefer, finds whom to flag given what each error costs, shows how each group fares, and says how sure that is."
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
    draw_demos(DEMOS, demo_button)
    draw_demos(COST_DEMOS, cost_demo_button)
    draw_demos(FAIRNESS_DEMOS, fairness_demo_button)
    draw_demos(OUTSIDE_DEMOS, outside_demo_button)
