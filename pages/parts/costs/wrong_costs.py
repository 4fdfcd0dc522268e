"""What if the costs are wrong? The same decisions, judged by other ratios."""

import numpy as np
import pandas as pd
import streamlit as st

from engine._rounding import percent, rounded
from engine.costs._costs import worth_of_a_miss
from engine.costs._sensitivity import share_at_stake
from engine.figures._cost_checks import cost_curve_chart, regret_chart
from engine.policies._findings import one_sided_costs, threshold_text
from pages.parts.charts import chart, show_table
from pages.parts.costs.view import View, has_both_outcomes
from pages.parts.text import plain

_TABULATED = np.array([0.1, 0.25, 0.5, 1, 2, 4, 10])


def draw(view: View) -> None:
    advice, words = view.advice, view.words
    if not has_both_outcomes(view):
        return
    if (worth := worth_of_a_miss(advice.costs)) is None:
        st.info(plain(one_sided_costs(advice)))
        return
    factors = np.union1d(np.geomspace(0.1, 10, 201 if advice.is_one_threshold else 9), _TABULATED)
    excess, thresholds, flag_rates = advice.regret(factors)
    left, right = st.columns(2, gap="medium")
    with left:
        st.markdown("**The price of keeping these decisions**")
        title = f"Real worth of a miss, in {words.false_alarm.many}"
        chart(regret_chart(worth * factors, excess, worth, x_title=title), key="regret", alt="Extra cost by ratio")
    with right:
        st.markdown("**The cost curve**", help="The dot marks your costs at this prevalence.")
        share = share_at_stake(advice.costs, view.sample.prevalence)
        chart(cost_curve_chart(view.sample.sweep, advice.tally.counts, share), key="cost-curve", alt="The cost curve")
    rows = np.searchsorted(factors, _TABULATED)
    table = {
        f"If one {words.miss.one} is worth": [rounded(ratio) for ratio in worth * _TABULATED],
        "Best threshold": [threshold_text(view.sample.scorer, threshold) for threshold in thresholds[rows]],
        "It flags": [percent(rate) for rate in flag_rates[rows]],
        "These decisions are dearer by": [percent(each) if each < 10 else "far more" for each in excess[rows]],
    }
    if advice.prices.vary:
        del table["Best threshold"]
    show_table(pd.DataFrame(table), alt="The best choice at other ratios")
    st.caption("These shares are of the avoidable cost: what the errors add to the cost of always being right.")
