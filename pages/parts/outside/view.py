"""What every tab is about: one audit and its surrogate, the menus above it, and an audit that checks itself."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import streamlit as st

from engine.analyses.outside import (
    AuditConfig,
    AuditData,
    BlackBoxAudit,
    ScoredSurrogate,
    features_for,
    first_audit_config,
    group_labels,
    try_surrogate,
)
from engine.simulators import KINDS, SIZES, STYLES, Conditions, Rehearsal, Simulation, simulate
from engine.storage import StudyRow
from engine.study import AuditFiles, OutsideAudit, Sizing
from engine.text.outside import group_in_view, reveal_table, sizes_finding, sizes_table
from engine.wording import counted
from pages.parts import forms, jobs, studies
from pages.parts.columns import ask_groups
from pages.parts.display import bullets, explained, plain, show_table
from pages.parts.drafts import remembered
from pages.parts.forms import bound_choice, tied
from pages.parts.layout import View, ask_before_deleting, title_row
from pages.parts.tables.step import preselecting

TITLE = "Outside audit"


@dataclass(frozen=True)
class AuditView(View):
    listing: OutsideAudit

    @property
    def simulation(self) -> Simulation:
        rehearsal = self.listing.rehearsal
        assert rehearsal
        return remembered(
            "simulation",
            rehearsal,
            lambda: simulate(rehearsal.hidden(self.contents.analyses.open), rehearsal.conditions),
        )

    @cached_property
    def audit_data(self) -> AuditData:
        files = self.listing.files
        with st.spinner("Opening the files…"):
            return remembered(
                "dossier",
                (self.listing.id, self.listing.rehearsal),
                lambda: files.audit_data(self.contents.table) if files else self.simulation.audit_data(),
            )

    @cached_property
    def audit_config(self) -> AuditConfig:
        return self.listing.audit_config or first_audit_config(self.audit_data)

    @cached_property
    def _surrogate(self) -> ScoredSurrogate | str:
        features = features_for(self.audit_data, self.audit_config)

        with st.spinner("Rebuilding the model…"):
            return remembered(
                "surrogate", (self.audit_data, features), lambda: try_surrogate(self.audit_data, features)
            )

    @property
    def audit(self) -> BlackBoxAudit:
        inputs = self.audit_data, self.audit_config, self._surrogate
        return remembered("audit", inputs, lambda: BlackBoxAudit.of(*inputs))

    @property
    def group(self) -> str:
        return group_in_view(self.audit)

    def set(self, **fields: Any) -> None:
        self.save(
            lambda: self.contents.outside.change(self.listing.id, audit_config=replace(self.audit_config, **fields))
        )


def draw_conditions(view: AuditView, rehearsal: Rehearsal) -> None:
    conditions = rehearsal.conditions

    def save(**fields: Any) -> None:
        with explained():
            view.contents.outside.change(view.listing.id, rehearsal=replace(rehearsal, **fields))

    def set_conditions(**fields: Any) -> None:
        save(conditions=replace(conditions, **fields))

    def tie(name: str) -> dict[str, Any]:
        return tied(f"{name}-{view.listing.id}", getattr(conditions, name), lambda new: set_conditions(**{name: new}))

    with st.container(horizontal=True, vertical_alignment="center", gap="medium", width=560):
        if rehearsal.analysis is None:
            own = tied(f"kind-{view.listing.id}", rehearsal.kind, lambda new: save(kind=new))
            st.selectbox(
                "Hidden model", list(KINDS), list(KINDS).index(rehearsal.kind), KINDS.__getitem__, width=190, **own
            )
        styles = list(STYLES)
        st.selectbox(
            "Its advice", styles, styles.index(conditions.style), STYLES.__getitem__, width=220, **tie("style")
        )
        st.select_slider("Decisions in the log", SIZES, conditions.size, width=150, **tie("size"))
        noise = "The share of decisions that are logged wrongly. The advice is blurred too."
        st.slider("Noise", 0.0, 0.3, float(conditions.noise), 0.05, "percent", help=noise, width=150, **tie("noise"))
        shift = "How far the population leans towards weaker applicants than the log's."
        st.slider(
            "Population shift", 0.0, 1.0, float(conditions.shift), 0.1, "%.1f", help=shift, width=150, **tie("shift")
        )
        st.button("Draw another log", on_click=set_conditions, kwargs={"random_state": conditions.random_state + 1})


def draw_reveal(view: AuditView) -> None:
    audit, rehearsal, work = view.audit, view.listing.rehearsal, view.contents.jobs
    assert rehearsal
    st.markdown("The decisions and the advice were simulated from a model that the audit never saw. This is the truth.")
    real = view.simulation.truth(audit, view.group)
    show_table(reveal_table(audit, view.group, real), alt="The estimates beside the truth")
    if rehearsal.conditions.noise:
        st.caption("The audit can measure fidelity only against the noisy log, so it understates the true one.")
    st.header("How many decisions should an auditor ask for?")
    # The job tries every size and several logs, so it is the same job whichever of them is on the screen.
    conditions = replace(rehearsal.conditions, size=Conditions.size, random_state=Conditions.random_state)
    audit_config = replace(view.audit_config, reference=audit.reference, group=None)
    request = Sizing(view.listing.id, replace(rehearsal, conditions=conditions), audit_config, view.group)
    if tried := jobs.result_on_request(work, request, "Audit logs of every size", "The simulation"):
        st.markdown(sizes_finding(tried))
        show_table(sizes_table(tried), alt="The audit's accuracy by the size of the log")
        st.caption("Means over simulated logs of this model. A more intricate model needs more decisions.")
    elif tried is not None:
        st.info("No simulated log had enough cases of both groups and both decisions. Choose broader groups.")


def draw_header(study: StudyRow, audits: list[OutsideAudit]) -> AuditView:
    by_id = {audit.id: audit for audit in audits}
    with title_row(TITLE):
        chosen = bound_choice(
            "Audit", {audit.id: audit.name for audit in audits}, audits[-1].id, key="audit", width=340
        )
        view = AuditView(study, by_id[chosen])
        if files := view.listing.files:
            st.button(
                "Set up again", on_click=_set_up_again, args=(view.listing.id, files), help="Starts from this set-up"
            )
        st.button("New audit", on_click=forms.show, args=("outside",))
        if st.button("Delete", type="tertiary"):
            _delete(study, view)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _groups(view)
        if rehearsal := view.listing.rehearsal:
            conditions = rehearsal.conditions
            noise, shift = (
                f", {conditions.noise:.0%} noise" if conditions.noise else "",
                ", shifted" if conditions.shift else "",
            )
            with st.popover(f"Simulated: {conditions.size:,} decisions{noise}{shift}", key="simulation"):
                draw_conditions(view, rehearsal)
    return view


def _set_up_again(audit_id: str, files: AuditFiles) -> None:
    forms.show("outside", audit_id)
    for key, name in {"decisions": files.log, "advice": files.advice, "population": files.population}.items():
        st.session_state.update(preselecting(key, name) if name else {})


def _groups(view: AuditView) -> None:
    audit_data = view.audit_data
    ask_groups(
        f"{view.listing.id}-{view.listing.rehearsal}",
        audit_data.table,
        audit_data.group_columns,
        view.audit_config.grouping,
        view.set,
        partial(group_labels, audit_data),
        lambda: (list(view.audit.in_log), view.audit.reference),
    )
    if len(others := view.audit.others) > 1:
        tie = tied(f"group-{view.listing.id}-{others}", view.group, lambda new: view.set(group=new))
        st.selectbox("Look at", others, others.index(view.group), width=220, **tie)
    if audit_data.notes and view.listing.files:  # a simulation's files are not the user's to mend
        with st.popover(f"{counted(len(audit_data.notes), 'note')} on the files", icon=":material/info:"):
            st.markdown(bullets(audit_data.notes))


def _delete(study: StudyRow, view: AuditView) -> None:
    def delete() -> None:
        view.contents.outside.delete(view.listing.id)
        studies.choose(study.name, audit=None)

    lost = f"**{plain(view.listing.name)}** will be removed. Its tables stay in the study."
    ask_before_deleting("Delete this audit?", lost, delete)
