"""What if the costs are wrong? The same decisions, judged by other ratios."""

import streamlit as st

from engine.costs._costs import worth_of_a_miss
from engine.costs._what_if import share_at_stake
from engine.figures._cost_checks import cost_curve_chart, regret_chart
from engine.policies._findings import one_sided_costs
from engine.policies._what_if import OtherCosts
from pages.parts.charts import chart, show_table
from pages.parts.costs.view import View, has_both_outcomes
from pages.parts.text import plain


def draw(view: View) -> None:
    advice, words = view.advice, view.words
    if not has_both_outcomes(view):
        return
    if (worth := worth_of_a_miss(advice.costs)) is None:
        st.info(plain(one_sided_costs(advice)))
        return
    other = OtherCosts.of(advice, worth)
    left, right = st.columns(2, gap="medium")
    with left:
        st.markdown("**The price of keeping these decisions**")
        title = f"Real worth of a miss, in {words.false_alarm.many}"
        chart(regret_chart(other.ratios, other.excess, worth, x_title=title), key="regret", alt="Extra cost by ratio")
    with right:
        st.markdown("**The cost curve**", help="The dot marks your costs at this prevalence.")
        share = share_at_stake(advice.costs, view.sample.prevalence)
        chart(cost_curve_chart(view.sample.sweep, advice.tally.counts, share), key="cost-curve", alt="The cost curve")
    show_table(other.table, alt="The best choice at other ratios")
    st.caption("These shares are of the avoidable cost: what the errors add to the cost of always being right.")
