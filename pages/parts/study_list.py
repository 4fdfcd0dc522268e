"""Creating, opening, renaming, moving and deleting studies."""

from functools import partial

import streamlit as st

from engine._wording import moment, named
from engine.study._archive import SUFFIX, export_study, import_study
from engine.study._catalogue import StudyRow, add_study, delete_study, last_changed, list_studies, rename_study
from engine.study._contents import Contents
from engine.study._steps import holdings, is_out_of_date, next_step
from pages.parts import drafts, studies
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
    if contents.table_names:
        _draw_tables(contents)


def _draw_tables(contents: Contents) -> None:
    with st.expander(f"Its tables ({len(contents.table_names)})"):
        for name in contents.table_names:
            users = contents.users_of_table(name)
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                use = f"Needed for {named(users, most=3)}" if users else "No result needs it"
                st.markdown(f"{plain(name)}  \n:small[:gray[{plain(use)}]]", width="stretch")
                if st.button("Delete table", key=f"delete-table-{name}", type="tertiary", disabled=bool(users)):
                    lost = f"**{plain(name)}** will be erased."
                    ask_before_deleting("Delete the table?", lost, partial(contents.delete_table, name))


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
            with st.popover("Export", key=f"exporting-{study.id}", type="tertiary"):
                for label, with_names in (("Export the study", True), ("Export without people's names", False)):
                    export = partial(export_study, studies.database(), study, with_names=with_names)
                    st.download_button(
                        label,
                        export,
                        file_name(study.name, SUFFIX),
                        key=f"export-{study.id}-{with_names}",
                        on_click="ignore",
                        width="stretch",
                    )
                st.caption("Either file holds the study's tables, with any names in them.")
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
            rename_study(studies.database(), study.id, name)
            st.rerun()


def _delete(study: StudyRow) -> None:
    def delete() -> None:
        delete_study(studies.database(), study.id)
        studies.contents.clear(study.id)
        drafts.forget(study.id)
        if study == studies.open_study():
            studies.choose(None)

    lost = (
        f"**{plain(study.name)}** will be erased, with its tables, answers, policies, audits and trials. This cannot "
        "be undone."
    )
    ask_before_deleting("Delete the study?", lost, delete)
