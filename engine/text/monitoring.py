"""A monitored policy in sentences and tables: whether it still holds, for whom it does not, and what to do."""

import math
from collections.abc import Callable, Sequence
from itertools import takewhile

import pandas as pd

from engine.analyses.policy import Effect, Monitoring, Revision
from engine.analyses.thresholds import OperatingPoint
from engine.fairness import Grouping
from engine.rounding import percent, points, rounded, with_interval
from engine.text.costs import rule_text
from engine.text.key_figures import KeyFigure
from engine.validation import ControlCharts, ControlCheck, InputShift
from engine.wording import capitalised, counted, listed, named, quoted

MEASURE_NAMES = {
    "flag_rate": "Workload",
    "prevalence": "Prevalence",
    "sensitivity": "Sensitivity",
    "ppv": "PPV",
    "observed_expected": "O:E",
    "auc": "AUC",
    "cost": "Cost per case",
}
MEASURE_MEANINGS = {
    "flag_rate": "The share of cases that are flagged or sent for review",
    "prevalence": "The share of cases with the event",
    "sensitivity": "The share of events that were flagged",
    "ppv": "The share of flags that had the event",
    "observed_expected": "Events observed, over those that the risks predict",
    "auc": "How well the score ranks",
    "cost": "By the costs of the decision",
}
MONITORING_METHOD = (
    "Each period is set against the cases that the policy was validated on. The control limits allow for the size of "
    "the period and of that baseline, and are set so that, while nothing changes, any alert in two years has a chance "
    "of at most 5%, over all measures and groups. Sensitivity, PPV, AUC and cost alert only when they get worse. A "
    "period's outcomes are tested once nearly all are in; until then only its workload is."
)
SHIFT_METHOD = (
    "The population stability index (PSI) compares a column's shares with the baseline's, and needs no outcomes. A "
    "shift is marked if it is over 0.1 and beyond chance. It is an early sign, and not an alert."
)


def period_name(period: pd.Period) -> str:
    forms = {"Q": "%Y Q%q", "M": "%b %Y", "Y": "%Y"}
    return (
        period.strftime(forms[period.freqstr[0]])
        if period.freqstr[0] in forms
        else f"Week of {period.start_time:%Y-%m-%d}"
    )


def span_text(first: pd.Period, last: pd.Period) -> str:
    return period_name(first) + ("" if first == last else f" to {period_name(last)}")


def _form(measure: str) -> Callable[[float], str]:
    return {"observed_expected": "{:.2f}".format, "auc": "{:.2f}".format, "cost": rounded}.get(measure, percent)


def _name(measure: str) -> str:
    name = MEASURE_NAMES[measure]
    return name if name.isupper() else name.lower()


def alert_text(check: ControlCheck) -> str:
    form = _form(check.measure)
    when = (
        f"{span_text(check.period - 1, check.period)} together" if check.against == "run" else period_name(check.period)
    )
    reference = (
        f"the decision's limit of {form(check.centre)}"
        if check.against == "limit"
        else f"{form(check.centre)} at baseline"
    )
    whose = f" for {quoted(check.group)}" if check.group else ""
    return f"{_name(check.measure)} was {form(check.value)} in {when}{whose}, against {reference}"


def _gravity(check: ControlCheck) -> float:
    limit = check.low if check.value < check.centre else check.high
    return abs(check.value - check.centre) / (abs(limit - check.centre) or 1e-9)


def by_gravity(alerts: Sequence[ControlCheck]) -> list[ControlCheck]:
    """Order alerts by how far they pass their limits. A run is left out where one period alone says the same."""
    alone = {(each.period, each.measure) for each in alerts if each.against == "baseline" and not each.group}
    kept = (each for each in alerts if each.against != "run" or (each.period, each.measure) not in alone)
    return sorted(kept, key=_gravity, reverse=True)


