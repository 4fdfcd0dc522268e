"""What every tab is about: one trial as it stands, and the menus beside its title."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import streamlit as st

from engine.storage import StudyRow
from engine.study import StoredJournal, TrialListing
from engine.text.trial import budget_text
from engine.trials import UNLISTED, Case, Protocol, Recorder, TrialEvent, TrialState
from engine.wording import capitalised
from pages.parts import forms, studies
from pages.parts.display import explained, plain
from pages.parts.forms import bound_choice
from pages.parts.layout import View, ask_before_deleting, title_row

TITLE = "Can we do better, safely?"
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

    def title_of(self, case: Case) -> str:
        return f"Case {case.number}" + (f", {case.enrolled.label}" if case.enrolled.label else "")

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


def is_confirmed(doubts: list[str], key: str) -> bool:
    """The box is new for each doubt, so a double click cannot confirm one."""
    if not doubts:
        return True
    st.warning(plain(" ".join(doubts)) + " If that is right, tick the box and go on.")
    return st.checkbox("It is right", key=f"confirm-{key}-{hash(tuple(doubts))}")


def draw_header(study: StudyRow, listings: list[TrialListing]) -> TrialView:
    by_id, contents = {listing.id: listing for listing in listings}, studies.contents(study.id)
    with title_row(TITLE):
        listing = by_id[
            bound_choice("Trial", {each.id: each.name for each in listings}, listings[-1].id, key="trial", width=340)
        ]
        journal = contents.trials.journal(listing.id)
        view = TrialView(study, listing, journal, journal.read())
        st.button("New trial", on_click=forms.show, args=("trial",))
        if not view.state.why_closed and st.button("Stop", type="tertiary"):
            _stop(view)
        if st.button("Delete", type="tertiary"):
            _delete(study, view)
    _budget(view)
    return view


def _budget(view: TrialView) -> None:
    account = view.state.account
    parts = {"breaches": account.breaches, "pending": account.pending, "left": max(account.left, 0)}
    with st.container(key="budget", gap="xxsmall"):
        st.subheader(budget_text(view.state))
        bar = "".join(f'<i class="{name}" style="flex-grow: {count}"></i>' for name, count in parts.items() if count)
        st.html(f'<div class="budget" aria-hidden="true">{bar}</div>')
        st.caption(
            "A breach is a departure from standard care whose outcome was worse than its limit. A departure is pending "
            "until its outcome is in. With nothing left, every case gets standard care."
        )
        if void := view.state.why_void():
            st.error(plain(void))


@st.dialog("Stop the trial?")
def _stop(view: TrialView) -> None:
    st.markdown("No more cases can be enrolled. Outcomes can still be recorded. This cannot be undone.")
    with st.form("stop-trial", border=False), explained():
        why = st.text_input("Why?", max_chars=500)
        if st.form_submit_button("Stop for good", type="primary"):
            view.write(lambda state: Recorder(state).stopped(why), "The trial is stopped.")


def _delete(study: StudyRow, view: TrialView) -> None:
    def delete() -> None:
        view.contents.trials.delete(view.listing.id)
        studies.choose(study.name, trial=None)

    lost = f"**{plain(view.listing.name)}** will be erased, with all its cases. Download its log first."
    ask_before_deleting("Delete the trial?", lost, delete)
