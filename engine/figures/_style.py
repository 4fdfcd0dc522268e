"""One look for every figure. Blue and orange stay apart for colour-blind readers."""

import html

import plotly.graph_objects as go

from engine._wording import shortened

BLUE = "#1F5FA8"
PALE_BLUE = "#DCE9F7"
ORANGE = "#C25E00"
PALE_ORANGE = "#FBE9D7"
INK = "#1D2733"
GREY = "#5B6675"
LINE = "#B9C2CE"
PAPER = "#F4F6F9"


def label(text: object, length: int = 60) -> str:
    """Users' text for Plotly, which reads HTML tags and %{...} in its labels."""
    return html.escape(shortened(" ".join(str(text).split()), length), quote=False).replace("%{", "%&#123;")


def rows_figure(names: list[str], *, axis_title: str, row_height: int = 28) -> go.Figure:
    """An empty chart with one named row for each name, from the top. Traces use the row numbers as y."""
    return go.Figure(
        layout={
            "template": "none",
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
                "showgrid": False,
                "zeroline": False,
            },
        }
    )
