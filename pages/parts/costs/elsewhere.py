"""And elsewhere? The same score in a population where the event is rarer or commoner."""

import streamlit as st

from engine._rounding import percent
from engine.policies._what_if import Elsewhere
from pages.parts.charts import show_table
from pages.parts.choices import kept
from pages.parts.costs.view import View, has_both_outcomes
from pages.parts.numbers import number_box
from pages.parts.text import plain


def draw(view: View) -> None:
    if not has_both_outcomes(view):
        return
    here = view.sample.prevalence
    start = min(max(float(f"{50 * here:.2g}"), 0.001), 99.999)
    label = f"Share with the event there (%). Here it is {percent(here)}."
    typed = number_box(
        label, start, unit="%", low=0.001, high=99.999, required=True, width=380, **kept(f"there-{view.listing.id}")
    )
    if typed is None:
        return
    there = Elsewhere(view.advice, typed / 100)
    st.markdown(plain(there.finding))
    show_table(there.table, alt="The rule in another population")
    st.button("Use that threshold", on_click=view.set_threshold, args=(there.threshold,))
    st.caption(
        "This is a projection, with no interval. It assumes that only the prevalence differs, so that the score "
        "catches and clears the same shares there. It ignores the limits under Advanced."
    )
