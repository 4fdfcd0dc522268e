"""Creating, opening, renaming and deleting studies."""

import streamlit as st

from engine.study._catalogue import StudyRow, add_study, delete_study, last_changed, list_studies, rename_study
from pages.parts import studies
from pages.parts.text import explained, plain


def draw_new_study() -> None:
    with st.form("new-study", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("Name of a new study", placeholder="Ward equipment 2027")
            submitted = st.form_submit_button("Create", type="primary")
        if submitted:
            with explained():
                studies.go_to(add_study(studies.database(), name).name)


def draw_list() -> None:
    rows = list_studies(studies.database())
    if not rows:
        st.caption("None yet. Studies are kept on this computer, and each answer is saved as it is given.")
    for study in rows:
        with st.container(border=True, horizontal=True, vertical_alignment="center", key=f"study-{study.id}"):
            changed = last_changed(studies.database(), study).astimezone()
            st.markdown(
                f"**{plain(study.name)}**  \n:small[Last changed {changed.day} {changed:%b %Y, %H:%M}]", width="stretch"
            )
            if st.button("Open", key=f"open-{study.id}"):
                studies.go_to(study.name)
            if st.button("Rename", key=f"rename-{study.id}", type="tertiary"):
                _rename(study)
            if st.button("Delete", key=f"delete-{study.id}", type="tertiary"):
                _delete(study)


@st.dialog("Rename the study")
def _rename(study: StudyRow) -> None:
    with st.form("rename-study", border=False), explained():
        name = st.text_input("New name", study.name)
        if st.form_submit_button("Save", type="primary"):
            name = rename_study(studies.database(), study.id, name)
            if study == studies.open_study():
                studies.choose(name)
            st.rerun()


@st.dialog("Delete the study?")
def _delete(study: StudyRow) -> None:
    st.markdown(
        f"**{plain(study.name)}** will be erased, with its tables, its questions and every answer. "
        "This cannot be undone."
    )
    with st.container(horizontal=True), explained():
        if st.button("Keep it"):
            st.rerun()
        if st.button("Delete for good", type="primary"):
            delete_study(studies.database(), study.id)
            studies.contents.clear(study.id)
            if study == studies.open_study():
                studies.choose(None)
            st.rerun()
