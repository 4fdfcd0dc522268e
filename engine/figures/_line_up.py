"""The shortlist's trade-off."""

import plotly.graph_objects as go

from engine.figures._style import BLUE, LINE, label, plane
from engine.policies._line_up import LineUp


def line_up_chart(line_up: LineUp) -> go.Figure:
    """Misses against false alarms. Down and to the left is better."""
    figures, beaten = line_up.figures, line_up.beaten
    figure = plane(figures.columns[1], figures.columns[0], height=290)
    is_beaten = figures.index.isin(beaten)
    for name, own, color in (("Beaten", figures[is_beaten], LINE), ("Compared", figures[~is_beaten], BLUE)):
        figure.add_scatter(
            x=own.iloc[:, 1].to_numpy(),
            y=own.iloc[:, 0].to_numpy(),
            name=name,
            mode="markers+text",
            text=[label(each, 16) if color == BLUE else "" for each in own.index],
            textposition=[
                ("top center", "bottom center")[rank % 2]
                for rank in own.iloc[:, 0].rank(method="first", ascending=False).astype(int) - 1
            ],
            textfont={"size": 11},
            hovertext=[label(each) for each in own.index],
            hoverinfo="text",
            cliponaxis=False,
            marker={"size": 12, "color": color},
        )
    low, high = figures.iloc[:, 0].min(), figures.iloc[:, 0].max()
    room = max(high - low, 1) / 8  # for the names
    return figure.update_yaxes(range=[low - room, high + room]).update_layout(showlegend=bool(beaten), margin_r=50)
