"""The page's title, which audit it shows, and how its cases are split into groups."""

from functools import partial

import streamlit as st

from engine._wording import counted
from engine.policies._outside._inquiry import group_labels
from engine.study._catalogue import StudyRow
from engine.study._outside_audits import Files, OutsideAudit
from pages.parts import forms, studies
from pages.parts.choices import bound_choice, tied
from pages.parts.groups import ask_groups
from pages.parts.layout import ask_before_deleting, title_row
from pages.parts.outside import rehearsal
from pages.parts.outside.view import TITLE, View
from pages.parts.tables.step import preselecting
from pages.parts.text import bullets, plain


def draw(study: StudyRow, audits: list[OutsideAudit]) -> View:
    by_id = {audit.id: audit for audit in audits}
    with title_row(TITLE):
        chosen = bound_choice(
            "Audit", {audit.id: audit.name for audit in audits}, audits[-1].id, key="audit", width=340
        )
        view = View(studies.contents(study.id), by_id[chosen])
        if files := view.audit.files:
            st.button(
                "Set up again", on_click=_set_up_again, args=(view.audit.id, files), help="Starts from this set-up"
            )
        st.button("New audit", on_click=forms.show, args=("outside",))
        if st.button("Delete", type="tertiary"):
            _delete(study, view)
    if view.audit.rehearsal:
        rehearsal.draw_conditions(view, view.audit.rehearsal)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _groups(view)
    return view


def _set_up_again(audit_id: str, files: Files) -> None:
    forms.show("outside", audit_id)
    for key, name in {"decisions": files.log, "advice": files.advice, "population": files.population}.items():
        st.session_state.update(preselecting(key, name) if name else {})


def _groups(view: View) -> None:
    dossier = view.dossier
    ask_groups(
        f"{view.audit.id}-{view.audit.rehearsal}",
        dossier.table,
        dossier.group_columns,
        view.approach.grouping,
        view.set,
        partial(group_labels, dossier),
        lambda: (list(view.inquiry.in_log), view.inquiry.reference),
    )
    if len(others := view.inquiry.others) > 1:
        tie = tied(f"group-{view.audit.id}-{others}", view.group, lambda new: view.set(group=new))
        st.selectbox("Look at", others, others.index(view.group), width=220, **tie)
    if dossier.notes:
        with st.popover(f"{counted(len(dossier.notes), 'note')} on the files", icon=":material/info:"):
            st.markdown(bullets(dossier.notes))


def _delete(study: StudyRow, view: View) -> None:
    def delete() -> None:
        view.contents.outside.delete(view.audit.id)
        studies.choose(study.name, audit=None)

    lost = f"**{plain(view.audit.name)}** will be removed. Its tables stay in the study."
    ask_before_deleting("Delete this audit?", lost, delete)
