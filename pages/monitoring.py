"""Monitoring: does the adopted policy still hold?"""

import streamlit as st

from pages.parts import layout, studies
from pages.parts.monitoring import exports, results

TABS = {
    studies.FIRST_CHARTS: results.draw_charts,
    "Groups": results.draw_groups,
    "Input shift": results.draw_shifts,
    "New version": results.draw_new_version,
    "Exports": exports.draw,
}

study = studies.open_study()
if study is None or not (versions := studies.contents(study.id).monitor.versions):
    layout.draw_title("Monitoring")
    if study and studies.contents(study.id).decision.adopted_matrix:
        st.info("The adopted policy is a cost matrix. Only a policy that flags or passes can be monitored.")
    else:
        st.markdown("Once a policy is adopted, bring each period's cases here to see whether it still holds.")
    with st.container(horizontal=True):
        studies.page_buttons("decision")
        layout.draw_finished_button("monitoring")
elif view := results.draw_header(study, versions):
    layout.draw_open_tab(TABS, view, key="watch")
else:
    exports.draw(layout.View(study))
