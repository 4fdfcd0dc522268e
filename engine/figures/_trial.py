"""What a recommendation rested on, how the budget was spent, and many simulated trials side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from engine.checks import check_choice
from engine.errors import InputError
from engine.figures._style import (
    BLUE,
    GREY,
    INK,
    LINE,
    ORANGE,
    PALE_BLUE,
    PALE_ORANGE,
    PURPLE,
    YOURS,
    add_marker_line,
    label,
    line,
    plane,
    series,
)
from engine.intervals import Z
from engine.trials import Actions, Case, Enrolled, Measure, SimulationSummary, TrialState, harm_name
from engine.wording import capitalised, shortened

_HEIGHT, _FEWEST_CASES, _MOST_TIMES, _MOST_ARMS = 310, 10, 200, 12


def _title(measure: Measure) -> str:
    if measure.is_yes_no:
        return f"Risk of {shortened(harm_name(measure), 28)}"
    way = f"not {measure.side}" if measure.side else f"{'lower' if measure.lower_is_better else 'higher'} is better"
    return f"{shortened(measure.column, 22)} ({way})"


def _enrolment(state: TrialState, number: int) -> Enrolled:
    if (case := state.case(number).enrolled).picture is None:
        raise InputError(f"No actions were weighed for case {number}, so there is nothing to draw. {case.reason}")
    return case


def safety_chart(state: TrialState, number: int, outcome: int = 0, truth: np.ndarray | None = None) -> go.Figure:
    """Draw each action's band for one safety outcome against a case's limit, as it stood at enrolment.

    `truth` holds the true means, by action and measure.
    """
    protocol, case = state.protocol, _enrolment(state, number)
    assert case.picture
    measure, picture, threshold = protocol.safety[outcome], case.picture, case.thresholds[outcome]
    means, reaches, true = (
        picture.safety[outcome],
        picture.reaches[outcome],
        None if truth is None else truth[:, outcome],
    )
    if _is_a_grid(protocol.actions):
        room = (means - reaches if true is None else true) - threshold
        return _heat_map(protocol.actions, case, room, "Room to the limit" if true is None else "True room")

    def as_shown(oriented: Any) -> Any:
        return np.clip(measure.best - oriented, 0, 1) if measure.is_yes_no else measure.sign * oriented

    figure = _over_actions(
        protocol.actions, case, as_shown(means), reaches, _title(measure), None if true is None else as_shown(true)
    )
    add_marker_line(figure, "y", as_shown(threshold), "Limit", ORANGE)
    if measure.is_yes_no:
        top = max(as_shown(means - reaches).max(), as_shown(threshold), 0 if true is None else as_shown(true).max())
        figure.update_yaxes(tickformat=".0%", range=[0, 1.05 * top])
    return figure


def benefit_chart(state: TrialState, number: int, truth: np.ndarray | None = None) -> go.Figure:
    """Draw each action's expected change in the objective for a case, as it stood at enrolment."""
    protocol, case = state.protocol, _enrolment(state, number)
    assert case.picture
    picture, measure = case.picture, protocol.objective
    true = None if truth is None else truth[:, -1] - truth[case.standard, -1]
    if _is_a_grid(protocol.actions):
        figure = _heat_map(
            protocol.actions,
            case,
            picture.gains if true is None else true,
            f"{'Gain' if true is None else 'True gain'} in {label(measure.column, 24)}",
        )
    else:
        gains, true = measure.sign * picture.gains, None if true is None else measure.sign * true
        figure = _over_actions(
            protocol.actions, case, gains, Z * picture.gain_spreads, f"Change in {shortened(measure.name, 28)}", true
        )
        figure.update_yaxes(tickformat="+.0%" if measure.is_a_risk else None)
    return figure.update_layout(showlegend=False)


def _is_a_grid(actions: Actions) -> bool:
    return len(actions.columns) == 2


def _axis(actions: Actions, column: int) -> tuple[np.ndarray, str]:
    settings = [own[column] for own in actions.settings]
    unit = actions.units[column] if actions.units else ""
    values = np.array([label(own, 24) for own in settings] if isinstance(settings[0], str) else settings)
    return values, actions.columns[column] + (f" ({unit})" if unit else "")


