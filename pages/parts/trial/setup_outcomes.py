"""Asking what must not get worse and by how much, and what should improve."""

from dataclasses import replace

import streamlit as st

from engine.study import Endpoints
from engine.tables import Table
from engine.trials import Measure, Protocol
from pages.parts.display import plain
from pages.parts.forms import kept, number_box
from pages.parts.trial.view import DraftView

_HIGHER, _LOWER, _RANGE = "Higher", "Lower", "In a target range"


def draw(view: DraftView) -> None:
    table, treatment, saved = view.table, view.draft.treatment, view.draft.endpoints
    assert treatment
    key, taken = (
        view.key("outcomes", saved),
        {*treatment.actions.columns, *treatment.context, *treatment.standard.needs},
    )
    offered = [
        name
        for name, kind in table.kinds.items()
        if name not in taken and (kind == "number" or table.frame[name].head(5_000).nunique() == 2)
    ]
    # The safety form of a column wins, since it has the margin.
    before = {each.column: each for each in (saved.objective, *saved.safety) if each.column in offered} if saved else {}
    left, right = st.columns(2, gap="large")
    with left:
        names = st.multiselect(
            "Safety outcomes",
            offered,
            list(dict.fromkeys(each.column for each in saved.safety if each.column in offered)) if saved else [],
            help="What must not get much worse.",
            max_selections=Protocol.MOST_SAFETY_OUTCOMES,
            select_all=False,
            **kept(f"{key}-safety"),
        )
        measures = {name: _ask_measure(table, name, before.get(name), key, has_margin=True) for name in names}
    with right:
        first = offered.index(saved.objective.column) if saved and saved.objective.column in offered else None
        about = "What should improve. It may be a safety outcome too."
        goal = st.selectbox("Objective", offered, first, help=about, **kept(f"{key}-objective"))
        if goal and goal not in names:
            measures[goal] = _ask_measure(table, goal, before.get(goal), key, has_margin=False)
        if objective := measures.get(goal or ""):
            objective = objective.as_objective()
            worthwhile = ask_worthwhile(objective, saved.worthwhile if saved else 0, f"{key}-{goal}")
    if not names or not objective or None in measures.values():
        st.info("Name a safety outcome with its margin, and an objective, and say what is better in each.")
        return
    safety = tuple(side for name in names if (own := measures[name]) for side in own.as_safety())
    view.save_button(3, key, lambda: {"endpoints": Endpoints(safety, objective, worthwhile)})


def ask_worthwhile(objective: Measure, saved: float, key: str) -> float:
    factor, unit = (100, "per 100") if objective.is_a_risk else (1, objective.unit)
    typed = number_box(
        "Smallest worthwhile gain",
        round(factor * saved, 10) or None,
        unit=unit,
        low=0,
        high=99 if objective.is_a_risk else None,
        help="It sets the number of cases that the aim needs, and the rule for stopping for futility.",
        width=260,
        **kept(f"{key}-worthwhile-{factor}"),
    )
    return round((typed or 0) / factor, 12)


def _ask_measure(table: Table, name: str, saved: Measure | None, key: str, *, has_margin: bool) -> Measure | None:
    key, blank = f"{key}-{name}", Measure.of(table.frame[name], table.units.get(name, ""))
    with st.container(border=True, horizontal=True, gap="medium"):
        measure = (_ask_yes_no if blank.is_yes_no else _ask_graded)(blank, saved, key)
        margin = _ask_margin(blank, saved, key) if has_margin else 0
        due = number_box(
            "Due after",
            saved.due_days if saved else None,
            unit="days",
            low=1,
            high=9_999,
            whole=True,
            placeholder="Optional",
            width=130,
            **kept(f"{key}-due"),
        )
    return (
        None
        if measure is None or margin is None
        else replace(measure, margin=margin, due_days=int(due) if due else None)
    )


def _ask_yes_no(blank: Measure, saved: Measure | None, key: str) -> Measure | None:
    first = None if saved is None else int(saved.lower_is_better)
    worse = st.radio(
        f"The bad value of {plain(blank.column)}",
        (0, 1),
        first,
        lambda value: plain(blank.value_text(value)),
        horizontal=True,
        **kept(f"{key}-worse"),
    )
    return None if worse is None else replace(blank, lower_is_better=bool(worse))


def _ask_graded(blank: Measure, saved: Measure | None, key: str) -> Measure | None:
    first = None if saved is None else 2 if saved.target else int(saved.lower_is_better)
    way = st.radio(
        f"Better {plain(blank.column)} is", (_HIGHER, _LOWER, _RANGE), first, horizontal=True, **kept(f"{key}-way")
    )
    if way != _RANGE:
        return None if way is None else replace(blank, lower_is_better=way == _LOWER)
    ends = zip(("From", "To"), (saved and saved.target) or (None, None), strict=True)
    low, high = (number_box(label, end, unit=blank.unit, width=110, **kept(f"{key}-{label}")) for label, end in ends)
    return None if low is None or high is None else replace(blank, target=(low, high))


def _ask_margin(blank: Measure, saved: Measure | None, key: str) -> float | None:
    if not blank.is_yes_no:
        about = "How much worse than under standard care one case may do, in this column's units."
        return number_box(
            "Tolerable margin",
            saved.margin if saved else None,
            unit=blank.unit,
            low=0,
            help=about,
            width=200,
            **kept(f"{key}-margin"),
        )
    about = "How many more harms than under standard care the whole trial may cause, for each 100 planned cases."
    first = round(100 * saved.margin, 10) if saved and saved.margin else None
    typed = number_box(
        "Tolerable extra harms per 100", first, low=0, high=99, help=about, width=240, **kept(f"{key}-margin")
    )
    return None if typed is None else round(typed / 100, 12)
