"""Who must sign in, whose browser a request comes from, and which sessions a browser has opened."""

import asyncio
import hashlib
import ipaddress
import os
import platform
import re
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil
import streamlit as st
from starlette.requests import HTTPConnection
from starlette.types import Send
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from engine.errors import StorageError
from engine.storage import Passes
from engine.system import is_loopback
from pages.parts.access import downloads
from pages.parts.connection import database

Endpoint = tuple[str, int]
_SOCKET_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
_ESTABLISHED = "01"  # a closed socket lingers in the table under root's name
COOKIE = "weighpoint_browser"
BY_SECRET = "the secret"
LOGIN_HEADER = "x-weighpoint-needs-login"  # how the door tells a page's script what it found
_PROXY_HEADERS = ("x-forwarded-for", "forwarded", "x-real-ip")
_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that look alike
_PAUSE_SECONDS = 1
_ADMITTED: dict[str, str] = {}  # each session's browser
_SOCKETS: dict[Send, str | None] = {}


def is_another_account(client: Endpoint, server: Endpoint) -> bool:
    """Whether the system tells who holds the client's end, and does not name this account."""
    ends = _unmapped(*client), _unmapped(*server)
    if sys.platform == "linux":
        return _is_anothers_socket(ends)
    return not _is_held_by_own_process(ends)


def _is_anothers_socket(ends: tuple[Endpoint, Endpoint]) -> bool:
    users = _socket_users()
    if ends not in users:  # the table changes while it is read, so one reading can miss a row
        users |= _socket_users()
    user = users.get(ends)
    if user in (0, None) and "microsoft" in platform.release().lower():
        return False  # WSL relays the connections of every Windows account alike
    return bool(users) and user != os.geteuid()  # some sandboxes list no socket at all


def _socket_users() -> dict[tuple[Endpoint, Endpoint], int]:
    """The user id of each open TCP connection, by its local and its remote end."""
    users = {}
    for table in _SOCKET_TABLES:
        with suppress(OSError):
            for row in table.read_text(encoding="ascii").splitlines()[1:]:
                _, local, remote, state, _, _, _, user, *_ = row.split()
                if state == _ESTABLISHED:
                    users[_decoded(local), _decoded(remote)] = int(user)
    return users


def _decoded(endpoint: str) -> Endpoint:
    """The kernel writes an address as 32-bit words, in hexadecimal and in the machine's byte order."""
    host, port = endpoint.split(":")
    words = (int(host[start : start + 8], 16).to_bytes(4, sys.byteorder) for start in range(0, len(host), 8))
    return _unmapped(b"".join(words), int(port, 16))


def _unmapped(host: str | bytes, port: int) -> Endpoint:
    address = ipaddress.ip_address(host)
    return str(getattr(address, "ipv4_mapped", None) or address), port


def _is_held_by_own_process(ends: tuple[Endpoint, Endpoint]) -> bool:
    """macOS and Windows show an account the sockets of its own processes."""
    account = psutil.Process().username()
    for process in psutil.process_iter(["username"]):
        if process.info["username"] == account:
            with suppress(psutil.Error):
                held = process.net_connections("tcp")
                if any(each.raddr and (_unmapped(*each.laddr), _unmapped(*each.raddr)) == ends for each in held):
                    return True
    return False


def public_url() -> str:
    return os.environ.get("WEIGHPOINT_PUBLIC_URL", "")


def listening_on() -> str:
    return st.get_option("server.address") or "0.0.0.0"


def allowed_emails() -> set[str]:
    """List the facilitators' addresses. With any, facilitators sign in by OpenID Connect, and there is no secret."""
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


def pass_holder(browser: str | None) -> str | None:
    """Give the address of a browser's valid pass, or BY_SECRET, or None."""
    holder = None if browser is None else Passes(database()).holder(browser)
    return holder if holder in (allowed_emails() or {BY_SECRET}) else None


def may_pass(request: HTTPConnection, browser: str | None) -> bool:
    """Whether a request is a facilitator's, and for a download, that of the account that asked for it."""
    try:
        if not needs_login(request):
            return True
        holder = pass_holder(browser)
        return holder == BY_SECRET or (
            holder is not None and downloads.may_fetch(request.scope["path"], holder, database())
        )
    except StorageError:
        return False


def note(browser: str | None) -> None:
    """Note which browser let the running session in, or None if it has been shown nothing of a facilitator's."""
    if (context := get_script_run_ctx()) is None:
        return
    if browser:
        _ADMITTED[context.session_id] = browser
    else:
        _ADMITTED.pop(context.session_id, None)


@contextmanager
def open_socket(send: Send, browser: str | None) -> Iterator[None]:
    _SOCKETS[send] = browser
    try:
        yield
    finally:
        del _SOCKETS[send]


async def watch() -> None:
    while True:
        await asyncio.sleep(_PAUSE_SECONDS)
        for browser in set(_ADMITTED.copy().values()):
            with suppress(StorageError):  # nothing can be changed then either
                if not await asyncio.to_thread(pass_holder, browser):
                    await _end(browser)


async def _end(browser: str) -> None:
    if not (sessions := [session for session, own in _ADMITTED.copy().items() if own == browser]):
        return
    for session in sessions:
        _ADMITTED.pop(session, None)
        runtime.get_instance().close_session(session)
    for send in [send for send, own in _SOCKETS.items() if own == browser]:
        with suppress(RuntimeError, OSError):  # it has closed already
            await send({"type": "websocket.close"})  # the page connects again, and is asked to sign in
