"""What a rebuilt model does: to two groups, and to the cases in its log."""

import numpy as np
import plotly.graph_objects as go

from engine.analyses.outside import BlackBoxAudit, BoundaryMap
from engine.fairness import METHOD_NAMES, UNTIED, SurrogateEnsemble
from engine.figures._style import (
    BLUE,
    GREY,
    INK,
    LINE,
    ORANGE,
    PALE_BLUE,
    PURPLE,
    YOURS,
    add_marker_line,
    dot,
    estimates_chart,
    line,
    plane,
)
from engine.intervals import Estimate

_HEIGHT = 320


def distributions_chart(audit: BlackBoxAudit, group: str) -> go.Figure:
    """The area between the two curves is the raw TIDP."""
    names = audit.reference, group
    scores = [np.sort(audit.scores[audit.scored[name]]) for name in names]
    steps = np.linspace(0, 1, 101)
    x = np.unique(np.concatenate([steps, *(np.quantile(own, steps, method="higher") for own in scores)]))
    figure = plane("The rebuild's score", "At or below that score (%)", height=_HEIGHT)
    fills: tuple[dict[str, str], ...] = {}, {"fill": "tonexty", "fillcolor": PALE_BLUE}
    for name, own, color, fill in zip(names, scores, (GREY, BLUE), fills, strict=True):
        shares = 100 * np.searchsorted(own, x, "right") / len(own)
        hover = "%{y:.0f}% score %{x:.2f} or less"
        figure.add_traces([line(x, shares, f"{name} ({len(own):,})", color, hovertemplate=hover, **fill)])
    add_marker_line(figure, "x", 0.5, "Accepted from")
    return figure.update_traces(line_shape="hv").update_layout(legend_traceorder="normal")


def thresholds_chart(audit: BlackBoxAudit, group: str) -> go.Figure:
    """Thresholds are named by the share that they accept, since decisions do not show the real model's scale."""
    accepted, gaps = audit.gaps_by_threshold(group)
    figure = plane("If this share of everyone were accepted (%)", "Gap in acceptance (points)", height=_HEIGHT)
    hover = "At %{x:.0f}%: %{y:+.1f} points<extra></extra>"
    figure.add_traces([line(100 * accepted, 100 * gaps, "The rebuild", hovertemplate=hover)])
    if (gap := audit.gap(group).times(100)).is_known and audit.audit_data.columns.is_random:
        bar = {"array": [gap.high - gap.value], "arrayminus": [gap.value - gap.low], "color": YOURS, "width": 5}
        today = dot(
            100 * float((audit.scores >= 0.5 if audit.corrects(group) else audit.audit_data.accepted).mean()),
            gap.value,
            "The finding, with its interval",
        )
        figure.add_traces([today | {"error_y": bar, "hovertemplate": hover}])
    return figure.update_layout(showlegend=True).update_yaxes(rangemode="tozero")


def fidelity_chart(ensemble: SurrogateEnsemble) -> go.Figure:
    names = list(METHOD_NAMES.values())
    fidelities = [Estimate(100 * ensemble.fidelity(name), np.nan, np.nan) for name in names]
    figure = estimates_chart(
        names, fidelities, axis_title="Held-out decisions predicted (%)", reference=100 * ensemble.majority
    )
    figure.add_annotation(
        x=100 * ensemble.majority, y=1, yref="paper", yanchor="bottom", text="Guessing", showarrow=False
    )
    lowest = min(100 * ensemble.majority, *(each.value for each in fidelities))
    return figure.update_layout(height=220, margin_t=28).update_xaxes(range=[lowest - 5, 101])


def map_chart(found: BoundaryMap) -> go.Figure:
    figure = plane("Distance from the boundary", "How the cases otherwise differ most", height=440)

    def add(places: np.ndarray, name: str, **marker: object) -> None:
        if len(places):
            x, y = places.T.round(3)
            figure.add_scatter(x=x, y=y, mode="markers", name=name, marker=marker, hoverinfo="name")

    if len(found.origins) and UNTIED not in found.origins:
        ends = found.cases[found.origins], found.counterfactuals, np.full_like(found.counterfactuals, np.nan)
        x, y = np.stack(ends, axis=1).reshape(-1, 2).T.round(3)
        heads = {"symbol": "arrow", "angleref": "previous", "size": [0, 8, 0] * len(found.origins), "color": GREY}
        figure.add_scatter(
            x=x,
            y=y,
            mode="lines+markers",
            line={"color": LINE, "width": 1},
            marker=heads,
            name="Advice",
            hoverinfo="skip",
        )
    else:
        add(found.counterfactuals, "Advice", color=GREY, symbol="triangle-right", size=7)
    add(found.cases[~found.accepted], "Refused", color=ORANGE, symbol="x", size=7)
    add(found.cases[found.accepted], "Accepted", color=BLUE, size=7)
    add(found.prototypes, "Prototypes", color=PURPLE, symbol="star", size=20, line={"color": "white", "width": 1})
    add_marker_line(figure, "x", 0, "Boundary", INK)
    return figure.update_yaxes(showticklabels=False, zeroline=False).update_layout(margin_l=36)
