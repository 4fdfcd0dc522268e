"""A running trial in sentences and tables: its cases, its safety, its results and its audit trail."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.intervals import Estimate
from engine.rounding import percent, points, rounded, signed, with_interval
from engine.tables import shown
from engine.text.key_figures import KeyFigure
from engine.text.trial_design import parts_by_name
from engine.trials import (
    FEWEST_ON_AN_ACTION,
    AdverseEvent,
    Amended,
    Case,
    Conclusion,
    ContextCorrected,
    ControlsAdded,
    Corrected,
    Enrolled,
    Lost,
    Measure,
    Protocol,
    Recorded,
    StandardChanged,
    Stopped,
    Taken,
    TrialEvent,
    TrialState,
    amount,
    difference,
    harm_name,
)
from engine.wording import capitalised, counted, day, distinct_names, listed, moment

GRADES = {1: "1, mild", 2: "2, moderate", 3: "3, severe", 4: "4, life-threatening", 5: "5, death"}
EXPECTED_HARMS = "Expected harms are by a cautiously low estimate of standard care's risk, as the budget counts them."
_MOST_TIMES = 12


def outcome_text(state: TrialState, number: int) -> str:
    case, protocol = state.case(number), state.protocol
    harmed = [harm_name(each) for each, value in zip(protocol.harms, case.harms, strict=True) if value == 1]
    harms = f" It had {listed(harmed)}." if harmed else ""
    if case.outcomes and not (case.is_breach or case.is_complete or case.is_lost):
        return f"Case {number} has {listed(case.outcomes)} recorded, and the rest is awaited.{harms}"
    if not case.is_breach:
        return f"Case {number}'s outcome is {case.status()}.{harms}"
    if not np.isfinite(case.enrolled.thresholds).all():
        return f"Case {number} is a breach, as every departure is when the history can set no limit.{harms}"
    broken = [
        f"{each.column} is {case.outcomes[each.column]:.10g}, and its limit was {amount(each.sign * limit, each)} "
        f"(standard care could plausibly have given {amount(each.sign * (limit + each.margin), each)}, and the margin "
        f"is {each.margin_text()})"
        for each, limit in zip(protocol.safety, case.enrolled.thresholds, strict=True)
        if not each.is_yes_no and each.sign * case.outcomes.get(each.column, np.nan) < limit
    ]
    return f"Case {number} is a breach: {'; '.join(broken)}.{harms}"


def _outcome_cell(case: Case, measure: Measure) -> float | str | None:
    value = case.outcomes.get(measure.column)
    return measure.value_text(value) if measure.is_yes_no and value is not None else value


def cases_table(state: TrialState) -> pd.DataFrame:
    """List the cases. A limit is blank where there was no bound, so that any departure is a breach."""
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
            *(_outcome_cell(case, each) for each in protocol.by_column.values()),
            *(
                each.sign * limit if np.isfinite(limit) else np.nan
                for each, limit in zip(protocol.safety, case.enrolled.thresholds, strict=True)
                if not each.is_yes_no
            ),
            *case.expected_harms,
            case.enrolled.reason,
        )
        for case in state.cases
    ]
    limits = [
        *(
            f"{each.column}: a departure is a breach {'above' if each.lower_is_better else 'below'}"
            for each in protocol.graded
        ),
        *(f"Standard care's cautious risk of {harm_name(each)}" for each in protocol.harms),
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


def second_thoughts(state: TrialState, case: Case) -> str:
    """Why an open recommendation can no longer be relied on, or "" if nothing speaks against it."""
    if case.is_confirmed or not case.departs:
        return ""
    actions, unreliable = state.protocol.actions, "Do not rely on this recommendation. Since it was made,"
    later = list(
        takewhile(
            lambda event: not (isinstance(event, Enrolled) and event.number == case.number), reversed(state.events)
        )
    )
    if case.action in state.protocol.withdrawn:
        return f"{unreliable} an amendment has withdrawn this action."
    if any(isinstance(event, StandardChanged) for event in later):
        return f"{unreliable} standard care has changed."
    if any(isinstance(event, ContextCorrected) and event.number == case.number for event in later):
        return f"{unreliable} what is known of the case has been corrected."
    if state.rule_met[0] == "harm":
        return f"{unreliable} the rule for stopping for harm has been met."
    numbers = sorted({event.number for event in later if isinstance(event, Recorded | Corrected)})
    against = [
        other.number
        for other in map(state.case, numbers)
        if (other.is_breach or (other.departs and 1 in other.harms))
        and actions.is_on_the_way(other.action, case.enrolled.standard, case.action)
    ]
    if not against:
        return ""
    which = f"case {against[0]} has" if len(against) == 1 else f"cases {listed(against)} have"
    return f"{unreliable} {which} gone badly on this action or a smaller step towards it."


def awaited_table(state: TrialState, today: date) -> pd.DataFrame:
    """List each outcome that is not in, with the day on which it is due. Lost cases come last."""
    rows = []
    for case in sorted(state.cases, key=lambda case: case.is_lost):
        for name, measure in state.protocol.by_column.items():
            if name in case.outcomes:
                continue
            due = case.enrolled.when + timedelta(days=measure.due_days or 0)
            is_late = measure.due_days and due.astimezone().date() < today
            status = "lost to follow-up" if case.is_lost else "overdue" if is_late else "pending"
            given = state.protocol.actions.text(case.action)
            rows.append((case.number, given, name, day(due) if measure.due_days else "", status))
    return pd.DataFrame(rows, columns=["Case", "Action", "Outcome", "Due", "Status"])


def _harm_counts(cases: Sequence[Case], place: int) -> tuple[int, int, float]:
    """Count a harm's occurrences, the cases in which it is known, and what standard care would give those."""
    known = [case for case in cases if not np.isnan(case.harms[place])]
    return int(sum(case.harms[place] for case in known)), len(known), sum(case.expected_harms[place] for case in known)


