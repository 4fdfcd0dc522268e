"""Is it worth using? The decision curve."""

import streamlit as st

from engine._rounding import percent
from engine.costs._benefit import decision_curve, plausible_thresholds
from engine.costs._costs import worth_of_a_miss
from engine.figures._cost_checks import decision_curve_chart
from engine.policies._advice_tables import net_benefit
from engine.policies._findings import PER, one_sided_costs
from pages.parts.charts import chart
from pages.parts.choices import kept
from pages.parts.costs.view import View, has_both_outcomes
from pages.parts.numbers import number_box
from pages.parts.text import plain


def draw(view: View) -> None:
    if not has_both_outcomes(view):
        return
    if (own := view.sample.risk_sweep) is None:
        st.info("A decision curve needs risks. Under **Set-up**, calibrate this score.")
        return
    if worth_of_a_miss(view.advice.costs) is None:
        st.info(plain(one_sided_costs(view.advice)))
        return
    risk, top = view.advice.costs.threshold, st.container()
    with st.container(horizontal=True):
        harm = number_box(
            f"Harm of scoring, in events per {PER:,}",
            0,
            low=0,
            high=PER,
            **kept(f"harm-{view.listing.id}"),
            width=260,
            help="If getting the score takes a test that is itself a burden.",
        )
        real = number_box(
            "Real prevalence, if it differs",
            unit="%",
            low=0.001,
            high=99.999,
            **kept(f"real-{view.listing.id}"),
            width=260,
            placeholder=percent(view.sample.prevalence),
            help="Needed for a case-control sample.",
        )
    harm, prevalence = (harm or 0) / PER, real and real / 100
    others = {name: view.analysis.sample(name).risk_sweep for name in view.analysis.fitted}
    sweeps = {view.sample.scorer.name: own} | {
        name: sweep for name, sweep in others.items() if sweep and name != view.sample.scorer.name
    }
    curves = {
        name: decision_curve(sweep, plausible_thresholds(risk), harm=harm, prevalence=prevalence)
        for name, sweep in sweeps.items()
    }
    with top:
        st.markdown(plain(net_benefit(view.advice, own, harm=harm, prevalence=prevalence)))
        chart(decision_curve_chart(curves, risk, per=PER), key="decision-curve", alt="The decision curve")
    st.caption(
        "Higher is better. The horizontal axis is a preference, so do not pick a threshold where the curve is highest."
    )