def monitoring_headline(monitoring: Monitoring) -> str:
    charts = monitoring.charts
    if not charts.periods:
        return "This version has no cases yet. Add the next period's export."
    if alerts := by_gravity(charts.standing_alerts):
        return f"Alert: {alert_text(alerts[0])}."
    latest = period_name(charts.periods[-1].period)
    if not (settled := charts.current(with_outcomes=True)):
        return f"The workload is within its limits in {latest}. Outcomes are still pending."
    pending = "" if settled[-1] == charts.periods[-1].period else " Later ones are pending."
    earlier = [each.period for each in charts.checks if each.is_alert]
    last = f" The last alert was in {period_name(earlier[-1])}." if earlier else ""
    return f"No alert: the outcomes of {span_text(settled[0], settled[-1])} are within their limits.{pending}{last}"


def advice(monitoring: Monitoring) -> list[str]:
    """Say what the standing alerts suggest, and what else to check. Nothing moves by itself."""
    alerts, found = monitoring.charts.standing_alerts, []
    overall = {each.measure: each for each in alerts if not each.group and each.against != "limit"}
    groups = list(dict.fromkeys(each.group for each in by_gravity(alerts) if monitoring.charts.is_its_own(each)))
    if groups:
        found.append(f"The change is mainly in {named(groups, most=4)}. Look there before changing the policy.")
    if "auc" in overall:
        found.append(
            "The score ranks less well, which no threshold mends. Check how its inputs are recorded, or replace it."
        )
    if level := overall.get("observed_expected"):
        found.append(
            f"The risks are now too {'low' if level.value > level.centre else 'high'}. Consider a recalibration."
        )
    elif overall.keys() - {"auc"} or any(each.against == "limit" for each in alerts):
        found.append("Consider a new threshold.")
    if any(each.measure in ("observed_expected", "ppv") and each.value < each.centre for each in alerts):
        found.append(
            "If a flag leads to treatment that works, fewer events are expected, and the score is not at fault."
        )
    if shifted := latest_shifts(monitoring):
        found.append(f"Shifted in the latest period: {listed(each.column for each in shifted)}.")
    return found


def latest_shifts(monitoring: Monitoring) -> list[InputShift]:
    latest = monitoring.charts.current(with_outcomes=False)[:1]
    return sorted(
        (each for each in monitoring.shifts if each.is_clear and each.period in latest), key=lambda each: -each.index
    )


def monitoring_figures(monitoring: Monitoring) -> list[KeyFigure]:
    """Give the latest tested figures for all cases, each beside its baseline."""
    charts, figures = monitoring.charts, []
    for measure in ("flag_rate", "sensitivity", "ppv", charts.level):
        current = charts.current(with_outcomes=measure != "flag_rate")
        tested = [each for each in charts.series(measure) if each.period in current]
        if not tested:
            figures.append(KeyFigure(MEASURE_NAMES[measure], "–", "", "No period can tell yet"))
            continue
        check, form = tested[0], _form(measure)
        detail = f"in {period_name(check.period)}{', alert' if check.is_alert else ''}"
        figures.append(
            KeyFigure(
                MEASURE_NAMES[measure],
                form(check.value),
                detail,
                f"of {check.count:,}; {form(check.centre)} at baseline",
            )
        )
    return figures


def _cell(check: ControlCheck | None) -> str:
    if check is None:
        return "–"
    mark = " ▲ alert" if check.value > check.centre else " ▼ alert"
    return _form(check.measure)(check.value) + (mark if check.is_alert else "" if check.is_tested else " (so far)")


def _cells(charts: ControlCharts, period: pd.Period, group: str) -> dict[str, str]:
    return {
        MEASURE_NAMES[measure]: _cell(
            next((each for each in charts.series(measure, group) if each.period == period), None)
        )
        for measure in charts.measures
    }


def periods_table(charts: ControlCharts) -> pd.DataFrame:
    centres = {MEASURE_NAMES[each]: _form(each)(charts.centre(each)) for each in charts.measures}
    rows = [{"Period": "Baseline", "Cases": f"{len(charts.baseline.cases):,}", "Pending": "", **centres}]
    rows += [
        {
            "Period": period_name(each.period),
            "Cases": f"{each.count:,}",
            "Pending": f"{each.pending:,}",
            **_cells(charts, each.period, ""),
        }
        for each in charts.periods
    ]
    return pd.DataFrame(rows)