def trial_figures(state: TrialState) -> list[KeyFigure]:
    account, protocol, departures = state.account, state.protocol, [case for case in state.cases if case.departs]
    awaited, lost = (
        sum(case.is_lost == is_lost and not case.is_complete for case in state.cases) for is_lost in (False, True)
    )
    figures = [
        KeyFigure(
            "Enrolled",
            f"{account.enrolled:,}",
            f"of {account.planned:,}",
            f"{len(departures):,} departed from standard care",
        )
    ]
    for place, each in enumerate(protocol.harms):
        seen, known, expected = _harm_counts(departures, place)
        detail = f"of {counted(known, 'known departure')}"
        figures.append(
            KeyFigure(capitalised(harm_name(each)), f"{seen:,}", detail, f"{expected:.1f} expected on standard care")
        )
    if protocol.graded:
        figures.append(
            KeyFigure(
                "Breaches",
                f"{account.breaches:,}",
                f"of {account.budget:,} allowed",
                f"{counted(account.pending, 'departure')} pending",
            )
        )
    room = "more departures could all go badly" if account.is_open else "so every case gets standard care"
    room = "and enrolment has ended" if state.stop or account.enrolled >= account.planned else room
    return [
        *figures,
        KeyFigure("Safety budget", f"{max(account.left, 0):,}", "left", room),
        KeyFigure("Outcomes pending", f"{awaited:,}", "", f"{lost:,} lost to follow-up"),
    ]


def budget_text(state: TrialState) -> str:
    account, parts = state.account, []
    if account.counts_breaches:
        parts.append(
            f"{counted(account.breaches, 'breach', 'breaches')} and {account.pending:,} pending, of {account.budget:,}"
        )
    parts += [
        f"{own.excess:.1f} extra cases of {harm_name(each)}, of {rounded(own.budget, 3)}"
        + (", with pending ones counted as harmed" if own.excess > own.known else "")
        for each, own in zip(state.protocol.harms, account.harms, strict=True)
    ]
    standing = f"is overspent by {-account.left:,}" if account.left < 0 else f"has {account.left:,} left"
    cases = f"{account.enrolled:,} of {counted(account.planned, 'case')}"
    return f"After {cases}, the safety budget {standing}: {'; '.join(parts)}."


def budget_table(state: TrialState) -> pd.DataFrame:
    """Give the budget as it stood at times that are evenly spread over the trial's events."""
    rows = []
    for then in state.course(_MOST_TIMES):
        account = then.account
        cells = {"When": moment(then.events[-1].when), "Enrolled": f"{account.enrolled:,}"}
        if account.counts_breaches:
            cells |= {"Breaches": f"{account.breaches:,}", "Pending departures": f"{account.pending:,}"}
        for each, own in zip(state.protocol.harms, account.harms, strict=True):
            cells[f"Extra {harm_name(each)} (with pending)"] = f"{own.known:.1f} ({own.excess:.1f})"
        rows.append(cells | {"Left": f"{account.left:,}"})
    return pd.DataFrame(rows)


