"""The sign-in form, with its limit on guesses."""

import math
import threading
import time
import uuid
from collections.abc import Callable

import streamlit as st
from streamlit import config

from engine.storage import Passes
from engine.wording import counted
from pages.parts.access import identity, rules
from pages.parts.connection import database
from pages.parts.display import explained, plain

_LONGEST_WAIT = 60
_FORGOTTEN_AFTER = 900
NO_COOKIE = "This browser did not keep Weighpoint's cookie, which is how it knows you. Allow cookies here, then reload."


class Guesses:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._waits: dict[str, tuple[float, float]] = {}  # by address: the latest wait, and when it ends

    def claim(self, address: str) -> float:
        """The seconds left to wait. If none, a guess may be made, and the next wait is twice as long."""
        with self._lock:
            now = self._clock()
            self._waits = {each: own for each, own in self._waits.items() if now < own[1] + _FORGOTTEN_AFTER}
            wait, end = self._waits.get(address, (0.5, now))
            if now < end:
                return end - now
            wait = min(2 * wait, _LONGEST_WAIT)
            self._waits[address] = wait, now + wait
            return 0

    def forget(self, address: str) -> None:
        with self._lock:
            self._waits.pop(address, None)


_GUESSES = Guesses()


def browser() -> str | None:
    return rules.browser_of(st.context.cookies.get(rules.COOKIE))


def has_login() -> bool:
    """Whether this visitor has to sign in, as the door found when the page connected."""
    if config.get_option("global.appTest"):  # Streamlit's AppTest has no connection
        return rules.everyone_signs_in()
    # A script can outlive its connection, and then sees no headers.
    if finding := st.context.headers.get(rules.LOGIN_HEADER):
        st.session_state["has_login"] = finding != "no"
    return st.session_state.get("has_login", True)


def visitor_key() -> str:
    """A stable key for whose browser this is, by which drafts are kept apart.

    The owner on loopback has one key in every browser, and so has each address that signs in by OpenID Connect.
    The secret names nobody, so there each browser has its own.
    """
    if not has_login():
        return "owner"
    if email := identity.verified_email():
        return f"email:{email}"
    if own := browser():
        st.session_state["visitor_key"] = f"browser:{own}"
    return st.session_state.setdefault("visitor_key", f"tab:{uuid.uuid4()}")


def admit() -> bool:
    if not has_login():
        return True
    email, own = identity.verified_email(), browser()
    # Once, or a second window would undo a sign-out. Downloads and open pages are judged by the pass alone.
    if own and email in rules.allowed_emails() and not st.session_state.get("has_had_a_pass"):
        Passes(database()).issue(own, email)
        st.session_state["has_had_a_pass"] = True
    is_admitted = (holder := rules.pass_holder(own)) is not None
    st.session_state["account"] = holder if rules.allowed_emails() and holder else ""
    rules.note(own if is_admitted else None)
    return is_admitted


def draw_sign_in() -> None:
    with st.container(key="narrow"):
        st.title("Weighpoint")
        if rules.everyone_signs_in():
            st.markdown("**Here for a workshop?** Scan its QR code, or open the link that the facilitator gave you.")
        else:
            st.markdown(
                "**These studies belong to the account that started Weighpoint.** For studies of your own, start it "
                "yourself and open the address that it prints."
            )
        st.header("Facilitators sign in here")
        if (own := browser()) is None:
            st.error(NO_COOKIE)
        elif rules.allowed_emails():
            _by_provider()
        else:
            with explained():
                _by_secret(own)


def _by_secret(own: str) -> None:
    rules.secret()
    with st.form("sign-in", border=False):
        name = identity.name_box()
        typed = st.text_input("The secret", type="password", max_chars=200, autocomplete="current-password")
        st.caption(f"It is in the window where Weighpoint was started. You stay signed in for {Passes.HOURS} hours.")
        if not st.form_submit_button("Sign in", type="primary"):
            return
    address = st.context.ip_address or "localhost"
    identity.keep(name)
    if wait := _GUESSES.claim(address):
        st.error(f"That was too soon after a wrong secret. Wait {counted(math.ceil(wait), 'second')}, then try again.")
    elif not rules.is_secret(typed):
        st.error("That is not the secret. Unless you have set your own, it changes each time Weighpoint starts.")
    else:
        _GUESSES.forget(address)
        Passes(database()).issue(own, rules.BY_SECRET)
        st.rerun()


def _by_provider() -> None:
    if "is_logged_in" not in st.user:
        st.error(
            "No OpenID Connect provider is set up. Add an [auth] section to .streamlit/secrets.toml, then start again."
        )
    elif st.user.is_logged_in and identity.verified_email() not in rules.allowed_emails():
        st.error(
            f"{plain(st.user.get('email') or 'Your account')} is not an allowed and verified address. Use another, or "
            "ask whoever runs this server to add it."
        )
        st.button("Sign out", on_click=st.logout)
    else:
        st.button("Sign in", type="primary", on_click=st.login)


def draw_sign_out(*, everywhere: bool = False) -> None:
    if not has_login():
        return
    with st.container(horizontal=True):
        st.button("Sign out", on_click=_sign_out, args=(browser(),))
        if everywhere and not rules.allowed_emails():
            st.button("Sign out every browser", on_click=_sign_out, args=(None,), type="tertiary")


def _sign_out(own: str | None) -> None:
    rules.note(None)
    Passes(database()).withdraw(own)
    if rules.allowed_emails():
        st.logout()
