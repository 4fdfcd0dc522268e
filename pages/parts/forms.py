"""Which form, if any, stands in place of a page's results, and the button that ends a form."""

import time
from typing import Any

import streamlit as st

from pages.parts import drafts

_DOUBLE_CLICK_SECONDS = 3


def open_on(page: str) -> str | None:
    """The open form's name. It is in the address, so a reload comes back to it."""
    return st.query_params.get("form") if page == drafts.page() else None


def show(page: str, form: str = "new") -> None:
    st.query_params["form"] = form
    st.session_state["scroll_to_top"] = True


def openings() -> int:
    """For the keys of a form that must start from what is stored, and not from a draft that was abandoned."""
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
