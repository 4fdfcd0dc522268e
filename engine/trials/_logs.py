"""A trial's protocol, cases and events as tables."""

import numpy as np
import pandas as pd

from engine._wording import counted, distinct_names, listed
from engine.tables._display import shown
from engine.trials._actions import UNLISTED
from engine.trials._events import ControlsAdded, Corrected, Enrolled, Event, Lost, Recorded, Taken
from engine.trials._ledger import Case, Ledger
from engine.trials._protocol import Measure, Protocol
from engine.trials._reasons import amount, margin_text, second_thoughts

_CHANGES = {
    "none": "Like the cases to come",
    "population": "The kind of case changed during it",
    "outcomes": "Standard care's outcomes changed during it",
    "drift": "Outcomes drift, so the bound needs new control rows",
}


def status(case: Case) -> str:
    if case.is_breach:
        return "breach"
    return "recorded" if case.is_complete else "lost" if case.is_lost else "awaited"


def outcome_text(ledger: Ledger, number: int) -> str:
    case = ledger.case(number)
    if case.outcomes and not (case.is_breach or case.is_complete or case.is_lost):
        return f"Case {number} has {listed(case.outcomes)} recorded, and the rest is awaited."
    if not case.is_breach:
        return f"Case {number}'s outcome is {status(case)}."
    if not np.isfinite(case.enrolled.thresholds).all():
        return f"Case {number} is a breach, as every departure is when the history can set no limit."
    broken = [
        f"{each.column} is {case.outcomes[each.column]:.10g}, and its limit was {amount(each.sign * limit, each)} "
        f"(standard care could plausibly have given {amount(each.sign * (limit + each.margin), each)}, and the margin "
        f"is {margin_text(each)})"
        for each, limit in zip(ledger.protocol.safety, case.enrolled.thresholds, strict=True)
        if each.sign * case.outcomes.get(each.column, np.nan) < limit
    ]
    return f"Case {number} is a breach: {'; '.join(broken)}."


def library_log(ledger: Ledger) -> pd.DataFrame:
    def value(action: int) -> object:
        return None if action == UNLISTED else ledger.protocol.actions.value(action)

    rows = [
        (
            case.number,
            value(case.enrolled.standard),
            value(case.enrolled.action),
            value(case.action),
            status(case).replace("breach", "flagged"),  # the word that the library has promised
            case.enrolled.reason,
        )
        for case in ledger.cases
    ]
    return pd.DataFrame(
        rows, columns=["number", "standard_of_care", "recommended", "action", "status", "reason"]
    ).set_index("number")


def cases_table(ledger: Ledger) -> pd.DataFrame:
    """A limit is blank where there was no bound, so that any departure is a breach."""
    protocol, text = ledger.protocol, ledger.protocol.actions.text
    rows = [
        (
            case.number,
            case.enrolled.label,
            status(case),
            *(case.enrolled.cells[name] for name in protocol.case_columns),
            text(case.enrolled.standard),
            text(case.enrolled.action),
            text(case.action) if case.is_confirmed else "",
            *(case.outcomes.get(name) for name in protocol.outcome_columns),
            *np.where(np.isfinite(case.enrolled.thresholds), case.enrolled.thresholds * protocol.signs[:-1], np.nan),
            case.enrolled.reason,
        )
        for case in ledger.cases
    ]
    limits = [
        f"{each.column}: a departure is a breach {'above' if each.lower_is_better else 'below'}"
        for each in protocol.safety
    ]
    titles = ["Case", "Reference", "Status", *protocol.case_columns, "Standard care", "Recommended", "Given"]
    return pd.DataFrame(rows, columns=distinct_names([*titles, *protocol.outcome_columns, *limits, "Reason"]))


def open_recommendations(ledger: Ledger) -> pd.DataFrame:
    rows = [
        (
            case.number,
            case.enrolled.label,
            ledger.protocol.actions.text(case.action),
            second_thoughts(ledger, case) or case.enrolled.reason,
        )
        for case in ledger.cases
        if not (case.is_confirmed or case.is_lost)
    ]
    return pd.DataFrame(rows, columns=["Case", "Reference", "Recommended", "Reason"])


def events_table(ledger: Ledger) -> pd.DataFrame:
    rows = [
        (
            f"{event.when.astimezone():%Y-%m-%d %H:%M:%S %z}",
            getattr(event, "number", None),
            _told(ledger, event),
            event.note,
        )
        for event in ledger.events
    ]
    return pd.DataFrame(rows, columns=["When", "Case", "What", "Note"]).astype({"Case": "Int64"})


def _told(ledger: Ledger, event: Event) -> str:
    text = ledger.protocol.actions.text
    match event:
        case Enrolled():
            return f"Enrolled{f' as {event.label}' * bool(event.label)}; recommended {text(event.action)}"
        case Taken(number, action):
            return (
                f"{'Accepted' if action == ledger.case(number).enrolled.action else 'Overridden with'} {text(action)}"
            )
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
        *(("Safety outcome", f"{way(each)}; margin {margin_text(each)}") for each in protocol.safety),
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
            _CHANGES[protocol.shift.change] + "; its departures are learned from" * protocol.learns_from_history,
        ),
        (
            "Method",
            "Adapted SafeOpt-CPC" if protocol.method == "adapted" else "SafeOpt-CPC as published, in our rebuild",
        ),
    ]
    return pd.DataFrame(rows, columns=["Part", "Fixed at the start"])
