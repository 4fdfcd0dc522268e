"""What every tab is about: one trial as it stands, and the menus beside its title."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any, NoReturn

import pandas as pd
import streamlit as st

from engine.demos import is_over, step
from engine.errors import InputError
from engine.report import TrialDocument, trial_report
from engine.storage import StudyRow
from engine.study import StoredJournal, TrialDraft, TrialListing
from engine.tables import Table, folded
from engine.text.trial import trial_figures
from engine.trials import UNLISTED, Case, Protocol, Recorder, TrialEvent, TrialState
from engine.wording import capitalised, counted, quoted
from pages.parts import forms, studies
from pages.parts.access import identity
from pages.parts.connection import database
from pages.parts.display import document_downloads, explained, key_figures, plain
from pages.parts.forms import bound_choice
from pages.parts.layout import View, ask_before_deleting, title_row

TITLE = "Trial"
_RUNNING_SECONDS = 0.5  # between redrawings while a demo runs on, of which it works for two thirds
ACTION_WIDTH = 480  # an action's amount comes after its column's name, and must not be cut off


@dataclass(frozen=True)
class TrialView(View):
    listing: TrialListing
    journal: StoredJournal
    state: TrialState

    @property
    def protocol(self) -> Protocol:
        return self.state.protocol

    def write(self, decide: Callable[[TrialState], TrialEvent], done: str) -> NoReturn:
        """A refusal is raised, and what was typed stays."""
        self.journal.write(decide)
        st.toast(plain(done))
        st.rerun()

    def takes_entries(self) -> bool:
        """Whether anything may be entered here. If not, it says why, or asks who is entering it."""
        if self.listing.is_archived:
            st.info("This trial is archived, so it can only be read. Restore it under Manage.")
            return False
        return bool(self.listing.demo) or identity.is_named()

    @property
    def running_key(self) -> str:
        return f"running-{self.listing.id}"

    def title_of(self, case: Case) -> str:
        return f"Case {case.number}" + (f", {case.enrolled.label}" if case.enrolled.label else "")

    def ask_case(self, key: str, cells: Mapping[str, Any] | None = None) -> dict[str, object]:
        """Draw a box for each thing that is known before acting, at first with these `cells`."""
        like, first = {}, None if cells is None else pd.Series(cells, dtype=object)
        for each in self.state.baseline.fields:
            own = [cell for cell in [(cells or {}).get(each.name)] if isinstance(cell, str)]  # perhaps a new level
            like[each.name] = pd.Series([*(each.levels or ()), *own], dtype=float if each.levels is None else "str")
        return forms.ask_case(like, key, first, self.protocol.units, takes_new_levels=True)

    def ask_action(self, label: str, first: int | None, key: str) -> int | None:
        """Ask which action was taken. In a demo, only a listed action has an outcome to simulate."""
        offered = [*range(len(self.protocol.actions)), *([] if self.listing.demo else [UNLISTED])]
        place = None if first is None else offered.index(first)
        return st.selectbox(
            label,
            offered,
            place,
            lambda each: capitalised(self.protocol.actions.text(each)),
            key=key,
            width=ACTION_WIDTH,
        )


@dataclass(frozen=True)
class DraftView(View):
    draft: TrialDraft
    table: Table  # its history
    steps: tuple[str, ...]

    def key(self, name: str, saved: object) -> str:
        """Start the keys of a step's widgets. When a colleague saves that step, its widgets start afresh from that."""
        return f"{name}-{self.draft.id}-{hash(repr(saved))}"

    def save_button(self, step: int, key: str, changes: Callable[[], dict[str, Any]]) -> None:
        """Draw the button that saves a step, counted from 1, and opens the next."""
        if forms.submit("Save and go on", type="primary", key=f"{key}-save"):
            self.contents.trials.revise(self.draft.id, **changes())
            studies.choose(self.study.name, stage=self.steps[step], scroll_to_top=True)
            st.rerun()


def is_confirmed(doubts: list[str], key: str) -> bool:
    """The box is new for each doubt, so a double click cannot confirm one."""
    if not doubts:
        return True
    st.warning(plain(" ".join(doubts)) + " If that is right, tick the box and go on.")
    return st.checkbox("It is right", key=f"confirm-{key}-{hash(tuple(doubts))}")


def document_buttons(
    study: StudyRow, trial: TrialListing | TrialDraft, document: TrialDocument, title: str, cut_off: date | None = None
) -> None:
    report = partial(trial_report, studies.contents(study.id), trial, document, cut_off)
    document_downloads(title, f"{trial.name} {title}", report)


