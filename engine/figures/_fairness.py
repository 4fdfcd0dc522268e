"""Charts by group: rates, gaps and the stability of explanations; and a search's Pareto front."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from engine.analyses.groups import CaseExplanation, GesdAudit, GroupMetrics
from engine.analyses.search import ACCURACY, AUC, GESD, PARITY, Candidate, SearchResult
from engine.fairness import FLAGGED, GroupOutcomes, drawn_thresholds, mean_or_gap, rates_by_threshold
from engine.figures._costs import score_axis
from engine.figures._style import (
    BLUE,
    GREY,
    INK,
    LINE,
    MID_BLUE,
    PALE_BLUE,
    PURPLE,
    YOURS,
    add_marker_line,
    estimates_chart,
    label,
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
_BASELINE_SYMBOLS = ("square", "triangle-left", "triangle-right", "cross", "star", "diamond")


def rate_chart(metrics: GroupMetrics, measure: str = FLAGGED, *, most: int = 12) -> go.Figure:
    """Draw one rate with its interval, for the reference and the largest other groups."""
    groups, reference = metrics.largest(most), metrics.reference
    names = [f"{group.name} ({group.measures[measure].cases:,})" for group in groups]
    level = 100 * reference[measure].value if reference[measure].is_known else None
    figure = estimates_chart(
        names, [group[measure].times(100) for group in groups], axis_title=f"{measure} (%)", reference=level
    )
    return figure.update_layout(height=max(figure.layout.height, 170)).update_xaxes(range=[-2, 102])


def gaps_by_threshold(metrics: GroupMetrics, measure: str = FLAGGED) -> go.Figure:
    """Draw each group's gap at every threshold, with its interval, when there is one line."""
    decided, members = metrics.decided, members_of(metrics.labels)
    scores, current = decided.scores, decided.threshold
    assert decided.scorer
    assert scores is not None
    thresholds = drawn_thresholds(scores, np.inf if current is None else current)
    x, x_title = score_axis(decided.scorer, thresholds)

    def rates(group: GroupOutcomes) -> list[Estimate]:
        own = members[group.name]
        own = own if measure == FLAGGED else own[decided.is_known[own]]
        ids = decided.tally.at(own).ids
        return rates_by_threshold(measure, decided.tally.events[own], scores[own], thresholds, ids)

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
    return figure.update_xaxes(autorange="reversed" if x[0] > x[-1] else True).update_yaxes(rangemode="tozero")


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


def case_chart(case: CaseExplanation, features: list[str], explainer: int, *, axis_title: str) -> go.Figure:
    """Draw one case's explanation beside its copies'. Both explainers' charts have the same features."""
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


def front_chart(
    search: SearchResult,
    on_front: Sequence[Candidate],
    chosen: Candidate | None = None,
    axes: tuple[str, str] = (PARITY, ACCURACY),
    *,
    on_test: bool = False,
) -> go.Figure:
    """Draw the Pareto front among the candidates and baselines.

    On the test rows, only the front and the baselines have figures.
    """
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
