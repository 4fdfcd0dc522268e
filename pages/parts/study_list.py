"""Creating, opening, renaming, moving and deleting studies."""

from functools import partial

import streamlit as st

from engine._wording import counted, listed
from engine.study._archive import SUFFIX, export_study, import_study
from engine.study._catalogue import StudyRow, add_study, delete_study, last_changed, list_studies, rename_study
from pages.parts import studies
from pages.parts.downloads import file_name
from pages.parts.layout import is_deletion_confirmed
from pages.parts.text import explained, plain

_QUESTIONS = {
    "preferences": "Which option do we prefer, and by what rules?",
    "costs": "Whom should we flag, given what each error costs?",
    "fairness": "Is every group treated, and explained, alike?",
    "outside": "Is somebody else's model fair?",
    "trial": "Can we try something better without doing worse than standard care?",
}
_TITLES = {"outside": "Outside audit"}


def _holdings(study: StudyRow) -> dict[str, str]:
    """By page, what the study holds there."""
    contents = studies.contents(study.id)
    counts = {
        "preferences": [(len(contents.elicitations), "question", "questions")],
        "costs": [
            (len(contents.analyses.listings), "analysis", "analyses"),
            (len(contents.analyses.shortlist), "saved policy", "saved policies"),
        ],
        "fairness": [(len(contents.logs.listings), "set of decisions", "sets of decisions")],
        "outside": [(len(contents.outside.listings), "audit", "audits")],
        "trial": [(len(contents.trials.listings), "trial", "trials")],
    }
    return {page: listed(counted(*each) for each in held if each[0]) for page, held in counts.items()}


def draw_open_study(study: StudyRow) -> None:
    st.header(plain(study.name))
    for page, held in _holdings(study).items():
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            is_ready = page == "fairness" and studies.contents(study.id).analyses.listings
            held = held or ("Ready, from the Costs page" if is_ready else "Not begun")
            st.markdown(f"**{_QUESTIONS[page]}**  \n:small[{held}]", width="stretch")
            if st.button(f"Go to {_TITLES.get(page, page.capitalize())}", type="primary"):
                studies.go_to(study.name, page)


def draw_new_study() -> None:
    with st.form("new-study", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("Name of a new study", placeholder="Ward equipment 2027")
            submitted = st.form_submit_button("Create", type="primary")
        if submitted:
            with explained():
                studies.go_to(add_study(studies.database(), name).name, "home")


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
                begun = [page for page, held in _holdings(study).items() if held]
                studies.go_to(study.name, begun[0] if len(begun) == 1 else "home")
            if st.button("Rename", key=f"rename-{study.id}", type="tertiary"):
                _rename(study)
            export = partial(export_study, studies.database(), study)
            st.download_button(
                "Export",
                export,
                file_name(study.name, SUFFIX),
                key=f"export-{study.id}",
                on_click="ignore",
                type="tertiary",
            )
            if st.button("Delete", key=f"delete-{study.id}", type="tertiary"):
                _delete(study)


def draw_import() -> None:
    with st.expander("Import a study"), explained():
        if file := st.file_uploader("A file that Export wrote", key=f"import-{st.session_state.get('imports', 0)}"):
            with st.spinner("Checking the file…"):
                study = import_study(studies.database(), file)
            st.session_state["imports"] = st.session_state.get("imports", 0) + 1
            studies.go_to(study.name, "home")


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
        f"**{plain(study.name)}** will be erased, with its tables, answers, policies, audits and trials. This cannot "
        "be undone."
    )
    with explained():
        if is_deletion_confirmed():
            delete_study(studies.database(), study.id)
            studies.contents.clear(study.id)
            if study == studies.open_study():
                studies.choose(None)
            st.rerun()
