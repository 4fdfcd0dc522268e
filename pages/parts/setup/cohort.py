"""Defining the cohort: keeping rows, merging levels, banding a number and deriving a column."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date

import streamlit as st

from engine.analyses.guesses import label_columns, number_columns
from engine.errors import InputError
from engine.tables import (
    Bands,
    Codebook,
    Comparison,
    Derived,
    Keep,
    Merge,
    Operation,
    Step,
    Table,
    label_counts,
    shown,
    typed_numbers,
)
from engine.text.cohort import step_text
from engine.wording import counted
from pages.parts import drafts, forms
from pages.parts.display import explained, plain
from pages.parts.drafts import remembered
from pages.parts.forms import kept, number_box
from pages.parts.tables.labels import draw_labels
from pages.parts.tables.reading import ChosenTable

_MOST_STEPS = 40
_OPERATIONS: dict[Operation, str] = {
    "complement": "1 − x",
    "difference": "A difference, of dates or numbers",
    "ratio": "A ratio",
}
_ORDERED_TESTS: list[Comparison] = ["at least", "above", "at most", "under"]
_LABEL_TESTS: list[Comparison] = ["one of", "not one of"]


def draw_cohort(chosen: ChosenTable, earlier: Sequence[Step]) -> ChosenTable:
    """Let the user add steps and labels to a table, at first the `earlier` ones, and give what they make of it."""
    key, typed = f"cohort-{chosen.source}", Codebook()
    if earlier and isinstance(last := earlier[-1], Codebook):
        earlier, typed = earlier[:-1], last
    steps: tuple[Step, ...] = drafts.value(key, tuple(earlier))
    with st.expander("Cohort: keep rows, merge levels, band or derive a column", expanded=bool(steps)):
        table, problem = remembered("cohort", (chosen.identity, steps), lambda: _taken(chosen.table, steps))
        removed = table.removed[len(chosen.table.steps) :]
        for number, step in enumerate(steps):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(
                    plain(f"{number + 1}. {step_text(step, removed[number] if number < len(removed) else None)}"),
                    width="stretch",
                )
                remaining = steps[:number] + steps[number + 1 :]
                st.button(
                    "Remove",
                    key=f"{key}-remove-{number}-{hash(repr(steps))}",
                    type="tertiary",
                    on_click=drafts.keep,
                    args=(key, remaining),
                )
        if steps and not problem:
            st.markdown(f"**The cohort has {counted(len(table.frame), 'row')}.**")
        if not problem and len(steps) < _MOST_STEPS and (new := _new_step(table, f"{key}-{hash(repr(steps))}")):
            drafts.keep(key, (*steps, new))
            st.rerun()
    if problem:
        raise InputError(problem)
    identity = f"{chosen.identity}-{hash(repr(steps))}" if steps else chosen.identity
    return draw_labels(replace(chosen, table=table, identity=identity), typed)


def _taken(table: Table, steps: Sequence[Step]) -> tuple[Table, str]:
    """Take the steps up to one that fails, as it may after an earlier one is removed, and say why it does."""
    for number, step in enumerate(steps, 1):
        try:
            table = table.with_step(step)
        except InputError as error:
            return table, f"Step {number} of the cohort cannot be taken. {error}"
    return table, ""


def _new_step(table: Table, key: str) -> Step | None:
    """Ask for one more step, and give it once it has been added and found to work."""
    kinds = {"Keep rows": _keep, "Merge levels": _merge, "Band a number": _bands, "Derive a column": _derived}
    if (kind := st.segmented_control("Add a step", list(kinds), **kept(f"{key}-kind"))) is None:
        return None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        make = kinds[kind](table, f"{key}-{kind}")
    if make and forms.submit("Add the step", key=f"{key}-add"):
        with explained():
            table.with_step(step := make())
            return step
    return None


def _column(label: str, names: list[str], key: str) -> str | None:
    return st.selectbox(label, names, None, width=260, **kept(f"{key}-{label}"))


def _keep(table: Table, key: str) -> Callable[[], Step] | None:
    if (name := _column("Keep the rows where", list(table.frame), key)) is None:
        return None
    column, key = table.frame[name], f"{key}-{name}"
    tests: list[Comparison] = [
        *(_LABEL_TESTS if name in label_columns(table) else []),
        *(_ORDERED_TESTS if table.kinds[name] in ("number", "date") else []),
        "not blank",
    ]
    test = st.selectbox("Is", tests, width=160, **kept(f"{key}-test"))
    if test in _LABEL_TESTS:
        labels = st.multiselect(
            "These", list(label_counts(column, purpose="a filter")), width=380, **kept(f"{key}-labels")
        )
        return lambda: Keep(name, test, labels=tuple(labels))
    if test not in _ORDERED_TESTS:
        return lambda: Keep(name, test)
    if table.kinds[name] == "date":
        day = st.date_input("This day", None, date(1900, 1, 1), date(2200, 1, 1), width=180, **kept(f"{key}-day"))
        return lambda: Keep(name, test, day=day.isoformat() if day else None)
    hint = f"{shown(column.min())} to {shown(column.max())}"
    value = number_box(
        "This number", unit=table.units.get(name, ""), placeholder=hint, width=220, **kept(f"{key}-value")
    )
    return lambda: Keep(name, test, value)


def _merge(table: Table, key: str) -> Callable[[], Step] | None:
    if (name := _column("In", label_columns(table), key)) is None:
        return None
    levels = st.multiselect(
        "Merge these", list(label_counts(table.frame[name], purpose="merged")), width=380, **kept(f"{key}-{name}")
    )
    into = st.text_input("Into", max_chars=100, width=220, **kept(f"{key}-into")).strip()
    return lambda: Merge(name, dict.fromkeys(levels, into))


def _bands(table: Table, key: str) -> Callable[[], Step] | None:
    if (name := _column("Cut", number_columns(table), key)) is None:
        return None
    cuts = st.text_input("At", placeholder="45; 65; 80", width=200, **kept(f"{key}-cuts"))
    new = st.text_input("New column", f"{name} band", max_chars=70, width=260, **kept(f"{key}-{name}"))
    return lambda: Bands(new.strip(), name, tuple(sorted(set(typed_numbers(cuts)))))


def _derived(table: Table, key: str) -> Callable[[], Step] | None:
    operation = st.selectbox(
        "Work out", list(_OPERATIONS), format_func=_OPERATIONS.__getitem__, width=280, **kept(f"{key}-operation")
    )
    kinds = ("number", "date") if operation == "difference" else ("number",)
    names, key = [name for name, kind in table.kinds.items() if kind in kinds], f"{key}-{operation}"
    first = _column("Of", names, key)
    second = (
        "" if operation == "complement" else _column("Less" if operation == "difference" else "Divided by", names, key)
    )
    if first is None or second is None:
        return None
    usual = {"complement": f"1 − {first}", "ratio": f"{first} / {second}"}.get(operation, f"{first} − {second}")
    usual = "Follow-up time" if table.kinds[first] == "date" else usual
    new = st.text_input("New column", usual, max_chars=150, width=260, **kept(f"{key}-{usual}"))
    return lambda: Derived(new.strip(), operation, first, second)
