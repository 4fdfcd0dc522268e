"""Charts of what one person or a room prefers. None shows a participant's name."""

from typing import Literal

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from engine.costs import CostRoom
from engine.figures._style import BLUE, GREY, LINE, MID_BLUE, ORANGE, add_marker_line, label, plane, rows_figure
from engine.preferences import RoomResult
from engine.rounding import rounded, with_sign

_BARS = {"orientation": "h", "textposition": "outside", "cliponaxis": False, "hoverinfo": "skip", "width": 0.7}


def ranking_chart(ranking: pd.DataFrame, names: list[str] | None = None) -> go.Figure:
    """Draw a dot and an interval for each row of a ranking. A hollow dot is an option that was never compared."""
    names = names or list(map(str, ranking.index))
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


def scorecard_chart(levels: pd.DataFrame, *, reach: float | None = None) -> go.Figure:
    """Draw one attribute's rows of a scorecard. `reach` is shared between attributes, so that their bars compare."""
    reach = reach or max(levels["points"].abs().max(), 0.1)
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


def _with_bars(figure: go.Figure, points: pd.Series, *, digits: int) -> go.Figure:
    return figure.update_layout(barmode="overlay").add_bar(
        x=points.to_numpy(),
        y=list(range(len(points))),
        text=[with_sign(value, digits) for value in points],
        marker_color=[BLUE if value > 0 else ORANGE for value in points],
        **_BARS,
    )


def spread_chart(ranking: pd.DataFrame) -> go.Figure:
    """The room's average for each row of its ranking, on a bar that holds the middle half of its people."""
    figure = rows_figure([label(name, 40) for name in ranking.index], axis_title="Value to the room (0 is average)")
    low, value, high = (ranking[column].to_numpy() for column in ("spread_low", "value", "spread_high"))
    rows = list(range(len(ranking)))
    figure.add_bar(base=low, x=high - low, y=rows, orientation="h", width=0.3, marker_color=MID_BLUE, hoverinfo="skip")
    return figure.add_scatter(
        x=value,
        y=rows,
        mode="markers",
        marker={"size": 11, "color": BLUE},
        hovertext=[
            f"{with_sign(v)}; half of the room from {with_sign(a)} to {with_sign(b)}"
            for a, v, b in zip(low, value, high, strict=True)
        ],
        hoverinfo="text",
    )


def sides_chart(room: RoomResult, of: Literal["attributes", "options"] = "attributes", most: int = 8) -> go.Figure:
    """Draw how many people are clearly for each attribute or option, and how many against, the most divisive first."""
    sides, people = room.attribute_sides if of == "attributes" else room.option_sides, len(room)
    sides = sides[sides["for"] + sides["against"] > 0].head(most)
    names = sides["condition"] if of == "attributes" else sides.index
    figure = rows_figure([label(name, 40) for name in names], axis_title="← people against · people for →")
    for column, sign, color in (("against", -1, ORANGE), ("for", 1, BLUE)):
        figure.add_bar(
            x=sign * sides[column].to_numpy(),
            y=list(range(len(sides))),
            text=[str(count or "") for count in sides[column]],
            marker_color=color,
            orientation="h",
            textposition="outside",
            cliponaxis=False,
            hoverinfo="skip",
            width=0.6,
        )
    return figure.update_layout(barmode="overlay").update_xaxes(
        range=[-1.1 * people, 1.1 * people], showticklabels=False
    )


def ratios_chart(room: CostRoom, axis_title: str = "False alarms that one miss is worth") -> go.Figure:
    """Draw each person's ratio with its interval, lowest first."""
    value, low, high = np.array(sorted((each.value, each.low, each.high) for each in room.ratios.values())).T
    figure = plane(axis_title, "People, in order", height=int(np.clip(120 + 12 * len(value), 240, 420)))
    figure.add_scatter(
        x=value,
        y=list(range(len(value))),
        name="One person",
        mode="markers",
        marker={"size": 9 if len(value) < 50 else 4, "color": BLUE},
        error_x={"array": high - value, "arrayminus": value - low, "color": LINE, "width": 0, "thickness": 2},
        hovertext=[rounded(each) for each in value],
        hoverinfo="text",
    )
    add_marker_line(figure, "x", room.spread.value, "The median")
    ticks = [0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000]
    figure.update_xaxes(type="log", tickvals=ticks, ticktext=[rounded(tick) for tick in ticks])
    return figure.update_yaxes(showticklabels=False, showgrid=False, zeroline=False).update_layout(showlegend=True)
