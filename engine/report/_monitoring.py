"""The monitoring report: whether the adopted policy still holds, for whom it does not, and what to do."""

import pandas as pd

from engine.analyses.policy import Adoption, Monitoring
from engine.figures import control_chart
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
    sections_of,
    subtitle,
)
from engine.study import StudyStore
from engine.text.monitoring import (
    MEASURE_NAMES,
    MONITORING_METHOD,
    SHIFT_METHOD,
    advice,
    alerts_table,
    by_gravity,
    groups_by_period,
    monitoring_figures,
    monitoring_headline,
    period_name,
    periods_table,
    shifts_table,
    span_text,
)
from engine.wording import day

_MOST_ALERTS, _MOST_GROUP_CHARTS = 40, 4


def monitoring_report(name: str, contents: StudyStore, adoption: Adoption | None = None) -> Report:
    """Report on one version of the policy, by default that in force."""
    monitor = contents.monitor
    monitoring, versions = monitor.result(adoption), monitor.versions
    adoption, charts = adoption or versions[-1], monitoring.charts
    fields = {
        "Policy": f"{adoption.policy.name}. {adoption.rule}",
        "Adopted": f"by {adoption.who}, on {day(adoption.when)}",
    }
    fields |= {"Conditions": adoption.conditions} if adoption.conditions else {}
    fields["Review"] = f"{adoption.review.day} {adoption.review:%B %Y}" if adoption.review else "no date was set"
    summary: list[Block] = [Text(monitoring_headline(monitoring), "finding"), Fields(fields)]
    parts: dict[str, Blocks] = {}
    if charts.periods:
        fields["Periods"] = span_text(charts.periods[0].period, charts.periods[-1].period)
        summary.insert(1, KeyFigures.as_on_screen(monitoring_figures(monitoring)))
        summary += [
            Text("What to do", "heading"),
            Bullets(advice(monitoring) or ["Go on, and add the next period's export."]),
        ]
        parts = {
            "Alerts": _alerts(monitoring),
            "Control charts": _charts(monitoring),
            "Groups": _groups(monitoring),
            "Input shift": _shifts(monitoring),
        }
    summary += cautions([monitor.synthetic_note])
    parts["Exports and versions"] = _record(contents)
    return Report(
        name, subtitle("A monitoring report"), Section("Summary", summary), sections_of(parts), is_for_signing=True
    )


def _alerts(monitoring: Monitoring) -> Blocks:
    if not len(table := alerts_table(monitoring.charts)):
        yield Text("No period has had an alert.")
        return
    yield TableBlock("Alerts, latest and gravest first", table.head(_MOST_ALERTS))
    if len(table) > _MOST_ALERTS:
        yield Text(f"These are the first {_MOST_ALERTS} of {len(table):,}.", "note")


def _charts(monitoring: Monitoring) -> Blocks:
    charts = monitoring.charts
    yield TableBlock("All cases, by period", periods_table(charts))
    yield Text(MONITORING_METHOD, "note")
    for measure in filter(charts.series, charts.measures):
        title = f"{MEASURE_NAMES[measure]}, with its control limits shaded"
        yield Chart(title, control_chart(monitoring, measure).update_layout(height=220))


def _groups(monitoring: Monitoring) -> Blocks:
    charts = monitoring.charts
    period = (charts.current(with_outcomes=True) or charts.current(with_outcomes=False))[0]
    if len(table := groups_by_period(charts, period)):
        yield TableBlock(f"Groups in {period_name(period)}", table)
    alerting = dict.fromkeys((each.measure, each.group) for each in by_gravity(charts.standing_alerts) if each.group)
    for measure, group in list(alerting)[:_MOST_GROUP_CHARTS]:
        yield Chart(
            f"{MEASURE_NAMES[measure]} for {group}", control_chart(monitoring, measure, group).update_layout(height=220)
        )


def _shifts(monitoring: Monitoring) -> Blocks:
    yield TableBlock("The score and its inputs against the baseline", shifts_table(monitoring))
    yield Text(SHIFT_METHOD, "note")


def _record(contents: StudyStore) -> Blocks:
    monitor = contents.monitor
    exports = [(each.table, day(each.when), contents.table_digest(each.table)[:16]) for each in monitor.exports]
    yield TableBlock("Exports", pd.DataFrame(exports, columns=["Table", "Added", "Start of its SHA-256"]))
    versions = [
        (number, each.rule, each.who, day(each.when), each.why) for number, each in enumerate(monitor.versions, 1)
    ]
    yield TableBlock(
        "Versions of the policy", pd.DataFrame(versions, columns=["Version", "Rule", "Signed by", "On", "Why"])
    )
