"""What a recommendation rested on, how the budget was spent, and many simulated trials side by side."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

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
from engine.trials import Actions, Enrolled, Measure, SimulationSummary, TrialState
from engine.wording import shortened

_HEIGHT = 310


def _title(measure: Measure) -> str:
    return f"{shortened(measure.column, 22)} ({'lower' if measure.lower_is_better else 'higher'} is better)"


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
    figure = _over_actions(
        protocol.actions,
        case,
        measure.sign * means,
        reaches,
        _title(measure),
        None if true is None else measure.sign * true,
    )
    add_marker_line(figure, "y", measure.sign * threshold, "Limit", ORANGE)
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
            protocol.actions, case, gains, Z * picture.gain_spreads, f"Change in {shortened(measure.column, 28)}", true
        )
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
            "Looks safe",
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


def budget_chart(state: TrialState) -> go.Figure:
    """Draw breaches and pending cases against the budget. A case counts as pending only while it still is."""
    breaches, pending = (
        np.cumsum([0, *(getattr(case, part) for case in state.cases)]) for part in ("is_breach", "is_pending")
    )
    numbers, protocol = np.arange(len(breaches)), state.protocol
    figure = plane("Cases enrolled", "Cases", height=_HEIGHT)
    figure.add_traces(
        [
            line(numbers, breaches + pending, "Breaches and pending", GREY, "dot"),
            line(numbers, breaches, "Breaches", ORANGE),
        ]
    )
    add_marker_line(figure, "y", protocol.budget, "Budget")
    top = max(protocol.budget, breaches[-1] + pending[-1])
    figure.update_traces(line_shape="hv", cliponaxis=False)
    return figure.update_xaxes(range=[0, protocol.planned]).update_yaxes(
        range=[0, 1.1 * top + 0.2], tickformat="d", dtick=max(top // 5, 1)
    )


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
