"""What surrounds every page."""

import uuid

import streamlit as st

from engine._paths import APP_FOLDER
from engine.errors import InputError, StorageError
from pages.parts import closed_windows, drafts, forms, studies
from pages.parts.access import gate
from pages.parts.text import plain

_ASSETS = APP_FOLDER / "assets"
_ICON = (_ASSETS / "icon.svg").read_text(encoding="utf-8")
_STYLE = (_ASSETS / "style.css").read_text(encoding="utf-8")
_SCRIPTS = "".join(path.read_text(encoding="utf-8") for path in sorted(_ASSETS.glob("*.js")))
_TO_TOP = """document.querySelector('[data-testid="stMain"]').scrollTo(0, 0)"""


def draw(page: str, *, is_admitted: bool) -> None:
    st.set_page_config(page_title="Weighpoint", page_icon=_ICON, layout="wide")
    st.session_state["is_admitted"] = is_admitted
    forms.forget_mistyped()
    if is_admitted:
        st.logo(_ICON)
    st.html(f"<style>{_STYLE}</style>")
    with st.container(key="frame"):
        st.html(f"<script>{_SCRIPTS}</script>", unsafe_allow_javascript=True)
        if is_admitted:
            closed_windows.note_window()
            drafts.follow_window(gate.visitor_key())
            studies.draw_picker(page)
            _redraw_on_reconnecting()
        if st.session_state.pop("scroll_to_top", False):  # Streamlit keeps the position when the page stays the same
            # The same script twice in a row would run only once.
            st.html(f"<script>{_TO_TOP} // {uuid.uuid4()}</script>", unsafe_allow_javascript=True)
    with st.container(key="storage-trouble"):  # always there, so that what follows keeps its place
        if is_admitted and (trouble := studies.database().trouble):
            st.error(plain(trouble))


@st.fragment(run_every=86_400)
def _redraw_on_reconnecting() -> None:
    """Only a page with a timer does. Others would keep buttons that a restarted server knows nothing of."""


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