def groups_by_period(charts: ControlCharts, period: pd.Period) -> pd.DataFrame:
    """Give each group's figures in a period. A group of under 10 cases, or without a baseline, has none."""
    (cases,), rows = (each.everyone for each in charts.periods if each.period == period), []
    for group, members in cases.groups.items():
        is_shown = len(members) >= 10 and group in charts.groups
        cells = _cells(charts, period, group) if is_shown else dict.fromkeys(_cells(charts, period, ""), "–")
        name = group if group in charts.baseline.groups else f"{group} (new)"
        rows.append({"Group": name, "Cases": f"{len(members):,}" if len(members) >= 10 else "under 10", **cells})
    return pd.DataFrame(rows)


def alerts_table(charts: ControlCharts) -> pd.DataFrame:
    def limits(check: ControlCheck) -> str:
        low, high = (None if math.isnan(end) else _form(check.measure)(end) for end in (check.low, check.high))
        return f"{low} to {high}" if low and high else f"at least {low}" if low else f"at most {high}"

    alerts = [each for period in reversed(charts.periods) for each in by_gravity(charts.alerts(period.period))]
    rows = [(capitalised(alert_text(each)), f"{each.count:,}", limits(each)) for each in alerts]
    return pd.DataFrame(rows, columns=["What changed", "Cases behind it", "Control limits"])


def shifts_table(monitoring: Monitoring) -> pd.DataFrame:
    """Give each column's PSI in the latest period, largest first, and say since when it has been shifted."""
    latest = monitoring.charts.current(with_outcomes=False)[0]
    rows, periods = [], [each.period for each in monitoring.charts.periods if each.period <= latest]
    marked = {(each.column, each.period) for each in monitoring.shifts if each.is_clear}
    for each in sorted((own for own in monitoring.shifts if own.period == periods[-1]), key=lambda own: -own.index):
        run = list(takewhile(lambda period: (each.column, period) in marked, reversed(periods)))  # noqa: B023
        change = f"{each.level}: {percent(each.before)} to {percent(each.now)}" if each.is_clear else ""
        rows.append((each.column, f"{each.index:.2f}", f"since {period_name(run[-1])}" if run else "no", change))
    return pd.DataFrame(rows, columns=["Column", f"PSI in {period_name(periods[-1])}", "Shifted", "Grown most"])


def revision_table(revision: Revision, grouping: Grouping, gap: str) -> pd.DataFrame:
    def row(name: str, point: OperatingPoint) -> dict[str, str]:
        counts, sample = point.tally.counts, point.sample
        cells = {
            "Version": name,
            "Rule": rule_text(point),
            "Workload": with_interval(counts.flag_rate),
            "Sensitivity": with_interval(counts.sensitivity),
            "PPV": with_interval(counts.predictive_value),
            "Cost per case": with_interval(point.tally.cost, rounded),
        }
        if grouping.columns and set(grouping.columns) <= set(sample.table):
            between = Effect.of(point, grouping.of(sample.table, revision.analysis.table.units), gap).gap
            cells[f"{gap} (points)"] = with_interval(between, points)
        return cells | {"O:E": "–" if sample.risks is None else f"{sample.prevalence / sample.mean_risk:.2f}"}

    return pd.DataFrame([row("In force", revision.old), row("New", revision.new)])


def revision_note(revision: Revision) -> str:
    broken = f" The new version breaks {listed(revision.new.broken_limits)}." if revision.new.broken_limits else ""
    return (
        f"Both are on the {counted(len(revision.new.sample), 'case')} of "
        f"{span_text(revision.first, revision.last)}. The "
        f"new version was chosen on these, so its figures are a little optimistic; later periods test it.{broken}"
    )
