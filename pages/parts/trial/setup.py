"""Setting up a trial: its history, outcomes and cases to come."""

from collections.abc import Collection

import pandas as pd
import streamlit as st

from engine.analyses.guesses import likely_time, number_columns
from engine.storage import StudyRow
from engine.trials import Actions, Change, Measure, Protocol, Shift, TrialMethod, as_times, check_graded
from pages.parts import drafts, layout, studies
from pages.parts.display import explained, plain
from pages.parts.forms import kept, lasting_multiselect, number_box
from pages.parts.layout import title_row
from pages.parts.tables.reading import ChosenTable
from pages.parts.tables.step import is_left_out, table_step
from pages.parts.trial import readiness, setup_actions
from pages.parts.trial.view import TITLE

_ESTIMATED, _RANDOM, _LOGGED = (
    "By judgement; estimate the chances",
    "At random, alike for all",
    "With chances that were logged",
)
_CHANGES: dict[Change, str] = {
    "none": "Nothing",
    "population": "The kind of case, at one time",
    "outcomes": "Standard care's outcomes, at one time",
    "drift": "Its outcomes, gradually",
}
_RANGES = "If it should stay near a target, as an INR should, add a column with its distance from that, and use it."
_EXAMPLE = "Weight,Dose,Tolerability,Benefit\n71,30,84,41\n58,25,87,38"
_METHODS: dict[TrialMethod, str] = {"adapted": "Adapted SafeOpt-CPC", "published": "As published, in our rebuild"}


def ask_shift(history: ChosenTable, taken: Collection[str]) -> tuple[Shift, ChosenTable | None] | None:
    """Ask how the history differs from the cases to come, and for a sample of those. None while a question is open."""
    key, numbers = history.source, [name for name in number_columns(history.table) if name not in taken]
    left, right = st.columns(2, gap="large")
    with left:
        how = st.radio(
            "Where past cases did not get standard care, that was decided",
            (_ESTIMATED, _RANDOM, _LOGGED),
            **kept(f"policy-{key}"),
        )
        chance = (
            st.selectbox("The chance of the action taken is in", numbers, None, **kept(f"chance-{key}"))
            if how == _LOGGED
            else None
        )
    with right:
        change = st.radio(
            "What changed during the history?", list(_CHANGES), 0, _CHANGES.__getitem__, **kept(f"change-{key}")
        )
        timing = (None, 0.0) if change == "none" else _ask_timing(history, change, taken)
    population = None
    if change != "population":
        st.markdown("If the cases to come are another population, bring a sample of them, with the context columns.")
        population = table_step(
            "target", example="Weight\n88\n93", study=studies.open_contents(), beside=history, sheet_names="popul"
        )
        if population is None and not is_left_out("target", history):
            return None
    if timing is None or (how == _LOGGED and chance is None):
        return None
    return Shift(how == _RANDOM, chance, change, *timing), population


def _ask_timing(history: ChosenTable, change: Change, taken: Collection[str]) -> tuple[str, float] | None:
    table, key = history.table, history.source
    offered = [name for name, kind in table.kinds.items() if kind in ("date", "number") and name not in taken]
    guess = likely_time(offered) or next((name for name in offered if table.kinds[name] == "date"), None)
    if (
        name := st.selectbox(
            "The date or order of a case is in", offered, offered.index(guess) if guess else None, **kept(f"time-{key}")
        )
    ) is None:
        return None
    if change == "drift":
        st.caption("Older rows then count less, and the trial needs about one new control row for each case.")
        return name, 0
    label, column = f"The change holds from {plain(name)}", table.frame[name]
    if table.kinds[name] == "number":
        since = number_box(label, **kept(f"since-{key}-{name}"))
        return None if since is None else (name, since)
    day = st.date_input(label, None, column.min(), column.max(), **kept(f"since-{key}-{name}"))
    return None if day is None else (name, float(as_times(pd.Series([pd.Timestamp(day)]))[0]))


def ask_measures(history: ChosenTable, taken: Collection[str]) -> tuple[tuple[Measure, ...], Measure] | None:
    table, key = history.table, history.source
    numbers = number_columns(table)
    offered = [
        name
        for name in table.frame
        if name not in taken and (name in numbers or table.frame[name].head(5_000).nunique() == 2)
    ]
    left, right = st.columns(2, gap="large")
    with left:
        names = st.multiselect(
            "What must not get much worse?",
            offered,
            **kept(f"safety-{key}"),
            max_selections=Protocol.MOST_SAFETY_OUTCOMES,
            select_all=False,
        )
        for name in names:
            check_graded(name, table.frame[name].dropna().unique())
        safety = [_ask_measure(history, name, has_margin=True) for name in names]
    with right:
        goal = st.selectbox(
            "What should improve?", offered, None, **kept(f"objective-{key}"), help="It may be a safety outcome too."
        )
        objective = (
            None
            if goal is None
            else safety[names.index(goal)]
            if goal in names
            else _ask_measure(history, goal, has_margin=False)
        )
    if not names or objective is None or None in safety:
        st.info("Name a safety outcome with its margin, and an objective, and say which way is better.")
        return None
    return tuple(filter(None, safety)), objective


def _ask_measure(history: ChosenTable, name: str, *, has_margin: bool) -> Measure | None:
    key, unit, margin = f"{history.source}-{name}", history.table.units.get(name, ""), 0.0
    with st.container(horizontal=True, gap="medium"):
        ways = ("higher", "lower") if history.table.kinds[name] == "number" else ("yes", "no")
        way = st.radio(f"Better {plain(name)} is", ways, None, horizontal=True, help=_RANGES, **kept(f"way-{key}"))
        if has_margin:
            about = "How much worse than under standard care one case may do, in this column's units."
            typed = number_box(
                "Tolerable margin",
                unit=unit,
                low=0,
                **kept(f"margin-{key}"),
                help=about,
                width=200,
            )
            if typed is None:
                return None
            margin = typed
    return None if way is None else Measure(name, way == ways[1], margin, unit)


def draw(study: StudyRow | None, *, can_go_back: bool) -> None:
    with title_row(TITLE):
        layout.back_or_demos("trial", can_go_back=can_go_back)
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
    if (measures := ask_measures(history, actions.columns)) is None:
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
            "Planned cases",
            200,
            low=1,
            high=Protocol.MOST_PLANNED,
            whole=True,
            required=True,
            **kept("planned"),
            width=200,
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
        differences = ask_shift(history, taken)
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