def arms_table(state: TrialState, *, with_objective: bool = False) -> pd.DataFrame:
    """Count cases and harms by what was given. The outcomes steered the allocation, so these get no intervals."""
    protocol, rows = state.protocol, []
    for name, cases in state.arms.items():
        cells = {"Given": capitalised(name), "Cases": f"{len(cases):,}"}
        for place, each in enumerate(protocol.harms):
            seen, known, expected = _harm_counts(cases, place)
            cells[capitalised(harm_name(each))] = f"{seen:,} of {known:,} ({percent(seen / known)})" if known else "–"
            cells[f"Expected {harm_name(each)}"] = f"{expected:.1f}"
        values = np.array([protocol.oriented(case.outcomes) for case in cases])
        for each, own in zip(protocol.safety, values.T, strict=False):
            if each.target:
                cells[capitalised(each.name)] = f"{(own < each.best).sum():,} of {(~np.isnan(own)).sum():,}"
        if protocol.graded:
            cells["Breaches"] = f"{sum(case.is_breach for case in cases):,}" if cases[0].departs else "–"
        if with_objective:
            goal, own = protocol.objective, values[:, -1][~np.isnan(values[:, -1])]
            title = f"{capitalised(goal.name)}, {'share' if goal.is_a_risk else 'mean'}"
            cells[title] = amount(goal.sign * own.mean(), goal) if len(own) else "–"
        rows.append(cells | {"Pending or lost": f"{sum(not case.is_complete for case in cases):,}"})
    return pd.DataFrame(rows)


def adverse_events_table(state: TrialState) -> pd.DataFrame:
    rows = [
        (
            each.number,
            state.protocol.actions.text(state.case(each.number).action),
            each.term,
            GRADES[each.grade],
            "yes" if each.is_serious else "no",
            day(each.when),
            each.note,
        )
        for each in sorted(state.adverse_events, key=lambda each: -each.grade)
    ]
    return pd.DataFrame(rows, columns=["Case", "Given", "Event", "Grade", "Serious", "Noted", "Note"])


def regraded_table(state: TrialState) -> pd.DataFrame:
    """List the adverse events that were withdrawn or given a lower grade."""
    rows, latest = [], dict[tuple[int, str], int]()
    for event in state.events:
        if isinstance(event, AdverseEvent):
            if event.grade < (before := latest.get(key := (event.number, event.term), 0)):
                rows.append((*key, GRADES[before], GRADES.get(event.grade, "withdrawn"), event.who, event.note))
            latest[key] = event.grade
    return pd.DataFrame(rows, columns=["Case", "Event", "Grade before", "Grade after", "Who", "Why"])


def overrides_table(state: TrialState) -> pd.DataFrame:
    text, first = state.protocol.actions.text, dict[tuple[int, int], TrialEvent]()
    for event in state.events:
        if isinstance(event, Taken | Recorded | Corrected):
            first.setdefault((event.number, event.action), event)
    rows = [
        (case.number, text(case.enrolled.action), text(case.action), event.who, event.note)
        for case in state.cases
        if case.action != case.enrolled.action and (event := first[case.number, case.action])
    ]
    return pd.DataFrame(rows, columns=["Case", "Recommended", "Given", "Who", "Why"])


def conclusion_text(state: TrialState, found: Conclusion) -> tuple[str, str]:
    """Give the closing analysis as a finding, and what qualifies it."""
    goal, unsure = state.protocol.objective, "The trial cannot tell whether anything is better than standard care."
    if found.gain is None:
        return unsure, f"No action that looked safe has known outcomes in at least {FEWEST_ON_AN_ACTION} typical cases."
    rule = "; ".join(
        f"{part.action} where {found.column} is {part.band}" if part.band else part.action for part in found.rule
    )
    change = (
        f"{change_text(found.gain.times(goal.sign), goal)} in {goal.name} against standard care, in "
        f"{counted(len(found.numbers), 'case')}"
    )
    if found.is_mispredicted:
        return unsure, (
            "Its own cases on standard care did clearly better than the history predicts, so a comparison with the "
            "history would flatter any other action."
        )
    if not found.is_better:
        return unsure, f"The most promising was {rule}: {change}."
    is_small = found.gain.low < state.protocol.worthwhile
    small = f" The gain may be under the worthwhile {difference(state.protocol.worthwhile, goal)}." if is_small else ""
    return f"Better than standard care: {rule}.", f"The change was {change}.{small}"


def interim_text(state: TrialState) -> str:
    """Say why the analysis is not final, or what it leaves out; or give ""."""
    pending = sum(not (case.is_complete or case.is_lost) for case in state.cases)
    lost = sum(case.is_lost for case in state.cases)
    notes = [
        "This is an interim look, since enrolment is open." if not state.why_closed else "",
        f"{counted(pending, 'case')} with outcomes pending {'is' if pending == 1 else 'are'} left out."
        if pending
        else "",
        f"Leaving out {counted(lost, 'lost case')} misleads if they did worse than the others." if lost else "",
        f"Only cases from number {state.since + 1:,} count, as standard care changed." if state.since else "",
        "Cases since standard care changed are left out." if state.awaits_history else "",
    ]
    return " ".join(filter(None, notes))


def version_text(version: int, state: TrialState) -> str:
    return f"{version}, amendment {len(state.amendments)}" if state.amendments else str(version)


def approval_text(approval: str, state: TrialState) -> str:
    later = (f"amendment {place}: {each.approval or 'none'}" for place, each in enumerate(state.amendments, 1))
    return "; ".join([approval or "not recorded", *later])


