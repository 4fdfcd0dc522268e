"""The page's title, which trial it shows, and the safety budget."""

import streamlit as st

from engine.study._catalogue import StudyRow
from engine.study._trials import TrialListing
from engine.trials._progress import budget_text, why_void
from engine.trials._recording import stopped
from pages.parts import forms, studies
from pages.parts.choices import bound_choice
from pages.parts.layout import ask_before_deleting, title_row
from pages.parts.text import explained, plain
from pages.parts.trial.view import TITLE, View


def draw(study: StudyRow, listings: list[TrialListing]) -> View:
    by_id, contents = {listing.id: listing for listing in listings}, studies.contents(study.id)
    with title_row(TITLE):
        listing = by_id[
            bound_choice("Trial", {each.id: each.name for each in listings}, listings[-1].id, key="trial", width=340)
        ]
        journal = contents.trials.journal(listing.id)
        view = View(contents, listing, journal, journal.read())
        st.button("New trial", on_click=forms.show, args=("trial",))
        if not view.ledger.why_closed and st.button("Stop", type="tertiary"):
            _stop(view)
        if st.button("Delete", type="tertiary"):
            _delete(study, view)
    _budget(view)
    return view


def _budget(view: View) -> None:
    account = view.ledger.account
    parts = {"breaches": account.breaches, "pending": account.pending, "left": max(account.left, 0)}
    with st.container(key="budget", gap="xxsmall"):
        st.subheader(budget_text(view.ledger))
        bar = "".join(f'<i class="{name}" style="flex-grow: {count}"></i>' for name, count in parts.items() if count)
        st.html(f'<div class="budget" aria-hidden="true">{bar}</div>')
        st.caption(
            "A breach is a departure from standard care whose outcome was worse than its limit. A departure is pending "
            "until its outcome is in. With nothing left, every case gets standard care."
        )
        if void := why_void(view.ledger):
            st.error(plain(void))


@st.dialog("Stop the trial?")
def _stop(view: View) -> None:
    st.markdown("No more cases can be enrolled. Outcomes can still be recorded. This cannot be undone.")
    with st.form("stop-trial", border=False), explained():
        why = st.text_input("Why?", max_chars=500)
        if st.form_submit_button("Stop for good", type="primary"):
            view.write(lambda ledger: stopped(ledger, why), "The trial is stopped.")


def _delete(study: StudyRow, view: View) -> None:
    def delete() -> None:
        view.contents.trials.delete(view.listing.id)
        studies.choose(study.name, trial=None)

    lost = f"**{plain(view.listing.name)}** will be erased, with all its cases. Download its log first."
    ask_before_deleting("Delete the trial?", lost, delete)
