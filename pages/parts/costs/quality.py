"""How good is the score? Its risks, its ranking, and the other scores beside it."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from engine._rounding import with_interval
from engine.costs._reliability import BINS, Reliability, reliability
from engine.errors import InputError
from engine.figures._score_quality import precision_chart, reliability_chart, roc_chart
from engine.policies._advice import advise
from engine.policies._advice_tables import rows_used
from engine.policies._findings import PER
from engine.policies._recipe import Role
from pages.parts.charts import chart, show_table
from pages.parts.costs.view import View, has_both_outcomes
from pages.parts.memory import remembered
from pages.parts.text import plain


def draw(view: View) -> None:
    if not has_both_outcomes(view):
        return
    own, counts = view.sample.scorer.name, view.advice.tally.counts
    names = list(dict.fromkeys([own, *view.analysis.fitted]))
    checks = remembered("reliability", view.listing.id, lambda: _reliabilities(view))
    show_table(pd.DataFrame([_row(view, name, checks.get(name)) for name in names]), alt="The scores compared")
    sweeps = {name: view.analysis.sample(name).sweep for name in names}
    left, middle, right = st.columns(3, gap="medium")
    with left:
        st.markdown("**Do the risks come true?**")
        if own in checks:
            chart(reliability_chart(checks[own]), key="reliability", alt="The reliability plot")
        else:
            st.info("This score is not a probability. Under **Set-up**, calibrate it.")
    with middle:
        st.markdown("**How well does it rank? (ROC)**")
        chart(roc_chart(sweeps, counts), key="roc", alt="The ROC curve")
    with right:
        st.markdown("**How many flags are right? (PR)**")
        chart(precision_chart(sweeps, counts), key="precision", alt="The precision-recall curve")
    st.caption(
        f"Choose by cost: the score with the higher AUC can cost more at the threshold in use. Calibration error (ECE) "
        f"is the average gap between stated and observed risk, in up to {BINS} bins of equal size; it can hide errors "
        f"near the threshold. The Brier score is the mean squared error; lower is better. {plain(_uses(view))}"
    )


def _reliabilities(view: View) -> dict[str, Reliability]:
    samples = {name: view.analysis.sample(name) for name in view.analysis.fitted}
    return {
        name: reliability(each.events, each.held_out_risks, ids=each.ids)
        for name, each in samples.items()
        if each.held_out_risks is not None
    }


def _row(view: View, name: str, check: Reliability | None) -> dict[str, str]:
    sample, own = view.analysis.sample(name), view.advice.tally
    cost = gap = "the rule needs another score"
    try:
        tally = own if name == view.sample.scorer.name else advise(sample, replace(view.terms, threshold=None)).tally
        cost = view.cost_per_1000(tally.cost.value)
        gap = "in use" if tally is own else with_interval(own.saving_over(tally), view.cost_per_1000)
    except InputError:
        pass  # the terms are possible only with some scores
    return {
        "Score": name,
        f"Cost per {PER:,}": cost,
        **({"Dearer than the one in use by": gap} if len(view.analysis.fitted) > 1 else {}),
        "ROC AUC": with_interval(sample.auc, "{:.3f}".format),
        "PR AUC": f"{sample.sweep.average_precision:.3f}",
        "Calibration error": f"{100 * check.ece:.2g} points" if check else "needs risks",
        "Brier score": f"{check.brier:.3g} (no score: {check.brier_of_prevalence:.3g})" if check else "needs risks",
    }


def _uses(view: View) -> str:
    counts, recipe = view.analysis.role_counts, view.analysis.recipe
    text = rows_used(view.analysis)
    is_calibrated = view.sample.scorer.calibrator is not None and recipe.calibration != "none"
    if (recipe.learners and Role.TRAIN not in counts) or (is_calibrated and Role.CALIBRATE not in counts):
        text += " Rows are few, so each risk comes from a fit on the other rows (cross-fitting)."
    return text
