"""Report: the record of a study, as one file."""

import streamlit as st

from pages.parts import layout, report, studies

layout.draw_title("Report")
if (study := studies.open_study()) and (view := report.draw_header(study)):
    tabs = {"Contents": report.draw_contents, "Audit trail": report.draw_audit_trail}
    layout.draw_open_tab(
        ({"Background": report.draw_questions} if view.analysis_id else {}) | tabs, view, key="section"
    )
else:
    st.markdown("The report is one file with everything that a study holds. Open a study, or begin one.")
    with st.container(horizontal=True):
        studies.page_buttons("home")
        layout.draw_finished_button()
