"""One look for every figure, and the plot of estimates that several share. The colours suit colour-blind readers."""

import html
import textwrap
from collections.abc import Sequence
from typing import Literal

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from engine.intervals import Estimate
from engine.wording import shortened

BLUE = "#1F5FA8"
MID_BLUE = "#8DB7E2"
PALE_BLUE = "#DCE9F7"
ORANGE = "#C25E00"
PALE_ORANGE = "#FBE9D7"
INK = "#1D2733"
GREY = "#5B6675"
LINE = "#B9C2CE"
PALE_GREY = "#D5DBE3"
PAPER = "#F4F6F9"
GRID = "#E6EAF0"
PURPLE = "#5B3A8E"
TEAL = "#1B8A7E"
YOURS = INK
_SEE_THROUGH = dict.fromkeys(("paper_bgcolor", "plot_bgcolor"), "rgba(0,0,0,0)")  # for either theme's page
_SERIES = (BLUE, "#B03A8E", TEAL, "#8A6D00")  # no orange, which means harm
_DASHES = ("solid", "solid", "longdash", "dashdot", "dash")


_MOST_LABELS = 6


def series(number: int) -> tuple[str, str]:
    """A colour and a dash for each of several lines."""
    return _SERIES[number % len(_SERIES)], _DASHES[number % len(_DASHES)]


def label(text: object, length: int = 60) -> str:
    """Users' text for Plotly, which reads HTML tags and %{...} in its labels."""
    return html.escape(shortened(" ".join(str(text).split()), length), quote=False).replace("%{", "%&#123;")


def rows_figure(names: list[str], *, axis_title: str, row_height: int = 28) -> go.Figure:
    """An empty chart with one named row for each name, from the top. Traces use the row numbers as y."""
    return go.Figure(
        layout={
            "template": "none",
            **_SEE_THROUGH,
            "height": 70 + row_height * len(names),
            "margin": {"l": 10, "r": 30, "t": 10, "b": 50},
            "font": {"color": INK, "size": 14},
            "showlegend": False,
            "dragmode": False,
            "xaxis": {
                "title": {"text": axis_title, "font": {"size": 14}},
                "zerolinecolor": LINE,
                "gridcolor": PAPER,
                "automargin": True,
            },
            "yaxis": {
                "tickvals": list(range(len(names))),
                "ticktext": names,
                "range": [len(names) - 0.4, -0.6],
                "automargin": True,
                "ticklabelstandoff": 6,
                "showgrid": False,
                "zeroline": False,
            },
        }
    )


def plane(x_title: str, y_title: str, *, height: int = 380) -> go.Figure:
    """An empty chart with two axes and a legend above."""

    def axis(title: str) -> dict[str, object]:
        return {
            "title": {"text": label(title), "font": {"size": 13}, "standoff": 8},
            "gridcolor": GRID,
            "zerolinecolor": LINE,
            "automargin": True,
            "fixedrange": True,
            "ticklabelstandoff": 4,
        }

    return go.Figure(
        layout={
            "template": "none",
            **_SEE_THROUGH,
            "height": height,
            # Room for the usual labels and legend. Whenever a margin has to grow, the chart is drawn again.
            "margin": {"l": 68, "r": 20, "t": 48, "b": 52},
            "font": {"color": INK, "size": 13},
            "legend": {
                "orientation": "h",
                "yanchor": "bottom",
                "y": 1,
                "x": 0,
                "itemclick": False,
                "itemdoubleclick": False,
            },
            "xaxis": axis(x_title),
            "yaxis": axis(y_title),
        }
    )


def line(
    x: ArrayLike, y: ArrayLike, name: str, color: str = BLUE, dash: str = "solid", **more: object
) -> dict[str, object]:
    style = {"color": color, "dash": dash, "width": 2.5 if dash == "solid" else 1.5}
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "name": label(name, 40), "line": style, **more}


