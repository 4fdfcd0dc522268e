"""Charts of a validation: calibration, ROC, precision-recall, the decision curve, the forest plot and the flow."""

import textwrap
from collections.abc import Mapping
from itertools import groupby

import numpy as np
import plotly.graph_objects as go

from engine.analyses.performance import Flow, Subgroups
from engine.costs import ThresholdSweep
from engine.figures._style import (
    BLUE,
    GREY,
    GRID,
    LINE,
    ORANGE,
    PALE_BLUE,
    PAPER,
    TEAL,
    add_marker_line,
    caption,
    diagram,
    dot,
    label,
    labelled_directly,
    line,
    plane,
    rectangle,
    rows_figure,
    series,
)
from engine.rounding import PER
from engine.validation import Flagging, Validation
from engine.wording import counted

_BARS = 40
_HISTOGRAM = 0.22  # of the curve's height
_PANELS = {"auc": "AUC", "observed_expected": "O:E", "sensitivity": "Sensitivity", "ppv": "PPV"}
_RATIO_TICKS = [0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 4, 10]
_FLOW_WIDTH, _LINE_HEIGHT = 640, 18

Validations = Validation | Mapping[str, Validation]


def _by_name(validations: Validations) -> Mapping[str, Validation]:
    return {"The score": validations} if isinstance(validations, Validation) else validations


def _in_percent(figure: go.Figure, top: float = 1) -> go.Figure:
    axis = {"range": [0, 1.02 * top], "tickformat": ".3~%", "hoverformat": ".1%"}
    return figure.update_layout(xaxis=axis, yaxis=axis)


def calibration_chart(validation: Validation, recalibrated: Validation | None = None) -> go.Figure:
    """Draw the smooth calibration curve with its band, over a histogram of the risks by outcome."""
    curve, cases = validation.calibration_curve, validation.cases
    assert cases.risks is not None
    top = min(1.1 * max(np.quantile(cases.risks, 0.995), *curve["observed"], 1e-4), 1)
    outline = np.append(curve["risk"], curve["risk"][::-1]), np.append(curve["low"], curve["high"][::-1])
    figure = plane("Predicted risk", "Observed risk", height=420).add_traces(
        [
            line(
                *outline, "95% band", PALE_BLUE, fill="toself", fillcolor=PALE_BLUE, hoverinfo="skip", showlegend=False
            ),
            line([0, top], [0, top], "Ideal", GREY, "dot", hoverinfo="skip"),
            line(
                curve["risk"],
                curve["observed"],
                "Observed",
                hovertemplate="%{x} predicted, %{y} observed<extra></extra>",
            ),
        ]
    )
    if recalibrated:
        after = recalibrated.calibration_curve
        figure.add_traces([line(after["risk"], after["observed"], "Recalibrated", TEAL, "dash")])
    # Each outcome's bars have their own scale, or rare events would not show.
    edges, middle = np.linspace(0, top, _BARS + 1), -top * _HISTOGRAM / 2 - 0.01 * top
    for name, marks, sign, color in (("Events", cases.events, 1, ORANGE), ("No event", ~cases.events, -1, LINE)):
        counts = np.histogram(np.minimum(cases.risks[marks], top), edges, weights=cases.weights.values[marks])[0]
        heights = sign * counts / (counts.max() or 1) * top * _HISTOGRAM / 2
        figure.add_bar(
            x=(edges[1:] + edges[:-1]) / 2,
            y=heights,
            base=middle,
            width=0.85 * top / _BARS,
            name=name,
            marker_color=color,
            hoverinfo="skip",
        )
    step = next(step for step in np.outer(10.0 ** np.arange(-6, 1), [1, 2, 5]).ravel() if top / step <= 6)
    _in_percent(figure, top).update_layout(barmode="overlay", legend_traceorder="normal")
    ticks = np.arange(0, 1.001 * top, step)
    return figure.update_yaxes(
        range=[2 * middle, 1.02 * top], tickvals=ticks, ticktext=[f"{100 * at:g}%" for at in ticks]
    )


def roc_chart(validations: Validations, flagging: Flagging | None = None) -> go.Figure:
    """Draw the ROC curve of a validation, or of several by name, and mark what some flags do."""
    traces = [line([0, 1], [0, 1], "Chance", GREY, "dot", showlegend=False, hoverinfo="skip")]
    for number, (name, sweep, cuts) in enumerate(_curves(validations)):
        traces.append(
            line(sweep.false_alarms[cuts] / sweep.others, sweep.caught[cuts] / sweep.events, name, *series(number))
        )
    if flagging:
        traces.append(dot(1 - flagging.specificity.estimate.value, flagging.sensitivity.estimate.value, "Threshold"))
    return labelled_directly(_in_percent(plane("1 − specificity", "Sensitivity").add_traces(traces)))


