"""Decision: which policy do we adopt?"""

import streamlit as st

from pages.parts import studies
from pages.parts.decision import adopting, beginning, comparing

st.title("Which policy do we adopt?")
study = studies.open_study()
if study is None or (line_up := studies.contents(study.id).decision.line_up) is None:
    beginning.draw(study)
elif adoption := studies.contents(study.id).decision.adopted:
    adopting.draw_adopted(study, adoption)
    with st.expander("The shortlist, and adopting another", key="shortlist", on_change="rerun") as fold:
        if fold.open:
            comparing.draw(study, line_up)
            adopting.draw_form(study)
else:
    comparing.draw(study, line_up)
    adopting.draw_form(study)