def change_text(change: Estimate, measure: Measure) -> str:
    text = with_interval(change, signed(points if measure.is_a_risk else rounded))
    return f"{text} {'per 100' if measure.is_a_risk else measure.unit}".strip()


def changes_table(state: TrialState, found: Conclusion) -> pd.DataFrame:
    measures = {each.column if each.side.startswith("too") else each.name: each for each in state.protocol.measures}
    rows = [(name, change_text(change, measures[name])) for name, change in found.changes.items()]
    return pd.DataFrame(rows, columns=["Outcome", "Change under the rule (95% interval)"])


CLOSING_METHOD = (
    "Each case is compared with what the history predicts that standard care would have given it, not with a control "
    "group. The intervals hold however the outcomes steered the allocation and whenever the trial is looked at, and "
    "allow for the choice of the rule and for the history's own error. They cannot allow for a change in standard "
    "care that was not declared."
)


class TrailRow(NamedTuple):
    when: datetime
    who: str
    about: str
    case: int | None
    what: str
    old: str
    new: str
    why: str


def trail_table(rows: Sequence[TrailRow]) -> pd.DataFrame:
    cells = [(f"{row.when.astimezone():%Y-%m-%d %H:%M:%S %z}", row.who or "not recorded", *row[2:]) for row in rows]
    return pd.DataFrame(cells, columns=[name.capitalize() for name in TrailRow._fields]).astype({"Case": "Int64"})


def trail_rows(state: TrialState, name: str = "") -> Iterator[TrailRow]:
    """Tell each of a trial's events, with the values that it replaced."""
    protocol, known = state.start.protocol, dict[int, dict[str, str]]()
    for event in state.events:
        number = getattr(event, "number", None)
        before = known.setdefault(number, {}) if number else parts_by_name(protocol)
        if isinstance(event, Amended):
            protocol = event.protocol
        elif isinstance(event, StandardChanged):
            protocol = replace(protocol, standard=event.standard)
        what, now = _told(protocol, event, before)
        changed = [part for part, text in now.items() if before.get(part, "") != text]
        old, new = ("; ".join(f"{part}: {own[part]}" for part in changed if own.get(part)) for own in (before, now))
        before |= now
        yield TrailRow(event.when, event.who, name, number, what, old, new, event.note)


def _told(protocol: Protocol, event: TrialEvent, before: dict[str, str]) -> tuple[str, dict[str, str]]:
    """Say what was done, and give the values that it set."""
    text = protocol.actions.text
    match event:
        case Enrolled(cells=cells, standard=standard) | ContextCorrected(cells=cells, standard=standard):
            values = {name: shown(cell) for name, cell in cells.items()} | {"standard care": text(standard)}
            if isinstance(event, ContextCorrected):
                return "Corrected the context", values
            return f"Enrolled {event.label}".strip(), values | {"recommended": text(event.action)}
        case Taken(_, action):
            return "Accepted" if before["recommended"] == text(action) else "Overrode", {"given": text(action)}
        case Recorded(_, action, outcomes) | Corrected(_, action, outcomes):
            values = {name: protocol.by_column[name].value_text(value) for name, value in (outcomes or {}).items()}
            seen = f", as observed on {event.day:%Y-%m-%d}" if isinstance(event, Recorded) and event.day else ""
            return f"{'Recorded outcomes' if isinstance(event, Recorded) else 'Corrected the record'}{seen}", {
                "given": text(action)
            } | values
        case Lost():
            return "Marked as lost to follow-up", {}
        case AdverseEvent(_, term, grade, is_serious):
            level = f"grade {grade}{', serious' if is_serious else ''}" if grade else "withdrawn"
            return "Noted an adverse event", {f"“{term}”": level}
        case ControlsAdded(rows):
            return f"Added {counted(len(rows.weights), 'control row')}", {}
        case Amended(_, approval, reviewed):
            what = f"Amended the protocol{f', with approval {approval}' if approval else ''}"
            what += f", and resumed after reviewing that {listed(reviewed)}" if reviewed else ""
            return what, dict.fromkeys(before, "") | parts_by_name(protocol)
        case StandardChanged(_, baseline):
            return f"Declared a change in standard care{', with a history of it' if baseline else ''}", parts_by_name(
                protocol
            )
        case Stopped(cause) if cause:
            return f"Stopped the trial for {cause}", {}
    return "Stopped the trial", {}


def changes_of_protocol(state: TrialState) -> pd.DataFrame:
    """List the amendments, the changes in standard care and the stop."""
    pairs = zip(trail_rows(state), state.events, strict=True)
    rows = [row for row, event in pairs if isinstance(event, Amended | StandardChanged | Stopped)]
    return trail_table(rows).drop(columns=["About", "Case"])
