"""Forms: which one stands in place of a page's results, its number boxes, and the button that ends it."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import streamlit as st

from engine.errors import InputError
from engine.tables import as_labels, typed_number, unit_in_name, written
from pages.parts import drafts
from pages.parts.choices import tied
from pages.parts.display import plain

_DOUBLE_CLICK_SECONDS = 3
_WIDTH = 200


def open_on(page: str) -> str | None:
    """The open form's name. It is in the address, so a reload comes back to it."""
    return st.query_params.get("form") if page == drafts.page() else None


def show(page: str, form: str = "new") -> None:
    st.query_params["form"] = form
    st.session_state["scroll_to_top"] = True


def openings() -> int:
    """Count the closed forms, for the keys of one that must start from what is stored and not from a draft."""
    return drafts.value("openings", 0)


def close() -> None:
    if st.query_params.pop("form", None):
        drafts.keep("openings", openings() + 1)
    st.session_state["scroll_to_top"] = True


def note_mistyped(key: str, text: str) -> None:
    st.session_state.setdefault("mistyped", {})[key] = text


def has_mistyped() -> bool:
    # A dialog runs again without the page, so a box that was noted may have been corrected since.
    return any(st.session_state.get(key) == text for key, text in st.session_state.get("mistyped", {}).items())


def forget_mistyped() -> None:
    st.session_state.pop("mistyped", None)


def _note_press(label: str) -> None:
    last, when = st.session_state.get("answered", ("", 0))
    if last != label or time.monotonic() - when > _DOUBLE_CLICK_SECONDS:
        st.session_state["pressed"] = label


def report_lost_press() -> None:
    """Call it after the page. If another window has changed things, the pressed button may not be drawn again."""
    if label := st.session_state.pop("pressed", None):
        st.toast(
            f"**“{label}” did nothing,** because another window had just changed this. Check what is shown now.",
            icon=":material/error:",
            duration="infinite",
        )


def submit(label: str, *, in_form: bool = False, **options: Any) -> bool:
    """Draw the button that acts on the boxes above it. A press does not count while one of them is mistyped.

    Pass `in_form` inside `st.form`. Other options are those of `st.button`, but for `on_click`.
    """
    if not (st.form_submit_button if in_form else st.button)(label, on_click=_note_press, args=(label,), **options):
        return False
    st.session_state.pop("pressed", None)
    st.session_state["answered"] = label, time.monotonic()
    if has_mistyped():
        st.error("Nothing was done, because a number above could not be read. Correct it, then press again.")
        return False
    return True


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
            note_mistyped(options["key"], text)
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


def ask_case(
    like: Mapping[str, pd.Series],
    key: str,
    first: pd.Series | None = None,
    units: Mapping[str, str] | None = None,
    *,
    takes_new_levels: bool = False,
) -> dict[str, object]:
    """A box for each column of `like`. An empty or mistyped one gives None, so end with `forms.submit`."""
    case: dict[str, object] = {}
    for name, column in like.items():
        value = None if first is None or pd.isna(first[name]) else first[name]
        unit = (units or {}).get(name, "")
        label = with_unit(plain(name), unit)
        common: dict[str, Any] = {"key": f"{key}-{name}", "width": _WIDTH}
        if column.dtype.kind in "iuf":
            number = None if value is None else float(value)
            case[name] = number_box(label, number, unit=unit, **common)
        elif column.dtype.kind == "M":
            day = st.date_input(label, value, pd.Timestamp.min.ceil("D"), pd.Timestamp.max.floor("D"), **common)
            case[name] = None if day is None else pd.Timestamp(day)
        else:
            levels = list(as_labels(column).categories)
            # Without an index, the box can be cleared.
            st.session_state.setdefault(common["key"], value if value in levels else None)
            case[name] = st.selectbox(
                label, levels, None, placeholder="(blank)", accept_new_options=takes_new_levels, **common
            )
    return case
