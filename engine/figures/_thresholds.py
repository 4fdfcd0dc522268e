"""What each threshold would cost."""

import math

import numpy as np
import plotly.graph_objects as go

from engine.figures._style import BLUE, GREY, PURPLE, YOURS, line, plane, point
from engine.policies._advice import EVERYBODY, NOBODY, Advice
from engine.policies._findings import PER
from engine.policies._scorers import Scorer

_MARKS = {
    "Cheapest": (BLUE, "circle", 17),
    "By the formula": (PURPLE, "diamond", 12),
    "This rule": (YOURS, "square", 13),
}
_RARE = 0.05
_LOG_TICKS = [0.001, 0.01, 0.1, 1, 10, 100]


def score_axis(scorer: Scorer, thresholds: np.ndarray) -> tuple[np.ndarray, str]:
    if scorer.is_risk and (risks := scorer.risks_at(thresholds)) is not None:
        return 100 * risks, "Threshold: risk (%)"
    return scorer.as_written(thresholds), f"Threshold: {scorer.name}"


def cost_by_threshold(advice: Advice) -> go.Figure:
    sample, unit = advice.sample, advice.terms.words.unit
    sweep, marks = sample.sweep, _marked_thresholds(advice)
    marked_cuts = sweep.cut_at(np.array([*marks.values()]))
    cuts = sweep.thinned(*marked_cuts)[1:]
    costs, marked_costs = PER * advice.costs_at(cuts), PER * advice.costs_at(marked_cuts)
    x, x_title = score_axis(sample.scorer, sweep.thresholds[cuts])
    traces = [line(x, costs, "", showlegend=False, hovertemplate="%{x:.3~g}: %{y:,.4~r}<extra></extra>")]
    for name, at, cost in zip(
        marks, score_axis(sample.scorer, np.array([*marks.values()]))[0], marked_costs, strict=True
    ):
        traces.append(point(at, cost, name, *_MARKS[name]))
    own = PER * advice.tally.cost.value
    if not advice.is_one_threshold:
        traces.append(line([x.min(), x.max()], [own, own], "This rule, case by case", YOURS, "dash"))

    levels = {name: PER * tally.cost.value for name, tally in advice.baselines.items() if advice.is_on_all_cases(name)}
    # When events are rare, flagging everybody is so dear that it would flatten the part that matters.
    bottom = min(costs.min(), own, *levels.values(), 0)
    top = min(max(costs.max(), levels[NOBODY]), bottom + 2.5 * (min(levels[NOBODY], levels[EVERYBODY]) - bottom))
    top = max(top, own, *marked_costs)
    figure = plane(x_title, f"Cost per {PER:,}" + (f" ({unit})" if unit else ""), height=350).add_traces(traces)
    figure.update_layout(
        shapes=[_level(name, cost, costs.min()) for name, cost in levels.items() if cost <= top + 1e-9 * abs(top)],
        yaxis_range=[bottom, top + 0.12 * (top - bottom or 1)],
    )
    if x[0] < x[-1]:  # as on the slider, fewer are flagged towards the right
        figure.update_xaxes(autorange="reversed")
    if sample.scorer.is_risk and sample.prevalence < _RARE and x.max() > 0:
        lowest = min(max(x.min(), 2 * sample.prevalence, _LOG_TICKS[0]), x.max() / 10)
        ticks = {"tickvals": _LOG_TICKS, "ticktext": [f"{tick:g}" for tick in _LOG_TICKS]}
        figure.update_xaxes(type="log", range=np.log10([lowest, 100]), **ticks)
    return figure


def _marked_thresholds(advice: Advice) -> dict[str, float]:
    marks = {"Cheapest": advice.cheapest_threshold, "By the formula": advice.formula_threshold}
    if not advice.rule.on_gain and advice.rule.threshold not in marks.values():
        marks["This rule"] = advice.rule.threshold
    return {name: at for name, at in marks.items() if at is not None and math.isfinite(at)}


def _level(name: str, cost: float, least: float) -> dict[str, object]:
    """Named at the end where the curve meets it, on the side that the curve does not take."""
    side = {EVERYBODY: "start", NOBODY: "end"}.get(name, "middle")
    anchor = "bottom" if least < cost - 0.02 * abs(cost) else "top"
    text = {"text": name.capitalize(), "textposition": side, "yanchor": anchor, "font": {"color": GREY, "size": 12}}
    style = {"color": GREY, "dash": "dot", "width": 1}
    return {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": cost, "y1": cost, "line": style, "label": text}
