"""Which study is open. Its id is in the address, so a reload or a bookmark comes back to it."""

from typing import NoReturn

import streamlit as st

from engine.storage import FACILITATOR, StudyCatalogue, StudyRow
from engine.study import StudyStore
from engine.wording import shortened
from pages.parts import drafts, forms
from pages.parts.connection import database
from pages.parts.drafts import forget_all
from pages.parts.forms import tied
from pages.parts.navigation import TITLES

FIRST_TAB, FIRST_PART, SEARCH_PART = "Threshold", "Rates", "Remedies"
ROOM_PEOPLE, ROOM_RESULT = "Participants", "Ranking"
FIRST_STEP = "Enrolment"
FIRST_CHARTS = "Control charts"
_FRESH_VIEW = {
    "question": None,
    "view": "Compare",
    "who": FACILITATOR,
    "choices": None,
    "result": "Part-worths",
    "analysis": None,
    "tab": FIRST_TAB,
    "measure": None,
    "subject": None,
    "part": FIRST_PART,
    "trial": None,
    "step": FIRST_STEP,
    "audit": None,
    "version": None,
    "watch": FIRST_CHARTS,
    "topic": "Acceptance",
    "scroll_to_top": True,
}


# Shared by all tabs, so that each answer is fitted once and a click never replays a stream.
@st.cache_resource(show_spinner=False, max_entries=8)
def shared_store(study_id: str) -> StudyStore:
    return StudyStore(database(), study_id)


def contents(study_id: str) -> StudyStore:
    """Open a study, unless it has stopped being shared with this window's account."""
    (store := shared_store(study_id)).shares.check("read")
    return store


def draw_picker(page: str) -> None:
    # A widget's value can be set only before it is drawn, so a choice made on a page waits for the next run.
    view = st.session_state.pop("next_view", {})
    rows = StudyCatalogue(database()).all()
    by_name = {study.name: study for study in rows}
    known = by_name | {study.id: study for study in rows}
    before = st.session_state.get("open_study")
    if "study" in view:
        asked = view.pop("study")
        study = known.get(asked, before) if asked else None  # another window may just have renamed it
        st.session_state["study"] = study.id if study else ""
    elif "open_study" in st.session_state:
        st.session_state["study"] = before.id if before and before.id in known else ""
    wanted = drafts.lasting_parameter("study")
    study = st.session_state["open_study"] = known.get(wanted)
    if wanted and not study:
        st.toast(
            "This address names a study that is not here. It may have been deleted, or not be shared with you.",
            duration="long",
        )
    if before and (not study or study.id != before.id):
        _leave_study()
    if study and not before and st.session_state.pop("made_for_set_up", None) == study.id:
        drafts.hand_over(study.id)
    drafts.move_to(study.id if study else None, page)
    if form := view.pop("form", None):
        forms.show(page, form)
    st.session_state.update(view)
    st.selectbox(
        "Study",
        list(by_name),
        list(by_name).index(study.name) if study else None,
        placeholder="Open a study" if by_name else "No study yet",
        label_visibility="collapsed",
        **tied(
            f"study-picker-{study and study.id}", study and study.name, lambda name: choose(name and by_name[name].id)
        ),
    )


def _leave_study() -> None:
    forget_all()
    drafts.forget_choices()
    forms.close()


def open_study() -> StudyRow | None:
    return st.session_state["open_study"]


def new_study(name: str) -> StudyRow:
    """Create a study that the user has not named."""
    catalogue = StudyCatalogue(database())
    study = catalogue.add(catalogue.unused_name(shortened(name, 80)))
    st.session_state["made_for_set_up"] = study.id
    return study


def open_contents() -> StudyStore | None:
    return contents(study.id) if (study := open_study()) else None


def choose(study_name: str | None, **more: object) -> None:
    st.session_state["next_view"] = {"study": study_name, **more}


def go_to(study_name: str | None, page: str, **view: object) -> NoReturn:
    forget_all()
    st.session_state.pop("made_for_set_up", None)
    forms.close()
    if page == drafts.page():
        drafts.finish()
    choose(study_name, **_FRESH_VIEW | view)
    st.switch_page(f"pages/{page}.py")


def page_buttons(*pages: str) -> None:
    for page in pages:
        if st.button(f"Go to {TITLES[page]}", type="primary"):
            st.switch_page(f"pages/{page}.py")
