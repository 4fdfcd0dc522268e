"""Charts by group: rates, gaps, the stability of explanations, a search's Pareto front, and an outside audit."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import plotly.graph_objects as go

from engine.analyses.groups import CaseExplanation, GesdAudit, GroupMetrics
from engine.analyses.outside import BlackBoxAudit, map_of
from engine.analyses.search import BY_GROUP, Candidate, Objective, SearchResult
from engine.checks import check_choice
from engine.errors import InputError
from engine.fairness import (
    GAP_RATES,
    METHOD_NAMES,
    Counterfactuals,
    GroupMeasure,
    GroupOutcomes,
    drawn_thresholds,
    mean_or_gap,
    rates_by_threshold,
)
from engine.figures._costs import score_axis
from engine.figures._style import (
    BLUE,
    GREY,
    INK,
    LINE,
    MID_BLUE,
    ORANGE,
    PALE_BLUE,
    PURPLE,
    YOURS,
    add_marker_line,
    dot,
    estimates_chart,
    label,
    labelled_directly,
    line,
    plane,
    rows_figure,
    series,
)
from engine.intervals import Estimate
from engine.tables import members_of
from engine.text.search import FACTORS, TITLES

MOST_LINES = 6
MOST_FEATURES = 8
_HEIGHT = 320


def rate_chart(metrics: GroupMetrics, measure: str = GroupMeasure.FLAGGED, *, most: int = 12) -> go.Figure:
    """Draw one rate with its interval, for the reference and the largest other groups."""
    groups, reference = metrics.largest(most), metrics.reference
    names = [f"{group.name} ({group.measures[measure].cases:,})" for group in groups]
    level = 100 * reference[measure].value if reference[measure].is_known else None
    figure = estimates_chart(
        names, [group[measure].times(100) for group in groups], axis_title=f"{measure} (%)", reference=level
    )
    return figure.update_layout(height=max(figure.layout.height, 170)).update_xaxes(range=[-2, 102])


def gaps_by_threshold(metrics: GroupMetrics, measure: str = GroupMeasure.FLAGGED) -> go.Figure:
    """Draw each group's gap at every threshold, with its interval, when there is one line."""
    decided, members = metrics.decided, members_of(metrics.labels)
    scores, current = decided.scores, decided.threshold
    assert decided.scorer
    assert scores is not None
    thresholds = drawn_thresholds(scores, np.inf if current is None else current)
    x, x_title = score_axis(decided.scorer, thresholds)

    def rates(group: GroupOutcomes) -> list[Estimate]:
        own = members[group.name]
        own = own if measure == GroupMeasure.FLAGGED else own[decided.is_known[own]]
        return rates_by_threshold(measure, decided.tally.at(own), scores[own], thresholds)

    figure, base = plane(x_title, f"{measure}: gap (points)", height=340), rates(metrics.reference)
    others = [group for group in metrics.largest(MOST_LINES + 1) if group is not metrics.reference]
    for number, group in enumerate(others):
        gaps = [list(own.minus(theirs).numbers) for own, theirs in zip(rates(group), base, strict=True)]
        value, low, high = 100 * np.transpose(gaps)
        if len(others) == 1:
            known = ~np.isnan(value)
            outline = np.append(x[known], x[known][::-1]), np.append(low[known], high[known][::-1])
            figure.add_traces(
                [line(*outline, "95% interval", PALE_BLUE, fill="toself", fillcolor=PALE_BLUE, hoverinfo="skip")]
            )
        figure.add_traces([line(x, value, group.name, *series(number), hovertemplate="%{x:.3~g}: %{y:+.1f} points")])
    if current is not None and np.isfinite(current):
        add_marker_line(figure, "x", x[np.searchsorted(thresholds, current)], "This rule")
    return (
        labelled_directly(figure)
        .update_xaxes(autorange="reversed" if x[0] > x[-1] else True)
        .update_yaxes(rangemode="tozero")
    )


def stability_chart(audit: GesdAudit, groups: list[str]) -> go.Figure:
    """Draw each case as a faint dot, under its group's mean."""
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


def causes_chart(audit: GesdAudit, group: str, reference: str) -> go.Figure:
    parts = audit.parts_of_gap(group, reference)
    largest = sorted(parts, key=lambda name: -abs(parts[name].value))[:MOST_FEATURES]
    names = sorted(largest, key=lambda name: parts[name].value)
    figure = estimates_chart(
        names, [parts[name] for name in names], axis_title="Part of the gap in stability", reference=0
    )
    return figure.update_layout(height=70 + 28 * MOST_FEATURES)


def case_chart(case: CaseExplanation, features: list[str], explainer: Literal["SHAP", "LIME"] = "SHAP") -> go.Figure:
    """Draw one case's explanation beside its copies'. Both explainers' charts have the same features."""
    sizes = np.abs(case.values).max(axis=1)
    shown = np.argsort(-(sizes / np.maximum(sizes.sum(axis=1, keepdims=True), 1e-12)).sum(axis=0))[:MOST_FEATURES]
    own, *copies = 100 * case.values[("SHAP", "LIME").index(explainer)][:, shown]
    axis_title = f"{explainer}: effect on the risk (points)"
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


