"""The monitored policy: its verdict, its control charts, its groups, its inputs, and signing a new version."""

from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import streamlit as st

from engine.analyses.policy import Adoption, Monitoring, Remedy
from engine.figures import control_chart
from engine.report import monitoring_report
from engine.storage import StudyRow
from engine.text.monitoring import (
    MEASURE_MEANINGS,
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
    revision_note,
    revision_table,
    shifts_table,
)
from pages.parts import forms, studies
from pages.parts.display import (
    bullets,
    chart,
    document_downloads,
    explained,
    plain,
    show_table,
)
from pages.parts.drafts import remembered
from pages.parts.forms import bound_choice, kept
from pages.parts.layout import View, draw_finding, title_row

_REMEDIES: dict[Remedy, str] = {"recalibration": "Recalibration", "threshold": "New threshold"}
_ABOUT = {
    "recalibration": "The risks are corrected on recent cases, and the policy flags from the same risk as before.",
    "threshold": "The risks stay, and the decision's costs and limits choose the threshold again on recent cases.",
}


@dataclass(frozen=True)
class MonitoringView(View):
    monitoring: Monitoring
    is_in_force: bool

    def has_periods(self) -> bool:
        if not self.monitoring.charts.periods:
            st.info("Add the next period's cases under Exports.")
        return bool(self.monitoring.charts.periods)


def draw_header(study: StudyRow, versions: list[Adoption]) -> MonitoringView | None:
    """Draw the verdict. Give None while there is none, because no export is stored or one cannot be read."""
    contents, adoption = studies.contents(study.id), versions[-1]
    with title_row("Monitoring"):
        if len(versions) > 1:
            titles = {each.policy.id: f"Version {number}" for number, each in enumerate(versions, 1)}
            chosen = bound_choice("Version", titles, adoption.policy.id, key="version", width=140)
            adoption = next(each for each in versions if each.policy.id == chosen)
        buttons = st.container(horizontal=True, width="content")
    synthetic = " Synthetic cases." if contents.monitor.synthetic_note else ""
    st.caption(
        plain(f"{adoption.policy.name}.{synthetic}"), help=plain(f"{adoption.rule}. {contents.monitor.synthetic_note}")
    )
    if not contents.monitor.exports:
        return None
    with explained():
        monitoring = contents.monitor.result(adoption)
        with buttons:
            document_downloads(
                "report", f"{study.name} monitoring", partial(monitoring_report, study.name, contents, adoption)
            )
        draw_finding(
            monitoring_headline(monitoring), monitoring_figures(monitoring) if monitoring.charts.periods else []
        )
        if adoption is versions[-1] and (due := replace(contents.monitor.status(), alert="").attention(date.today())):
            st.caption(f":material/schedule: {due}")
        return MonitoringView(study, monitoring, adoption is versions[-1])
    return None


def _ask_measure(view: MonitoringView, key: str, first: str) -> str:
    measures = view.monitoring.charts.measures
    return st.segmented_control(
        "Measure",
        measures,
        default=first,
        required=True,
        format_func=MEASURE_NAMES.__getitem__,
        key=f"{key}-{view.study.id}-{first}",
        label_visibility="collapsed",
        persist_state="page",
    )


def _draw_chart(view: MonitoringView, measure: str, group: str) -> None:
    with explained():
        chart(control_chart(view.monitoring, measure, group), key="control", alt=f"{MEASURE_NAMES[measure]} by period")
        st.caption(f"{MEASURE_MEANINGS[measure]}. The shading is the control limits.")


def draw_charts(view: MonitoringView) -> None:
    if not view.has_periods():
        return
    charts = view.monitoring.charts
    first = next((each.measure for each in by_gravity(charts.standing_alerts) if not each.group), charts.level)
    left, right = st.columns([3, 1], gap="medium") if (steps := advice(view.monitoring)) else (st.container(), None)
    with left:
        _draw_chart(view, _ask_measure(view, "measure", first if first in charts.measures else charts.measures[0]), "")
    if right:
        right.markdown(f"**What to do**\n{bullets(steps)}")
    show_table(periods_table(charts), alt="The figures by period")
    if len(alerts := alerts_table(charts)):
        st.header("Alerts")
        show_table(alerts, alt="The alerts, latest first")
    with st.expander("Method"):
        st.markdown(MONITORING_METHOD)


def draw_groups(view: MonitoringView) -> None:
    charts = view.monitoring.charts
    if not view.has_periods():
        return
    if not charts.groups:
        st.info("No groups are watched. Choose subgroups on Validation, and they are checked here too.")
        return
    worst = next((each for each in by_gravity(charts.standing_alerts) if each.group), None)
    with st.container(horizontal=True):
        place = charts.groups.index(worst.group) if worst else 0
        group = st.selectbox(
            "Group", charts.groups, place, key=f"group-{view.study.id}-{place}", label_visibility="collapsed", width=340
        )
        measure = _ask_measure(view, "group-measure", worst.measure if worst else charts.measures[0])
    _draw_chart(view, measure, group)
    periods = [each.period for each in charts.periods]
    place = periods.index((charts.current(with_outcomes=True) or charts.current(with_outcomes=False))[0])
    period = st.selectbox("Period", periods, place, period_name, key=f"period-{view.study.id}-{place}", width=200)
    show_table(groups_by_period(charts, period), alt="The groups in that period")


def draw_shifts(view: MonitoringView) -> None:
    if view.has_periods():
        show_table(shifts_table(view.monitoring), alt="The shift of the score and its inputs")
        st.caption(SHIFT_METHOD)


def draw_new_version(view: MonitoringView) -> None:
    monitoring, settled = view.monitoring, view.monitoring.settled
    if not (view.is_in_force and settled):
        st.info("A new version is made from the one in force, once a period's outcomes are in.")
        return
    key = f"version-{monitoring.rule.policy.id}"
    is_off_level = any(each.measure == "observed_expected" for each in monitoring.charts.standing_alerts)
    with st.container(horizontal=True, gap="large"):
        remedy = st.radio(
            "Remedy",
            list(_REMEDIES),
            int(not is_off_level),
            _REMEDIES.__getitem__,
            horizontal=True,
            **kept(f"{key}-remedy"),
        )
        first = settled.index(monitoring.changed_since or settled[max(len(settled) - 2, 0)])
        since = st.selectbox(
            "On the cases since", settled, first, period_name, width=200, **kept(f"{key}-since-{len(settled)}")
        )
    revision = remembered("revision", (monitoring, remedy, since), lambda: monitoring.revised(remedy, since))
    before = view.contents.monitor.versions[-1]
    show_table(
        revision_table(revision, before.provenance.grouping, before.chosen.gap_name),
        alt="The version in force, and the new one",
    )
    st.caption(f"{_ABOUT[remedy]} {plain(revision_note(revision))}")
    with st.form(key, enter_to_submit=False), explained():
        with st.container(horizontal=True):
            who = st.text_input("Who decides?", placeholder="A person, or a committee", width=280, **kept(f"{key}-who"))
            why = st.text_input("Why?", width=480, **kept(f"{key}-why"))
            due = before.review if before.review and before.review > date.today() else None
            review = st.date_input("Next review", due, format="YYYY-MM-DD", width=200, **kept(f"{key}-review"))
        if before.conditions:
            st.caption(plain(f"The conditions of the decision still hold: {before.conditions}"))
        if forms.submit("Adopt the new version", in_form=True, type="primary"):
            view.contents.monitor.adopt(revision, who=who, why=why, review=review)
            studies.choose(view.study.name, version=None, watch=studies.FIRST_CHARTS, scroll_to_top=True)
            st.rerun()
