"""A trial's three documents: the protocol, the safety board's report and the closing report."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from functools import partial
from typing import Literal, get_args

import pandas as pd

from engine.checks import check_choice
from engine.errors import InputError
from engine.figures import allocation_chart, budget_chart, harms_chart
from engine.report._document import (
    Block,
    Blocks,
    Bullets,
    Chart,
    Fields,
    KeyFigures,
    Report,
    Section,
    TableBlock,
    Text,
    cautions,
    part,
    sections_of,
    subtitle,
)
from engine.study import DesignEvidence, StudyStore, TrialDraft, TrialListing, design_evidence, evidence_of
from engine.text.trial import (
    CLOSING_METHOD,
    EXPECTED_HARMS,
    adverse_events_table,
    approval_text,
    arms_table,
    awaited_table,
    budget_table,
    budget_text,
    changes_of_protocol,
    changes_table,
    conclusion_text,
    interim_text,
    overrides_table,
    regraded_table,
    trial_figures,
    version_text,
)
from engine.text.trial_design import (
    allocation_rules,
    allocation_table,
    characteristics_note,
    characteristics_table,
    checks_table,
    design_figures,
    guarantee,
    not_covered,
    power_caution,
    protocol_table,
    reservation,
    sample_size_text,
    scenarios_table,
    stopping_rules,
)
from engine.trials import Protocol, TrialState, harm_name
from engine.wording import counted, day, moment, quoted

TrialDocument = Literal["protocol", "safety", "closing"]
_NO_CLAIM = (
    "Weighpoint is decision support for a study with its own ethical approval. It is not a medical device, and it "
    "makes no claim to comply with any regulation."
)
_METHOD = (
    "The method is Weighpoint's own form of SafeOpt-CPC (Avery, Castro da Silva and Jensen, arXiv 2607.05620), rebuilt "
    "from partial sources. Its manual lists the differences; the budget of extra harms is not part of the publication."
)
_MOST_LISTED = 200  # rows of a listing


def trial_report(
    contents: StudyStore, trial: TrialListing | TrialDraft, document: TrialDocument, cut_off: date | None = None
) -> Report:
    """Put one of a trial's documents together. With a `cut_off`, nothing entered after that day counts."""
    check_choice("document", document, get_args(TrialDocument))
    if isinstance(trial, TrialDraft):
        if document != "protocol":
            raise InputError(f"{quoted(trial.name)} is a draft, so it has only a protocol. Lock it first.")
        found = contents.trials.check(trial)
        standing = {"Version": f"{trial.version}, a draft that is not yet locked"}
        return _protocol(trial, found.state, standing, design_evidence(contents, trial, found.evidence))
    state = contents.trials.journal(trial.id).read()
    end = datetime.now(UTC)
    if cut_off and cut_off < date.today():
        state, end = state.by_the_end_of(cut_off), datetime.combine(cut_off, time.max).astimezone()
    standing = {"Version": version_text(trial.version, state), "Approval": approval_text(trial.approval, state)}
    if document == "protocol":
        return _protocol(trial, state, standing, evidence_of(contents, trial))
    return _progress(trial, state, standing, end, is_closing=document == "closing")


def _report(kind: str, name: str, summary: Iterable[Block], parts: dict[str, Iterable[Block]]) -> Report:
    first_page = Section("Summary", [*summary, Text(_NO_CLAIM, "note")])
    return Report(name, subtitle(kind), first_page, sections_of(parts), is_for_signing=True)


def _warnings(trial: TrialListing | TrialDraft, state: TrialState) -> Blocks:
    if isinstance(trial, TrialListing):
        synthetic = "The trial's cases are synthetic." if trial.demo else ""
        yield from cautions([state.why_void(), trial.reservation, synthetic])


