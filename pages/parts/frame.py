"""What surrounds every page, and giving back the memory of windows that have been closed."""

import asyncio
import gc
import time
import uuid
from pathlib import Path

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from engine.errors import InputError, StorageError
from engine.system import APP_FOLDER
from pages.parts import drafts, forms, navigation, studies
from pages.parts.access import gate, identity
from pages.parts.connection import database
from pages.parts.display import plain

GRACE_SECONDS = 100  # for a lost connection to come back; Streamlit itself waits 120
_PAUSE_SECONDS = 5
_LAST_SEEN: dict[str, float] = {}  # by session
_ASSETS = APP_FOLDER / "assets"
_ICON = (_ASSETS / "icon.svg").read_text(encoding="utf-8")
_STYLE = "".join(path.read_text(encoding="utf-8") for path in sorted(_ASSETS.glob("*.css")))
# Streamlit drops a whole script in which anything looks like the start of a tag.
_SCRIPTS = "".join(path.read_text(encoding="utf-8") for path in sorted(_ASSETS.glob("*.js")))
# Plotly takes a browser half a second to load, which is best spent while Home is being read.
_PLOTLY = next((Path(st.__file__).parent / "static" / "static" / "js").glob("PlotlyChart.*.js"), None)
_PRELOAD = 'setTimeout(() => import(new URL("{}", document.querySelector("script[type=module]").src)), 700)'
_TO_TOP = """document.querySelector('[data-testid="stMain"]').scrollTo(0, 0)"""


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


def draw(page: str, *, is_admitted: bool) -> None:
    st.set_page_config(page_title=f"{navigation.TITLES[page]} · Weighpoint", page_icon=_ICON, layout="wide")
    st.session_state["is_admitted"] = is_admitted
    forms.forget_mistyped()
    if is_admitted:
        st.logo(_ICON)
    st.html(f"<style>{_STYLE}</style>")
    with st.container(key="frame"):
        st.html(f"<script>{_SCRIPTS}</script>", unsafe_allow_javascript=True)
        if is_admitted:
            note_window()
            identity.note(is_owner=not gate.has_login())
            drafts.follow_window(gate.visitor_key())
            studies.draw_picker(page)
            _redraw_on_reconnecting()
        if is_admitted and page == "home" and _PLOTLY:
            st.html(f"<script>{_PRELOAD.format(_PLOTLY.name)}</script>", unsafe_allow_javascript=True)
        if script := identity.keeping_script():
            st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
        if st.session_state.pop("scroll_to_top", False):  # Streamlit keeps the position when the page stays the same
            # The same script twice in a row would run only once.
            st.html(f"<script>{_TO_TOP} // {uuid.uuid4()}</script>", unsafe_allow_javascript=True)
    with st.container(key="storage-trouble"):  # always there, so that what follows keeps its place
        if is_admitted and (trouble := database().trouble):
            st.error(plain(trouble))
        if is_admitted and (opened := studies.open_contents()) and opened.shares.level() == "read":
            st.info("This study is shared with you to read.")
        if is_admitted:
            navigation.draw_strip(studies.open_contents(), page)


@st.fragment(run_every=86_400)
def _redraw_on_reconnecting() -> None:
    """Make the page run again when its connection comes back.

    Only a page with a timer does. Others would keep buttons that a restarted server knows nothing of.
    """


def show_error(error: Exception) -> bool:
    """The last resort, in place of a traceback. Streamlit has already logged it."""
    if isinstance(error, StorageError) and not st.session_state.get("is_admitted"):  # its message says where it is
        st.error("Weighpoint cannot reach its database. Reload the page in a moment, or tell whoever runs it.")
    elif isinstance(error, InputError | StorageError):
        st.error(plain(error))
    else:
        st.error(
            "Something went wrong in Weighpoint itself. Your stored answers are safe. Reload the page; if it "
            "happens again, the window where Weighpoint was started has the details for a bug report."
        )
    return True
