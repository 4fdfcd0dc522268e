"""A trial's readiness, protocol, cases and progress, in sentences and tables."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine.intervals import Estimate, Z, wilson
from engine.rounding import percent, rounded, signed, with_interval
from engine.simulators import UNBOUNDED
from engine.tables import as_groups, shown
from engine.trials import (
    Baseline,
    Case,
    ControlsAdded,
    Corrected,
    Enrolled,
    Lost,
    Measure,
    Protocol,
    Readiness,
    Recorded,
    SimulationSummary,
    Taken,
    TrialEstimates,
    TrialEvent,
    TrialState,
    amount,
    obstacle,
    rows_needed,
)
from engine.wording import counted, distinct_names, listed

_CHANGES = {
    "none": "Like the cases to come",
    "population": "The kind of case changed during it",
    "outcomes": "Standard care's outcomes changed during it",
    "drift": "Outcomes drift, so the bound needs new control rows",
}
NOT_COVERED = (
    "Any one patient or subgroup. Departures can be few and still often harmful, so watch the breaches per departure.",
    "The size of a harm, or any outcome that is not a safety outcome here.",
    "Cases that differ from the history in ways that were not declared. If standard care has improved since, the "
    "limits are too lax, and the count of breaches cannot show it.",
    "A history in which standard care was chosen for reasons that are not in the context columns.",
    "Cases that are not logged, departures with no room in the budget, and a trial that stops early: the rate is of "
    "the planned cases.",
)
_RARELY = 0.2


def outcome_text(state: TrialState, number: int) -> str:
    case = state.case(number)
    if case.outcomes and not (case.is_breach or case.is_complete or case.is_lost):
        return f"Case {number} has {listed(case.outcomes)} recorded, and the rest is awaited."
    if not case.is_breach:
        return f"Case {number}'s outcome is {case.status()}."
    if not np.isfinite(case.enrolled.thresholds).all():
        return f"Case {number} is a breach, as every departure is when the history can set no limit."
    broken = [
        f"{each.column} is {case.outcomes[each.column]:.10g}, and its limit was {amount(each.sign * limit, each)} "
        f"(standard care could plausibly have given {amount(each.sign * (limit + each.margin), each)}, and the margin "
        f"is {each.margin_text()})"
        for each, limit in zip(state.protocol.safety, case.enrolled.thresholds, strict=True)
        if each.sign * case.outcomes.get(each.column, np.nan) < limit
    ]
    return f"Case {number} is a breach: {'; '.join(broken)}."


def cases_table(state: TrialState) -> pd.DataFrame:
    """A limit is blank where there was no bound, so that any departure is a breach."""
    protocol, text = state.protocol, state.protocol.actions.text
    rows = [
        (
            case.number,
            case.enrolled.label,
            case.status(),
            *(case.enrolled.cells[name] for name in protocol.case_columns),
            text(case.enrolled.standard),
            text(case.enrolled.action),
            text(case.action) if case.is_confirmed else "",
            *(case.outcomes.get(name) for name in protocol.outcome_columns),
            *np.where(np.isfinite(case.enrolled.thresholds), case.enrolled.thresholds * protocol.signs[:-1], np.nan),
            case.enrolled.reason,
        )
        for case in state.cases
    ]
    limits = [
        f"{each.column}: a departure is a breach {'above' if each.lower_is_better else 'below'}"
        for each in protocol.safety
    ]
    titles = ["Case", "Reference", "Status", *protocol.case_columns, "Standard care", "Recommended", "Given"]
    return pd.DataFrame(rows, columns=distinct_names([*titles, *protocol.outcome_columns, *limits, "Reason"]))


def open_recommendations(state: TrialState) -> pd.DataFrame:
    rows = [
        (
            case.number,
            case.enrolled.label,
            state.protocol.actions.text(case.action),
            second_thoughts(state, case) or case.enrolled.reason,
        )
        for case in state.cases
        if not (case.is_confirmed or case.is_lost)
    ]
    return pd.DataFrame(rows, columns=["Case", "Reference", "Recommended", "Reason"])


def events_table(state: TrialState) -> pd.DataFrame:
    rows = [
        (
            f"{event.when.astimezone():%Y-%m-%d %H:%M:%S %z}",
            getattr(event, "number", None),
            _told(state, event),
            event.note,
        )
        for event in state.events
    ]
    return pd.DataFrame(rows, columns=["When", "Case", "What", "Note"]).astype({"Case": "Int64"})


def _told(state: TrialState, event: TrialEvent) -> str:
    text = state.protocol.actions.text
    match event:
        case Enrolled():
            return f"Enrolled{f' as {event.label}' if event.label else ''}; recommended {text(event.action)}"
        case Taken(number, action):
            return f"{'Accepted' if action == state.case(number).enrolled.action else 'Overridden with'} {text(action)}"
        case Recorded(_, action, outcomes) | Corrected(_, action, outcomes):
            values = "".join(f"; {name} {value:.10g}" for name, value in (outcomes or {}).items())
            return f"{'Recorded' if isinstance(event, Recorded) else 'Corrected to'} {text(action)}{values}"
        case Lost():
            return "Marked as lost"
        case ControlsAdded(rows):
            return f"Added {counted(len(rows.weights), 'control row')}"
    return "Stopped the trial"


def protocol_table(protocol: Protocol) -> pd.DataFrame:
    def way(measure: Measure) -> str:
        return f"{measure.column}; {'lower' if measure.lower_is_better else 'higher'} is better"

    actions = protocol.actions
    levels = (list(dict.fromkeys(own)) for own in zip(*actions.settings, strict=True))
    rows = [
        ("Context", listed(protocol.context, most=len(protocol.context))),
        *(
            (f"Action: {column}", listed(map(shown, own), most=len(own)))
            for column, own in zip(actions.columns, levels, strict=True)
        ),
        ("Standard of care", protocol.standard.text(actions)),
        *(("Safety outcome", f"{way(each)}; margin {each.margin_text()}") for each in protocol.safety),
        ("Objective", way(protocol.objective)),
        *(
            ("Ruled out", f"{listed(map(actions.text, each.actions), most=len(each.actions))}, if {each.condition}")
            for each in protocol.exclusions
        ),
        *(
            [
                (
                    "Largest step",
                    counted(protocol.largest_step, "value") + " from standard care, or from what has gone well",
                )
            ]
            if protocol.largest_step
            else []
        ),
        ("Tolerated rate", f"{100 * protocol.alpha:g}%"),
        ("Planned cases", f"{protocol.planned:,}"),
        (
            "The history",
            _CHANGES[protocol.shift.change]
            + ("; its departures are learned from" if protocol.learns_from_history else ""),
        ),
        (
            "Method",
            "Adapted SafeOpt-CPC" if protocol.method == "adapted" else "SafeOpt-CPC as published, in our rebuild",
        ),
    ]
    return pd.DataFrame(rows, columns=["Part", "Fixed at the start"])


def budget_text(state: TrialState) -> str:
    account = state.account
    used = (
        f"{counted(account.breaches, 'breach', 'breaches')} and {account.pending:,} pending, after "
        f"{account.enrolled:,} of {counted(account.planned, 'case')}"
    )
    if account.left < 0:
        return f"The safety budget of {account.budget:,} is overspent by {-account.left:,}: {used}."
    return f"{account.left:,} of {account.budget:,} left in the safety budget: {used}."


def guarantee(state: TrialState) -> str:
    protocol = state.protocol
    margins = listed((f"{each.margin_text()} in {each.column}" for each in protocol.safety), last="or")
    return (
        f"On average, at most {100 * protocol.alpha:g}% of the {protocol.planned:,} planned cases do worse than "
        f"standard care would have done for them by more than {margins}. In any one trial it can be more: up to "
        f"{percent(TrialEstimates(state).one_run_bound())}, 19 times in 20."
    )


def figures_table(state: TrialState) -> pd.DataFrame:
    cases, objective, gain = state.cases, state.protocol.objective, TrialEstimates(state).gain()[0]
    settled = sum(case.departs and not case.is_pending for case in cases)
    on_standard, breaches = sum(not case.departs for case in cases), state.account.breaches
    rows = {
        "On standard care": f"{on_standard:,} of {len(cases):,} ({percent(on_standard / len(cases))})",
        "Breaches per departure": f"{breaches:,} of {settled:,}"
        + (f", {with_interval(wilson(breaches, settled))}" if settled else ""),
        f"Change in {objective.column}, per departure": with_interval(gain, signed(rounded))
        if gain.is_known
        else f"not known: under {TrialEstimates.FEWEST_FOR_A_GAIN} departures have outcomes",
        "Overridden": f"{sum(case.action != case.enrolled.action for case in cases):,}",
        "Awaiting an outcome": f"{sum(not (case.is_complete or case.is_lost) for case in cases):,}",
        "Lost": f"{sum(case.is_lost for case in cases):,}",
    }
    return pd.DataFrame(rows.items(), columns=["Figure", "So far"])


def best_so_far(state: TrialState, column: str) -> pd.DataFrame:
    protocol, (frame, best), rows = state.protocol, TrialEstimates(state).best_actions(), []
    for band, own in best.groupby(as_groups(frame[column])):
        better, cells = own[own["gain"] > 1e-9], ("None yet", "")
        if len(better):
            alike = better[better["action"] == (action := better["action"].mode()[0])]
            gain = Estimate(*(alike["gain"].mean() + side * Z * alike["spread"].mean() for side in (0, -1, 1)))
            change = with_interval(gain.times(protocol.objective.sign), signed(rounded))
            cells = f"{protocol.actions.text(action)}, for {len(alike):,}", change
        rows.append((band, f"{len(better):,} of {len(own):,}", *cells))
    titles = [column, "Cases with a safe, better action", "Most often", f"Its change in {protocol.objective.column}"]
    return pd.DataFrame(rows, columns=distinct_names(titles))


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
    """Word what the readiness check had against the trial, for the record.

    Empty if the check had nothing against the trial.
    """
    against = ([verdict(protocol, baseline, found)] if found.possible < _RARELY else []) + doubts(protocol, found)
    return f"The check before the start said: {' '.join(against)}" if against else ""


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


def rehearsal_text(protocol: Protocol, found: SimulationSummary, *, knows_other_actions: bool) -> str:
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


def second_thoughts(state: TrialState, case: Case) -> str:
    """Why an open recommendation can no longer be relied on, or "" if nothing speaks against it."""
    if case.is_confirmed or not case.departs:
        return ""
    actions, later = state.protocol.actions, state.events[state.events.index(case.enrolled) :]
    numbers = sorted({event.number for event in later if isinstance(event, Recorded | Corrected)})
    against = [
        other.number
        for other in map(state.case, numbers)
        if other.is_breach and actions.is_on_the_way(other.action, case.enrolled.standard, case.action)
    ]
    if not against:
        return ""
    which = f"case {against[0]} has" if len(against) == 1 else f"cases {listed(against)} have"
    return (
        f"Do not rely on this recommendation. Since it was made, {which} had a breach on this action or a smaller "
        "step towards it."
    )


def results_table(found: Sequence[SimulationSummary]) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "Setting": each.setting,
            "Method": each.name,
            "Violations": with_interval(each.violations),
            "In the worst run": percent(each.worst_violations),
            "Breaches seen": percent(each.breaches.value),
            "The bound's misses": percent(each.misses.value) if each.name not in UNBOUNDED else "",
            "Left standard care": percent(each.departures.value),
            "Gain per case": with_interval(each.gain, rounded),
            "Of the attainable": percent(each.gain.value / each.attainable) if each.attainable else "none is",
        }
        for each in found
    )
    return table if found[0].setting else table.drop(columns="Setting")
