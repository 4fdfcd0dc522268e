"""What the page's address says is open. It holds ids, so it outlives a renaming and never opens a newer thing."""

from collections.abc import Mapping

import streamlit as st


def lasting_parameter(name: str) -> str:
    """A parameter that every page keeps, which Streamlit does only for a widget's. Set it in the session state."""
    with st.container(key=f"unseen-{name}"):
        return st.text_input(name, key=name, bind="query-params")


def chosen(key: str, titles: Mapping[str, str], default: str) -> str:
    """The id of the thing that the page is about, among `titles` by id.

    `st.session_state[key]` asks for one by id or title, or with None for the default. Otherwise the address decides,
    and after a visit to another page the last choice does.
    """
    last = st.session_state.setdefault("chosen_ids", {})
    is_asked = key in st.session_state
    wanted = st.session_state.pop(key) if is_asked else st.query_params.get(key, last.get(key))
    if wanted not in titles:
        by_title = {title: id_ for id_, title in titles.items()}
        if wanted and wanted not in by_title and not is_asked:
            st.toast("What this page showed has been deleted or replaced, so it shows another.", duration="long")
        wanted = by_title.get(wanted, default)
    last[key] = wanted
    if st.query_params.get(key) != wanted:
        st.query_params[key] = wanted
    return wanted


def forget_choices() -> None:
    for key in st.session_state.pop("chosen_ids", {}):
        st.query_params.pop(key, None)
