"""The shortlist's trade-off."""

import numpy as np
import plotly.graph_objects as go

from engine.figures._style import BLUE, GREY, label, plane
from engine.policies._line_up import LineUp


def line_up_chart(line_up: LineUp) -> go.Figure:
    """Misses against false alarms, numbered as in its table. Down and to the left is better."""
    figures, beaten = line_up.figures, line_up.beaten
    figure = plane(figures.columns[1], figures.columns[0], height=290)
    numbers = np.arange(1, len(figures) + 1)
    is_beaten = figures.index.isin(beaten)
    for name, is_own, color in (("Beaten", is_beaten, GREY), ("Compared", ~is_beaten, BLUE)):
        figure.add_scatter(
            x=figures.iloc[is_own, 1].to_numpy(),
            y=figures.iloc[is_own, 0].to_numpy(),
            name=name,
            mode="markers+text",
            text=list(map(str, numbers[is_own])),
            textfont={"size": 11, "color": "white"},
            hovertext=[label(each) for each in figures.index[is_own]],
            hoverinfo="text",
            cliponaxis=False,
            marker={"size": 18, "color": color, "line": {"width": 1, "color": "white"}},
        )
    return figure.update_layout(showlegend=bool(beaten))
