"""The box into which a number is typed. Streamlit's own drops a comma, which turns 1,4 into 14."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from engine.errors import InputError
from engine.tables._new_rows import unit_in_name
from engine.tables._typed import typed_number, written
from pages.parts import forms
from pages.parts.choices import tied
from pages.parts.text import plain


def number_box(
    label: str,
    value: float | None = None,
    *,
    key: str,
    unit: str = "",
    low: float | None = None,
    high: float | None = None,
    whole: bool = False,
    required: bool = False,
    save: Callable[[Any], object] | None = None,
    width: Any = "stretch",
    **options: Any,
) -> float | None:
    """Draw the box, and return its number. That is None if it is blank or mistyped, and an int if it is `whole`.

    A mistyped box says why, and `forms.submit` refuses until it is corrected. `label` is Markdown, and gains the unit.
    With `save`, the box shows the stored `value` and saves each good change; a mistyped one leaves the value in force.
    Other options are those of `st.text_input`.
    """

    def read(text: str) -> float | None:
        return _checked(typed_number(text, unit), low, high, whole=whole, required=required)

    def change(text: str) -> None:
        try:
            number = read(text)
        except InputError as error:  # a callback would draw it above the title
            st.session_state[f"refused-{key}"] = str(error)
        else:
            if save:
                save(number)

    with st.container(width=width, gap="xxsmall"):
        options |= tied(key, written(value), change) if save else {"key": key}
        text = st.text_input(with_unit(label, unit), written(value), autocomplete="off", **options)
        if save:
            if problem := st.session_state.pop(f"refused-{key}", None):
                st.toast(f"Not saved. {plain(problem)}", duration="long")  # such a box is too narrow for a message
            return value
        try:
            return read(text)
        except InputError as error:
            st.error(plain(error))
            forms.note_mistyped(options["key"], text)
            return None


def with_unit(label: str, unit: str) -> str:
    """Add the unit to a Markdown label, unless the label states it already."""
    return f"{label} ({plain(unit)})" if unit and not unit_in_name(unit, label.replace("\\", "")) else label


def _checked(number: float | None, low: float | None, high: float | None, *, whole: bool, required: bool) -> Any:
    if number is None:
        if required:
            raise InputError("Type a number here.")
        return None
    if whole and not number.is_integer():
        raise InputError(f"{written(number)} is not a whole number. Type one without decimals.")
    if low is not None and number < low:
        raise InputError(f"{written(number)} is too low. Type {written(low)} or more.")
    if high is not None and number > high:
        raise InputError(f"{written(number)} is too high. Type {written(high)} or less.")
    return int(number) if whole else number
