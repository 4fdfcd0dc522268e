"""Decision: which policy do we adopt?"""

import streamlit as st

from pages.parts import demos, studies
from pages.parts.decision import adopting, comparing

st.title("Which policy do we adopt?")
study = studies.open_study()
if study is None or (line_up := studies.contents(study.id).decision.line_up) is None:
    st.markdown(
        "A policy is a score and a threshold. Save some on **Costs**, or from a search on **Fairness**. Here you set "
        "them side by side, let a room compare them, and adopt one."
    )
    with st.container(horizontal=True):
        studies.page_buttons("costs", "fairness")
        demos.draw_finished_button()
elif adoption := studies.contents(study.id).decision.adopted:
    adopting.draw_adopted(study, adoption)
    with st.expander("The shortlist, and adopting another", key="shortlist", on_change="rerun") as fold:
        if fold.open:
            comparing.draw(study, line_up)
            adopting.draw_form(study)
else:
    comparing.draw(study, line_up)
    adopting.draw_form(study)
