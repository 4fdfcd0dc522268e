"""And other methods? Many simulated trials of a demo's world, side by side."""

import streamlit as st

from engine.demos._experiments import Experiment, results_table
from engine.figures._trial import experiment_chart
from engine.study._requests import Experimenting
from pages.parts import jobs
from pages.parts.charts import chart, show_table
from pages.parts.trial.view import View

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


def draw(view: View) -> None:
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
