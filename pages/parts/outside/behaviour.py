"""How does it decide? A map of the rebuild, what moves it, and one case to try."""

import pandas as pd
import streamlit as st

from engine.figures._outside import map_chart
from engine.policies._outside._behaviour import drivers, drivers_table, map_of, try_case
from pages.parts import forms
from pages.parts.cases import ask_case
from pages.parts.charts import chart, show_table
from pages.parts.memory import remembered
from pages.parts.outside.thresholds import can_conclude
from pages.parts.outside.view import View
from pages.parts.text import explained, plain


def draw(view: View) -> None:
    inquiry = view.inquiry
    if not can_conclude(view) or inquiry.rebuilt is None:
        return
    left, right = st.columns([5, 4], gap="medium")
    with left:
        found = map_of(inquiry.rebuilt, inquiry.method)
        chart(map_chart(found), key="map", alt="A map of the cases, their advice, the prototypes and the boundary")
        st.caption(
            f"The prototypes are {found.method}'s summaries of the refused and of the accepted, and the boundary is "
            "its own" + ("." if found.method == inquiry.method else "; the blend has no straight one.")
        )
    with right:
        st.markdown("**What seems to drive the decision?**")
        show_table(drivers_table(remembered("drivers", inquiry, lambda: drivers(inquiry))), alt="The features' effects")
        st.caption(
            "The share of the rebuild's decisions that change when a feature is shuffled. It can take a feature for "
            "a related one, so this is no proof of what the real model uses."
        )
    _one_case(view, view.dossier.log.features[inquiry.rebuilt.features])


@st.fragment
def _one_case(view: View, log: pd.DataFrame) -> None:
    st.header("Try a case")
    first = log[~view.dossier.accepted].iloc[0]
    with st.container(horizontal=True):
        case = ask_case(dict(log.items()), f"try-{view.audit.id}-{view.audit.rehearsal}", first, view.dossier.units)
    with explained():
        if not forms.has_mistyped():
            st.info(plain(try_case(view.inquiry, case)))
