"""With an empty shortlist: how to fill it."""

from functools import partial

import streamlit as st

from engine.policies._advice import advise
from engine.policies._findings import headline, rule_text
from engine.study._catalogue import StudyRow
from pages.parts import demos, studies
from pages.parts.policy_form import policy_form
from pages.parts.text import plain


def draw(study: StudyRow | None) -> None:
    st.markdown(
        "A policy is a score and a threshold. Save some on **Costs**, or from a search on **Fairness**. Here you set "
        "them side by side, let a room compare them, and adopt one."
    )
    with st.container(horizontal=True):
        studies.page_buttons("costs", "fairness")
        if not (set_ups := studies.contents(study.id).analyses.set_ups if study else []):
            demos.draw_finished_button()
    if study and set_ups:
        analyses, latest = studies.contents(study.id).analyses, set_ups[-1].id
        terms = analyses.desk(latest).terms
        advice = advise(analyses.open(latest).sample(terms.score), terms)
        st.header("Or begin with the rule on the sliders")
        with st.container(width=760):
            st.markdown(plain(headline(advice)))
            policy_form(analyses, rule_text(advice), partial(analyses.save_policy, latest, advice))
