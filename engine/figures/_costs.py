"""Charts of a threshold: its cost, its regret under other costs, the cost curve and the icon array."""

import base64
import math
from html import escape

import numpy as np
import plotly.graph_objects as go

from engine.analyses.policy import PolicyComparison
from engine.analyses.thresholds import EVERYBODY, NOBODY, OperatingPoint, Scorer
from engine.costs import FLAG, NEARLY, PASS, ConfusionCounts, share_at_stake
from engine.figures._style import BLUE, GREY, MID_BLUE, ORANGE, PALE_GREY, PURPLE, YOURS, dot, label, line, plane
from engine.rounding import PER, rounded
from engine.text.cost_tables import OtherCosts

_MARKS = {
    "Cheapest": (BLUE, "circle", 17),
    "By the formula": (PURPLE, "diamond", 12),
    "This rule": (YOURS, "square", 13),
}
_RARE = 0.05
_LOG_TICKS = [0.001, 0.01, 0.1, 1, 10, 100]
_COLUMNS = {100: 10, 1000: 40}


def score_axis(scorer: Scorer, thresholds: np.ndarray) -> tuple[np.ndarray, str]:
    if scorer.is_risk and (risks := scorer.risks_at(thresholds)) is not None:
        return 100 * risks, "Threshold: risk (%)"
    return scorer.as_written(thresholds), f"Threshold: {scorer.name}"


def cost_by_threshold(point: OperatingPoint) -> go.Figure:
    sample, unit = point.sample, point.settings.words.unit
    sweep, marks = sample.sweep, _marked_thresholds(point)
    marked_cuts = sweep.cut_at(np.array([*marks.values()]))
    cuts = sweep.thinned(*marked_cuts)[1:]
    costs, marked_costs = PER * point.costs_at(cuts), PER * point.costs_at(marked_cuts)
    x, x_title = score_axis(sample.scorer, sweep.thresholds[cuts])
    traces = [line(x, costs, "", showlegend=False, hovertemplate="%{x:.3~g}: %{y:,.4~r}<extra></extra>")]
    for name, at, cost in zip(
        marks, score_axis(sample.scorer, np.array([*marks.values()]))[0], marked_costs, strict=True
    ):
        traces.append(dot(at, cost, name, *_MARKS[name]))
    own = PER * point.tally.cost.value
    if not point.is_one_threshold:
        traces.append(line([x.min(), x.max()], [own, own], "This rule, case by case", YOURS, "dash"))

    levels = {name: PER * tally.cost.value for name, tally in point.baselines.items() if point.is_on_all_cases(name)}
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


def _marked_thresholds(point: OperatingPoint) -> dict[str, float]:
    marks = {"Cheapest": point.cheapest_threshold, "By the formula": point.formula_threshold}
    if not point.rule.on_gain and point.rule.threshold not in marks.values():
        marks["This rule"] = point.rule.threshold
    return {name: at for name, at in marks.items() if at is not None and math.isfinite(at)}


