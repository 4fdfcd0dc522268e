"""Decision: which policy do we adopt?"""

import streamlit as st

from pages.parts import layout, shortlist, studies

layout.draw_title("Decision")
study = studies.open_study()
contents = studies.open_contents()
if study is None or contents is None or not (contents.analyses.listings or contents.matrix_policies.all()):
    shortlist.draw_beginning()
else:
    decision = contents.decision
    if adoption := decision.adopted:
        shortlist.draw_adopted(study, adoption)
    elif matrix := decision.adopted_matrix:
        shortlist.draw_adopted_matrix(study, matrix)
    elif rejection := decision.rejected:
        shortlist.draw_rejected(study, rejection)
    if decision.adopted or decision.adopted_matrix or decision.rejected:
        with st.expander("Shortlist", key="shortlist", on_change="rerun") as fold:
            if fold.open:
                shortlist.draw_choice(study)
    else:
        shortlist.draw_choice(study)
