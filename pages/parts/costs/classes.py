"""More than two classes or actions: a cost matrix in a grid, for one case or for a table."""

from itertools import cycle

import numpy as np
import pandas as pd
import streamlit as st

from engine.analyses.guesses import label_columns, likely_probability, number_columns, screen_class_features
from engine.analyses.thresholds import (
    Forecasts,
    from_columns,
    from_features,
    likely_class,
    triage_decisions,
    true_classes,
)
from engine.costs import CostMatrix
from engine.errors import InputError
from engine.rounding import rounded
from engine.storage import StudyRow
from engine.tables import label_counts, typed_list
from engine.wording import counted, quoted
from pages.parts import drafts, forms, studies
from pages.parts.columns import confirmed_features
from pages.parts.display import explained, plain, show_table, table_downloads
from pages.parts.drafts import remembered
from pages.parts.forms import kept, lasting_multiselect, number_box
from pages.parts.layout import title_row
from pages.parts.matrix_policies import draw_triage
from pages.parts.shortlist import policy_form
from pages.parts.tables.reading import ChosenTable
from pages.parts.tables.step import table_step

_EXAMPLE = CostMatrix(
    ("mild", "serious", "critical"), ("send home", "admit", "intensive care"), ((0, 1, 4), (5, 0, 2), (50, 10, 0))
)
_LEFT_OUT = "(leave these rows out)"
_TABLE = "Truth,mild,serious,critical\nmild,0.7,0.2,0.1\ncritical,0.1,0.3,0.6"


def draw(study: StudyRow | None) -> None:
    with title_row("Which of several actions is cheapest?"):
        st.button("Back", on_click=forms.close)
    contents = studies.open_contents()
    left, right = st.columns([3, 2], gap="large")
    matrix = None
    with left, explained():
        matrix = _matrix((contents and contents.analyses.matrix) or _EXAMPLE)
        _store(study, matrix)
    with right, explained():
        if matrix:
            _one_case(matrix)
    st.header("Try it on past cases")
    st.markdown("One row for each case, with its true class, and either a probability for each class or features.")
    chosen = table_step("classes", example=_TABLE, study=contents)
    with explained():
        if chosen and matrix and (forecasts := _forecasts(chosen, matrix.classes)):
            _on_the_table(chosen, forecasts, matrix)


def _matrix(stored: CostMatrix) -> CostMatrix:
    """The boxes start from what was `stored` when this window first showed them."""
    drafts.keep("first-matrix", start := drafts.value("first-matrix", stored))
    with st.container(horizontal=True):
        classes, actions = (
            typed_list(st.text_input(label, "; ".join(names), **kept(label)))[: CostMatrix.MOST_CLASSES + 1]
            for label, names in (("What can be true", start.classes), ("What can be done", start.actions))
        )
    st.markdown(":small[What each action costs, for each truth. Of equally cheap actions, the first is taken.]")
    costs, known = {}, start.by_name
    for truth in classes:
        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
            st.markdown(f"**{plain(truth)}**", width=110)
            for action in actions:
                costs[truth, action] = number_box(
                    f"{plain(action)}, if {plain(truth)}",
                    known.get((truth, action)),
                    width=150,
                    **kept(f"cost-{truth!r}-{action!r}"),
                )
    matrix = CostMatrix.of(classes, actions, costs)
    for caution in matrix.cautions:
        st.warning(plain(caution))
    return matrix


def _store(study: StudyRow | None, matrix: CostMatrix) -> None:
    """Store the matrix. Only a change made in this window is written, so an idle one cannot undo another's."""
    if matrix != drafts.value("written-matrix", drafts.value("first-matrix", _EXAMPLE)):
        owner = study or studies.new_study("Several actions")
        studies.contents(owner.id).analyses.set_matrix(matrix)
        drafts.keep("written-matrix", matrix)
        if study is None:
            studies.choose(owner.id, form="classes")
            st.rerun()
    if study and (stored := studies.contents(study.id).analyses.matrix):
        st.caption(
            "Saved in the study."
            if stored == matrix
            else "Another window has saved other costs since. A change here replaces them."
        )


