"""Setting up a trial: its history and protocol, and whether it can achieve anything."""

import streamlit as st

from engine.study._catalogue import StudyRow
from engine.trials._actions import Actions
from engine.trials._protocol import MOST_PLANNED, Method, Protocol
from pages.parts import demos, drafts, studies
from pages.parts.choices import kept, lasting_multiselect
from pages.parts.layout import title_row
from pages.parts.numbers import number_box
from pages.parts.tables.chosen import ChosenTable
from pages.parts.tables.step import table_step
from pages.parts.text import explained
from pages.parts.trial import readiness, setup_actions, setup_history, setup_outcomes
from pages.parts.trial.view import TITLE

_EXAMPLE = "Weight,Dose,Tolerability,Benefit\n71,30,84,41\n58,25,87,38"
_METHODS: dict[Method, str] = {"adapted": "Adapted SafeOpt-CPC", "published": "As published, in our rebuild"}


def draw(study: StudyRow | None, *, can_go_back: bool) -> None:
    with title_row(TITLE):
        demos.back_or_demos("trial", can_go_back=can_go_back)
    st.header("1. Past cases")
    st.markdown(
        "One row for each: what was known beforehand, what was done, and how it went. Some dozens at least must have "
        "had the standard of care, and a few hundred is better."
    )
    history = table_step("history", example=_EXAMPLE, study=studies.open_contents())
    with explained():
        if history:
            _protocol(study, history)


def _protocol(study: StudyRow | None, history: ChosenTable) -> None:
    table, key = history.table, history.source
    st.header("2. What can be done")
    if (actions := setup_actions.ask_actions(history)) is None:
        return
    st.header("3. What matters")
    if (measures := setup_outcomes.ask_measures(history, actions.columns)) is None:
        return
    safety, objective = measures
    taken = {*actions.columns, objective.column, *(each.column for each in safety)}
    known = [name for name, kind in table.kinds.items() if name not in taken and kind in ("number", "category")]
    st.header("4. The standard of care")
    if (standard := setup_actions.ask_standard(history, actions, known)) is None:
        return
    st.header("5. The cases to come")
    context = lasting_multiselect(
        "What is known of a case before acting, and bears on its outcome?", known, key=f"context-{key}"
    )
    with st.container(horizontal=True):
        planned = number_box(
            "Planned cases", 200, low=1, high=MOST_PLANNED, whole=True, required=True, **kept("planned"), width=200
        )
        rate = (
            "The share of the planned cases that may, on average, do worse than under standard care by more than the "
            "margin."
        )
        alpha = number_box(
            "Tolerated rate", 10, unit="%", low=0.5, high=50, required=True, **kept("alpha"), help=rate, width=200
        )
        largest_step = _ask_largest_step(actions)
    with st.expander("Rule out actions for some cases", bool(drafts.widget_value(f"exclusion-{key}"))):
        exclusions = setup_actions.ask_exclusions(history, actions, known)
    with st.expander(
        "How the history differs from the cases to come", drafts.widget_value(f"change-{key}") not in (None, "none")
    ):
        differences = setup_history.ask_shift(history, taken)
    with st.expander(
        "Advanced", bool(drafts.widget_value("warm")) or drafts.widget_value("trial-method") == "published"
    ):
        is_warm = st.checkbox(
            "Learn from all the history's departures from standard care",
            help="Otherwise only actions that did clear harm are learned from. The others mislead if they were not "
            "assigned at random, but cannot break the guarantee.",
            **kept("warm"),
        )
        method = st.radio(
            "How actions are chosen", list(_METHODS), format_func=_METHODS.__getitem__, **kept("trial-method")
        )
    if not context:
        st.info("Choose at least one column that is known before acting.")
    elif exclusions is None or differences is None:
        st.info("Finish what is begun in the folds above.")
    elif planned and alpha:
        shift, population = differences
        protocol = Protocol(
            tuple(context),
            actions,
            standard,
            safety,
            objective,
            alpha / 100,
            int(planned),
            exclusions,
            shift,
            is_warm,
            method,
            largest_step=largest_step,
            units={name: unit for name, unit in table.units.items() if name in known},
        )
        readiness.draw(study, history, population, protocol)


def _ask_largest_step(actions: Actions) -> int | None:
    if all(isinstance(setting, str) for setting in actions.settings[0]):
        return None
    about = (
        "How many values of the grid a case may go beyond standard care, or beyond an action that has already been "
        "given without a breach. Without a limit, even the first case may be given a far one. With one and a tight "
        "margin, the trial may never leave standard care."
    )
    steps = st.selectbox(
        "Largest step",
        (1, 2, 3, 5, 10, 0),
        format_func=lambda each: str(each or "No limit"),
        help=about,
        width=200,
        **kept("largest-step"),
    )
    return steps or None
