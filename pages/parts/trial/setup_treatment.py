"""Asking what can be done, what is known beforehand, what standard care is, and what is ruled out for whom."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
import streamlit as st

from engine.study import Treatment
from engine.tables import Table, as_labels, shown
from engine.trials import (
    Actions,
    CareRule,
    CaseCondition,
    Exclusion,
    Formula,
    Setting,
    Standard,
    Test,
    steps,
    varies_by_case,
)
from engine.wording import capitalised
from pages.parts import drafts
from pages.parts.display import plain
from pages.parts.drafts import remembered
from pages.parts.forms import kept, lasting_multiselect, number_box
from pages.parts.trial.view import ACTION_WIDTH, DraftView

_AMOUNTS, _NAMES = "Amounts, such as doses", "Codes of treatments"
_SAME, _RULES, _COLUMN, _FORMULA = "The same for everyone", "By rules", "In a column", "By a formula"
_MOST_RULES = 12


def _place(value: object, offered: Sequence[object]) -> int | None:
    return offered.index(value) if value in offered else None


def draw(view: DraftView) -> None:
    table, saved = view.table, view.draft.treatment
    key = view.key("treatment", saved)
    if (actions := _ask_actions(table, saved.actions if saved else None, key)) is None:
        return
    known = [
        name for name, kind in table.kinds.items() if name not in actions.columns and kind in ("number", "category")
    ]
    about = "What is known of a case before acting, and bears on its outcome. Leave the outcomes out."
    context = lasting_multiselect(
        "Context", known, default=saved.context if saved else (), key=f"{key}-context", help=about
    )
    if not context:
        st.info("Choose at least one column that is known before acting.")
        return
    usual = saved.standard.carried_over(saved.actions, actions) if saved else None
    before = tuple(each.carried_over(saved.actions, actions) for each in saved.exclusions) if saved else ()
    standard = _ask_standard(table, actions, known, context, usual, key)
    with st.expander("Rule out actions for some cases", bool(before or drafts.widget_value(f"{key}-exclusion"))):
        exclusions = _ask_exclusions(table, actions, known, before, f"{key}-exclusion")
    if standard is None or exclusions is None:
        st.info("Say what a case gets today." if standard is None else "Finish the rule that rules actions out.")
    else:
        view.save_button(2, key, lambda: {"treatment": Treatment(actions, tuple(context), standard, exclusions)})


def _ask_actions(table: Table, saved: Actions | None, key: str) -> Actions | None:
    columns = st.multiselect(
        "What was done is in",
        [name for name, kind in table.kinds.items() if kind != "date"],
        saved.columns if saved else (),
        **kept(f"{key}-action"),
        max_selections=2,
        select_all=False,
        width=480,
        help="One setting, or two.",
    )
    before = dict(zip(saved.columns, zip(*saved.settings, strict=True), strict=True)) if saved else {}
    levels = {}
    for name in columns:
        with st.container(horizontal=True, gap="medium"):
            levels[name], missing = _ask_levels(table, name, list(dict.fromkeys(before.get(name, ()))), f"{key}-{name}")
        if not levels[name]:
            st.info(missing)
    if not columns:
        st.info("Choose the column of the dose or the treatment.")
    if not columns or not all(levels.values()):
        return None
    return Actions.on_a_grid(levels, [table.units.get(name, "") for name in columns])


def _ask_levels(table: Table, name: str, saved: list[Any], key: str) -> tuple[list[Setting], str]:
    """Ask for a setting's allowed values, and give them with what to say if there are none yet."""
    column, were_names = table.frame[name], bool(saved) and isinstance(saved[0], str)
    if table.kinds[name] == "number":
        may_be_codes = column.nunique() <= 12 and column.dropna().isin(range(21)).all()
        first = int(were_names) if saved or not may_be_codes else None
        if (
            kind := st.radio(f"The values of {plain(name)} are", (_AMOUNTS, _NAMES), first, **kept(f"{key}-kind"))
        ) is None:
            return [], "Say whether its values are amounts or codes."
        if kind == _AMOUNTS:
            ends = float(column.min()), float(column.max()) if column.nunique() > 1 else None, None
            stored = (saved[0], saved[-1], round(saved[1] - saved[0], 10)) if saved[1:] and not were_names else None
            low, high, step = (
                number_box(label, value, unit=table.units.get(name, ""), **kept(f"{key}-{label}"), width=150)
                for label, value in zip(("Lowest", "Highest", "Step"), stored or ends, strict=True)
            )
            grid = [] if low is None or high is None or step is None else steps(name, low, high, step)
            return grid, "Give the lowest and the highest amount that may be tried, and the step between them."
    known, saved = list(as_labels(column).categories[: Actions.MOST_ACTIONS + 1]), saved if were_names else []
    chosen = st.multiselect(
        f"Allowed values of {plain(name)}",
        list(dict.fromkeys([*known, *saved])),
        saved or known[:20],
        **kept(f"{key}-levels"),
        accept_new_options=True,
        help="Type a name to add one that the history lacks.",
        width=640,
    )
    return list(chosen), "Choose the values that are allowed."


