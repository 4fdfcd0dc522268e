"""Ending the open pages of a facilitator who is no longer signed in.

A page's callbacks, dialogs and fragments run without the gate in app.py, so the gate alone would leave them working.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from starlette.types import Send
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from engine.errors import StorageError
from pages.parts.access import rules

_PAUSE_SECONDS = 1
_ADMITTED: dict[str, str] = {}  # each session's browser
_SOCKETS: dict[Send, str | None] = {}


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
                if not await asyncio.to_thread(rules.has_pass, browser):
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
