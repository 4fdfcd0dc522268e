"""The tabs on a trial's course: its progress, its guarantee, its log, and simulated rivals."""

import streamlit as st

from engine.figures import budget_chart, experiment_chart
from engine.simulators import Experiment
from engine.study import Experimenting
from engine.tables import as_csv
from engine.text.trial import (
    NOT_COVERED,
    best_so_far,
    cases_table,
    events_table,
    figures_table,
    guarantee,
    protocol_table,
    results_table,
)
from pages.parts import jobs
from pages.parts.display import ROWS_SHOWN, bullets, chart, download, plain, show_rows, show_table, table_downloads
from pages.parts.trial.view import TrialView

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


def draw(view: TrialView) -> None:
    state = view.state
    if not state.cases:
        st.info("No case has been enrolled yet.")
        return
    left, right = st.columns(2, gap="medium")
    with left:
        chart(budget_chart(state), key="spending", alt="Breaches and pending cases against the budget")
    with right:
        show_table(figures_table(state), alt="The trial so far")
        st.caption(
            "Brackets are 95% intervals. The change is against what the history predicts for standard care, not "
            "against a control group, so it also holds any error of that prediction and any change since."
        )
    if view.protocol.context:
        st.header("The best action found so far")
        column = st.selectbox("By", view.protocol.context, key=f"best-by-{view.listing.id}", width=320)
        show_table(best_so_far(state, column), alt="The best action by context")
        st.caption(
            "For the latest cases, if they came again today. These are the model's estimates, not a trial result."
        )


def draw_guarantee(view: TrialView) -> None:
    left, right = st.columns(2, gap="large")
    promise = plain(guarantee(view.state))
    left.markdown(f"**{promise}**" if view.state.guarantee_holds else f"**Void.** It was: {promise}")
    left.markdown(f"**What it does not cover**\n{bullets(NOT_COVERED)}")
    lines = (f"- **{plain(part)}:** {plain(text)}" for part, text in protocol_table(view.protocol).to_numpy())
    right.markdown("**Fixed at the start**\n" + "\n".join(lines))
    if view.listing.history:
        right.caption(f"The limits come from {plain(view.listing.history)}.")


def draw_log(view: TrialView) -> None:
    state = view.state
    if not state.cases:
        st.info("No case has been enrolled yet.")
        return
    sheets = {
        "Cases": lambda: cases_table(state),
        "Events": lambda: events_table(state),
        "Protocol": lambda: protocol_table(view.protocol),
    }
    table_downloads("trial log", sheets)
    show_rows(cases_table(state)[::-1], alt="The cases, latest first")
    st.header("Everything that was entered")
    show_rows(events_table(state)[::-1].head(ROWS_SHOWN), alt="The events, latest first")
    download("Events (CSV)", "trial-events.csv", lambda: as_csv(events_table(state)))


def draw_experiments(view: TrialView) -> None:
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
