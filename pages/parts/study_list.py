"""Creating, opening, renaming, moving and deleting studies."""

from functools import partial

import streamlit as st

from engine._wording import moment
from engine.study._archive import SUFFIX, export_study, import_study
from engine.study._catalogue import StudyRow, add_study, delete_study, last_changed, list_studies, rename_study
from engine.study._steps import holdings, is_out_of_date, next_step
from pages.parts import studies
from pages.parts.downloads import file_name
from pages.parts.layout import ask_before_deleting
from pages.parts.text import explained, plain


def draw_open_study(study: StudyRow) -> None:
    contents = studies.contents(study.id)
    step, held = next_step(contents), holdings(contents)
    st.header(plain(study.name))
    with st.container(border=True, horizontal=True, vertical_alignment="center", key="next-step"):
        st.markdown(f"**Next:** {plain(step.text)}", width="stretch")
        if st.button("Take this step", type="primary"):
            studies.go_to(
                study.name, step.page, part=studies.SEARCH_PART if step.is_about_the_search else studies.FIRST_PART
            )
    with st.container(gap="xsmall"):
        for page, question in studies.QUESTIONS.items():
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                state = f"✓ {plain(held[page])}" if held[page] else "Not begun"
                if page == "decision" and is_out_of_date(contents):
                    state = f"Out of date: {plain(held[page])}"
                st.markdown(f"{question}  \n:small[:gray[{state}]]", width="stretch")
                if st.button(f"Go to {studies.page_title(page)}", width=160):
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
        st.caption("None yet. Each answer is saved as it is given.")
    for study in rows:
        with st.container(border=True, horizontal=True, vertical_alignment="center", key=f"study-{study.id}"):
            changed = moment(last_changed(studies.database(), study))
            st.markdown(f"**{plain(study.name)}**  \n:small[Last changed {changed}]", width="stretch")
            if st.button("Open", key=f"open-{study.id}"):
                begun = [page for page, held in holdings(studies.contents(study.id)).items() if held]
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
    with st.expander("Import a study", key="importing", on_change="rerun") as fold, explained():
        if not fold.open:
            return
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


def _delete(study: StudyRow) -> None:
    def delete() -> None:
        delete_study(studies.database(), study.id)
        studies.contents.clear(study.id)
        if study == studies.open_study():
            studies.choose(None)

    lost = (
        f"**{plain(study.name)}** will be erased, with its tables, answers, policies, audits and trials. This cannot "
        "be undone."
    )
    ask_before_deleting("Delete the study?", lost, delete)
