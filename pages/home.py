"""Home: what the app is for, the demos and the studies."""

import streamlit as st

from engine.demos import BY_PAGE, FINISHED
from pages.parts import layout, studies, study_list
from pages.parts.access import gate
from pages.parts.display import plain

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
        layout.draw_finished_button("Open the finished study")
    for page in BY_PAGE:
        with st.container(gap="xxsmall"):
            st.markdown(f"**{studies.page_title(page)}** :small[:gray[{studies.QUESTIONS[page]}]]")
            with st.container(horizontal=True, gap="xsmall"):
                layout.draw_buttons(page, prefix="")
