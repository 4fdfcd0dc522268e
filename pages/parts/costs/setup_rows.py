"""How a set-up uses the rows: ids, the test, and calibration."""

from dataclasses import replace

import streamlit as st

from engine._wording import counted, quoted
from engine.models._ids import id_columns
from engine.policies._column_kinds import label_columns
from engine.policies._guesses import (
    likely_event_time,
    likely_id,
    likely_one_decision,
    likely_role,
    likely_split,
    likely_time,
)
from engine.policies._recipe import Ids, Outcome, Recipe, Role, Split
from engine.tables._labels import label_counts
from pages.parts.choices import kept, lasting_multiselect, optional_column
from pages.parts.memory import remembered
from pages.parts.tables.chosen import ChosenTable
from pages.parts.text import plain

_CALIBRATIONS = {
    "auto": "Only where needed, by Platt",
    "platt": "Platt",
    "isotonic": "Isotonic (needs many rows)",
    "temperature": "Temperature",
    "none": "None",
}
_ROLES = {Role.TRAIN: "Train", Role.CHOOSE: "Choose the threshold", Role.TEST: "Test", None: "Leave out"}


def draw(chosen: ChosenTable, recipe: Recipe, before: Recipe | None) -> Recipe:
    table, key = chosen.table, chosen.source
    others = [name for name in table.frame if name != recipe.outcome.column]
    found, id_guess, split_guess, labelled = remembered(
        "row-guesses",
        chosen.identity,
        lambda: (id_columns(table), likely_id(table), likely_split(table), label_columns(table)),
    )
    if before:
        id_guess, split_guess = before.ids.column if before.ids else None, before.split.column
    old = before or recipe
    st.header("4. The rows")
    left, right = st.columns([1, 3], gap="medium")
    with left:
        id_column = optional_column("An id, if a case has several rows", others, id_guess, f"id-{key}")
    with right:
        ids = _ids(chosen, id_column, recipe.outcome, old.ids) if id_column else None
    other_ids = lasting_multiselect(
        "Other ids: no model learns from them, and rows that share one stay together",
        [name for name in others if name != id_column],
        default=[name for name in dict.fromkeys([*old.other_ids, *found]) if name not in old.not_ids],
        key=f"other-ids-{key}",
    )
    not_ids = [name for name in found if name not in (id_column, *other_ids)]
    recipe = replace(recipe, other_ids=tuple(other_ids), not_ids=tuple(not_ids))
    left, middle, right = st.columns(3, gap="medium")
    with left:
        column = optional_column(
            "Your own split is in", [name for name in labelled if name in others], split_guess, f"split-{key}"
        )
    with middle:
        split = _own_split(chosen, column, old.split) if column else _random_split(key, old.split)
    methods = list(_CALIBRATIONS)
    calibration = right.selectbox(
        "Calibration",
        methods,
        methods.index(old.calibration),
        _CALIBRATIONS.__getitem__,
        **kept(f"calibration-{key}"),
        help="It turns a score into a risk that comes true as often as it says. Points, margins and trained models "
        "need it; probabilities are otherwise taken at their word.",
    )
    return replace(recipe, ids=ids, split=split, calibration=calibration)


def _ids(chosen: ChosenTable, column: str, outcome: Outcome, before: Ids | None) -> Ids:
    table, key = chosen.table, f"{chosen.source}-{column}"
    distinct, rows = remembered(
        "ids", (chosen.identity, column), lambda: (table.frame[column].nunique(), table.frame[column].count())
    )
    if distinct == rows:
        st.caption(f"No {plain(quoted(column))} repeats, so each row is one case.")
        return Ids(column, one_decision=False)
    answers = {
        True: "One for each id: flagged if any score before the event reaches the threshold",
        False: "One for each row",
    }
    if before and before.column == column:
        guess = before.one_decision
    else:
        inputs = chosen.identity, column, outcome
        guess = remembered("one-decision", inputs, lambda: likely_one_decision(table, column, outcome))
    one_decision = st.radio(
        f"{counted(rows, 'row')} share {counted(distinct, 'id')}. What is one decision?",
        list(answers),
        int(not guess),
        answers.__getitem__,
        **kept(f"decision-{key}-{guess}"),
    )
    if not one_decision:
        return Ids(column, one_decision=False)
    times = [name for name, kind in table.kinds.items() if kind in ("number", "date") and name != column]
    left, right = st.columns(2)
    with left:
        time = optional_column(
            "Time of each score",
            times,
            before.time if before else likely_time(times),
            f"time-{key}",
            none="(the order of the rows)",
        )
    with right:
        event_time = optional_column(
            "Time of the event",
            times,
            before.event_time if before else likely_event_time(times),
            f"onset-{key}",
            none="(not in the table)",
        )
    if not event_time:
        st.caption(
            "If the outcome changes within an id, only the rows before the first with the event count. If it never "
            "does, every score counts, so remove any that were taken after the event."
        )
    return Ids(column, True, time, event_time)


def _random_split(key: str, before: Split) -> Split:
    return Split(
        st.slider("Keep hidden for a test (%)", 0, 50, round(100 * before.test_share), 5, **kept(f"share-{key}")) / 100
    )


def _own_split(chosen: ChosenTable, column: str, before: Split) -> Split:
    roles, options = {}, list(_ROLES)
    for label, count in label_counts(chosen.table.frame[column], purpose="a split").items():
        guess = before.roles.get(label) if before.column == column else likely_role(label)
        roles[label] = st.selectbox(
            f"{plain(quoted(label))} ({count:,})",
            options,
            options.index(guess),
            _ROLES.__getitem__,
            **kept(f"role-{chosen.source}-{column}-{label}"),
        )
    return Split(column=column, roles={label: role for label, role in roles.items() if role is not None})
