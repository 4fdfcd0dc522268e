"""The database that all windows share, and whose window is using it."""

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from engine.storage import Database


def acting_name() -> str:
    """Name the person whose window is running this code. Outside any window, as for a participant, it is nobody."""
    return st.session_state.get("acting_name", "") if get_script_run_ctx(suppress_warning=True) else ""


def signed_in_account() -> str:
    """Give the address that the running window has signed in with, or "" where people do not sign in as themselves."""
    return st.session_state.get("account", "") if get_script_run_ctx(suppress_warning=True) else ""


@st.cache_resource(show_spinner=False)
def database() -> Database:
    return Database(who=acting_name, account=signed_in_account)