def _ask_action(label: str, actions: Actions, saved: int | None, key: str) -> int | None:
    numbers = range(len(actions))
    return st.selectbox(
        label,
        numbers,
        _place(saved, numbers),
        lambda each: capitalised(actions.text(each)),
        **kept(f"{key}-{hash(actions)}"),
        width=ACTION_WIDTH,
    )


def _ask_standard(
    table: Table, actions: Actions, known: list[str], context: list[str], saved: Standard | None, key: str
) -> Standard | None:
    key, ways = f"{key}-standard", [_SAME, _RULES, _COLUMN, *([] if actions.amounts is None else [_FORMULA])]
    if varies := varies_by_case(table.frame, actions):
        ways.reverse()
    first = (
        ways[0]
        if saved is None
        else _COLUMN
        if saved.columns
        else _FORMULA
        if saved.formula
        else _RULES
        if saved.rules
        else _SAME
    )
    how = st.radio("Standard of care", ways, _place(first, ways), horizontal=True, **kept(f"{key}-{actions.columns}"))
    if varies and how == _SAME:
        st.warning("The history's amounts vary from case to case, so one amount for all will not suit many of them.")
    if how == _FORMULA:
        formula = _ask_formula(table, actions, known, context, saved.formula if saved else None, key)
        return Standard(formula=formula) if formula else None
    if how == _COLUMN:
        columns = [
            st.selectbox(
                f"The standard {plain(name)} is in", known, _place(before, known), **kept(f"{key}-{name}"), width=320
            )
            for name, before in zip_longest(actions.columns, saved.columns if saved else ())
        ]
        return None if None in columns else Standard(columns=tuple(filter(None, columns)))
    before, count = dict(enumerate(saved.rules if saved else ())), 0
    if how == _RULES:
        label = "Rules; the first that holds decides"
        count = st.selectbox(
            label, range(1, _MOST_RULES + 1), max(len(before) - 1, 0), **kept(f"{key}-count"), width=280
        )
    rules = [_ask_rule(table, actions, known, before.get(place), f"{key}-rule-{place}") for place in range(count)]
    otherwise = _ask_action(
        "Otherwise" if rules else "Standard care is", actions, saved.otherwise if saved else None, f"{key}-otherwise"
    )
    return None if otherwise is None or None in rules else Standard(otherwise, tuple(filter(None, rules)))


def _ask_formula(
    table: Table, actions: Actions, known: list[str], context: list[str], saved: Formula | None, key: str
) -> Formula | None:
    """Offer the formula that fits past amounts best, with weights that can be typed over."""
    before = list(dict.fromkeys(term.column for term in saved.terms)) if saved else []
    if not (columns := lasting_multiselect("The formula uses", known, default=before or context, key=f"{key}-uses")):
        return None
    amounts = table.frame[actions.columns[0]].to_numpy(float, na_value=np.nan)
    formula = (
        saved
        if saved and columns == before
        else remembered(
            "formula", (key, actions.columns, columns), lambda: Formula.fitted(table.frame[columns], amounts)
        )
    )
    key = f"{key}-{hash(formula)}"
    with st.expander("Type other weights", bool(drafts.value(key, False))), st.container(horizontal=True):
        parts = {"Constant": formula.constant} | {term.name: term.weight for term in formula.terms}
        typed = [
            number_box(plain(name), weight, required=True, **kept(f"{key}-{name}"), width=230)
            for name, weight in parts.items()
        ]
    drafts.keep(key, typed != list(parts.values()))
    if len(weights := [weight for weight in typed if weight is not None]) < len(typed):
        return None
    found = Formula(
        weights[0], tuple(replace(term, weight=weight) for term, weight in zip(formula.terms, weights[1:], strict=True))
    )
    st.caption(
        plain(
            f"Standard care is {Standard(formula=found).text(actions)}. The first weights are fitted to past amounts."
        )
    )
    return found


