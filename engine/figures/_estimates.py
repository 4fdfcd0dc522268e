"""Estimates with their intervals, one on each row."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from engine._intervals import Estimate
from engine.figures._style import BLUE, GREY, LINE, label, rows_figure


def estimates_chart(
    names: Sequence[str], estimates: Sequence[Estimate], *, axis_title: str, reference: float | None = None
) -> go.Figure:
    """A dot and an interval on each row. A row whose estimate is not known stays empty."""
    figure = rows_figure([label(name, 34) for name in names], axis_title=label(axis_title, 70))
    value, low, high = np.array([[each.value, each.low, each.high] for each in estimates]).T
    figure.add_scatter(
        x=value,
        y=list(range(len(names))),
        mode="markers",
        marker={"size": 11, "color": BLUE},
        error_x={"array": high - value, "arrayminus": value - low, "color": LINE, "width": 0, "thickness": 3},
        hovertemplate="%{x:,.3~r}<extra></extra>",
    )
    if reference is not None:
        figure.add_shape(
            type="line",
            yref="paper",
            x0=reference,
            x1=reference,
            y0=0,
            y1=1,
            line={"color": GREY, "dash": "dot", "width": 1},
        )
    return figure.update_xaxes(rangemode="tozero")
