"""What must the refused change? The cost of following the advice, by group."""

import streamlit as st

from engine.policies._outside._group_tables import (
    changes_table,
    fixed_features,
    recourse_finding,
    recourse_of,
    recourse_table,
)
from pages.parts.charts import show_table
from pages.parts.choices import tied
from pages.parts.memory import remembered
from pages.parts.outside.view import View
from pages.parts.text import plain


def draw(view: View) -> None:
    inquiry = view.inquiry
    recourse, fixed = remembered("recourse", inquiry, lambda: recourse_of(inquiry)), fixed_features(inquiry)
    st.markdown(plain(recourse_finding(inquiry, recourse, view.group)))
    show_table(recourse_table(inquiry, recourse), alt="The cost of following the advice, by group")
    st.caption(
        "A changed number counts its size in standard deviations, and a changed category counts 1; each case gets its "
        "cheapest advice. This reflects how the advice was made as much as the model. Brackets are 95% intervals."
    )
    left, right = st.columns([3, 2], gap="large")
    with left:
        show_table(changes_table(inquiry, view.group), alt="What the advice changes")
    right.multiselect(
        "What a person cannot change",
        view.dossier.columns.features,
        fixed,
        select_all=False,
        **tied(f"fixed-{view.audit.id}", fixed, lambda new: view.set(fixed=tuple(new))),
    )