def _protocol(
    trial: TrialListing | TrialDraft, state: TrialState, standing: dict[str, str], evidence: DesignEvidence
) -> Report:
    protocol, first, readiness = state.protocol, state.start.protocol, evidence.readiness
    purpose = {"Aim": protocol.aim or "not stated", "Eligibility": protocol.eligibility or "not stated"}
    summary: list[Block] = [Fields(standing | purpose), *_warnings(trial, state)]
    if readiness:
        summary += [KeyFigures.as_on_screen(design_figures(first, readiness)), Text(sample_size_text(first, readiness))]
    if readiness and isinstance(trial, TrialDraft):
        summary += cautions([reservation(protocol, state.baseline, readiness)])
    summary += [
        *cautions([power_caution(evidence.characteristics)]),
        Text("Guarantee", "heading"),
        Text(guarantee(state)),
    ]
    design = protocol_table(protocol)
    parts: dict[str, Iterable[Block]] = {
        "Design": [TableBlock("The design", design[~design["Part"].isin([*purpose, "Stopping"])])],
        "Allocation": [Bullets(allocation_rules(protocol))],
        "Assumptions": [Text("The guarantee on the first page does not cover:"), Bullets(not_covered(protocol))],
        "Stopping rules": [
            Bullets(stopping_rules(protocol)),
            Text("When a rule is met, enrolment halts until the trial is stopped or its protocol is amended."),
        ],
        "History": _history(trial.history, first, evidence),
        "Operating characteristics": _characteristics(first, evidence, is_amended=protocol != first),
        "Analysis": [
            Text(
                "The closing analysis names the rule that did best among those that looked safe, or says that "
                "it cannot tell."
            ),
            Text(CLOSING_METHOD),
            Text(_METHOD, "note"),
        ],
        "Amendments": _listing("Changes since locking", changes_of_protocol(state)),
    }
    return _report("A trial protocol", trial.name, summary, parts)


def _history(name: str, protocol: Protocol, evidence: DesignEvidence) -> Blocks:
    if evidence.readiness:
        yield Text(f"What standard care gives is estimated from the past cases in {quoted(name)}.")
        yield TableBlock("The readiness check", checks_table(protocol, evidence.readiness))
        yield from (Text(note, "note") for note in evidence.notes)


def _characteristics(protocol: Protocol, evidence: DesignEvidence, *, is_amended: bool) -> Blocks:
    if not evidence.characteristics:
        yield Text("The operating characteristics of this design have not been simulated.", "caution")
        return
    yield from cautions(["These are of the design as it was locked, before its changes." if is_amended else ""])
    yield TableBlock("The scenarios, as changes from standard care", scenarios_table(protocol, evidence.scenarios))
    yield TableBlock("What a trial would come to", characteristics_table(protocol, evidence.characteristics))
    yield TableBlock("Cases on each action", allocation_table(evidence.characteristics))
    yield Text(characteristics_note(evidence.characteristics), "note")


def _listing(title: str, table: pd.DataFrame, if_empty: str = "") -> Blocks:
    if len(table):
        yield TableBlock(title, table.head(_MOST_LISTED))
    elif if_empty:
        yield Text(if_empty)
    if len(table) > _MOST_LISTED:
        yield Text(f"These are the first {_MOST_LISTED} of {len(table):,}. The audit trail has them all.", "note")


def _standing(trial: TrialListing, state: TrialState) -> Blocks:
    yield KeyFigures.as_on_screen(trial_figures(state))
    yield Text(budget_text(state), "finding")
    if state.stop:
        cause = f" for {state.stop.cause}" if state.stop.cause else ""
        yield Text(f"The trial was stopped{cause} on {day(state.stop.when)}: {state.stop.note.rstrip('.')}.")
    else:
        yield Text(
            state.why_closed
            or f"{'The trial is archived' if trial.is_archived else 'Enrolment is open'}, and no stopping rule is met."
        )


def _finding(state: TrialState) -> Blocks:
    headline, detail = conclusion_text(state, state.results.conclusion())
    yield Text(headline, "finding")
    yield Text(detail)
    yield from cautions([interim_text(state)])


