"""A search's candidates and baselines on two of their measures."""

from collections.abc import Sequence

import plotly.graph_objects as go

from engine.figures._style import BLUE, LINE, MID_BLUE, PURPLE, YOURS, label, plane
from engine.policies._search._findings import FACTORS, TITLES
from engine.policies._search._results import AUC, GESD, Candidate, Search

_BASELINE_SYMBOLS = ("square", "triangle-left", "triangle-right", "cross", "star", "diamond")


def front_chart(
    search: Search,
    on_front: Sequence[Candidate],
    chosen: Candidate | None,
    axes: tuple[str, str],
    *,
    on_test: bool = False,
) -> go.Figure:
    """On the test rows, only the front and the baselines have figures."""
    figure = plane(*(TITLES[name] for name in axes), height=400)

    def add(candidates: Sequence[Candidate], name: str, **marker: object) -> None:
        shown = {each.name: figures for each in candidates if (figures := each.tested if on_test else each.figures)}
        if not shown:
            return
        x, y = ([figures[axis].value * FACTORS.get(axis, 1) for figures in shown.values()] for axis in axes)
        hover = "%{text}<br>%{x:.3~r}, %{y:.3~r}<extra></extra>"
        figure.add_scatter(
            x=x,
            y=y,
            text=[label(each) for each in shown],
            name=name,
            mode="markers",
            marker=marker,
            hovertemplate=hover,
            cliponaxis=False,
        )

    others = [each for each in search.candidates if each not in on_front]
    add([each for each in others if each.broken_guards], "Outside the limits", color=LINE, size=6, symbol="x")
    add([each for each in others if not each.broken_guards], "Beaten by another", color=MID_BLUE, size=6)
    add(on_front, "On the front", color=BLUE, size=9)
    add([chosen] if chosen else [], "Your pick", color=YOURS, size=20, symbol="circle-open", line={"width": 3})
    for baseline, symbol in zip(search.baselines, _BASELINE_SYMBOLS, strict=False):
        if baseline.has_risks or not {AUC, GESD} & set(axes):
            add([baseline], baseline.name, color=PURPLE, size=12, symbol=symbol, line={"width": 1, "color": "white"})
    return figure.update_layout(showlegend=True, legend_font_size=12, margin_t=64)
