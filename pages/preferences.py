"""Preferences: which option do we prefer, and by what rules?"""

import streamlit as st

from pages.parts import studies
from pages.parts.preferences import answers, compare, header, ranking, rules, scoring, setup, why

TABS = {
    "Compare": compare.draw,
    "Which is best?": ranking.draw,
    "By what rules?": rules.draw,
    "Why is one above another?": why.draw,
    "What was answered?": answers.draw,
    "How do new options score?": scoring.draw,
}

study = studies.open_study()
listings = studies.contents(study.id).elicitations if study else []

if study is None or not listings or st.session_state.get("adding_question"):
    setup.draw(study, can_go_back=bool(listings))
else:
    view = header.draw(study, listings)
    for tab, draw in zip(
        st.tabs(list(TABS), key="view", on_change="rerun", bind="query-params"), TABS.values(), strict=True
    ):
        if tab.open:
            with tab:
                draw(view)
