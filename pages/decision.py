"""Decision: which policy do we adopt?"""

import streamlit as st

from pages.parts import shortlist, studies

st.title("Which policy do we adopt?")
study = studies.open_study()
if study is None or not studies.contents(study.id).analyses.listings:
    shortlist.draw_beginning()
else:
    decision = studies.contents(study.id).decision
    if adoption := decision.adopted:
        shortlist.draw_adopted(study, adoption)
    elif rejection := decision.rejected:
        shortlist.draw_rejected(study, rejection)
    if decision.adopted or decision.rejected:
        with st.expander("The shortlist, and deciding again", key="shortlist", on_change="rerun") as fold:
            if fold.open:
                shortlist.draw_choice(study)
    else:
        shortlist.draw_choice(study)
