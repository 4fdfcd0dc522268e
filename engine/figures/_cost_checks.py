"""Charts that test a rule: against simpler ones, and against other costs."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from engine._rounding import rounded
from engine.costs._sweep import Sweep
from engine.costs._tally import Counts
from engine.costs._what_if import NEARLY, cost_envelope
from engine.figures._style import (
    GREY,
    YOURS,
    line,
    plane,
    point,
    series,
)


def decision_curve_chart(curves: Mapping[str, pd.DataFrame], risk: float, *, per: int) -> go.Figure:
    first = next(iter(curves.values()))
    x = 100 * first.index.to_numpy()
    traces = [line(x, per * curve["net_benefit"], name, *series(n)) for n, (name, curve) in enumerate(curves.items())]
    traces += [
        line(x, per * first["flag_all"], "Flag everybody", GREY, "dash"),
        line(x, 0 * x, "Flag nobody", GREY, "dot"),
    ]
    top = per * max(first["flag_all"].max(), *(curve["net_benefit"].max() for curve in curves.values())) or 1
    figure = plane("Risk at which acting and not acting are equally good (%)", f"Net events caught per {per:,}")
    figure.add_traces([*traces, line([100 * risk] * 2, [-top, 2 * top], "Your costs", YOURS, "dash", hoverinfo="skip")])
    return figure.update_layout(
        hovermode="x", yaxis={"range": [-0.1 * top, 1.08 * top], "hoverformat": ".3~r"}, xaxis_hoverformat=".3~r"
    )


def regret_chart(ratios: np.ndarray, excess: np.ndarray, assumed: float, *, x_title: str) -> go.Figure:
    figure = plane(x_title, "Dearer than the best choice (%)", height=340)
    figure.add_traces(
        [
            line(
                ratios,
                100 * np.minimum(excess, 10),
                "These decisions",
                hovertemplate="%{x:.2~r}: %{y:.1f}%<extra></extra>",
            ),
            line(ratios[[0, -1]], [100 * NEARLY] * 2, f"{NEARLY:.0%} dearer", GREY, "dot", hoverinfo="skip"),
            line([assumed] * 2, [0, 100], "Your costs", YOURS, "dash", hoverinfo="skip"),
        ]
    )
    ticks = np.outer(10.0 ** np.arange(-6, 9), [1, 2, 5]).ravel()
    figure.update_xaxes(type="log", tickvals=ticks, ticktext=[rounded(tick) for tick in ticks])
    return figure.update_yaxes(range=[-1, 50])


def cost_curve_chart(sweep: Sweep, counts: Counts, share: float) -> go.Figure:
    """Each threshold is a straight line here, and the best of them make the curve."""
    misses, alarms = counts.miss_rate.value, 1 - counts.specificity.value
    figure = plane("The events' share of all that is at stake", "Cost, as a share of all that is at stake", height=340)
    figure.add_traces(
        [
            line(*cost_envelope(sweep), "Best cut"),
            line([0, 1], [alarms, misses], "This rule", YOURS, "dash"),
            line([0, 0.5, 1], [0, 0.5, 0], "No score", GREY, "dot"),
            point(share, misses * share + alarms * (1 - share), "Your costs") | {"showlegend": False},
        ]
    )
    return figure.update_xaxes(range=[0, 1], tickformat=".0%").update_yaxes(range=[0, 0.55], tickformat=".0%")
