"""Home's studies: their cards, and creating, renaming, moving and deleting them."""

import math
from contextlib import suppress
from datetime import date, datetime
from functools import partial

import streamlit as st

from engine.errors import StorageError
from engine.storage import SUFFIX, StudyCatalogue, StudyRow, export_study
from engine.study import StudyStore, import_study, statuses
from engine.wording import moment, named
from pages.parts import drafts, navigation, sharing, studies
from pages.parts.connection import database, signed_in_account
from pages.parts.display import download, explained, file_name, plain
from pages.parts.layout import ask_before_deleting
from pages.parts.progress import holdings, next_step

_ACROSS, _CARDS = 3, 6


def draw_open_study(study: StudyRow) -> None:
    contents = studies.contents(study.id)
    step = next_step(contents)
    with st.container(border=True, key="next-step", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{plain(study.name)}**  \n**Next:** {plain(step.text)}", width="stretch")
            if st.button("Take this step", type="primary"):
                studies.go_to(
                    study.name, step.page, part=studies.SEARCH_PART if step.is_about_the_search else studies.FIRST_PART
                )
        navigation.draw_steps(navigation.workflow_of(contents, step.page), contents, "home", coming=step.page)
        if contents.table_names:
            _draw_tables(contents)


def _draw_tables(contents: StudyStore) -> None:
    with st.expander(f"Its tables ({len(contents.table_names)})", key="tables", on_change="rerun") as fold:
        for name in contents.table_names if fold.open else ():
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
            submitted = st.form_submit_button("Create the study")
        if submitted:
            with explained():
                studies.go_to(StudyCatalogue(database()).add(name).name, "home")


def draw_list() -> None:
    """Draw the studies as cards, the latest changed first, a page at a time."""
    catalogue = StudyCatalogue(database())
    if not (rows := catalogue.all()):
        return
    changed, by_study = catalogue.last_changed(), statuses(database())
    notices = {key: status.attention(date.today()) for key, status in by_study.items()}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.header("Recent studies", width="stretch")
        is_urgent = len(rows) > _CARDS and any(notices.get(row.id) for row in rows) and st.toggle("Due or alerting")
        wanted = st.text_input("Search the studies", placeholder="Search", label_visibility="collapsed", width=240)
    rows = [
        row
        for row in rows
        if wanted.strip().casefold() in row.name.casefold() and (notices.get(row.id) or not is_urgent)
    ]
    rows.sort(key=lambda row: changed.get(row.id, row.created), reverse=True)
    cards, pages = st.container(), math.ceil(len(rows) / _CARDS)
    number = st.pagination(pages, key=f"studies-{pages}-{wanted}") if pages > 1 else 1
    shown = rows[(number - 1) * _CARDS : number * _CARDS]
    with cards:
        if not shown:
            st.markdown("No study has such a name.")
        for start in range(0, len(shown), _ACROSS):
            for column, study in zip(st.columns(_ACROSS), shown[start : start + _ACROSS], strict=False):
                with column:
                    _draw_card(study, changed.get(study.id, study.created), notices.get(study.id, ""))


def _draw_card(study: StudyRow, changed: datetime, notice: str) -> None:
    with st.container(border=True, height="stretch", key=f"study-{study.id}", gap="xsmall"):
        badge = f" :orange-badge[{'Alert' if notice.startswith('Alert') else 'Due'}]" if notice else ""
        st.markdown(f"**{plain(study.name)}**{badge}  \n:small[{moment(changed)}]", help=plain(notice) or None)
        with st.container(horizontal=True, gap="xsmall"):
            if st.button("Open", key=f"open-{study.id}"):
                begun = [page for page, held in holdings(studies.contents(study.id)).items() if held]
                studies.go_to(study.name, begun[0] if len(begun) == 1 else "home")
            with st.popover("Manage", key=f"manage-{study.id}", type="tertiary"):
                _draw_menu(study)


def _draw_menu(study: StudyRow) -> None:
    actions = {"Rename": _rename} | ({"Share": sharing.share} if signed_in_account() else {}) | {"Delete": _delete}
    for label, act in actions.items():
        if st.button(label, key=f"{label.lower()}-{study.id}", width="stretch"):
            act(study)
    for label, with_names in (("Export the study", True), ("Export without people's names", False)):
        export = partial(export_study, database(), study, with_names=with_names)
        download(label, file_name(study.name, SUFFIX), export, key=f"export-{study.id}-{with_names}", study_id=study.id)
    st.caption("Either file holds the study's tables, with any names in them.")


def draw_import() -> None:
    with explained():
        if file := st.file_uploader(
            "Import a study that was exported", key=f"import-{st.session_state.get('imports', 0)}"
        ):
            with st.spinner("Checking the file…"):
                study = import_study(database(), file)
            st.session_state["imports"] = st.session_state.get("imports", 0) + 1
            studies.go_to(study.name, "home")


@st.dialog("Rename the study")
def _rename(study: StudyRow) -> None:
    with st.form("rename-study", border=False), explained():
        name = st.text_input("New name", study.name)
        if st.form_submit_button("Save", type="primary"):
            StudyCatalogue(database()).rename(study.id, name)
            st.rerun()


def _delete(study: StudyRow) -> None:
    def delete() -> None:
        trials = studies.contents(study.id).trials
        with suppress(StorageError):  # a study that cannot be read must still be deletable
            trials.check_deletable(trials.listings)
        StudyCatalogue(database()).delete(study.id)
        studies.shared_store.clear(study.id)
        drafts.forget(study.id)
        if study == studies.open_study():
            studies.choose(None)

    lost = (
        f"**{plain(study.name)}** will be erased, with its tables, answers, policies, audits and trials. This cannot "
        "be undone."
    )
    ask_before_deleting("Delete the study?", lost, delete)
