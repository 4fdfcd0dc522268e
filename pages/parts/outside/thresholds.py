"""At every threshold? The rebuild's scores for two groups."""

import streamlit as st

from engine._wording import quoted
from engine.figures._outside import distributions_chart, thresholds_chart
from engine.policies._outside._findings import NO_CONCLUSION, NO_PROOF, across_thresholds, distances_table, scored_cases
from pages.parts.charts import chart, show_table
from pages.parts.downloads import table_downloads
from pages.parts.outside.view import View
from pages.parts.text import plain


def can_conclude(view: View) -> bool:
    if not view.inquiry.is_informative:
        st.info(f"{NO_CONCLUSION} More decisions, advice or features may help. The log itself can still be read.")
    return view.inquiry.is_informative


def draw(view: View) -> None:
    if not can_conclude(view):
        return
    inquiry, group = view.inquiry, view.group
    st.markdown(plain(across_thresholds(inquiry, group)))
    if inquiry.parity(group):
        left, right = st.columns(2, gap="medium")
        with left:
            chart(thresholds_chart(inquiry, group), key="thresholds", alt="The gap at every threshold")
        with right:
            chart(distributions_chart(inquiry, group), key="distributions", alt="The two groups' scores")
        show_table(distances_table(inquiry, group), alt="The gaps over all thresholds")
        if inquiry.why_no_odds:
            st.markdown(f"TIEO, the gap among people with the same outcome, is withheld. {inquiry.why_no_odds}")
        st.caption(
            f"Below 0 in the left chart, {plain(quoted(group))} is accepted less often. The table gives that "
            "gap's mean size, and the area shaded on the right, which depends on a scale that decisions do not reveal. "
            "They are the rank and raw forms of threshold-invariant demographic parity (TIDP) and equalised odds "
            "(TIEO). "
            "Shuffled groups stay below chance 19 times in 20. There is no interval, since decisions cannot show the "
            "rebuild's error at other thresholds. "
            f"{NO_PROOF}"
        )
    name = "scored population" if inquiry.dossier.population else "scored log"
    table_downloads(name, {"Scores": lambda: scored_cases(inquiry)}, rows=len(inquiry.scores))