def _progress(
    trial: TrialListing, state: TrialState, standing: dict[str, str], end: datetime, *, is_closing: bool
) -> Report:
    protocol, serious = state.protocol, sum(each.is_serious for each in state.adverse_events)
    overrides, standing = overrides_table(state), standing | {"Data cut-off": moment(end)}
    summary: list[Block] = [
        Fields(standing),
        *(_finding(state) if is_closing else ()),
        *_warnings(trial, state),
        *_standing(trial, state),
    ]
    summary.append(
        Text(
            f"By then, {counted(len(state.adverse_events), 'adverse event')} had been noted, {serious:,} of "
            f"them serious, and {counted(len(overrides), 'recommendation')} overridden."
        )
    )
    today = end.astimezone().date()
    parts: dict[str, Iterable[Block]] = {
        "Results": _results(state) if is_closing else (),
        "Enrolment and allocation": _allocation(state, with_objective=is_closing),
        "Harms and the safety budget": _harms(state),
        "Adverse events": [
            *_listing("Adverse events, gravest first", adverse_events_table(state), "None stands."),
            *_listing("Adverse events that were withdrawn or regraded", regraded_table(state)),
        ],
        "Overrides": _listing("Cases that got another action than the recommended one", overrides, "There was none."),
        "Pending and lost outcomes": _listing("Outcomes that are not in", awaited_table(state, today), "All are in."),
        "Amendments": _listing("Changes since locking", changes_of_protocol(state), "There was none."),
        "Protocol": [
            TableBlock("The protocol in force", protocol_table(protocol)),
            *_guarantee(state),
            Text(_METHOD, "note"),
        ],
    }
    return _report("A closing report" if is_closing else "A report to the safety board", trial.name, summary, parts)


def _results(state: TrialState) -> Blocks:
    if (found := state.results.conclusion()).gain and not found.is_mispredicted:
        yield TableBlock("The rule that did best, against standard care", changes_table(state, found))
    yield Text(CLOSING_METHOD)


def _allocation(state: TrialState, *, with_objective: bool) -> Blocks:
    if not state.cases:
        yield Text("No case had been enrolled.")
        return
    first, last = (day(case.enrolled.when) for case in (state.cases[0], state.cases[-1]))
    yield Text(
        f"{counted(len(state.cases), 'case')} joined, {f'on {first}' if first == last else f'from {first} to {last}'}."
    )
    yield TableBlock("Cases and harms by what was given", arms_table(state, with_objective=with_objective))
    if state.protocol.harms:
        yield Text(EXPECTED_HARMS, "note")
    yield Chart("What each case was given", allocation_chart(state))


def _harms(state: TrialState) -> Blocks:
    if not state.cases:
        return
    for each in state.protocol.harms:
        name = harm_name(each)
        yield Chart(f"Observed against expected {name}", harms_chart(state, each.column).update_layout(height=260))
        yield Chart(f"The budget for {name}, as it stood", budget_chart(state, each.column).update_layout(height=260))
    if state.protocol.graded:
        yield Chart("The budget of breaches, as it stood", budget_chart(state).update_layout(height=260))
    yield TableBlock("The safety budget over time", budget_table(state))


def _guarantee(state: TrialState) -> Blocks:
    yield Text(f"The guarantee{'' if state.guarantee_holds else ' was'}: {guarantee(state)} It does not cover:")
    yield Bullets(not_covered(state.protocol))


def trial_blocks(contents: StudyStore) -> Blocks:
    """Sum each trial up, for the report on the whole study."""
    for listing in contents.trials.listings:
        yield from part(listing.name, partial(_in_brief, listing, contents.trials.journal(listing.id).read()))


def _in_brief(trial: TrialListing, state: TrialState) -> Blocks:
    yield from _standing(trial, state)
    yield from _finding(state)
    yield from _warnings(trial, state)
    yield from _guarantee(state)
    if state.cases:
        yield Chart("The safety budget, as it stood", budget_chart(state).update_layout(height=260))
        yield TableBlock("Cases and harms by what was given", arms_table(state, with_objective=True))
    yield TableBlock("The protocol", protocol_table(state.protocol))
