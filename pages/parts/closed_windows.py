"""Giving back the memory of windows that have been closed.

Streamlit keeps such a window's uploads and results until another one closes, and Python until its next full collection.
"""

import asyncio
import gc
import time

from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

GRACE_SECONDS = 100  # for a lost connection to come back; Streamlit itself waits 120
_PAUSE_SECONDS = 5
_LAST_SEEN: dict[str, float] = {}  # by session


def note_window() -> None:
    if context := get_script_run_ctx():
        _LAST_SEEN[context.session_id] = time.monotonic()


async def watch() -> None:
    while True:
        await asyncio.sleep(_PAUSE_SECONDS)
        if runtime.exists() and _close_abandoned(runtime.get_instance()):
            await asyncio.to_thread(_give_back)


def _close_abandoned(server: runtime.Runtime) -> bool:
    now = time.monotonic()
    _LAST_SEEN.update({session: now for session in list(_LAST_SEEN) if server.is_active_session(session)})
    abandoned = [session for session, seen in _LAST_SEEN.copy().items() if now - seen > GRACE_SECONDS]
    for session in abandoned:
        del _LAST_SEEN[session]
        server.close_session(session)
    return bool(abandoned)


def _give_back() -> None:
    import pyarrow  # a server that has read no table has not loaded it

    gc.collect()
    pyarrow.default_memory_pool().release_unused()
