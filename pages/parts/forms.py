"""Which form, if any, stands in place of a page's results."""

import streamlit as st

NONE_OPEN: dict[str, object] = {"open_form": None}


def open_on(page: str) -> str | None:
    own_page, form = st.session_state.get("open_form") or (None, None)
    return form if own_page == page else None


def show(page: str, form: str = "new") -> None:
    st.session_state.update(open_form=(page, form), scroll_to_top=True)


def close() -> None:
    st.session_state.update(NONE_OPEN, scroll_to_top=True)
