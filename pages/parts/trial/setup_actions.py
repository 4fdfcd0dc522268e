"""Asking what can be done, what standard care is, and what is ruled out for whom."""

import streamlit as st

from engine.tables import as_labels, shown
from engine.trials import Actions, CareRule, CaseCondition, Exclusion, Setting, Standard, Test, steps
from engine.wording import capitalised
from pages.parts.display import plain
from pages.parts.forms import kept, number_box
from pages.parts.tables.reading import ChosenTable
from pages.parts.trial.view import ACTION_WIDTH

_AMOUNTS, _NAMES = "Amounts, such as doses", "Codes of treatments"
_SAME, _RULES, _COLUMN = "The same for everyone", "By rules", "In a column"
_MOST_RULES = 12


def ask_actions(history: ChosenTable) -> Actions | None:
    table = history.table
    offered = [name for name, kind in table.kinds.items() if kind != "date"]
    columns = st.multiselect(
        "What was done is in",
        offered,
        **kept(f"action-{history.source}"),
        max_selections=2,
        select_all=False,
        width=480,
        help="One setting, or two.",
    )
    levels = {}
    for name in columns:
        with st.container(horizontal=True, gap="medium"):
            levels[name], missing = _ask_levels(history, name)
        if not levels[name]:
            st.info(missing)
    if not columns:
        st.info("Choose the column of the action.")
    if not columns or not all(levels.values()):
        return None
    return Actions.on_a_grid(levels, [table.units.get(name, "") for name in columns])


def _ask_levels(history: ChosenTable, name: str) -> tuple[list[Setting], str]:
    """Ask for a setting's allowed values, and give them with what to say if there are none yet."""
    column, key = history.table.frame[name], f"{history.source}-{name}"
    is_number = history.table.kinds[name] == "number"
    if is_number:
        may_be_codes = column.nunique() <= 12 and column.dropna().isin(range(21)).all()
        kind = st.radio(
            f"The values of {plain(name)} are",
            (_AMOUNTS, _NAMES),
            None if may_be_codes else 0,
            **kept(f"kind-{key}"),
        )
        if kind is None:
            return [], "Say whether its values are amounts or codes."
        if kind == _AMOUNTS:
            ends = {
                "Lowest": float(column.min()),
                "Highest": float(column.max()) if column.nunique() > 1 else None,
                "Step": None,
            }
            low, high, step = (
                number_box(label, value, unit=history.table.units.get(name, ""), **kept(f"{label}-{key}"), width=150)
                for label, value in ends.items()
            )
            grid = [] if low is None or high is None or step is None else steps(name, low, high, step)
            return grid, "Give the lowest and the highest amount that may be tried, and the step between them."
    known = list(as_labels(column).categories[: Actions.MOST_ACTIONS + 1])
    about = "Type a name to add one that the history lacks."
    chosen: list[Setting] = list(
        st.multiselect(
            f"Allowed values of {plain(name)}",
            known,
            known[:20],
            **kept(f"levels-{key}"),
            accept_new_options=True,
            help=about,
            width=640,
        )
    )
    return chosen, "Choose the values that are allowed."


def _ask_action(label: str, actions: Actions, key: str) -> int | None:
    return st.selectbox(
        label,
        range(len(actions)),
        None,
        lambda each: capitalised(actions.text(each)),
        **kept(f"{key}-{hash(actions)}"),
        width=ACTION_WIDTH,
    )


def ask_standard(history: ChosenTable, actions: Actions, known: list[str]) -> Standard | None:
    key, found = f"standard-{history.source}", None
    how = st.radio("It is", (_SAME, _RULES, _COLUMN), horizontal=True, **kept(key), label_visibility="collapsed")
    if how == _COLUMN:
        columns = [
            st.selectbox(f"The standard {plain(name)} is in", known, None, **kept(f"{key}-{name}"), width=320)
            for name in actions.columns
        ]
        found = None if None in columns else Standard(columns=tuple(filter(None, columns)))
    else:
        count = (
            st.selectbox(
                "Rules; the first that holds decides", range(1, _MOST_RULES + 1), **kept(f"{key}-count"), width=280
            )
            if how == _RULES
            else 0
        )
        rules = [_ask_rule(history, actions, known, f"{key}-rule-{number}") for number in range(count)]
        otherwise = _ask_action("Otherwise" if rules else "Standard care is", actions, f"{key}-otherwise")
        found = None if otherwise is None or None in rules else Standard(otherwise, tuple(filter(None, rules)))
    if found is None:
        st.info("Say what a case gets today.")
    return found


def _ask_rule(history: ChosenTable, actions: Actions, known: list[str], key: str) -> CareRule | None:
    with st.container(horizontal=True):
        condition, action = _ask_condition(history, known, key), _ask_action("Give", actions, f"{key}-give")
    return None if condition is None or action is None else CareRule(condition, action)


def _ask_condition(history: ChosenTable, known: list[str], key: str) -> CaseCondition | None:
    if (name := st.selectbox("If", known, None, **kept(f"{key}-if"), width=220)) is None:
        return None
    column, key = history.table.frame[name], f"{key}-{name}"
    tests: list[Test] = (
        ["is under", "is at least", "is blank"] if history.table.kinds[name] == "number" else ["is", "is blank"]
    )
    test = st.selectbox("Test", tests, **kept(f"{key}-test"), width=150)
    if test == "is blank":
        return CaseCondition(name, test)
    if test == "is":
        labels = st.multiselect(
            "Any of",
            as_labels(column).categories,
            **kept(f"{key}-labels"),
            select_all=False,
            accept_new_options=True,
            width=280,
        )
        return CaseCondition(name, test, labels=tuple(labels)) if labels else None
    limit = number_box("Value", unit=history.table.units.get(name, ""), **kept(f"{key}-limit"), width=150)
    return None if limit is None else CaseCondition(name, test, limit)


def ask_exclusions(history: ChosenTable, actions: Actions, known: list[str]) -> tuple[Exclusion, ...] | None:
    key, found = f"exclusion-{history.source}", []
    count = st.selectbox(
        "Number of rules",
        range(_MOST_RULES + 1),
        **kept(key),
        width=200,
        help="A rule also applies where its column is blank.",
    )
    for number in range(count):
        with st.container(horizontal=True):
            condition, never = _ask_condition(history, known, f"{key}-{number}"), _ask_never(actions, f"{key}-{number}")
        if condition and never:
            found.append(Exclusion(condition, never))
    return tuple(found) if len(found) == count else None


def _ask_never(actions: Actions, key: str) -> tuple[int, ...]:
    place = 0
    if len(actions.columns) > 1:
        place = actions.columns.index(st.selectbox("Setting", actions.columns, **kept(f"{key}-setting"), width=180))
    settings = [own[place] for own in actions.settings]
    never = st.multiselect(
        "Never give",
        list(dict.fromkeys(settings)),
        format_func=shown,
        **kept(f"{key}-never-{place}-{hash(actions)}"),
        select_all=False,
        width=380,
    )
    return tuple(number for number, setting in enumerate(settings) if setting in never)
