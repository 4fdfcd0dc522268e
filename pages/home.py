"""Home: what the app is for, the demos and the studies."""

import streamlit as st

from engine.demos._preferences import DEMOS
from pages.parts import studies, study_list
from pages.parts.demos import demo_button
from pages.parts.text import plain

st.title("Weighpoint")
st.markdown(
    "Weighpoint helps you make a difficult choice and defend it afterwards. You compare your options two at a "
    "time, and it learns which you prefer, by what rules, and how sure that is."
)

own, demos = st.columns([3, 2], gap="large")
with own:
    st.header("Your studies")
    study_list.draw_new_study()
    study_list.draw_list()
    st.caption(f"Stored in {plain(studies.database().place)}")
with demos:
    st.header("Try a demo")
    for key, demo in DEMOS.items():
        with st.container(border=True):
            st.markdown(f"**{demo.question}**  \n{demo.about}")
            demo_button(key, label=f"Start the {demo.title.lower()} demo")
