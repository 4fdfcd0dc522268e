"""Charts of a choice model."""

import pandas as pd
import plotly.graph_objects as go

from engine.choices import ChoiceModel
from engine.figures._style import BLUE, INK, LINE, MID_BLUE, label, rows_figure, series
from engine.rounding import percent, with_sign


def _level_rows(levels: pd.MultiIndex) -> tuple[list[str], list[int]]:
    """Put a heading above each attribute's levels. Returns the rows' names, and the row of each level."""
    names: list[str] = []
    rows, before = [], None
    for attribute, level in levels:
        names += [f"<b>{label(attribute, 34)}</b>"] * (attribute != before) + [label(level, 30)]
        rows.append(len(names) - 1)
        before = attribute
    return names, rows


def _bars(table: pd.DataFrame, color: str = LINE) -> dict[str, object]:
    ends = {"array": table["high"] - table["estimate"], "arrayminus": table["estimate"] - table["low"]}
    return ends | {"color": color, "width": 0, "thickness": 3}


def part_worths_chart(model: ChoiceModel) -> go.Figure:
    """Draw each level's part-worth with its 95% interval, under its attribute, the most important first."""
    table = model.scaled_part_worths.set_index(["attribute", "level"]).loc[model.importance.index]
    names, rows = _level_rows(table.index)
    axis_title = "Part-worth in points (0 is the attribute's mean)"
    return rows_figure(names, axis_title=axis_title, row_height=22).add_scatter(
        x=table["estimate"],
        y=rows,
        mode="markers",
        marker={"size": 10, "color": BLUE},
        error_x=_bars(table),
        hovertext=[with_sign(value) for value in table["estimate"]],
        hoverinfo="text",
    )


def shares_chart(shares: pd.DataFrame, axis_title: str = "Share of choices") -> go.Figure:
    """Draw a bar and an interval for each row of `ChoiceModel.shares` or `ChoiceModel.importance`."""
    figure, rows = (
        rows_figure([label(name, 34) for name in shares.index], axis_title=axis_title, row_height=38),
        list(range(len(shares))),
    )
    figure.add_bar(
        x=shares["estimate"],
        y=rows,
        orientation="h",
        width=0.6,
        marker_color=MID_BLUE,
        error_x=_bars(shares, INK),
        hoverinfo="skip",
    )
    figure.add_scatter(
        x=shares["high"],
        y=rows,
        mode="text",
        text=[f"  {percent(share)}" for share in shares["estimate"]],
        textposition="middle right",
        hoverinfo="skip",
    )
    return figure.update_xaxes(tickformat=".0%", range=[0, 1.2 * shares["high"].max()])


def importance_chart(model: ChoiceModel) -> go.Figure:
    """Draw each attribute's importance, with its 95% interval."""
    return shares_chart(model.importance, "Importance")


def compared_part_worths_chart(part_worths: pd.DataFrame) -> go.Figure:
    """Draw a column of part-worths for each segment or group, as `ChoiceModel.segment_part_worths` has them."""
    names, rows = _level_rows(part_worths.index)
    figure = rows_figure(names, axis_title="Part-worth in log odds (0 is the attribute's mean)", row_height=22)
    for number, (name, values) in enumerate(part_worths.items()):
        by_row, (color, dash) = values.set_axis(rows).reindex(range(len(names))), series(number)
        figure.add_scatter(
            x=by_row,
            y=by_row.index,
            name=label(name, 30),
            mode="lines+markers",
            line={"color": color, "dash": dash, "width": 1.5},
            marker={"size": 9, "symbol": ("circle", "diamond", "square", "triangle-up", "x")[number % 5]},
            hovertemplate="%{x:.2f}<extra></extra>",
        )
    legend = {"orientation": "h", "yanchor": "bottom", "y": 1, "x": 0, "itemclick": False}
    return figure.update_layout(showlegend=True, legend=legend, margin_t=40, height=figure.layout.height + 30)