def _ask_rule(table: Table, actions: Actions, known: list[str], saved: CareRule | None, key: str) -> CareRule | None:
    with st.container(horizontal=True):
        condition = _ask_condition(table, known, saved.condition if saved else None, key)
        action = _ask_action("Give", actions, saved.action if saved else None, f"{key}-give")
    return None if condition is None or action is None else CareRule(condition, action)


def _ask_condition(table: Table, known: list[str], saved: CaseCondition | None, key: str) -> CaseCondition | None:
    if (
        name := st.selectbox("If", known, _place(saved and saved.column, known), **kept(f"{key}-if"), width=220)
    ) is None:
        return None
    key, saved = f"{key}-{name}", saved if saved and saved.column == name else None
    tests: list[Test] = ["is under", "is at least", "is blank"] if table.kinds[name] == "number" else ["is", "is blank"]
    test = st.selectbox("Test", tests, tests.index(saved.test) if saved else 0, **kept(f"{key}-test"), width=150)
    if test == "is blank":
        return CaseCondition(name, test)
    if test == "is":
        before = saved.labels if saved else ()
        offered = list(dict.fromkeys([*as_labels(table.frame[name]).categories, *before]))
        labels = st.multiselect(
            "Any of", offered, before, **kept(f"{key}-labels"), select_all=False, accept_new_options=True, width=280
        )
        return CaseCondition(name, test, labels=tuple(labels)) if labels else None
    limit = number_box(
        "Value", saved.limit if saved else None, unit=table.units.get(name, ""), **kept(f"{key}-limit"), width=150
    )
    return None if limit is None else CaseCondition(name, test, limit)


def _ask_exclusions(
    table: Table, actions: Actions, known: list[str], saved: tuple[Exclusion, ...], key: str
) -> tuple[Exclusion, ...] | None:
    about, found = "A rule also applies where its column is blank.", []
    count = st.selectbox("Number of rules", range(_MOST_RULES + 1), len(saved), **kept(key), width=200, help=about)
    for place in range(count):
        before = saved[place] if place < len(saved) else None
        with st.container(horizontal=True):
            condition = _ask_condition(table, known, before.condition if before else None, f"{key}-{place}")
            never = _ask_never(actions, before.actions if before else (), f"{key}-{place}")
        if condition and never:
            found.append(Exclusion(condition, never))
    return tuple(found) if len(found) == count else None


def _ask_never(actions: Actions, saved: tuple[int, ...], key: str) -> tuple[int, ...]:
    by_setting = list(zip(*actions.settings, strict=True))

    def having(place: int, values: Collection[Setting]) -> tuple[int, ...]:
        return tuple(number for number, setting in enumerate(by_setting[place]) if setting in values)

    before = [list(dict.fromkeys(settings[number] for number in saved)) for settings in by_setting]
    place = first = next((place for place, values in enumerate(before) if having(place, values) == saved), 0)
    if len(actions.columns) > 1:
        place = actions.columns.index(
            st.selectbox("Setting", actions.columns, first, **kept(f"{key}-setting"), width=180)
        )
    never = st.multiselect(
        "Never give",
        list(dict.fromkeys(by_setting[place])),
        before[place] if place == first else [],
        format_func=shown,
        **kept(f"{key}-never-{place}-{hash(actions)}"),
        select_all=False,
        width=380,
    )
    return having(place, never)
