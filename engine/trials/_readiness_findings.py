"""The readiness check in plain sentences. They are text, not Markdown."""

import math

import pandas as pd

from engine._rounding import percent, rounded, signed, with_interval
from engine._wording import counted, listed
from engine.trials._baseline import Baseline, history_needed
from engine.trials._conformal import rows_needed
from engine.trials._protocol import Protocol
from engine.trials._readiness import Readiness
from engine.trials._reasons import amount
from engine.trials._simulation import Summary

_RARELY = 0.2


def obstacle(protocol: Protocol, baseline: Baseline) -> str:
    """What would make every recommendation standard care; empty if nothing does."""
    if not protocol.budget:
        return (
            f"With {counted(protocol.planned, 'planned case')}, the safety budget is 0 breaches, so every case gets "
            f"standard care. Plan at least {math.ceil(1 / protocol.breach_rate - 1e-9):,} cases, or tolerate a higher "
            "rate."
        )
    if len(baseline.calibration.weights) < rows_needed(protocol.miss_rate):
        return (
            "The history has too few rows on standard care to set limits, so every case gets standard care. It needs "
            f"at least {history_needed(protocol):,}; bring more, or tolerate a higher rate."
        )
    return ""


def verdict(protocol: Protocol, baseline: Baseline, found: Readiness) -> str:
    if blocked := obstacle(protocol, baseline):
        return blocked
    if found.drift:
        return (
            f"This trial cannot start as it is set up. {found.drift} Say what changed under “How the history differs "
            "from the cases to come”."
        )
    if not found.has_choice:
        return (
            "Every case gets standard care, because every other action is ruled out or beyond the largest step. Change "
            "what is ruled out."
        )
    if not found.bounded:
        return (
            f"After weighing, the history counts as only {rounded(found.effective_rows)} rows, too few to set limits, "
            "so every case gets standard care. Bring more rows like the cases to come."
        )
    needed = listed(
        f"{amount(size, each)} in {each.column}"
        for size, each in zip(found.margins_needed, protocol.safety, strict=False)
    )
    if found.possible >= 0.5:
        return f"This trial can leave standard care for about {percent(found.possible)} of cases from the start."
    remedy = (
        f"it would have to be {needed}"
        if needed
        else "no margin would do, since too few have both a limit and another allowed action"
    )
    share = percent(math.floor(100 * found.possible) / 100 or found.possible)  # 49.7% must not read as half
    text = f"The margin alone allows a departure for {share} of cases; for half, {remedy}."
    if found.possible >= _RARELY:
        return text
    return (
        f"This trial will mostly give standard care, unless another action proves safer than it. {text} The method "
        "protects each case against its own noise, so for so noisy an outcome an ordinary randomised trial suits "
        "better."
    )


def reservation(protocol: Protocol, baseline: Baseline, found: Readiness) -> str:
    """For the record. Empty if the check had nothing against the trial."""
    against = [verdict(protocol, baseline, found)] * (found.possible < _RARELY) + doubts(protocol, found)
    return f"The check before the start said: {' '.join(against)}" * bool(against)


def checks_table(protocol: Protocol, found: Readiness) -> pd.DataFrame:
    coverage = f"{with_interval(found.coverage)} of {found.held_out:,}" if found.held_out else "too few rows to check"
    noises = listed(
        f"{amount(size, each)} in {each.column}" for size, each in zip(found.noises, protocol.safety, strict=True)
    )
    needed, calibrating = (
        rows_needed(protocol.miss_rate),
        f"{found.calibration_rows:,}, or {rounded(found.effective_rows)} in effect after weighting",
    )
    rows = [
        ("Past cases on standard care", f"{found.rows:,}", f"at least {found.needed:,}", found.rows >= found.needed),
        ("Those that set the limits", calibrating, f"at least {needed:,}", found.effective_rows >= needed),
        (
            "Held-out cases that did no better than was thought plausible",
            coverage,
            f"about {percent(1 - protocol.alpha / 2)}",
            found.held_out and not doubts(protocol, found),
        ),
        *(
            [
                (
                    f"Change in standard care's outcomes, by {found.dated_by}",
                    "a clear improvement" if found.drift else "none found",
                    "none",
                    not found.drift,
                )
            ]
            if found.dated_by and protocol.shift.change != "drift"
            else []
        ),
        ("Cases with another allowed action", percent(found.has_choice), "most", found.has_choice >= 0.5),
        ("Cases for which a limit can be set", percent(found.bounded), "most", found.bounded >= 0.5),
        (
            f"Cases for which the margin allows a departure, with a noise of {noises}",
            percent(found.possible),
            "most",
            found.possible >= 0.5,
        ),
        ("Safety budget", counted(protocol.budget, "breach", "breaches"), "at least 1", protocol.budget),
    ]
    return pd.DataFrame(
        [(*cells, "✓ yes" if is_met else "✗ no") for *cells, is_met in rows],
        columns=["Check", "Found", "Wanted", "Met"],
    )


def doubts(protocol: Protocol, found: Readiness) -> list[str]:
    if found.held_out and found.coverage.high < 1 - protocol.alpha / 2:
        return [
            "Clearly too many held-out cases did better on standard care than was thought plausible. If the history "
            "is weighed, that may be so only for cases unlike those to come; otherwise do not rely on the guarantee."
        ]
    return []


def rehearsal_text(protocol: Protocol, found: Summary, *, knows_other_actions: bool) -> str:
    text = (
        f"In {found.runs} simulated trials, {with_interval(found.departures)} of cases left standard care, and "
        f"{with_interval(found.violations)} did worse than it by more than the margin. "
    )
    if not knows_other_actions:
        return text + "The history says nothing of other actions, so they were simulated as no better and no worse."
    gain = with_interval(found.gain.times(protocol.objective.sign), signed(rounded))
    return text + (
        f"{protocol.objective.column} changed by {gain} per case. Other actions were simulated from the history's "
        "departures, which mislead if they were not assigned at random."
    )
