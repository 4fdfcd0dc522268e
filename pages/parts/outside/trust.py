"""How far to trust it? What went in, and each method's estimated fidelity."""

import streamlit as st

from engine.fairness._rebuild._blend import METHOD_NAMES, Method
from engine.figures._outside import fidelity_chart
from engine.policies._outside._findings import meanings, members_table
from pages.parts.charts import chart, show_table
from pages.parts.choices import tied
from pages.parts.outside.view import View
from pages.parts.text import bullets, plain

_ABOUT: dict[Method, str] = {
    "blend": "Up to seven small models, weighed by how well each predicts decisions that it has not seen.",
    "metric": "RECAST, allowing for related features, with its boundary put where the log says.",
    "recast": "The published method: a case is decided like the nearer of a typical refused and accepted case.",
}


def draw(view: View) -> None:
    dossier, approach, rebuilt = view.dossier, view.approach, view.inquiry.rebuilt
    st.markdown(f"{plain(dossier.account)} {plain(meanings(dossier))}\n{bullets(dossier.notes)}")
    if rebuilt:
        left, right = st.columns([3, 2], gap="large")
        with left:
            chart(fidelity_chart(rebuilt.rebuild), key="fidelity", alt="Each method's fidelity, against guessing")
            st.caption(
                "Each decision is predicted by a rebuild that saw neither it nor the advice under its id. There "
                "is no interval: noise in the log, or cases unlike it, move the true figure more than chance does. "
                "Guessing always gives the commoner decision."
            )
        methods = list(METHOD_NAMES)
        right.radio(
            "Rebuild by",
            methods,
            methods.index(approach.method),
            METHOD_NAMES.__getitem__,
            captions=[_ABOUT[each] for each in methods],
            **tied(f"method-{view.audit.id}", approach.method, lambda new: view.set(method=new)),
        )
    if set(approach.grouping.columns) & set(dossier.columns.features):
        st.toggle(
            "The model may know the group",
            approach.group_is_a_feature,
            help="Switch it off if you know that the model is not given it.",
            **tied(f"knows-{view.audit.id}", approach.group_is_a_feature, lambda new: view.set(group_is_a_feature=new)),
        )
    if rebuilt:
        with st.expander("What is in the blend"):
            show_table(members_table(view.inquiry), alt="The blend's members")