def labelled_directly(figure: go.Figure, span: tuple[float, float] | None = None) -> go.Figure:
    """Write each line's name on it, where it is furthest from the other lines and names, in place of its legend.

    `span` is the part of the y axis that is shown, if that is not all.
    """
    lines = [
        trace
        for trace in figure.data
        if trace.mode == "lines" and trace.name and trace.fill != "toself" and trace.showlegend is not False
    ]
    points = [np.array([trace.x, trace.y], float) for trace in lines]
    points = [own[:, np.isfinite(own).all(axis=0)] for own in points]
    if not 0 < len(lines) <= _MOST_LABELS or not all(own.size for own in points):
        return figure
    every = np.concatenate(points, axis=1)
    across, (low, high) = (
        every[0].min() + np.ptp(every[0]) * np.linspace(0.15, 0.85, 29),
        span or (every[1].min(), every[1].max()),
    )
    heights = np.array([np.interp(across, np.sort(x), y[x.argsort()], np.nan, np.nan) for x, y in points])
    heights[(heights < low) | (heights > high)] = np.nan
    marks = (each for each in figure.data if each.type == "scatter" and each.mode == "markers" and len(each.x) == 1)
    taken = [(int(abs(across - each.x[0]).argmin()), float(each.y[0]) / (high - low or 1)) for each in marks]
    for number, trace in enumerate(lines):
        own = heights[number] / (high - low or 1)
        room = np.fmin.reduce(abs(np.delete(heights, number, 0) / (high - low or 1) - own), axis=0, initial=0.3)
        for place, height in taken:
            room[(abs(np.arange(len(across)) - place) < 9) & (abs(own - height) < 0.08)] = -1
        if np.isnan(own).all() or (room := np.where(np.isnan(own), -1, room)).max() < 0:
            continue  # it keeps its legend
        taken.append((place := int(room.argmax()), own[place]))
        font = {"color": trace.line.color, "size": 13}
        figure.add_annotation(
            x=across[place], y=heights[number, place], text=trace.name, font=font, showarrow=False, bgcolor="white"
        )
        trace.showlegend = False
    return figure


def dot(x: float, y: float, name: str, color: str = YOURS, symbol: str = "circle", size: int = 12) -> dict[str, object]:
    marker = {"color": color, "symbol": symbol, "size": size, "line": {"width": 2, "color": "white"}}
    return {
        "type": "scatter",
        "mode": "markers",
        "x": [x],
        "y": [y],
        "name": label(name, 40),
        "marker": marker,
        "cliponaxis": False,
    }


def diagram(width: float, height: float) -> go.Figure:
    """An empty drawing, measured in pixels from its top left corner."""
    hidden = {"visible": False, "fixedrange": True}
    return go.Figure(
        layout={
            "template": "none",
            "width": width,
            "height": height,
            "margin": {"l": 0, "r": 0, "t": 0, "b": 0},
            "font": {"color": INK, "size": 13},
            "showlegend": False,
            "xaxis": hidden | {"range": [0, width]},
            "yaxis": hidden | {"range": [height, 0]},
        }
    )


def rectangle(
    left: float, top: float, width: float, height: float, fill: str, edge: str = LINE, thickness: float = 1
) -> dict[str, object]:
    corners = {"x0": left, "x1": left + width, "y0": top, "y1": top + height}
    return {
        "type": "rect",
        "fillcolor": fill,
        "opacity": 1,
        "layer": "below",
        "line": {"color": edge, "width": thickness},
        **corners,
    }


def caption(
    x: float, y: float, text: str, *, bold: bool = False, size: float = 13, **more: object
) -> dict[str, object]:
    """A line of users' text on a drawing."""
    text = label(text, 200)
    return {
        "x": x,
        "y": y,
        "text": f"<b>{text}</b>" if bold else text,
        "font": {"size": size},
        "showarrow": False,
        **more,
    }


def add_marker_line(figure: go.Figure, axis: Literal["x", "y"], at: float, name: str, color: str = YOURS) -> None:
    """Dashed, right across the chart, and named in the legend."""
    other = "y" if axis == "x" else "x"
    place = {f"{axis}0": at, f"{axis}1": at, f"{other}0": 0, f"{other}1": 1, f"{other}ref": "paper"}
    figure.add_shape(
        type="line", line={"color": color, "dash": "dash", "width": 1.5}, name=name, showlegend=True, **place
    )


def enlarged(figure: go.Figure, factor: float = 1.4) -> go.Figure:
    """Enlarge a figure for a projector."""
    font = {"size": 14 * factor}
    titles = {"title": {"font": font}}
    return figure.update_layout(font=font, height=factor * figure.layout.height, xaxis=titles, yaxis=titles)


def narrowed(figure: go.Figure) -> go.Figure:
    """Shorten a figure's labels for a phone, where long names of rows would leave no room for the chart."""
    if (names := figure.layout.yaxis.ticktext) is not None:
        lines = [textwrap.wrap(name, 22, max_lines=2, placeholder="…", break_long_words=False) for name in names]
        figure.update_yaxes(ticktext=["<br>".join(own) for own in lines], tickfont_size=10)
    return figure.update_layout(xaxis_title_font_size=11, margin_r=10)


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
