"""Which study is open. Its name is in the address, so a reload or a bookmark comes back to it."""

from typing import NoReturn

import streamlit as st

from engine._wording import quoted, shortened, unused_name
from engine.study._catalogue import StudyRow, add_study, list_studies
from engine.study._contents import Contents
from engine.study._database import Database
from engine.study._participants import FACILITATOR
from pages.parts import forms
from pages.parts.memory import forget_all
from pages.parts.text import plain

QUESTIONS = {
    "preferences": "Which option do we prefer, and by what rules?",
    "costs": "Whom should we flag, given what each error costs?",
    "fairness": "Is every group treated, and explained, alike?",
    "outside": "Is somebody else's model fair?",
    "trial": "Can we try something better without doing worse than standard care?",
    "workshop": "Where does a room agree, and where does it split?",
    "decision": "Which policy do we adopt?",
}
FIRST_PART = "How does each group fare?"
SEARCH_PART = "Is there a better model?"
ROOM_RESULT = "What does the room prefer?"
FIRST_STEP = "The next case"
_FRESH_VIEW = forms.NONE_OPEN | {
    "question": None,
    "view": "Compare",
    "who": FACILITATOR,
    "analysis": None,
    "tab": "Whom to flag?",
    "subject": None,
    "part": FIRST_PART,
    "trial": None,
    "step": FIRST_STEP,
    "audit": None,
    "topic": "At every threshold?",
    "scroll_to_top": True,
}


@st.cache_resource(show_spinner=False)
def database() -> Database:
    return Database()


# Shared by all tabs, so that each answer is fitted once and a click never replays a stream.
@st.cache_resource(show_spinner=False, max_entries=8)
def contents(study_id: str) -> Contents:
    return Contents(database(), study_id)


def draw_picker() -> None:
    # A widget's value can be set only before it is drawn, so a choice made on a page waits for the next run.
    st.session_state.update(st.session_state.pop("next_view", {}))
    by_name = {study.name: study for study in list_studies(database())}
    if "open_study" not in st.session_state and (linked := st.query_params.get("study")) and linked not in by_name:
        st.toast(
            f"There is no study called {plain(quoted(linked))}. It may have been renamed or deleted.", duration="long"
        )
    name = st.selectbox(
        "Study",
        list(by_name),
        index=None,
        key="study",
        bind="query-params",
        placeholder="Open a study" if by_name else "No study yet",
        label_visibility="collapsed",
        on_change=_leave_study,
    )
    st.session_state["open_study"] = by_name.get(name or "")


def _leave_study() -> None:
    forget_all()
    st.session_state.update(forms.NONE_OPEN)


def open_study() -> StudyRow | None:
    return st.session_state["open_study"]


def new_study(name: str) -> StudyRow:
    """For a study that the user has not named."""
    return add_study(database(), unused_name(shortened(name, 80), [study.name for study in list_studies(database())]))


def open_contents() -> Contents | None:
    return contents(study.id) if (study := open_study()) else None


def choose(study_name: str | None, **more: object) -> None:
    st.session_state["next_view"] = {"study": study_name, **more}


def go_to(study_name: str, page: str, **view: object) -> NoReturn:
    forget_all()
    choose(study_name, **_FRESH_VIEW | view)
    st.switch_page(f"pages/{page}.py")


def page_title(page: str) -> str:
    return "Outside audit" if page == "outside" else page.capitalize()


def page_buttons(*pages: str) -> None:
    for page in pages:
        if st.button(f"Go to {page_title(page)}", type="primary"):
            st.switch_page(f"pages/{page}.py")
