"""And elsewhere? The same score in a population where the event is rarer or commoner."""

import pandas as pd
import streamlit as st

from engine._rounding import NOT_KNOWN, percent, rounded
from engine._wording import capitalised
from engine.costs._rules import FLAG, PASS
from engine.costs._sensitivity import reweighed
from engine.policies._findings import PER, threshold_text
from pages.parts.charts import show_table
from pages.parts.costs.view import View, has_both_outcomes
from pages.parts.text import plain


def draw(view: View) -> None:
    if not has_both_outcomes(view):
        return
    advice, sample, words = view.advice, view.sample, view.words
    start = min(max(float(f"{50 * sample.prevalence:.2g}"), 0.001), 99.999)
    label = f"Share with the event there (%). Here it is {percent(sample.prevalence)}."
    there = (
        st.number_input(label, 0.001, 99.999, start, 1.0, "%g", key=view.key("there"), persist_state="page", width=380)
        / 100
    )
    threshold = float(sample.sweep.thresholds[sample.sweep.cheapest(reweighed(advice.costs, sample.prevalence, there))])
    best = advice.tally.of(sample.scores >= threshold)
    rules = {
        "This rule, here": (advice.tally, sample.prevalence),
        "This rule, there": (advice.tally, there),
        "Best threshold there": (best, there),
        "Flag nobody there": (advice.tally.of(PASS), there),
        "Flag everybody there": (advice.tally.of(FLAG), there),
    }
    kept, moved = (view.cost_per_1000(tally.cost_at_prevalence(there)) for tally in (advice.tally, best))
    move = f"a threshold of {threshold_text(sample.scorer, threshold)}" if best.counts.flagged else "flagging nobody"
    st.markdown(
        plain(
            f"There, this rule would cost {kept} per {PER:,}. The cheapest single choice, {move}, would cost {moved}."
        )
    )
    rows = []
    for name, (tally, prevalence) in rules.items():
        counts = tally.counts.at_prevalence(prevalence).per(PER)
        rows.append(
            {
                f"Per {PER:,}": name,
                "Flagged": rounded(counts.flagged),
                f"{capitalised(words.miss.many)} ": rounded(counts.missed),
                f" {capitalised(words.false_alarm.many)}": rounded(counts.false_alarms),
                "Flags that are right": percent(counts.predictive_value.value) if counts.flagged else NOT_KNOWN,
                "Cost": view.cost_per_1000(tally.cost_at_prevalence(prevalence)),
            }
        )
    show_table(pd.DataFrame(rows), alt="The rule in another population")
    st.button("Use that threshold", on_click=view.set_threshold, args=(threshold,))
    st.caption(
        "This is a projection, with no interval. It assumes that only the prevalence differs, so that the score "
        "catches and clears the same shares there. It ignores the limits under Advanced."
    )
