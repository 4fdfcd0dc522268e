"""How well a score ranks, and whether its risks come true."""

from collections.abc import Mapping

import plotly.graph_objects as go

from engine.costs._reliability import Reliability
from engine.costs._sweep import Sweep
from engine.costs._tally import Counts
from engine.figures._style import BLUE, GREY, LINE, line, plane, point, series


def _in_percent(figure: go.Figure, top: float = 1) -> go.Figure:
    axis = {"range": [0, 1.02 * top], "tickformat": ".3~%", "hoverformat": ".1%"}
    return figure.update_layout(xaxis=axis, yaxis=axis)


def reliability_chart(result: Reliability) -> go.Figure:
    bins = result.bins
    figure = plane("Stated risk", "Share with the event")
    figure.add_traces([line([0, 1], [0, 1], "Exactly right", GREY, "dot", hoverinfo="skip")])
    figure.add_scatter(
        x=bins["risk"],
        y=bins["rate"],
        name="Observed",
        mode="markers",
        marker={"size": 9, "color": BLUE},
        error_y={
            "array": bins["high"] - bins["rate"],
            "arrayminus": bins["rate"] - bins["low"],
            "color": LINE,
            "width": 0,
        },
        customdata=bins["n"],
        hovertemplate="%{x} stated, %{y} observed, of %{customdata:,}<extra></extra>",
    )
    return _in_percent(figure, min(1.1 * max(bins["risk"].max(), bins["high"].max()), 1))


def roc_chart(sweeps: Mapping[str, Sweep], counts: Counts) -> go.Figure:
    traces = [line([0, 1], [0, 1], "Chance", GREY, "dot", showlegend=False, hoverinfo="skip")]
    for number, (name, sweep) in enumerate(sweeps.items()):
        cuts = sweep.thinned(most=400 // len(sweeps) + 50)
        traces.append(
            line(sweep.false_alarms[cuts] / sweep.others, sweep.caught[cuts] / sweep.events, name, *series(number))
        )
    traces.append(point(1 - counts.specificity.value, counts.sensitivity.value, "This rule"))
    return _in_percent(plane("Others flagged (1 − specificity)", "Events caught (sensitivity)").add_traces(traces))


def precision_chart(sweeps: Mapping[str, Sweep], counts: Counts) -> go.Figure:
    chance = counts.prevalence.value
    traces = [line([0, 1], [chance, chance], "Chance", GREY, "dot", showlegend=False, hoverinfo="skip")]
    for number, (name, sweep) in enumerate(sweeps.items()):
        cuts = sweep.thinned(most=400 // len(sweeps) + 50)[1:]
        traces.append(
            line(sweep.caught[cuts] / sweep.events, sweep.caught[cuts] / sweep.flagged[cuts], name, *series(number))
        )
    if counts.flagged:
        traces.append(point(counts.sensitivity.value, counts.predictive_value.value, "This rule"))
    return _in_percent(plane("Events caught (recall)", "Flags that are right (precision)").add_traces(traces))
