"""Forms: widgets whose choices last, number boxes that read a decimal comma, and the button that ends a form."""

import time
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from engine.errors import InputError
from engine.tables import as_labels, typed_number, unit_in_name, written
from engine.wording import distinct_names
from pages.parts import drafts
from pages.parts.display import plain

T = TypeVar("T", bound=Hashable)
_DOUBLE_CLICK_SECONDS = 3
_WIDTH = 200


def lasting_multiselect(
    label: str,
    offered: Sequence[T],
    *,
    key: str,
    default: Sequence[T] = (),
    format_func: Callable[[T], str] = str,
    **options: Any,
) -> list[T]:
    """What the user added or removed is kept under `key`, and applied to whatever is offered later."""
    wishes: dict[T, bool] = dict(drafts.value(f"wishes-{key}", {}))
    wanted = dict.fromkeys(default, True) | wishes
    picks = [item for item, is_wanted in wanted.items() if is_wanted and item in offered]
    # The browser sends back an option's text, so another text needs another widget.
    widget = f"{key}-{drafts.current_id()}-{hash((tuple(map(format_func, offered)), tuple(default)))}"

    def note_change() -> None:
        now = st.session_state[widget]
        for item in [*(item for item in picks if item not in now), *(item for item in now if item not in picks)]:
            wishes.pop(item, None)
            wishes[item] = item in now
        for item in withdrawn(key, offered):
            del wishes[item]
        drafts.keep(f"wishes-{key}", wishes)

    return st.multiselect(label, offered, picks, format_func, key=widget, on_change=note_change, **options)


def has_picks(key: str) -> bool:
    """Whether a `lasting_multiselect` has a choice in force, so that the fold around it should stay open."""
    wishes: dict[object, bool] = drafts.value(f"wishes-{key}", {})
    return any(wishes.values())


def withdrawn(key: str, offered: Sequence[T]) -> list[T]:
    """Picks that are no longer on offer. The user's next change clears them."""
    wishes: dict[T, bool] = drafts.value(f"wishes-{key}", {})
    return [item for item, is_wanted in wishes.items() if is_wanted and item not in offered]


def tied(name: str, value: object, save: Callable[[Any], object]) -> dict[str, Any]:
    """The key and callback of a widget that shows a stored value.

    When something else changes the value, the widget gets a new key, so the browser cannot send the old one back.
    """
    renewals = st.session_state.setdefault("renewals", Counter())
    renewals[name] += st.session_state.get(f"{name}-{renewals[name]}", value) != value
    key = f"{name}-{renewals[name]}"
    return {"key": key, "on_change": lambda: save(st.session_state[key])}


def optional_column(
    label: str, columns: list[str], default: str | None, key: str, *, none: str = "(none)"
) -> str | None:
    index = columns.index(default) + 1 if default in columns else 0
    return st.selectbox(
        label, [None, *columns], index, lambda name: none if name is None else name, **kept(f"{key}-{default}")
    )


def bound_choice(label: str, titles: Mapping[str, str], default: str, *, key: str, width: int) -> str:
    """Pick what the page is about, among `titles` by id. Returns the id, which `address.chosen` keeps."""
    current = drafts.chosen_in_address(key, titles, default)
    ids = dict(zip(distinct_names(titles.values()), titles, strict=True))
    position = list(titles).index(current)
    tie = tied(f"picker-{key}", list(ids)[position], lambda title: st.session_state.update({key: ids[title]}))
    st.selectbox(label, list(ids), position, label_visibility="collapsed", width=width, **tie)
    return current


def kept(key: str) -> dict[str, Any]:
    """Give the keywords that make a widget's value outlive being hidden and a reload, within its study."""
    return {"key": drafts.widget_key(key), "persist_state": "session"}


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
