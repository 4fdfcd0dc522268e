"""Charts of a ranking, a scorecard and a difference."""

import pandas as pd
import plotly.graph_objects as go

from engine._rounding import with_sign
from engine.figures._style import BLUE, GREY, LINE, ORANGE, label, rows_figure


def ranking_chart(ranking: pd.DataFrame, names: list[str]) -> go.Figure:
    """A dot and an interval for each row of a ranking. A hollow dot is an option that was never compared."""
    figure = rows_figure([label(name, 44) for name in names], axis_title="Value in points (0 is average)")
    low, value, high = (ranking[column].to_numpy() for column in ("value_low", "value", "value_high"))
    return figure.add_scatter(
        x=value,
        y=list(range(len(ranking))),
        mode="markers",
        marker={
            "size": 11,
            "color": ["white" if count == 0 else BLUE for count in ranking["comparisons"]],
            "line": {"color": BLUE, "width": 2},
        },
        error_x={"array": high - value, "arrayminus": value - low, "color": LINE, "width": 0, "thickness": 3},
        hovertext=[
            f"{with_sign(v)} ({with_sign(a)} to {with_sign(b)})" for a, v, b in zip(low, value, high, strict=True)
        ],
        hoverinfo="text",
    )


def scorecard_chart(levels: pd.DataFrame, *, reach: float) -> go.Figure:
    """One attribute's rows of a scorecard. `reach` is shared between attributes, so that their bars compare."""
    figure = rows_figure([label(level, 26) for level in levels["level"]], axis_title="Points", row_height=24)
    figure.update_xaxes(range=[-1.5 * reach, 1.5 * reach])
    return _with_bars(figure, levels["points"], digits=2)


def difference_chart(parts: pd.DataFrame) -> go.Figure:
    """The parts of a gap between two options, the largest first, and their sum."""
    parts = parts.loc[parts["points"].abs().sort_values(ascending=False, kind="stable").index]
    names = [
        label(part, 45) + (f": {label(first, 20)} against {label(second, 20)}" if first != second else "")
        for part, first, second in zip(parts["part"], parts["first"], parts["second"], strict=True)
    ]
    figure = rows_figure([*names, "<b>In all</b>"], axis_title="Points in favour of the first option", row_height=32)
    total = parts["points"].sum()
    low, high = min(0, total, *parts["points"]), max(0.1, total, *parts["points"])
    figure.update_xaxes(range=[low - (high - low) / 5, high + (high - low) / 5])  # room for the bars' labels
    return _with_bars(figure, parts["points"], digits=2).add_bar(
        x=[total], y=[len(names)], text=[with_sign(total, 2)], marker_color=GREY, **_BARS
    )


_BARS = {"orientation": "h", "textposition": "outside", "cliponaxis": False, "hoverinfo": "skip", "width": 0.7}


def _with_bars(figure: go.Figure, points: pd.Series, *, digits: int) -> go.Figure:
    return figure.update_layout(barmode="overlay").add_bar(
        x=points.to_numpy(),
        y=list(range(len(points))),
        text=[with_sign(value, digits) for value in points],
        marker_color=[BLUE if value > 0 else ORANGE for value in points],
        **_BARS,
    )
