"""More than two classes or actions: a cost matrix in a grid, for one case or for a table."""

import numpy as np
import pandas as pd
import streamlit as st

from engine._rounding import rounded, with_interval
from engine._wording import counted, quoted
from engine.costs._matrix import MOST_CLASSES, CostMatrix
from engine.errors import InputError
from engine.policies._column_kinds import label_columns, number_columns
from engine.policies._findings import PER
from engine.policies._guesses import likely_features, likely_probability
from engine.policies._many_classes import Forecasts, from_columns, from_features, tempered, triage, triage_decisions
from engine.study._catalogue import StudyRow
from engine.tables._labels import label_counts
from pages.parts import forms, studies
from pages.parts.charts import show_table
from pages.parts.choices import lasting_multiselect
from pages.parts.downloads import table_downloads
from pages.parts.layout import title_row
from pages.parts.memory import remembered
from pages.parts.tables.chosen import ChosenTable
from pages.parts.tables.step import table_step
from pages.parts.text import explained, plain

_EXAMPLE = CostMatrix(
    ("mild", "serious", "critical"), ("send home", "admit", "intensive care"), ((0, 1, 4), (5, 0, 2), (50, 10, 0))
)
_TABLE = "Truth,mild,serious,critical\nmild,0.7,0.2,0.1\ncritical,0.1,0.3,0.6"


def draw(study: StudyRow | None) -> None:
    with title_row("Which of several actions is cheapest?"):
        st.button("Back", on_click=forms.close)
    contents = studies.open_contents()
    saved = contents and contents.analyses.matrix
    grid_box = st.container()
    st.header("Try it on past cases")
    st.markdown("One row for each case, with its true class, and either a probability for each class or features.")
    chosen, forecasts = table_step("classes", example=_TABLE, study=contents), None
    with explained():
        forecasts = _forecasts(chosen) if chosen else None
    matrix = None
    with grid_box, explained():
        left, right = st.columns([3, 2], gap="large")
        with left:
            matrix = _matrix(saved or _EXAMPLE, forecasts.classes if forecasts else None)
            if st.button("Save the matrix in the study", disabled=matrix == saved):
                study = study or studies.new_study("Several actions")
                studies.contents(study.id).analyses.set_matrix(matrix)
                studies.choose(study.name)
                st.rerun()
        with right:
            _one_case(matrix)
    if chosen and forecasts and matrix:
        with explained():
            _on_the_table(chosen, forecasts, matrix)


def _names(label: str, names: tuple[str, ...], *, disabled: bool = False) -> tuple[str, ...]:
    typed = st.text_input(label, "; ".join(names), key=f"{label}-{names}", disabled=disabled)
    return names if disabled else tuple(filter(None, map(str.strip, typed.split(";" if ";" in typed else ","))))


def _matrix(start: CostMatrix, classes: tuple[str, ...] | None) -> CostMatrix:
    with st.container(horizontal=True):
        own_actions = classes is not None and set(classes) != set(start.classes)
        classes = _names("What can be true", classes or start.classes, disabled=classes is not None)
        actions = _names(
            "What can be done", tuple(f"treat as {name}" for name in classes) if own_actions else start.actions
        )
    # Costs typed earlier outlive a change of names.
    latest = st.session_state.get("latest_matrix", start)
    if own_actions and set(latest.classes) != set(classes):  # another table's costs say nothing about these classes
        latest = CostMatrix(classes, actions, tuple(map(tuple, (1 - np.eye(len(classes), len(actions))).tolist())))
    first = remembered("first-matrix", (classes, actions), lambda: latest.renamed(classes, actions))
    st.markdown(
        ":small[What each action (column) costs, for each truth (row). Of equally cheap actions, the first is taken.]"
    )
    grid = st.data_editor(
        pd.DataFrame(first.array, index=list(classes), columns=list(actions)),
        key=f"matrix-{hash(first)}",
        disabled=["_index"],
        column_config={name: st.column_config.NumberColumn(format="%g", required=True) for name in actions},
    )
    matrix = st.session_state["latest_matrix"] = CostMatrix(
        classes, actions, tuple(map(tuple, grid.to_numpy(float).tolist()))
    )
    for caution in matrix.cautions:
        st.warning(plain(caution))
    return matrix