def front_chart(
    search: SearchResult,
    on_front: Sequence[Candidate],
    chosen: Candidate | None = None,
    axes: tuple[str, str] = (Objective.PARITY, Objective.COST),
    *,
    on_test: bool = False,
) -> go.Figure:
    """Draw the Pareto front and the baselines. While the search runs, its beaten models are there too."""
    figure = plane(*(TITLES[name] for name in axes), height=330)

    def add(candidates: Sequence[Candidate], name: str, **marker: object) -> None:
        if not candidates:
            return
        x, y = (
            [each.figure(axis, on_test=on_test).value * FACTORS.get(axis, 1) for each in candidates] for axis in axes
        )
        hover = "%{text}<br>%{x:.3~r}, %{y:.3~r}<extra></extra>"
        names = [label(each.name) for each in candidates]
        figure.add_scatter(
            x=x, y=y, text=names, name=name, mode="markers", marker=marker, hovertemplate=hover, cliponaxis=False
        )

    reference, *others = search.baselines
    others = [each for each in others if each.has_risks or not {Objective.AUC, Objective.GESD} & set(axes)]
    if search.roles is None:
        add([each for each in search.candidates if each not in on_front], "Beaten", color=LINE, size=6)
    add([each for each in on_front if each in search.candidates], "Networks", color=MID_BLUE, size=9)
    add([each for each in others if each.broken_guards], "Ruled out", color=GREY, size=8, symbol="x")
    others = [each for each in others if not each.broken_guards]
    add([each for each in others if not each.by_group], "Other new models", color=BLUE, size=11, symbol="triangle-up")
    add([each for each in others if each.by_group], "Use the group", color=PURPLE, size=12, symbol="diamond")
    add([reference], label(reference.name), color=GREY, size=13, symbol="square")
    add([chosen] if chosen else [], "Your pick", color=YOURS, size=24, symbol="circle-open", line={"width": 3})
    for trace in figure.data[-2 if chosen and chosen is not reference else -1 :]:
        trace.update(mode="markers+text", text=[trace.name], textposition="top center", showlegend=False)
    if not search.candidates:  # a few remedies have room for their names
        names = {each.name: each.name.removeprefix(f"{BY_GROUP}, ").capitalize() for each in others}
        for trace in (each for each in figure.data if each.name == "Use the group"):
            trace.update(mode="markers+text", text=[names[name] for name in trace.text], textposition="bottom center")
    # The axis is at least as long as the reference's interval, so that noise does not look like a difference.
    span = reference.figure(axes[1], on_test=on_test).times(FACTORS.get(axes[1], 1))
    figure.update_yaxes(autorangeoptions_include=[end for end in (span.low, span.high) if np.isfinite(end)])
    return figure.update_layout(showlegend=True, legend_font_size=12).update_xaxes(
        rangemode="tozero" if axes[0] in GAP_RATES else "normal"
    )


def _check_drawable(audit: BlackBoxAudit, group: str) -> None:
    check_choice("group", group, audit.others)
    if audit.surrogate is None or audit.parity(group) is None:
        raise InputError("This chart needs a surrogate, and cases of both groups. Give the audit features.")


def distributions_chart(audit: BlackBoxAudit, group: str) -> go.Figure:
    """The area between the two curves is the raw TIDP."""
    _check_drawable(audit, group)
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
    return labelled_directly(figure).update_traces(line_shape="hv").update_layout(legend_traceorder="normal")


def thresholds_chart(audit: BlackBoxAudit, group: str) -> go.Figure:
    """Thresholds are named by the share that they accept, since decisions do not show the real model's scale."""
    _check_drawable(audit, group)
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


def fidelity_chart(audit: BlackBoxAudit) -> go.Figure:
    """Draw the share of held-out decisions that each kind of surrogate predicts, against guessing."""
    ensemble, names = audit.fitted.ensemble, list(METHOD_NAMES.values())
    fidelities = [Estimate(100 * ensemble.fidelity(name), np.nan, np.nan) for name in names]
    figure = estimates_chart(
        names, fidelities, axis_title="Held-out decisions predicted (%)", reference=100 * ensemble.majority
    )
    figure.add_annotation(
        x=100 * ensemble.majority, y=1, yref="paper", yanchor="bottom", text="Guessing", showarrow=False
    )
    lowest = min(100 * ensemble.majority, *(each.value for each in fidelities))
    return figure.update_layout(height=220, margin_t=28).update_xaxes(range=[lowest - 5, 101])


def map_chart(audit: BlackBoxAudit) -> go.Figure:
    """Draw the cases, their counterfactuals and the prototypes on either side of the surrogate's boundary."""
    found = map_of(audit)
    figure = plane("Distance from the boundary", "How the cases otherwise differ most", height=440)

    def add(places: np.ndarray, name: str, **marker: object) -> None:
        if len(places):
            x, y = places.T.round(3)
            figure.add_scatter(x=x, y=y, mode="markers", name=name, marker=marker, hoverinfo="name")

    if len(found.origins) and Counterfactuals.UNTIED not in found.origins:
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