def precision_chart(validations: Validations, flagging: Flagging | None = None) -> go.Figure:
    """Draw the precision-recall curve of a validation, or of several by name, and mark what some flags do."""
    chance = next(iter(_by_name(validations).values()))["observed"].value
    traces = [line([0, 1], [chance, chance], "Chance", GREY, "dot", showlegend=False, hoverinfo="skip")]
    for number, (name, sweep, cuts) in enumerate(_curves(validations)):
        caught = sweep.caught[cuts[1:]]
        traces.append(line(caught / sweep.events, caught / sweep.flagged[cuts[1:]], name, *series(number)))
    if flagging and flagging.flags.any():
        traces.append(dot(flagging.sensitivity.estimate.value, flagging.ppv.estimate.value, "Threshold"))
    return labelled_directly(_in_percent(plane("Sensitivity (recall)", "PPV (precision)").add_traces(traces)))


def _curves(validations: Validations) -> list[tuple[str, ThresholdSweep, np.ndarray]]:
    sweeps = {name: one.cases.sweep for name, one in _by_name(validations).items() if one.cases.has_both_outcomes}
    return [(name, sweep, sweep.thinned(most=400 // len(sweeps) + 50)) for name, sweep in sweeps.items()]


def decision_curve_chart(validations: Validations, risk: float | None = None, *, harm: float = 0) -> go.Figure:
    """Draw net benefit against the risk threshold, and mark the `risk` from which acting pays.

    Flagging everybody is drawn for the first validation's cases.
    """
    by_name = _by_name(validations)
    first = next(iter(by_name.values()))
    reach = max(risk or 0, first["observed"].value, 1e-3)
    thresholds = np.linspace(0, min(4 * reach / (1 + 3 * reach), 0.99), 200)  # to a quarter of the cost ratio
    curves = {
        name: one.decision_curve(thresholds, harm=harm)
        for name, one in by_name.items()
        if one is first or one.calibration
    }
    x, everybody = 100 * thresholds, PER * next(iter(curves.values()))["treat_all"]
    traces = [line(x, PER * curve["net_benefit"], name, *series(n)) for n, (name, curve) in enumerate(curves.items())]
    traces += [line(x, everybody, "Flag everybody", GREY, "dash"), line(x, 0 * x, "Flag nobody", GREY, "dot")]
    top = max(everybody.max(), *(PER * curve["net_benefit"].max() for curve in curves.values())) or 1
    figure = plane("Risk threshold (%)", f"Net benefit per {PER:,}").add_traces(traces)
    if risk:
        add_marker_line(figure, "x", 100 * risk, "Acting pays from here")
    return labelled_directly(figure, (-0.1 * top, top)).update_layout(
        hovermode="x", yaxis={"range": [-0.1 * top, 1.08 * top], "hoverformat": ".3~r"}, xaxis_hoverformat=".3~r"
    )


def forest_chart(subgroups: Subgroups, part: slice = slice(None)) -> go.Figure:
    """Draw each subgroup's AUC, O:E, sensitivity and PPV. A dotted line is all cases, and orange the leading gaps."""
    names, rows = [f"<b>All</b> ({subgroups.overall.cases:,})"], {0: subgroups.overall}
    for column, groups in groupby(subgroups.groups[part], lambda group: group.column):
        names.append(f"<b>{label(column, 30)}</b>")
        for group in groups:
            rows[len(names)] = group
            names.append(f"{label(group.name, 26)} ({group.cases:,})")
    panels = {measure: title for measure, title in _PANELS.items() if subgroups.overall[measure].is_known}
    figure = rows_figure(names, axis_title="", row_height=22)
    for number, (measure, title) in enumerate(panels.items()):
        axis = f"x{number + 1}" if number else "x"
        value, low, high = np.transpose([group[measure].numbers for group in rows.values()])
        marked = [group for gap in subgroups.leading if gap.measure == measure for group in (gap.lower, gap.higher)]
        scale = _forest_scale(measure, value)
        value = np.where(value > 0, value, np.nan) if measure == "observed_expected" else value
        figure.add_scatter(
            x=value,
            y=list(rows),
            xaxis=axis,
            mode="markers",
            marker={"size": 8, "color": [ORANGE if group in marked else BLUE for group in rows.values()]},
            error_x={"array": high - value, "arrayminus": value - low, "color": LINE, "width": 0, "thickness": 2},
            hovertemplate=f"{title}: %{{x:.3~r}}<extra></extra>",
        )
        style = {"color": GREY, "dash": "dot", "width": 1}
        figure.add_shape(type="line", xref=axis, yref="paper", x0=value[0], x1=value[0], y0=0, y1=1, line=style)
        place = {
            "domain": [number / len(panels) + 0.015, (number + 1) / len(panels) - 0.015],
            "anchor": "y",
            "side": "top",
        }
        look = {
            "title": {"text": f"<b>{title}</b>", "font": {"size": 13}},
            "gridcolor": GRID,
            "zeroline": False,
            "tickangle": 0,
        }
        figure.layout[axis.replace("x", "xaxis")] = (
            place | look | scale | {"fixedrange": True, "tickfont": {"size": 11}}
        )
    return figure.update_layout(font_size=12, margin={"t": 56, "b": 10, "r": 14}, yaxis_fixedrange=True)


def _forest_scale(measure: str, values: np.ndarray) -> dict[str, object]:
    """Fit an axis to the estimates. A small group's long interval runs off it."""
    if measure == "auc":
        return {"range": [min(np.nanmin(values) - 0.05, 0.5), 1.01], "tickvals": [0.2, 0.4, 0.6, 0.8, 1]}
    if measure != "observed_expected":
        return {"range": [-0.03, 1.03], "tickvals": [0, 0.5, 1], "tickformat": ".0%"}
    low, high = min(0.8 * values[values > 0].min(initial=1), 0.7), max(1.25 * np.nanmax(values), 1.45)
    ticks = _RATIO_TICKS if high / low < 4 else _RATIO_TICKS[::2]
    return {
        "type": "log",
        "range": np.log10([low, high]),
        "tickvals": ticks,
        "ticktext": [f"{tick:g}" for tick in ticks],
    }


def flow_chart(flow: Flow) -> go.Figure:
    """Draw the flow diagram, from the rows of the file to the cases that were analysed."""
    outcomes = [f"{flow.events:,} with the event", f"{flow.others:,} without it"]
    outcomes += [f"{flow.censored:,} censored earlier"] if flow.censored else []
    stages = [(False, [f"{counted(flow.rows, 'row')} in the file"])]
    if flow.ineligible:
        reasons = [f"{count:,} did not meet: {condition}" for condition, count in flow.ineligible]
        stages += [
            (True, [f"{flow.rows - flow.eligible:,} not eligible", *reasons]),
            (False, [f"{flow.eligible:,} in the cohort"]),
        ]
    if flow.unusable:
        stages.append(
            (True, [f"{flow.eligible - flow.usable:,} left out", *(f"{count:,} {why}" for why, count in flow.unusable)])
        )
    merged = [f"from {flow.usable:,} rows"] if flow.usable > flow.cases else []
    stages.append((False, [f"{counted(flow.cases, 'case')} analysed", *merged, *outcomes]))

    spine, top, shapes, texts, lines = 110, 2.0, [], [], []
    for is_aside, (title, *details) in stages:
        rows = [
            title,
            *(part for detail in details for part in textwrap.wrap(detail, 56, max_lines=4, placeholder="…")),
        ]
        left, width = (200, _FLOW_WIDTH - 202) if is_aside else (2, 2 * spine - 4)
        height = 12 + _LINE_HEIGHT * len(rows)
        shapes.append(rectangle(left, top, width, height, PAPER if is_aside else PALE_BLUE))
        x, anchor = (left + 10, "left") if is_aside else (spine, "center")
        texts += [
            caption(x, top + 6 + _LINE_HEIGHT * (number + 0.5), row, bold=not number, xanchor=anchor)
            for number, row in enumerate(rows)
        ]
        if is_aside:
            lines += [([spine, spine], [top, top + height]), ([spine, left], [top + height / 2] * 2)]
        if top > 2:
            lines.append(([spine, spine], [top - 14, top]))
        top += height + 14
    traces = [line(x, y, "", GREY, hoverinfo="skip") | {"line": {"color": GREY, "width": 1.5}} for x, y in lines]
    return diagram(_FLOW_WIDTH, top - 12).add_traces(traces).update_layout(shapes=shapes, annotations=texts)
