"""The groups' rates, and their gaps at every threshold."""

import numpy as np
import plotly.graph_objects as go

from engine._intervals import Estimate
from engine.fairness._outcomes import FLAGGED, Group, drawn_thresholds, rates_by_threshold
from engine.figures._estimates import estimates_chart
from engine.figures._style import PALE_BLUE, add_marker_line, line, plane, series
from engine.figures._thresholds import score_axis
from engine.policies._breakdown import Breakdown
from engine.tables._groups import members_of

MOST_LINES = 6


def rate_chart(groups: list[Group], reference: Group, measure: str) -> go.Figure:
    names = [f"{group.name} ({group.measures[measure].cases:,})" for group in groups]
    level = 100 * reference[measure].value if reference[measure].is_known else None
    figure = estimates_chart(
        names, [group[measure].times(100) for group in groups], axis_title=f"{measure} (%)", reference=level
    )
    return figure.update_layout(height=max(figure.layout.height, 170)).update_xaxes(range=[-2, 102])


def gaps_by_threshold(breakdown: Breakdown, measure: str) -> go.Figure:
    """With its interval, when there is one line."""
    decided, members = breakdown.decided, members_of(breakdown.labels)
    scores, current = decided.scores, decided.threshold
    assert decided.scorer
    assert scores is not None
    thresholds = drawn_thresholds(scores, np.inf if current is None else current)
    x, x_title = score_axis(decided.scorer, thresholds)

    def rates(group: Group) -> list[Estimate]:
        own = members[group.name]
        own = own if measure == FLAGGED else own[decided.is_known[own]]
        ids = decided.tally.at(own).ids
        return rates_by_threshold(measure, decided.tally.events[own], scores[own], thresholds, ids)

    figure, base = plane(x_title, f"{measure}: gap (points)", height=340), rates(breakdown.reference)
    others = [group for group in breakdown.largest(MOST_LINES + 1) if group is not breakdown.reference]
    for number, group in enumerate(others):
        gaps = [list(vars(own.minus(theirs)).values()) for own, theirs in zip(rates(group), base, strict=True)]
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
