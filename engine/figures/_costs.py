"""Charts of a threshold: its cost, its regret under other costs, the cost curve and the icon array."""

import math
from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

from engine.analyses.policy import Effect, PolicyComparison
from engine.analyses.thresholds import EVERYBODY, NOBODY, OperatingPoint, Scorer, Words
from engine.costs import DEFER, FLAG, NEARLY, PASS, ConfusionCounts, share_at_stake
from engine.figures._style import (
    BLUE,
    GREY,
    INK,
    MID_BLUE,
    ORANGE,
    PALE_GREY,
    PURPLE,
    YOURS,
    dot,
    label,
    labelled_directly,
    line,
    plane,
    rows_figure,
)
from engine.rounding import PER, rounded
from engine.text.cost_tables import OtherCosts

_MARKS = {
    "Cheapest": (BLUE, "circle", 17),
    "By the formula": (PURPLE, "diamond", 12),
    "This rule": (YOURS, "square", 13),
}
_RARE = 0.05
_LOG_TICKS = [0.001, 0.01, 0.1, 1, 10, 100]
COLUMNS = {100: 10, 1000: 40}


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
    return (
        labelled_directly(figure, (0, 0.55))
        .update_xaxes(range=[0, 1], tickformat=".0%")
        .update_yaxes(range=[0, 0.55], tickformat=".0%")
    )


def crowd(point: OperatingPoint, people: int) -> list[tuple[int, str, str]]:
    """Give the number of squares, the legend and the colour of each kind of case.

    From 10 up, a legend's number is that of its squares. Those rightly left alone take up the rounding.
    """
    table, words = point.action_table, point.settings.words
    alone, scale = ConfusionCounts(*table[::-1, [FLAG, PASS]].ravel().tolist()), people / table.sum()
    reviewed = table[:, DEFER].sum() * scale
    caught, missed, false_alarms, cleared = np.multiply(alone.cells, scale) if reviewed else alone.per(people).cells
    kinds = [
        (caught, "caught", BLUE),
        (missed, words.miss.many, ORANGE),
        (false_alarms, words.false_alarm.many, MID_BLUE),
    ]
    if reviewed:
        of_them = rounded((point.tally.counts.missed - alone.missed) * scale)
        kinds.append((reviewed, f"reviewed ({of_them} of them missed)", PURPLE))
    kinds.append((cleared, "rightly left alone", PALE_GREY))
    squares = [round(count) for count, _, _ in kinds]
    squares[-1 if squares[-1] >= 2 else int(np.argmax(squares))] += people - sum(squares)
    return [
        (drawn, f"{drawn:,} {name}" if count >= 10 else f"{rounded(count)} {name}", color)
        for drawn, (count, name, color) in zip(squares, kinds, strict=True)
    ]


def icon_chart(point: OperatingPoint, people: int = 1000) -> go.Figure:
    """Draw the icon array as a figure, for a document."""
    kinds, columns = crowd(point, people), COLUMNS[people]
    places = np.split(np.arange(people), np.cumsum([kind[0] for kind in kinds])[:-1])
    figure = plane("", "", height=60 + 600 * people // columns**2)
    for (_, name, color), squares in zip(kinds, places, strict=True):
        marker = {"color": color, "symbol": "square", "size": 11 if people > 100 else 44}
        figure.add_scatter(
            x=squares % columns, y=-(squares // columns), name=label(name), mode="markers", marker=marker
        )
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


def effects_chart(effects: Mapping[str, Effect], words: Words) -> go.Figure:
    """Draw the misses and false alarms per 1,000 of a policy, which comes first, and of what it is set against."""
    figure = rows_figure(
        [label(name, 40) for name in effects], axis_title=f"Per {PER:,} {label(words.case.many)}", row_height=64
    )
    for place, (noun, color, ink) in enumerate(((words.miss, ORANGE, "white"), (words.false_alarm, MID_BLUE, INK))):
        counts = [effect.harms[place].value for effect in effects.values()]
        texts = [f"{rounded(count)} {label(noun.many)}" for count in counts]
        figure.add_bar(
            x=counts,
            y=np.arange(len(effects)),
            orientation="h",
            name=label(noun.many),
            marker_color=color,
            text=texts,
            insidetextfont={"color": ink},
            insidetextanchor="middle",
            hovertemplate="%{text}<extra></extra>",
        )
    return figure.update_layout(barmode="stack", bargap=0.3)
