"""Who is at this browser, for the audit trail: the signed-in person, or a name that is asked once."""

import getpass
import json
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote

import streamlit as st

from engine.checks import checked_name
from engine.errors import InputError
from engine.wording import shortened
from pages.parts.display import explained, plain

_COOKIE = "weighpoint_name"
_LONGEST = 80


def verified_email() -> str:
    user = st.user.to_dict()
    is_verified = user.get("is_logged_in") and str(user.get("email_verified", True)).lower() == "true"
    return str(user.get("email", "")).casefold() if is_verified else ""


def given_name() -> str:
    """The signed-in address, or the name that was typed in this browser, or ""."""
    cookie = st.context.cookies.get(_COOKIE)
    remembered = unquote(cookie).replace("\0", "")[:_LONGEST] if isinstance(cookie, str) else ""
    return verified_email() or st.session_state.get("typed_name") or remembered


def note(*, is_owner: bool) -> None:
    """Settle the name for this run. Until one is given, the owner of the computer goes by their account's."""
    name = given_name()
    if is_owner and not name:
        with suppress(OSError, KeyError):  # an account without a name, as in some containers
            name = f"{getpass.getuser()} (computer account)"
    st.session_state["acting_name"] = name


def keeping_script() -> str:
    """The script that makes the browser remember a name that was typed in this window."""
    if not (name := st.session_state.get("typed_name")):
        return ""
    return f"document.cookie = {json.dumps(f'{_COOKIE}={quote(name)}; Max-Age=31536000; Path=/; SameSite=Lax')};"


def name_box(**options: Any) -> str:
    about = "The audit trail gives this name for what is done in this browser. It is not checked."
    return st.text_input("Your name", given_name(), _LONGEST, help=about, autocomplete="name", **options)


def keep(name: str) -> None:
    if not name.replace("\0", "").strip():
        raise InputError("Type your name, so that the audit trail can say who did what.")
    st.session_state["typed_name"] = st.session_state["acting_name"] = checked_name("person", name)


def draw_form(key: str) -> None:
    with st.form(f"name-{key}", border=False), explained():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = name_box(width=280)
            is_sent = st.form_submit_button("Use this name", type="primary")
        if is_sent:
            keep(name)
            st.rerun()


def is_named() -> bool:
    """Whether this browser has a name. If not, it asks for one."""
    if not given_name():
        st.markdown("A trial records who did what. Give your name once, and this browser remembers it.")
        draw_form("first")
    return bool(given_name())


def draw_menu() -> None:
    if verified_email():
        st.caption(f"You are recorded as {plain(verified_email())}.", width="content")
        return
    with st.popover(plain(shortened(given_name(), 24) or "Your name"), icon=":material/person:", type="tertiary"):
        draw_form("menu")
