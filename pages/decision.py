"""Decision: which policy do we adopt?"""

import streamlit as st

from pages.parts import shortlist, studies

st.title("Which policy do we adopt?")
study = studies.open_study()
if study is None or (policy_comparison := studies.contents(study.id).decision.policy_comparison) is None:
    shortlist.draw_beginning(study)
elif adoption := studies.contents(study.id).decision.adopted:
    shortlist.draw_adopted(study, adoption)
    with st.expander("The shortlist, and adopting another", key="shortlist", on_change="rerun") as fold:
        if fold.open:
            shortlist.draw_comparing(study, policy_comparison)
            shortlist.draw_form(study)
else:
    shortlist.draw_comparing(study, policy_comparison)
    shortlist.draw_form(study)