def _shares(title: str, classes: tuple[str, ...], start: np.ndarray) -> np.ndarray:
    with st.container(horizontal=True):
        typed = [
            st.number_input(
                f"{plain(name)} (%)",
                0.0,
                100.0,
                round(100 * share, 1),
                5.0,
                "%g",
                f"{title}-{classes}-{name}",
                width=120,
            )
            for name, share in zip(classes, start.tolist(), strict=True)
        ]
    if abs(sum(typed) - 100) > 1:
        raise InputError(f"{title} add up to {sum(typed):g}%. Make them add up to 100%.")
    return np.array(typed) / sum(typed)


def _one_case(matrix: CostMatrix) -> None:
    st.markdown("**One case, with these chances**")
    count = len(matrix.classes)
    chances = _shares(
        "The chances", matrix.classes, np.array([0.7, 0.2, 0.1]) if count == 3 else np.full(count, 1 / count)
    )
    st.subheader(f"Cheapest: {plain(matrix.actions[int(matrix.decide(chances))])}.")
    costs = {"Action": matrix.actions, "Expected cost": [rounded(cost, 3) for cost in matrix.expected_costs(chances)]}
    show_table(pd.DataFrame(costs), alt="The expected cost of each action")


def _forecasts(chosen: ChosenTable) -> Forecasts | None:
    table, key = chosen.table, chosen.source
    with st.container(horizontal=True, vertical_alignment="bottom"):
        truth = st.selectbox("The true class is in", label_columns(table), None, key=f"truth-{key}", width=300)
        is_trained = st.toggle("Train the probabilities here", key=f"train-{key}")
        is_tempered = st.toggle("Calibrate by temperature", key=f"temper-{key}")
    if truth is None:
        return None
    classes = list(label_counts(table.frame[truth], purpose="the truth"))
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(
            f"{quoted(truth)} has {counted(len(classes), 'label')}. Choose a column with 2 to {MOST_CLASSES}."
        )
    if is_trained:
        offered = [name for name in table.frame if name != truth]
        label = "Features to learn from: only what is known at the time of the decision"
        columns = lasting_multiselect(label, offered, default=likely_features(table), key=f"class-features-{key}")
    else:
        numbers = [name for name in number_columns(table) if name != truth]
        with st.container(horizontal=True):
            picks = [
                st.selectbox(
                    f"Probability of {plain(name)}",
                    numbers,
                    likely_probability(name, numbers),
                    key=f"p-{key}-{truth}-{name}",
                    width=220,
                )
                for name in classes
            ]
        if len(columns := [name for name in picks if name]) < len(classes):
            return None

    def forecast() -> Forecasts:
        forecasts = (from_features if is_trained else from_columns)(table.frame, truth, columns)
        return tempered(forecasts) if is_tempered else forecasts

    with st.spinner("Working out the probabilities…"):
        return remembered("forecasts", (chosen.identity, truth, columns, is_trained, is_tempered), forecast)


def _on_the_table(chosen: ChosenTable, forecasts: Forecasts, matrix: CostMatrix) -> None:
    has_other_mix = st.toggle("The real mix of classes differs from the table's", key="other-mix")
    result = triage(
        forecasts, matrix, _shares("The real shares", matrix.classes, forecasts.mix) if has_other_mix else None
    )
    costs = {name: with_interval(cost.times(PER), lambda each: rounded(each, 3)) for name, cost in result.costs.items()}
    st.subheader(f"Taking the cheapest action for each case costs {next(iter(costs.values()))} per {PER:,}.")
    left, right = st.columns(2, gap="medium")
    with left:
        show_table(
            pd.DataFrame({"Rule": list(costs), f"Cost per {PER:,} (95% interval)": list(costs.values())}),
            alt="Cost by rule",
        )
    with right:
        show_table(
            result.table.rename_axis("Truth").reset_index(allow_duplicates=True), alt="Cases by truth and action"
        )
    frame = chosen.table.frame
    st.caption(
        f"Based on {counted(len(forecasts.truth), 'case')}; {len(frame) - len(forecasts.truth):,} with a "
        "blank were left out. "
        f"The likeliest class's probability is off by {100 * forecasts.top_class_ece:.2g} points on average "
        "(top-class ECE). "
        + (f"The temperature is {forecasts.temperature:.2f}. " if forecasts.temperature else "")
        + "Whatever is fitted here is fitted on other rows than those it scores."
    )
    table_downloads(
        "decisions", {"Decisions": lambda: triage_decisions(frame, forecasts, matrix, result)}, rows=len(frame)
    )
