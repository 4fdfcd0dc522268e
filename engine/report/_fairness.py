"""The report on groups, explanations and other people's models."""

from functools import partial

from engine._wording import named
from engine.demos._self_check import simulate
from engine.errors import InputError
from engine.fairness._outcomes import CALIBRATION, CAUGHT, FALSE_ALARMS, FLAGGED, PREVALENCE, RIGHT_FLAGS
from engine.figures._explanations import causes_chart
from engine.figures._groups import rate_chart
from engine.figures._outside import thresholds_chart
from engine.policies import _audit_findings, _group_findings
from engine.policies._audit import Audit
from engine.policies._breakdown import Breakdown
from engine.policies._decided import Decided
from engine.policies._lens import Lens, lens_for, offered_groups
from engine.policies._outside import _findings as outside
from engine.policies._outside._group_tables import rates_table
from engine.policies._outside._inquiry import Inquiry, features_for, first_approach, try_rebuilding
from engine.policies._rows import left_out_text
from engine.report._costs import InUse, featured
from engine.report._document import Blocks, Chart, Table, Text, cautions, part
from engine.study._contents import Contents
from engine.study._jobs import Job
from engine.study._logs import LogListing
from engine.study._outside_audits import OutsideAudit
from engine.study._requests import Auditing

_MOST_DRAWN = 20


def groups(contents: Contents, rules: list[InUse]) -> Blocks:
    for rule in featured(rules):
        decided = Decided.of_advice(rule.advice, contents.analyses.open(rule.analysis).table)
        lens = contents.decision.lens(rule.analysis)
        if rule.is_adopted and (adoption := contents.decision.adopted):
            lens = lens if lens.grouping == adoption.grounds.grouping else Lens(adoption.grounds.grouping)
        yield from part(rule.title, partial(_breakdown, decided, lens, "on the rows that it was chosen on"))
    for log in contents.logs.listings:
        yield from part(log.name, partial(_log, contents, log))


def _log(contents: Contents, log: LogListing) -> Blocks:
    table, lenses = contents.table(log.table), contents.logs.lenses
    lens = lens_for(log.id, table, offered_groups(table, log.recipe.outcome, log.recipe.flags), lenses)
    yield from _breakdown(Decided.of_log(table, log.recipe, lens), lens, f"in {log.table}")


def _breakdown(decided: Decided, lens: Lens, where: str) -> Blocks:
    if not lens.grouping.columns:
        yield Text("No groups were compared.", "caution")
        return
    try:
        breakdown = Breakdown.of(decided, lens)
    except InputError as error:  # too few groups can be shown
        yield Text(str(error), "caution")
        return
    yield Text(_group_findings.headline(breakdown), "finding")
    yield Text(_group_findings.detail(breakdown))
    yield from cautions(_group_findings.cautions(breakdown))
    yield Chart("Who is flagged", rate_chart(breakdown.largest(_MOST_DRAWN), breakdown.reference, FLAGGED))
    has_outcomes = decided.is_known.any()
    yield Table(
        "Rates by group",
        _group_findings.measures_table(
            breakdown, (FLAGGED, CAUGHT, FALSE_ALARMS, RIGHT_FLAGS)[: 4 if has_outcomes else 1]
        ),
    )
    if has_outcomes:
        yield Table(
            "Events and calibration by group", _group_findings.measures_table(breakdown, (PREVALENCE, CALIBRATION))
        )
    text = f"By {named(lens.grouping.columns)}, {where}. Brackets and bars are 95% intervals."
    text += f" Groups left out: {named(lens.grouping.left_out)}." * bool(lens.grouping.left_out)
    yield Text(text + f" Left out: {left_out_text(decided.left_out)}." * bool(decided.left_out), "note")


def finished_audits(contents: Contents) -> list[tuple[str, Job[Auditing]]]:
    """The latest for each model and grouping, with the name of what it audited."""
    subjects = {each.id: each.name for each in contents.analyses.listings} | {
        each.id: each.name for each in contents.logs.listings
    }
    latest = {
        (subject, job.request.score, repr(job.request.settings.grouping)): (
            f"{job.request.score or name}, by {named(job.request.settings.grouping.columns)}",
            job,
        )
        for subject, name in subjects.items()
        for job in reversed(contents.jobs.of(Auditing, subject))
        if job.state == "done"
    }
    return list(latest.values())


def explanations(contents: Contents) -> Blocks:
    for title, job in finished_audits(contents):
        yield from part(title, partial(_stability, contents.jobs.result(job)))


def _stability(audit: Audit) -> Blocks:
    least, most = _audit_findings.least_and_most_stable(audit)
    yield Text(_audit_findings.headline(audit), "finding")
    yield Text(_audit_findings.detail(audit))
    yield from cautions(_audit_findings.cautions(audit))
    yield Table("Stability by group", _audit_findings.groups_table(audit, most))
    yield Chart(f"The features that make the gap of {least} to {most}", causes_chart(audit, least, most))


def outside_audits(contents: Contents) -> Blocks:
    for audit in contents.outside.listings:
        yield from part(audit.name, partial(_outside, contents, audit))


def _outside(contents: Contents, audit: OutsideAudit) -> Blocks:
    if audit.files:
        dossier = audit.files.dossier(contents.table)
    else:
        assert audit.rehearsal
        dossier = simulate(audit.rehearsal.hidden(contents.analyses.open), audit.rehearsal.conditions).dossier()
    approach = audit.approach or first_approach(dossier)
    if not approach.grouping.columns:
        raise InputError("There is no column to make groups from.")
    rebuilt = try_rebuilding(dossier, features_for(dossier, approach))
    inquiry = Inquiry.of(dossier, approach, None if isinstance(rebuilt, str) else rebuilt)
    group = outside.group_in_view(inquiry)
    yield Text(outside.headline(inquiry, group), "finding")
    yield Text(f"{outside.detail(inquiry, group)} {dossier.account}")
    yield Text(f"{outside.meanings(dossier)} {outside.NO_PROOF}")
    yield from cautions(["The outside audit is a rehearsal, on simulated decisions."] * (not audit.files))
    yield from cautions([rebuilt if isinstance(rebuilt, str) else "", *outside.cautions(inquiry, group)])
    yield Table("Acceptance by group", rates_table(inquiry))
    if inquiry.rebuilt and inquiry.is_informative:
        yield Text(outside.across_thresholds(inquiry, group))
        yield Chart("At every threshold of the rebuild", thresholds_chart(inquiry, group).update_layout(height=280))