def _shares(title: str, classes: tuple[str, ...], start: np.ndarray) -> np.ndarray:
    with st.container(horizontal=True):
        typed = [
            number_box(
                plain(name),
                round(100 * share, 1),
                unit="%",
                low=0,
                high=100,
                width=120,
                **kept(f"{title}-{classes}-{name}"),
            )
            or 0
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


def _forecasts(chosen: ChosenTable, classes: tuple[str, ...]) -> Forecasts | None:
    table, key = chosen.table, chosen.source
    with st.container(horizontal=True, vertical_alignment="bottom"):
        truth = st.selectbox("The true class is in", label_columns(table), None, **kept(f"truth-{key}"), width=300)
        is_trained = st.toggle("Train the probabilities here", **kept(f"train-{key}"))
        is_tempered = st.toggle("Calibrate by temperature", **kept(f"temper-{key}"))
    if truth is None or (class_of := _classes_of_labels(chosen, truth, classes)) is None:
        return None
    inputs = chosen.identity, truth, classes, class_of
    labels = remembered("true-classes", inputs, lambda: true_classes(table.frame[truth], classes, class_of))
    features, by_class = [], []
    if is_trained:
        with st.spinner("Checking the features…"):
            screening = remembered("class-screening", inputs, lambda: screen_class_features(table, truth, labels.codes))
        features = confirmed_features(screening, f"class-features-{key}", truth)
    else:
        by_class = _probability_columns(chosen, truth, classes, class_of)
    if not (features if is_trained else all(by_class)):
        return None

    def forecast() -> Forecasts:
        forecasts = from_features(table, labels, features) if is_trained else from_columns(table, labels, by_class)
        return forecasts.tempered() if is_tempered else forecasts

    with st.spinner("Working out the probabilities…"):
        return remembered("forecasts", (inputs, features, by_class, is_tempered), forecast)


def _classes_of_labels(chosen: ChosenTable, truth: str, classes: tuple[str, ...]) -> dict[str, str | None] | None:
    """Ask for each label's class, and give None until all have one or are left out."""
    counts, options = label_counts(chosen.table.frame[truth], purpose="the truth"), [*classes, _LEFT_OUT]
    st.markdown("Give each label its class. Several labels can share one.")
    with st.container(horizontal=True):
        picks = {
            label: st.selectbox(
                f"{plain(quoted(label))} ({count:,})",
                options,
                options.index(guess) if (guess := likely_class(label, classes)) else None,
                width=180,
                **kept(f"class-{chosen.source}-{truth}-{label}-{classes}"),
            )
            for label, count in counts.items()
        }
    if None in picks.values():
        return None
    return {label: None if pick == _LEFT_OUT else pick for label, pick in picks.items()}


def _probability_columns(
    chosen: ChosenTable, truth: str, classes: tuple[str, ...], class_of: dict[str, str | None]
) -> list[list[str]]:
    numbers, by_class = [name for name in number_columns(chosen.table) if name != truth], []
    for name, box in zip(classes, cycle(st.columns(min(len(classes), 4))), strict=False):
        labels = [label for label, own in class_of.items() if own == name]
        places = (likely_probability(each, numbers) for each in labels or [name])
        with box:
            by_class.append(
                lasting_multiselect(
                    f"Probability of {plain(name)}",
                    numbers,
                    default=[numbers[place] for place in places if place is not None],
                    key=f"p-{chosen.source}-{truth}-{name}",
                    help="Several columns are added up.",
                )
            )
    return by_class


def _on_the_table(chosen: ChosenTable, forecasts: Forecasts, matrix: CostMatrix) -> None:
    has_other_mix = st.toggle("The real mix of classes differs from the table's", **kept("other-mix"))
    result = forecasts.triage(
        matrix, _shares("The real shares", matrix.classes, forecasts.mix) if has_other_mix else None
    )
    draw_triage(matrix, list(result.costs.items()), result.table.to_numpy().tolist())
    frame = chosen.table.frame
    frame = chosen.table.frame
    st.caption(
        f"Based on {counted(len(forecasts.truth), 'case')}; {len(frame) - len(forecasts.truth):,} with a "
        "blank or no class were left out. "
        f"The likeliest class's probability is off by {100 * forecasts.top_class_ece:.2g} points on average "
        "(top-class ECE). "
        + (f"The temperature is {forecasts.model.temperature:.2f}. " if forecasts.model.temperature else "")
        + "Whatever is fitted here is fitted on other rows than those it scores."
    )
    table_downloads(
        "decisions", {"Decisions": lambda: triage_decisions(frame, forecasts, matrix, result)}, rows=len(frame)
    )

    def save(**record: str) -> None:
        study = studies.open_study() or studies.new_study("Several actions")
        contents = studies.contents(study.id)
        contents.matrix_policies.save(result, contents.add_table(chosen.name, chosen.table), **record)
        studies.go_to(study.name, "decision")

    st.header("Save it as a policy")
    opened = studies.open_contents()
    with st.container(width=620):
        policy_form(opened.matrix_policies.all() if opened else [], "The cheapest action for each case", save)
