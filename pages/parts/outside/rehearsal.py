"""An audit that checks itself: the conditions of its simulated files, and the truth."""

from dataclasses import replace
from typing import Any

import streamlit as st

from engine.demos._advisers import STYLES
from engine.demos._hidden import KINDS
from engine.demos._reveal import reveal_table, sizes_finding, sizes_table
from engine.demos._self_check import SIZES, Conditions, Rehearsal, truth
from engine.study._requests import Sizing
from pages.parts import jobs
from pages.parts.charts import show_table
from pages.parts.choices import tied
from pages.parts.outside.view import View
from pages.parts.text import explained


def draw_conditions(view: View, rehearsal: Rehearsal) -> None:
    conditions = rehearsal.conditions

    def save(**fields: Any) -> None:
        with explained():
            view.contents.outside.change(view.audit.id, rehearsal=replace(rehearsal, **fields))

    def set_conditions(**fields: Any) -> None:
        save(conditions=replace(conditions, **fields))

    def tie(name: str) -> dict[str, Any]:
        return tied(f"{name}-{view.audit.id}", getattr(conditions, name), lambda new: set_conditions(**{name: new}))

    with st.container(horizontal=True, vertical_alignment="center", border=True, gap="medium"):
        if rehearsal.analysis is None:
            own = tied(f"kind-{view.audit.id}", rehearsal.kind, lambda new: save(kind=new))
            st.selectbox(
                "Hidden model", list(KINDS), list(KINDS).index(rehearsal.kind), KINDS.__getitem__, width=190, **own
            )
        styles = list(STYLES)
        st.selectbox(
            "Its advice", styles, styles.index(conditions.style), STYLES.__getitem__, width=220, **tie("style")
        )
        st.select_slider("Decisions in the log", SIZES, conditions.size, width=150, **tie("size"))
        noise = "The share of decisions that are logged wrongly. The advice is blurred too."
        st.slider("Noise", 0.0, 0.3, float(conditions.noise), 0.05, "percent", help=noise, width=150, **tie("noise"))
        shift = "How far the population leans towards weaker applicants than the log's."
        st.slider(
            "Population shift", 0.0, 1.0, float(conditions.shift), 0.1, "%.1f", help=shift, width=150, **tie("shift")
        )
        st.button("Draw another log", on_click=set_conditions, kwargs={"random_state": conditions.random_state + 1})


def draw_reveal(view: View) -> None:
    inquiry, rehearsal, work = view.inquiry, view.audit.rehearsal, view.contents.jobs
    assert rehearsal
    st.markdown("The decisions and the advice were simulated from a model that the audit never saw. This is the truth.")
    real = truth(view.simulation, inquiry, view.group)
    show_table(reveal_table(inquiry, view.group, real), alt="The estimates beside the truth")
    if rehearsal.conditions.noise:
        st.caption("The audit can measure fidelity only against the noisy log, so it understates the true one.")
    st.header("How many decisions should an auditor ask for?")
    # The job tries every size and several logs, so it is the same job whichever of them is on the screen.
    conditions = replace(rehearsal.conditions, size=Conditions.size, random_state=Conditions.random_state)
    approach = replace(view.approach, reference=inquiry.reference, group=None)
    request = Sizing(view.audit.id, replace(rehearsal, conditions=conditions), approach, view.group)
    if tried := jobs.result_on_request(work, request, "Audit logs of every size", "The simulation"):
        st.markdown(sizes_finding(tried))
        show_table(sizes_table(tried), alt="The audit's accuracy by the size of the log")
        st.caption("Means over simulated logs of this model. A more intricate model needs more decisions.")
    elif tried is not None:
        st.info("No simulated log had enough cases of both groups and both decisions. Choose broader groups.")
