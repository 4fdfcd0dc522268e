"""Which gap matters? The gaps to the reference, at this threshold and at every other."""

import streamlit as st

from engine._wording import quoted
from engine.fairness._outcomes import CAUGHT, FALSE_ALARMS, FLAGGED, RIGHT_FLAGS
from engine.figures._groups import MOST_LINES, gaps_by_threshold
from engine.policies._group_findings import gaps_table
from pages.parts.charts import chart, show_table
from pages.parts.fairness.view import View
from pages.parts.text import plain

_GUIDE = """
**Choose by what a flag does to a person**
- If it brings help, such as a scan, look at **events caught**: who is missed?
- If it does harm, such as a refusal, look at **non-events flagged**: who suffers needlessly?
- If people act on it as a statement of risk, look at **flags that are right**.
- If the recorded outcome may itself be biased, or shares must be even, look at **flagged**.

When the event is commoner in one group, no useful but imperfect rule can close all these gaps at once. Narrowing one
usually widens another.
"""


def draw(view: View) -> None:
    breakdown, (left, right) = view.breakdown, st.columns([2, 3], gap="large")
    reference = plain(quoted(breakdown.reference.name))
    left.markdown(_GUIDE)
    with right:
        if view.decided.scores is None:
            st.info("These decisions come without a score, so other thresholds cannot be tried.")
        else:
            _by_threshold(view, reference)
    st.markdown(f"**At the rule in use, against {reference}**")
    show_table(gaps_table(breakdown), alt="Each group's gaps to the reference")
    st.caption("Brackets are 95% intervals. A ratio is the group's rate divided by the reference's.")


def _by_threshold(view: View, reference: str) -> None:
    measures = (FLAGGED, CAUGHT, FALSE_ALARMS, RIGHT_FLAGS) if view.decided.is_known.any() else (FLAGGED,)
    measure = st.segmented_control(
        f"The gap to {reference} at every threshold",
        measures,
        default=FLAGGED,
        required=True,
        key=f"gap-{len(measures)}",
    )
    chart(gaps_by_threshold(view.breakdown, measure), key="gaps", alt="The gap at every threshold")
    if len(view.breakdown.others) > MOST_LINES:
        st.caption(f"The {MOST_LINES} largest groups are drawn.")
    if view.decided.threshold is None:
        st.caption("The rule in use is not one threshold, so it is not marked.")