def _title(trial: TrialListing | TrialDraft) -> str:
    return trial.name + (" (draft)" if isinstance(trial, TrialDraft) else " (archived)" if trial.is_archived else "")


def draw_header(study: StudyRow, trials: list[TrialListing | TrialDraft]) -> TrialView | TrialDraft:
    by_id, contents = {each.id: each for each in trials}, studies.contents(study.id)
    in_use = [each for each in trials if isinstance(each, TrialDraft) or not each.is_archived] or trials
    locked = {each.draft: each.id for each in contents.trials.listings}
    if trial_id := locked.get(st.query_params.get("trial", "none")):  # a colleague has locked the draft
        st.session_state.setdefault("trial", trial_id)
    with title_row(TITLE):
        titles = {each.id: _title(each) for each in trials}
        chosen = by_id[bound_choice("Trial", titles, in_use[-1].id, key="trial", width=340)]
        st.button("New trial", on_click=forms.show, args=("trial",))
        if isinstance(chosen, TrialDraft):
            if st.button("Delete the draft", type="tertiary"):
                _delete_draft(study, chosen)
            identity.draw_menu()
            return chosen
        journal = contents.trials.journal(chosen.id)
        view = TrialView(study, chosen, journal, journal.read())
        if st.button("Manage", type="tertiary", icon=":material/settings:"):
            _manage(view)
        identity.draw_menu()
    with st.container(key="budget"):
        if st.session_state.get(view.running_key):
            st.fragment(_run_on, run_every=_RUNNING_SECONDS)(view)
        else:
            _draw_standing(view.state)
    return view


def _draw_standing(state: TrialState) -> None:
    key_figures(trial_figures(state))
    if void := state.why_void():
        st.error(plain(void))
    if state.rule_met[0] and not state.stop and len(state.cases) < state.protocol.planned:
        st.warning(plain(state.why_closed))


def _run_on(view: TrialView) -> None:
    """Play a demo in short spells, between which the page takes clicks."""
    until = time.monotonic() + 2 / 3 * _RUNNING_SECONDS
    is_going = not view.listing.is_archived and st.session_state.get(view.running_key)
    while is_going and not is_over(view.journal.read()) and time.monotonic() < until:
        step(view.journal, view.listing.demo or "")
    _draw_standing(state := view.journal.read())
    if st.button("Pause", icon=":material/pause:") or is_over(state) or not is_going:
        st.session_state[view.running_key] = False
        st.rerun()


@st.dialog("Manage the trial")
def _manage(view: TrialView) -> None:
    trials, listing = view.contents.trials, view.listing
    if not (listing.demo or identity.is_named()):
        return
    with explained():
        if not (view.state.stop or listing.is_archived):
            _ask_to_stop(view)
        st.markdown("An archived trial keeps its cases and its documents, and can only be read.")
        if st.button("Restore the trial" if listing.is_archived else "Archive the trial"):
            trials.archive(listing.id, is_archived=not listing.is_archived)
            st.rerun()
        if trials.is_protected(listing):
            st.caption("A trial with cases can be deleted only after it has been archived.")
        else:
            _ask_to_delete(view)


def _ask_to_stop(view: TrialView) -> None:
    with st.form("stop-trial"):
        st.markdown("Stopping ends enrolment for good. Outcomes can still be recorded.")
        why = st.text_input("Why stop?", capitalised(view.state.rule_met[1]), max_chars=500)
        if st.form_submit_button("Stop the trial"):
            view.write(lambda state: Recorder(state).stopped(why), "The trial is stopped.")


def _ask_to_delete(view: TrialView) -> None:
    listing, count = view.listing, len(view.state.cases)
    with st.form("delete-trial"):
        st.markdown(f"Deleting erases **{plain(listing.name)}**, with {counted(count, 'case')} and its audit trail.")
        if database().backups:
            st.caption("The backup that an upgrade made holds a copy, so it is deleted too.")
        typed = st.text_input("Type its name to confirm") if count and not listing.demo else listing.name
        if st.form_submit_button("Delete for good"):
            if folded(typed) != folded(listing.name):
                raise InputError(f"That is not its name, so nothing was deleted. Type {quoted(listing.name)}.")
            view.contents.trials.delete(listing.id)
            studies.choose(view.study.name, trial=None)
            st.rerun()


def _delete_draft(study: StudyRow, draft: TrialDraft) -> None:
    def delete() -> None:
        studies.contents(study.id).trials.delete_draft(draft.id)
        studies.choose(study.name, trial=None)

    ask_before_deleting("Delete the draft?", f"**{plain(draft.name)}** will be erased. Its history stays.", delete)
