"""Control charts of a monitored policy."""

import numpy as np
import plotly.graph_objects as go

from engine.analyses.policy import Monitoring
from engine.checks import check_choice
from engine.errors import InputError
from engine.figures._style import BLUE, GREY, ORANGE, PALE_BLUE, line, plane
from engine.text.monitoring import MEASURE_NAMES, period_name


def control_chart(monitoring: Monitoring, measure: str = "observed_expected", group: str = "") -> go.Figure:
    """Draw a measure by period, with its baseline and its control limits. Pending periods are hollow."""
    charts = monitoring.charts
    check_choice("measure", measure, charts.measures)
    if not (checks := charts.series(measure, group)):
        raise InputError(
            f"There are too few cases to chart {MEASURE_NAMES[measure]}{f' for {group}' if group else ''}."
        )
    periods = [each.period for each in charts.periods]
    places = np.array([periods.index(each.period) for each in checks])
    values, lows, highs = np.array([(each.value, each.low, each.high) for each in checks]).T
    centre, ends = checks[0].centre, (-0.5, len(periods) - 0.5)
    everything = np.array([*values, *lows, *highs, centre])
    bottom, top = np.nanmin(everything), np.nanmax(everything)
    room = 0.12 * (top - bottom) or 0.05
    figure = plane("", MEASURE_NAMES[measure], height=270)
    for place, check in zip(places, checks, strict=True):
        if check.is_tested:  # a measure that alerts on one side only is free on the other
            low, high = np.nan_to_num(check.low, nan=bottom - room), np.nan_to_num(check.high, nan=top + room)
            figure.add_shape(
                type="rect",
                x0=place - 0.5,
                x1=place + 0.5,
                y0=low,
                y1=high,
                fillcolor=PALE_BLUE,
                line_width=0,
                layer="below",
            )
    figure.add_traces(
        [
            line(ends, [centre] * 2, "Baseline", GREY, "dash", hoverinfo="skip"),
            line(places, values, "", showlegend=False, hoverinfo="skip"),
        ]
    )
    is_share = measure in ("flag_rate", "prevalence", "sensitivity", "ppv")
    is_alert, is_tested = np.array([(each.is_alert, each.is_tested) for each in checks]).T
    for marks, name, marker in (
        (is_tested & ~is_alert, "Within limits", {"color": BLUE, "size": 8}),
        (is_alert, "Alert", {"color": ORANGE, "size": 14, "symbol": "diamond"}),
        (~is_tested, "Pending", {"color": GREY, "size": 9, "symbol": "circle-open"}),
    ):
        if marks.any():
            hover = f"%{{y:{'.1%' if is_share else '.3~r'}}}<extra></extra>"
            figure.add_scatter(
                x=places[marks], y=values[marks], mode="markers", marker=marker, name=name, hovertemplate=hover
            )
    ticks = range(len(periods) - 1, -1, -(len(periods) // 9 + 1))
    figure.update_xaxes(
        range=ends,
        tickvals=list(ticks),
        ticktext=[period_name(periods[place]) for place in ticks],
        showgrid=False,
        zeroline=False,
    )
    return figure.update_yaxes(
        range=[bottom - room, top + room], tickformat=".0%" if is_share else None, zeroline=False
    )
