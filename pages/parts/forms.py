"""Which form, if any, stands in place of a page's results."""

import streamlit as st

NONE_OPEN: dict[str, object] = {"open_form": None}


def open_on(page: str) -> str | None:
    own_page, form = st.session_state.get("open_form") or (None, None)
    return form if own_page == page else None


def show(page: str, form: str = "new") -> None:
    st.session_state.update(open_form=(page, form), scroll_to_top=True, openings=openings() + 1)


def openings() -> int:
    """For the keys of a form that must start from what is stored, and not from a draft that was abandoned."""
    return st.session_state.get("openings", 0)


def close() -> None:
    st.session_state.update(NONE_OPEN, scroll_to_top=True)
