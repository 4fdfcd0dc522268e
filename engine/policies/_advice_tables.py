"""Advice and its record as tables and notes, for the page and the report."""

import numpy as np
import pandas as pd

from engine._intervals import Estimate
from engine._rounding import NOT_KNOWN, percent, rounded, with_interval
from engine._wording import capitalised, counted, listed
from engine.costs._benefit import decision_curve
from engine.costs._rules import DEFER, FLAG, PASS
from engine.costs._sweep import Sweep
from engine.costs._tally import Counts
from engine.policies._advice import Advice
from engine.policies._analysis import Analysis
from engine.policies._findings import PER, amount
from engine.policies._policy import Record, rule_in_full
from engine.policies._recipe import Role
from engine.policies._rows import left_out_text
from engine.policies._terms import Terms, Words


def cost_names(words: Words) -> dict[str, str]:
    return {
        "false_negative": f"One {words.miss.one}",
        "false_positive": f"One {words.false_alarm.one}",
        "true_positive": "One event caught",
        "true_negative": f"One {words.case.one} rightly left alone",
    }


def stated_costs(terms: Terms) -> dict[str, str]:
    return {
        name: f"its own {column}"
        if (column := terms.cost_columns.get(field))
        else amount(getattr(terms.costs, field), terms.words)
        for field, name in cost_names(terms.words).items()
    }


def confusion_table(advice: Advice) -> pd.DataFrame:
    actions = {"Flagged": FLAG, **({"Reviewed": DEFER} if advice.rule.reviewer else {}), "Not flagged": PASS}
    others, events = advice.tally.table[:, list(actions.values())]
    return pd.DataFrame(
        {"Decision": list(actions), "Event": [f"{n:,}" for n in events], "No event": [f"{n:,}" for n in others]}
    )


def savings_table(advice: Advice) -> pd.DataFrame:
    def shown(cost: float) -> str:
        return amount(PER * cost, advice.terms.words)

    rows = [("This rule", with_interval(advice.tally.cost, shown), "")] + [
        (
            capitalised(advice.baseline_title(name)),
            with_interval(tally.cost, shown),
            with_interval(advice.savings[name], shown),
        )
        for name, tally in advice.baselines.items()
    ]
    return pd.DataFrame(rows, columns=["Rule", f"Cost per {PER:,}", "This rule saves"])


def rates(counts: Counts) -> dict[str, str]:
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


def records_table(records: dict[str, Record], words: Words) -> pd.DataFrame:
    columns = {
        name: {
            "Cases": f"{record.counts.rows:,}",
            f"Cost per {PER:,}": with_interval(record.cost.times(PER), lambda cost: amount(cost, words)),
            **rates(record.counts),
        }
        for name, record in records.items()
    }
    return pd.DataFrame(columns).rename_axis("Measure").reset_index()


def account(advice: Advice, analysis: Analysis) -> str:
    """The exact rule, and which rows it rests on."""
    sample, noun = advice.sample, advice.terms.words.case
    text = f"Exactly: {rule_in_full(sample.scorer, advice.rule)}. "
    text += (
        f"Based on {counted(len(sample), noun.one, noun.many)}, {sample.sweep.events:,} with the event; "
        "brackets are 95% intervals. "
    )
    if not advice.is_by_hand and not advice.rule.on_gain and not advice.terms.by_formula:
        text += "The threshold was chosen on these same rows, so the figures are a little optimistic. "
    if fitting := sum(analysis.role_counts.get(role, 0) for role in (Role.TRAIN, Role.CALIBRATE)):
        text += f"Another {fitting:,} served to train or calibrate. "
    if tested := analysis.role_counts.get(Role.TEST):
        text += f"Another {tested:,} are kept apart for a test. "
    if sample.rows.left_out:
        text += f"Left out: {left_out_text(sample.rows.left_out)}. "
    if sample.ids is not None:
        text += "The intervals allow for rows that share an id."
    return text.strip()


def net_benefit(advice: Advice, risks: Sweep, *, harm: float = 0, prevalence: float | None = None) -> str:
    risk, words = advice.costs.threshold, advice.terms.words
    at = decision_curve(risks, np.array([risk]), harm=harm, prevalence=prevalence).iloc[0]
    return (
        f"The {'average ' * advice.prices.vary}costs make acting worth it from {percent(risk)} risk. Flagging from "
        f"there is as good as catching {rounded(PER * at['net_benefit'])} events per {PER:,} with no "
        f"{words.false_alarm.one} ({percent(at['standardised'])} of all events). Against flagging everybody, it is as "
        f"good as {rounded(PER * abs(at['avoided']))} {'fewer' if at['avoided'] >= 0 else 'more'} "
        f"{words.false_alarm.many}."
    )


def rows_used(analysis: Analysis) -> str:
    uses = {Role.TRAIN: "train", Role.CALIBRATE: "calibrate", Role.CHOOSE: "choose the threshold", Role.TEST: "test"}
    return f"Cases used: {listed(f'{count:,} to {uses[role]}' for role, count in analysis.role_counts.items())}."
