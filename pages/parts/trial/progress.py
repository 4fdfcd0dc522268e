"""How is it going?"""

import streamlit as st

from engine.figures._trial import budget_chart
from engine.trials._progress import best_so_far, figures_table
from pages.parts.charts import chart, show_table
from pages.parts.trial.view import View


def draw(view: View) -> None:
    ledger = view.ledger
    if not ledger.cases:
        st.info("No case has been enrolled yet.")
        return
    left, right = st.columns(2, gap="medium")
    with left:
        chart(budget_chart(ledger), key="spending", alt="Breaches and pending cases against the budget")
    with right:
        show_table(figures_table(ledger), alt="The trial so far")
        st.caption(
            "Brackets are 95% intervals. The change is against what the history predicts for standard care, not "
            "against a control group, so it also holds any error of that prediction and any change since."
        )
    if view.protocol.context:
        st.header("The best action found so far")
        column = st.selectbox("By", view.protocol.context, key=f"best-by-{view.listing.id}", width=320)
        show_table(best_so_far(ledger, column), alt="The best action by context")
        st.caption(
            "For the latest cases, if they came again today. These are the model's estimates, not a trial result."
        )
