"""The tabs on a trial's course: its safety, its results, and for a demo its simulated rivals."""

from datetime import date

import streamlit as st

from engine.figures import allocation_chart, budget_chart, experiment_chart, harms_chart
from engine.simulators import Experiment
from engine.study import Experimenting
from engine.text.trial import (
    CLOSING_METHOD,
    EXPECTED_HARMS,
    adverse_events_table,
    arms_table,
    budget_text,
    cases_table,
    changes_table,
    conclusion_text,
    interim_text,
    overrides_table,
)
from engine.text.trial_design import results_table
from engine.trials import harm_name
from pages.parts import jobs
from pages.parts.display import chart, plain, show_table, table_downloads
from pages.parts.layout import draw_finding
from pages.parts.trial.view import TrialView, document_buttons

# The choice's label, the axis, and what to look for.
_EXPERIMENTS: dict[Experiment, tuple[str, str, str]] = {
    "methods": (
        "Methods",
        "",
        "A point estimate trusts its prediction of standard care. An oracle is told afterwards what standard care "
        "would have given, which nobody can be.",
    ),
    "margin": ("The margin", "Margin", "A tighter margin leaves less to gain."),
    "noise": (
        "The noise",
        "Noise",
        "The method protects each case against its own noise, so more noise means less gain.",
    ),
    "bias": (
        "A biased estimate",
        "How far standard care is underrated",
        "Calibration corrects a biased prediction of standard care. A point estimate has nothing to correct it.",
    ),
    "changes": (
        "A stale history",
        "",
        "Standard care improves by 3, at once or gradually. Handling that takes 60 newer rows, or a control row for "
        "each case. The breaches cannot show that a bound is stale; its misses, which a real trial never sees, do.",
    ),
}


def draw_safety(view: TrialView) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        today, key = date.today(), f"cut-off-{view.listing.id}"
        first = view.state.events[0].when.astimezone().date() if view.state.events else today
        cut_off = st.date_input(
            "Data cut-off", today, min(first, today), today, key=key, format="YYYY-MM-DD", width=150
        )
        document_buttons(view.study, view.listing, "safety", "safety report", cut_off)
    if not (state := view.state.by_the_end_of(cut_off)).cases:
        st.info("No case has been enrolled yet.")
        return
    charts = {}
    for each in state.protocol.harms:
        charts[f"Observed against expected {harm_name(each)}"] = harms_chart(state, each.column)
        charts[f"The budget for {harm_name(each)}"] = budget_chart(state, each.column)
    if state.protocol.graded:
        charts |= {"The budget of breaches": budget_chart(state), "What each case was given": allocation_chart(state)}
    columns = st.columns(2, gap="medium")
    for place, (title, figure) in enumerate(charts.items()):
        with columns[place % 2]:
            chart(figure, key=f"spending-{place}", alt=title)
    st.caption(plain(budget_text(state)))
    show_table(arms_table(state), alt="Cases and harms by what was given")
    if state.protocol.harms:
        st.caption(EXPECTED_HARMS)
    for title, table in (("Adverse events", adverse_events_table(state)), ("Overrides", overrides_table(state))):
        if len(table):
            st.header(title)
            show_table(table, alt=title)


def draw_results(view: TrialView) -> None:
    if (state := view.state).cases:
        found = state.results.conclusion()
        headline, detail = conclusion_text(state, found)
        draw_finding(headline, [], [note for note in [interim_text(state)] if note])
        st.markdown(plain(detail))
        with st.container(horizontal=True):
            document_buttons(view.study, view.listing, "closing", "closing report")
            table_downloads("cases", {"Cases": lambda: cases_table(state)})
        chart(allocation_chart(state), key="allocation", alt="What each case was given")
        show_table(arms_table(state, with_objective=True), alt="Outcomes by what was given")
        with st.expander("Method, and every outcome under the rule"):
            if found.gain and not found.is_mispredicted:
                show_table(changes_table(state, found), alt="The rule against standard care")
            st.markdown(CLOSING_METHOD)
    else:
        st.info("No case has been enrolled yet.")
    if view.listing.demo and not view.protocol.harms:
        st.header("Other methods")
        _draw_experiments(view)


def _draw_experiments(view: TrialView) -> None:
    assert view.listing.demo
    with st.container(horizontal=True, vertical_alignment="bottom"):
        experiment = st.segmented_control(
            "Compare",
            list(_EXPERIMENTS),
            default="methods",
            required=True,
            format_func=lambda each: _EXPERIMENTS[each][0],
            key="experiment",
        )
        runs = st.segmented_control("Trials of each", (10, 30, 100), default=10, required=True, key="runs")
    _, axis, about = _EXPERIMENTS[experiment]
    st.markdown(f"A violation is a case that did worse than under standard care by more than the margin. {about}")
    work, request = view.contents.jobs, Experimenting(view.listing.id, view.listing.demo, experiment, runs)
    if found := jobs.result_on_request(work, request, "Simulate", "The simulation", is_main=True):
        for column, of_gain in zip(st.columns(2, gap="medium"), (False, True), strict=True):
            with column:
                figure = experiment_chart(found, axis, view.protocol.alpha, of_gain=of_gain)
                chart(figure, key=f"experiment-{of_gain}", alt="The gain" if of_gain else "The violations")
        show_table(results_table(found), alt="The simulated trials")
        st.caption(
            "All simulated, with 95% intervals. The attainable gain is that of someone who knows the true curves."
        )
