"""When a login is needed, and what satisfies it."""

import hashlib
import os
import re
import secrets
from functools import cache

import streamlit as st

from engine._addresses import is_loopback
from engine.study._passes import pass_holder
from pages.parts.studies import database

COOKIE = "weighpoint_browser"
BY_SECRET = "the secret"
_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that look alike


def public_url() -> str:
    return os.environ.get("WEIGHPOINT_PUBLIC_URL", "")


def listening_on() -> str:
    return st.get_option("server.address") or "0.0.0.0"


def allowed_emails() -> set[str]:
    """With any, facilitators sign in by OpenID Connect, and there is no secret."""
    return set(os.environ.get("WEIGHPOINT_ALLOW", "").casefold().replace(",", " ").split())


def needs_login(client: str | None = None) -> bool:
    """The `client` counts too, in case another server runs the app on an address that Streamlit does not know of."""
    is_local = is_loopback(listening_on()) and is_loopback(client or "localhost")
    return bool(not is_local or public_url() or allowed_emails())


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