def _marks(figure: go.Figure, case: Enrolled, x: np.ndarray, y: np.ndarray) -> go.Figure:
    assert case.picture
    for marks, name, marker in (
        (
            case.picture.is_safe & (np.arange(len(x)) != case.standard),
            "May be tried",
            {"color": BLUE, "size": 8, "line": {"color": "white", "width": 1}},
        ),
        (~case.picture.is_allowed, "Ruled out", {"color": ORANGE, "size": 9, "symbol": "x"}),
        ([case.standard], "Standard", {"color": GREY, "size": 15, "symbol": "square-open", "line": {"width": 2}}),
        ([case.action], "Recommended", {"color": YOURS, "size": 20, "symbol": "circle-open", "line": {"width": 3}}),
    ):
        if len(x[marks]):
            figure.add_scatter(
                x=x[marks], y=y[marks], mode="markers", marker=marker, name=name, hoverinfo="skip", cliponaxis=False
            )
    kinds = {"xaxis_type": x, "yaxis_type": y}
    return figure.update_layout(
        legend_font_size=12, **{axis: "category" for axis, own in kinds.items() if own.dtype.kind == "U"}
    )


def _over_actions(
    actions: Actions, case: Enrolled, means: np.ndarray, reaches: np.ndarray, title: str, truth: np.ndarray | None
) -> go.Figure:
    x, x_title = _axis(actions, 0)
    figure, hover = plane(x_title, title, height=_HEIGHT), "%{x}: %{y:.3~r}<extra></extra>"
    if actions.are_numbers:
        order = np.argsort(x)
        outline = (
            np.append(x[order], x[order][::-1]),
            np.append((means - reaches)[order], (means + reaches)[order][::-1]),
        )
        band = line(*outline, "", PALE_BLUE, fill="toself", fillcolor=PALE_BLUE, hoverinfo="skip", showlegend=False)
        figure.add_traces([band, line(x[order], means[order], "", hovertemplate=hover, showlegend=False)])
        figure.add_traces(
            [] if truth is None else [line(x[order], truth[order], "Truth", PURPLE, "dot", hovertemplate=hover)]
        )
    else:
        bars = {"array": reaches, "color": LINE, "width": 0, "thickness": 4}
        figure.add_scatter(
            x=x,
            y=means,
            mode="markers",
            marker={"color": GREY, "size": 7},
            error_y=bars,
            hovertemplate=hover,
            showlegend=False,
        )
        if truth is not None:
            figure.add_scatter(
                x=x,
                y=truth,
                mode="markers",
                marker={"color": PURPLE, "symbol": "diamond", "size": 9},
                name="Truth",
                hovertemplate=hover,
            )
    return _marks(figure, case, x, means)


def _heat_map(actions: Actions, case: Enrolled, values: np.ndarray, title: str) -> go.Figure:
    (x, x_title), (y, y_title) = _axis(actions, 0), _axis(actions, 1)
    figure = plane(x_title, y_title, height=_HEIGHT + 30)
    figure.add_heatmap(
        x=x,
        y=y,
        z=values,
        zmid=0,
        colorscale=[[0, "#E8A062"], [0.48, PALE_ORANGE], [0.5, "white"], [0.52, PALE_BLUE], [1, "#5F97D0"]],
        colorbar={"title": {"text": title, "side": "right"}, "thickness": 10},
        hovertemplate="%{x}, %{y}: %{z:.3~r}<extra></extra>",
    )
    return _marks(figure, case, x, y).update_xaxes(showgrid=False).update_yaxes(showgrid=False, zeroline=False)


def _harm_place(state: TrialState, outcome: str | None) -> int:
    columns = [each.column for each in state.protocol.harms]
    if not columns:
        raise InputError("This trial has no yes/no safety outcome, so there are no harms to draw.")
    check_choice("outcome", outcome or columns[0], columns)
    return columns.index(outcome or columns[0])


def _last_case(state: TrialState) -> int:
    return max(len(state.cases), _FEWEST_CASES)


def _by_case(figure: go.Figure, state: TrialState) -> go.Figure:
    figure.update_traces(line_shape="hv", cliponaxis=False)
    return figure.update_xaxes(range=[0, _last_case(state)]).update_yaxes(rangemode="tozero")


