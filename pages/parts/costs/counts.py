"""What happens? The confusion counts, and the rates that follow from them."""

import pandas as pd
import streamlit as st

from engine._intervals import Estimate
from engine._rounding import NOT_KNOWN, rounded, with_interval
from engine.costs._rules import DEFER, FLAG, PASS
from engine.costs._tally import Counts
from engine.policies._advice import Advice
from engine.policies._findings import PER, amount
from engine.policies._policy import Record, decisions_behind
from engine.policies._terms import Words
from engine.tables._downloads import as_csv
from pages.parts.charts import show_table
from pages.parts.costs.view import View
from pages.parts.downloads import download
from pages.parts.text import plain


def draw(view: View) -> None:
    advice = view.advice
    left, right = st.columns(2, gap="medium")
    with left:
        show_table(_confusion(advice), alt="Cases by outcome and decision")
        show_table(_costs(advice), alt="The cost beside simpler rules")
        download(
            "Each decision (CSV)", "decisions.csv", lambda: as_csv(decisions_behind(advice, view.analysis.recipe.ids))
        )
    with right:
        rates = _rates(advice.tally.counts)
        show_table(pd.DataFrame({"Measure": list(rates), "Estimate (95% interval)": list(rates.values())}), alt="Rates")
    note = (
        f"The counts and the download cover the {len(view.sample):,} {view.words.case.many} that the sliders work on."
    )
    st.caption(plain(note + " Rates include what the reviewer is expected to decide." * bool(advice.tally.deferred)))


def _confusion(advice: Advice) -> pd.DataFrame:
    actions = {"Flagged": FLAG, **({"Reviewed": DEFER} if advice.rule.reviewer else {}), "Not flagged": PASS}
    others, events = advice.tally.table[:, list(actions.values())]
    return pd.DataFrame(
        {"Decision": list(actions), "Event": [f"{n:,}" for n in events], "No event": [f"{n:,}" for n in others]}
    )


def _costs(advice: Advice) -> pd.DataFrame:
    def shown(cost: float) -> str:
        return amount(PER * cost, advice.terms.words)

    rows = [("This rule", with_interval(advice.tally.cost, shown), "")] + [
        (name.capitalize(), with_interval(tally.cost, shown), with_interval(advice.savings[name], shown))
        for name, tally in advice.baselines.items()
    ]
    return pd.DataFrame(rows, columns=["Rule", f"Cost per {PER:,}", "This rule saves"])


def _rates(counts: Counts) -> dict[str, str]:
    def rate(estimate: Estimate, or_else: str) -> str:
        return with_interval(estimate) if estimate.is_known else f"{NOT_KNOWN}: {or_else}"

    right = counts.predictive_value
    needed = Estimate(1 / right.value, 1 / right.high, 1 / right.low) if counts.caught else None
    return {
        "Have the event (prevalence)": with_interval(counts.prevalence),
        "Flagged": with_interval(counts.flag_rate),
        "Events caught (sensitivity)": rate(counts.sensitivity, "no events"),
        "Others left alone (specificity)": rate(counts.specificity, "all have the event"),
        "Flags that are right (PPV)": rate(right, "nobody is flagged"),
        "Passes that are right (NPV)": rate(counts.negative_predictive_value, "everybody is flagged"),
        "Number needed to evaluate": with_interval(needed, rounded) if needed else f"{NOT_KNOWN}: none is caught",
    }


def side_by_side(records: dict[str, Record], words: Words) -> None:
    columns = {
        name: {
            "Cases": f"{record.counts.rows:,}",
            f"Cost per {PER:,}": with_interval(record.cost.times(PER), lambda cost: amount(cost, words)),
            **_rates(record.counts),
        }
        for name, record in records.items()
    }
    show_table(
        pd.DataFrame(columns).rename_axis("Measure").reset_index(),
        alt="The rule's figures, side by side",
        height="content",
    )