def _level(name: str, cost: float, least: float) -> dict[str, object]:
    """Draw a baseline's cost, named at the end where the curve meets it, on the side that the curve does not take."""
    side = {EVERYBODY: "start", NOBODY: "end"}.get(name, "middle")
    anchor = "bottom" if least < cost - 0.02 * abs(cost) else "top"
    text = {"text": name.capitalize(), "textposition": side, "yanchor": anchor, "font": {"color": GREY, "size": 12}}
    style = {"color": GREY, "dash": "dot", "width": 1}
    return {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": cost, "y1": cost, "line": style, "label": text}


def regret_chart(point: OperatingPoint, other: OtherCosts | None = None) -> go.Figure:
    """Draw how much dearer the point's decisions are than the best ones, if the true cost ratio is another."""
    other = other or OtherCosts.of(point)
    ratios, excess, assumed = other.ratios, other.excess, other.assumed
    x_title = f"Real worth of a miss, in {point.settings.words.false_alarm.many}"
    figure = plane(x_title, "Dearer than the best choice (%)", height=340)
    figure.add_traces(
        [
            line(
                ratios,
                100 * np.minimum(excess, 10),
                "These decisions",
                hovertemplate="%{x:.2~r}: %{y:.1f}%<extra></extra>",
            ),
            line(ratios[[0, -1]], [100 * NEARLY] * 2, f"{NEARLY:.0%} dearer", GREY, "dot", hoverinfo="skip"),
            line([assumed] * 2, [0, 100], "Your costs", YOURS, "dash", hoverinfo="skip"),
        ]
    )
    ticks = np.outer(10.0 ** np.arange(-6, 9), [1, 2, 5]).ravel()
    figure.update_xaxes(type="log", tickvals=ticks, ticktext=[rounded(tick) for tick in ticks])
    return figure.update_yaxes(range=[-1, 50])


def cost_curve_chart(point: OperatingPoint) -> go.Figure:
    """Draw the cost curve (Drummond and Holte, 2006): the lowest of the lines of all thresholds."""
    sweep, counts = point.sample.sweep, point.tally.counts
    share = share_at_stake(point.costs, point.sample.prevalence)
    misses, alarms = counts.miss_rate.value, 1 - counts.specificity.value
    figure = plane("The events' share of all that is at stake", "Cost, as a share of all that is at stake", height=340)
    figure.add_traces(
        [
            line(*sweep.cost_envelope(), "Best cut"),
            line([0, 1], [alarms, misses], "This rule", YOURS, "dash"),
            line([0, 0.5, 1], [0, 0.5, 0], "No score", GREY, "dot"),
            dot(share, misses * share + alarms * (1 - share), "Your costs") | {"showlegend": False},
        ]
    )
    return figure.update_xaxes(range=[0, 1], tickformat=".0%").update_yaxes(range=[0, 0.55], tickformat=".0%")


def whole_people(counts: np.ndarray, people: int) -> np.ndarray:
    """Scaled and rounded so that they still add up, by the largest remainders."""
    exact = counts * people / counts.sum()
    whole = np.floor(exact).astype(int)
    whole[np.argsort(whole - exact, kind="stable")[: people - whole.sum()]] += 1
    return whole


def crowd(point: OperatingPoint, people: int) -> list[tuple[float, str, str]]:
    """The count, name and colour of each kind of case."""
    tally, words = point.tally, point.settings.words
    alone, scale = ConfusionCounts(*tally.table[::-1, [FLAG, PASS]].ravel().tolist()), people / len(tally.events)
    scaled: list = [count * scale for count in alone.cells]
    shown = ConfusionCounts(*scaled) if tally.deferred else alone.per(people)
    reviewed = f"reviewed ({rounded((tally.counts.missed - alone.missed) * scale)} of them missed)"
    return [
        (shown.caught, "caught", BLUE),
        (shown.missed, words.miss.many, ORANGE),
        (shown.false_alarms, words.false_alarm.many, MID_BLUE),
        *([(tally.deferred * scale, reviewed, PURPLE)] if tally.deferred else []),
        (shown.cleared, "rightly left alone", PALE_GREY),
    ]


def icon_array(point: OperatingPoint, people: int = 1000) -> str:
    kinds, columns = crowd(point, people), _COLUMNS[people]
    counts, _, colors = zip(*kinds, strict=True)
    places = np.split(np.arange(people), whole_people(np.array(counts), people).cumsum()[:-1])
    paths = "".join(
        f'<path fill="{color}" d="{"".join(f"M{at % columns} {at // columns}h.84v.84h-.84" for at in own)}"/>'
        for color, own in zip(colors, places, strict=True)
    )
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {columns} {people // columns}">{paths}</svg>'
    legend = "".join(
        f'<span><i style="background: {color}"></i><b>{rounded(count)}</b> {escape(name)}</span>'
        for count, name, color in kinds
    )
    picture = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    return f'<div class="crowd"><p>{legend}</p><img alt="A square for each of {people:,} cases" src="{picture}"></div>'


def icon_chart(point: OperatingPoint, people: int = 1000) -> go.Figure:
    """Draw the icon array as a figure, for a document."""
    kinds, columns = crowd(point, people), _COLUMNS[people]
    places = np.split(np.arange(people), whole_people(np.array([kind[0] for kind in kinds]), people).cumsum()[:-1])
    figure = plane("", "", height=60 + 600 * people // columns**2)
    for (count, name, color), squares in zip(kinds, places, strict=True):
        marker = {"color": color, "symbol": "square", "size": 11 if people > 100 else 44}
        name = label(f"{rounded(count)} {name}")
        figure.add_scatter(x=squares % columns, y=-(squares // columns), name=name, mode="markers", marker=marker)
    return figure.update_xaxes(visible=False).update_yaxes(visible=False)


def comparison_chart(policy_comparison: PolicyComparison) -> go.Figure:
    """Misses against false alarms, numbered as in its table. Down and to the left is better."""
    figures, beaten = policy_comparison.figures, policy_comparison.beaten
    figure = plane(figures.columns[1], figures.columns[0], height=290)
    numbers = np.arange(1, len(figures) + 1)
    is_beaten = figures.index.isin(beaten)
    for name, is_own, color in (("Beaten", is_beaten, GREY), ("Compared", ~is_beaten, BLUE)):
        figure.add_scatter(
            x=figures.iloc[is_own, 1].to_numpy(),
            y=figures.iloc[is_own, 0].to_numpy(),
            name=name,
            mode="markers+text",
            text=list(map(str, numbers[is_own])),
            textfont={"size": 11, "color": "white"},
            hovertext=[label(each) for each in figures.index[is_own]],
            hoverinfo="text",
            cliponaxis=False,
            marker={"size": 18, "color": color, "line": {"width": 1, "color": "white"}},
        )
    return figure.update_layout(showlegend=bool(beaten))