def budget_chart(state: TrialState, outcome: str | None = None) -> go.Figure:
    """Draw a budget as it stood at each time: that of a yes/no `outcome`, or by default the first."""
    accounts = [each.account for each in (state.start, *state.course(_MOST_TIMES))]
    numbers = [each.enrolled for each in accounts]
    rows: list[tuple[float, float, float]]
    if outcome is None and state.protocol.graded:
        name, rows = "Breaches", [(each.breaches, each.breaches + each.pending, each.budget) for each in accounts]
    else:
        own = [each.harms[_harm_place(state, outcome)] for each in accounts]
        name, rows = "Extra harms", [(each.known, each.excess, each.budget) for each in own]
    known, with_pending, budgets = np.transpose(rows)
    figure = plane("Cases enrolled", "Safety budget used", height=_HEIGHT).add_traces(
        [
            line(numbers, with_pending, "With pending cases", GREY, "dot"),
            line(numbers, known, name, ORANGE),
            line([*numbers, _last_case(state)], [*budgets, budgets[-1]], "Budget", INK, "dash"),
        ]
    )
    return _by_case(figure, state)


def harms_chart(state: TrialState, outcome: str | None = None) -> go.Figure:
    """Draw the departures' observed harms against those expected on standard care, by its cautious risk."""
    place = _harm_place(state, outcome)
    counted = [case.departs and not np.isnan(case.harms[place]) for case in state.cases]
    observed, expected = (
        np.cumsum([0, *np.where(counted, [getattr(case, part)[place] for case in state.cases], 0)])
        for part in ("harms", "expected_harms")
    )
    numbers, title = (
        np.arange(len(observed)),
        f"Departures with {shortened(harm_name(state.protocol.harms[place]), 24)}",
    )
    figure = plane("Cases enrolled", title, height=_HEIGHT).add_traces(
        [
            line(numbers, expected + state.account.harms[place].budget, "Expected, plus the budget", INK, "dash"),
            line(numbers, expected, "Expected", BLUE),
            line(numbers, observed, "Observed", ORANGE),
        ]
    )
    return _by_case(figure, state)


def allocation_chart(state: TrialState) -> go.Figure:
    """Draw what each case was given, in the order of enrolment, with those that went badly marked."""
    arms = dict(sorted(state.arms.items(), key=lambda arm: -len(arm[1]))[:_MOST_ARMS])
    names = [name for name in state.arms if name in arms]
    figure = plane("Case", "", height=max(_HEIGHT, 110 + 24 * len(names)))
    points = [(case, row) for row, name in enumerate(names) for case in arms[name]]

    def kind(case: Case) -> str:
        return (
            "Harm or breach"
            if case.is_breach or 1 in case.harms
            else "Neither"
            if case.has_safety_outcomes
            else "Pending"
        )

    for name, color, symbol in (
        ("Neither", BLUE, "circle"),
        ("Pending", GREY, "circle-open"),
        ("Harm or breach", ORANGE, "x"),
    ):
        own = [(case.number, row + 0.2 * (symbol == "x")) for case, row in points if kind(case) == name]
        figure.add_scatter(
            x=[number for number, _ in own],
            y=[row for _, row in own],
            mode="markers",
            marker={"color": color, "symbol": symbol, "size": 7},
            name=name,
            hovertemplate="Case %{x}<extra></extra>",
        )
    figure.update_xaxes(range=[0, 1.01 * _last_case(state)])
    ticks = {"tickvals": list(range(len(names))), "ticktext": [label(capitalised(name), 34) for name in names]}
    return figure.update_yaxes(range=[-0.5, len(names) - 0.4], zeroline=False, **ticks).update_layout(showlegend=True)


def experiment_chart(found: Sequence[SimulationSummary], setting: str, tolerated: float, *, of_gain: bool) -> go.Figure:
    figure = plane(setting, "Gain per case" if of_gain else "Violations (% of cases)", height=_HEIGHT)
    is_sweep = bool(found[0].setting)
    for number, name in enumerate(dict.fromkeys(each.name for each in found) if is_sweep else [""]):
        own = [each for each in found if each.name == name or not is_sweep]
        value, low, high = np.transpose(
            [list((each.gain if of_gain else each.violations.times(100)).numbers) for each in own]
        )
        figure.add_bar(
            x=[each.setting or each.name.split(" (")[0] for each in own],
            y=value,
            name=name,
            showlegend=is_sweep,
            marker_color=series(2 * number)[0],
            error_y={"array": high - value, "arrayminus": value - low, "color": INK, "thickness": 1},
            hovertemplate="%{x}: %{y:.3~r}<extra></extra>",
        )
    if not of_gain:
        add_marker_line(figure, "y", 100 * tolerated, "Tolerated")
    return figure.update_layout(showlegend=True).update_xaxes(type="category")
