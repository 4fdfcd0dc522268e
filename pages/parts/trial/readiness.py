"""The readiness check, the rehearsal, and the start."""

from dataclasses import dataclass

import streamlit as st

from engine.checks import checked_name
from engine.storage import StudyRow
from engine.study import Rehearsing
from engine.tables import check_units
from engine.text.trial import checks_table, doubts, guarantee, rehearsal_text, reservation, verdict
from engine.trials import (
    Baseline,
    History,
    Protocol,
    Readiness,
    TrialState,
    check_readiness,
    fit_baseline,
    knows_other_actions,
    obstacle,
    read_history,
)
from engine.wording import listed, shortened, unused_name
from pages.parts import forms, jobs, studies
from pages.parts.display import explained, plain, show_table
from pages.parts.drafts import remembered
from pages.parts.tables.reading import ChosenTable


@dataclass(frozen=True, eq=False)
class _Checked:
    history: History
    baseline: Baseline
    readiness: Readiness


def _check(protocol: Protocol, table: ChosenTable, population: ChosenTable | None) -> _Checked:
    if population:
        check_units(population.table.units, protocol.case_units)
    history, target = read_history(protocol, table.table.frame), population.table.frame if population else None
    baseline = fit_baseline(protocol, history, target)
    return _Checked(history, baseline, check_readiness(protocol, history, baseline, target))


def draw(study: StudyRow | None, table: ChosenTable, population: ChosenTable | None, protocol: Protocol) -> None:
    st.header("Can this trial achieve anything?")
    inputs = protocol, table.identity, population and population.identity
    with st.spinner("Checking…"):
        found = remembered("readiness", inputs, lambda: _check(protocol, table, population))
    first, _, rest = verdict(protocol, found.baseline, found.readiness).partition(". ")
    st.markdown(f"**{plain(first)}{'.' if rest else ''}** {plain(rest)}")
    for note in (*doubts(protocol, found.readiness), *found.history.notes):
        st.warning(plain(note))
    with st.container(width=900):
        show_table(checks_table(protocol, found.readiness), alt="The readiness check")
    if obstacle(protocol, found.baseline) or found.readiness.drift or not found.readiness.has_choice:
        return
    with explained():
        _rehearsal(study, table, population, protocol, found, inputs)
    _start(study, table, TrialState(protocol, found.baseline), reservation(protocol, found.baseline, found.readiness))


def _rehearsal(
    study: StudyRow | None,
    table: ChosenTable,
    population: ChosenTable | None,
    protocol: Protocol,
    found: _Checked,
    inputs: object,
) -> None:
    rehearsed, job_id = st.session_state.get("rehearsed", (None, ""))
    work = studies.contents(study.id).jobs if study else None
    if work and rehearsed == inputs and (job := work.get(job_id)):
        if jobs.is_done(work, job, "The rehearsal"):
            text = rehearsal_text(
                protocol, work.result(job), knows_other_actions=knows_other_actions(protocol, found.history)
            )
            st.info(f"**A rehearsal, on a simulator fitted to the history.** {plain(text)}")
    elif st.button("Rehearse it on a simulator"):
        study = study or studies.new_study(f"Trial from {table.name}")
        contents = studies.contents(study.id)
        target = contents.add_table(population.name, population.table) if population else None
        job = contents.jobs.start(Rehearsing(contents.add_table(table.name, table.table), target, protocol))
        st.session_state["rehearsed"] = inputs, job.id
        studies.choose(study.name)
        st.rerun()


def _start(study: StudyRow | None, table: ChosenTable, state: TrialState, doubt: str) -> None:
    st.header("Start")
    st.markdown(f"{plain(guarantee(state))} Starting locks everything above.")
    taken = [each.name for each in studies.contents(study.id).trials.listings] if study else []
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "Name of the trial",
            unused_name(shortened(f"Trial of {listed(state.protocol.actions.columns)}", 100), taken),
            width=320,
        )
        is_sent = forms.submit("Lock the protocol and start", type="primary")
    if is_sent:
        name = checked_name("trial", name)
        study = study or studies.new_study(f"Trial from {table.name}")
        contents = studies.contents(study.id)
        listing = contents.trials.start(
            name, state, history=contents.add_table(table.name, table.table), reservation=doubt
        )
        studies.go_to(study.name, "trial", trial=listing.id)
