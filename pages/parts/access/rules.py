"""When a login is needed, and what satisfies it."""

import hashlib
import os
import re
import secrets
from functools import cache

import streamlit as st
from starlette.requests import HTTPConnection

from engine._addresses import is_loopback
from engine.study._passes import pass_holder
from pages.parts.access.accounts import is_another_account
from pages.parts.studies import database

COOKIE = "weighpoint_browser"
BY_SECRET = "the secret"
LOGIN_HEADER = "x-weighpoint-needs-login"  # how the door tells a page's script what it found
_PROXY_HEADERS = ("x-forwarded-for", "forwarded", "x-real-ip")
_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that look alike


def public_url() -> str:
    return os.environ.get("WEIGHPOINT_PUBLIC_URL", "")


def listening_on() -> str:
    return st.get_option("server.address") or "0.0.0.0"


def allowed_emails() -> set[str]:
    """With any, facilitators sign in by OpenID Connect, and there is no secret."""
    return set(os.environ.get("WEIGHPOINT_ALLOW", "").casefold().replace(",", " ").split())


def everyone_signs_in() -> bool:
    """Whether the app was started for a network, where even its owner needs a login."""
    return bool(not is_loopback(listening_on()) or public_url() or allowed_emails())


def needs_login(request: HTTPConnection) -> bool:
    """Whether this is anything but the owner's own, direct connection to an app on loopback."""
    client, server = request.scope.get("client"), request.scope.get("server")
    # The web server takes the client's address and port from X-Forwarded-For, which any local account can write.
    if everyone_signs_in() or not client or not server or any(name in request.headers for name in _PROXY_HEADERS):
        return True
    # The client's address counts too, since another server may run the app where Streamlit does not know of it.
    return not is_loopback(client[0]) or is_another_account(client, server)


@cache
def secret() -> str:
    if own := os.environ.get("WEIGHPOINT_SECRET", "").strip():
        print("\n  Facilitators sign in with the secret in WEIGHPOINT_SECRET.\n", flush=True)
        return own
    made = "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(4))
    print(f"\n  The facilitator's secret: {made}\n  It opens every study, so keep it off the projector.\n", flush=True)
    return made


def is_secret(typed: str) -> bool:
    given, wanted = typed.strip(), secret()
    if not os.environ.get("WEIGHPOINT_SECRET", "").strip():  # ours may be typed in capitals, or without its dashes
        given, wanted = (re.sub(r"[\s-]", "", each).lower() for each in (given, wanted))
    return secrets.compare_digest(given.encode(), wanted.encode())


def new_cookie() -> str:
    return secrets.token_hex(32)


def browser_of(cookie: str | None) -> str | None:
    """What stands for a browser in the database, which never holds the cookie itself."""
    return hashlib.sha256(cookie.encode()).hexdigest() if cookie and re.fullmatch("[0-9a-f]{64}", cookie) else None


def has_pass(browser: str | None) -> bool:
    return browser is not None and pass_holder(database(), browser) in (allowed_emails() or {BY_SECRET})
