"""Home: the three tasks, and the studies."""

import streamlit as st

from pages.parts import studies, study_list, tasks
from pages.parts.access import gate
from pages.parts.connection import database
from pages.parts.display import plain

st.container(key="motto").title("Make a hard decision, and defend it")
if study := studies.open_study():
    study_list.draw_open_study(study)
tasks.draw_tasks()
study_list.draw_list()
with st.expander("More demos", key="demos", on_change="rerun") as fold:
    if fold.open:
        tasks.draw_other_demos()
with st.expander("New study, import and storage", key="importing", on_change="rerun") as fold:
    if fold.open:
        study_list.draw_new_study()
        study_list.draw_import()
        st.caption(f"Studies are stored in {plain(database().place)}")
gate.draw_sign_out(everywhere=True)
