"""How stable the explanations are: by group, by feature, and for one case."""

import numpy as np
import plotly.graph_objects as go

from engine.fairness._disparity import mean_or_gap
from engine.figures._estimates import estimates_chart
from engine.figures._style import BLUE, GREY, INK, LINE, label, rows_figure
from engine.policies._audit import Audit, CaseExplanation

MOST_FEATURES = 8


def stability_chart(audit: Audit, groups: list[str]) -> go.Figure:
    """Each case as a faint dot, under its group's mean."""
    values = [audit.values(name) for name in groups]
    names = [f"{name} ({len(own):,})" for name, own in zip(groups, values, strict=True)]
    figure = estimates_chart(names, [mean_or_gap(own) for own in values], axis_title="Stability of the explanation")
    rows = np.repeat(np.arange(len(groups)), [len(own) for own in values])
    figure.update_traces(error_x={"color": INK, "width": 6, "thickness": 2}, zorder=1)
    figure.add_scatter(
        x=np.concatenate(values).round(4),
        y=(rows + np.random.default_rng(0).uniform(-0.25, 0.25, len(rows))).round(2),
        mode="markers",
        marker={"size": 4, "color": LINE},
        hoverinfo="skip",
    )
    return figure.update_layout(height=max(70 + 36 * len(groups), 70 + 28 * MOST_FEATURES)).update_xaxes(
        rangemode="normal"
    )


def causes_chart(audit: Audit, group: str, reference: str) -> go.Figure:
    parts = audit.parts_of_gap(group, reference)
    largest = sorted(parts, key=lambda name: -abs(parts[name].value))[:MOST_FEATURES]
    names = sorted(largest, key=lambda name: parts[name].value)
    figure = estimates_chart(
        names, [parts[name] for name in names], axis_title="Part of the gap in stability", reference=0
    )
    return figure.update_layout(height=70 + 28 * MOST_FEATURES)


def case_chart(case: CaseExplanation, features: list[str], explainer: int, *, axis_title: str) -> go.Figure:
    """Both explainers' charts have the same features in the same order."""
    sizes = np.abs(case.values).max(axis=1)
    shown = np.argsort(-(sizes / np.maximum(sizes.sum(axis=1, keepdims=True), 1e-12)).sum(axis=0))[:MOST_FEATURES]
    own, *copies = 100 * case.values[explainer][:, shown]
    figure = rows_figure(
        [label(f"{features[at]}: {case.cells[0][at]}", 36) for at in shown], axis_title=axis_title, row_height=32
    )
    rows, hover = np.arange(len(shown)), "%{x:+.1f} points<extra></extra>"
    marker = {"size": 8, "color": GREY, "symbol": "circle-open"}
    figure.add_scatter(
        x=np.ravel(copies),
        y=np.tile(rows, len(copies)),
        mode="markers",
        marker=marker,
        name="Its copies",
        hovertemplate=hover,
    )
    figure.add_scatter(
        x=own, y=rows, mode="markers", marker={"size": 12, "color": BLUE}, name="The case", hovertemplate=hover
    )
    legend = {"orientation": "h", "yanchor": "bottom", "y": 1, "x": 0, "traceorder": "reversed"}
    return figure.update_layout(showlegend=True, legend=legend, margin_t=34, height=figure.layout.height + 24)
