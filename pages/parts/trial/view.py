"""What every tab is about: one trial, as it stands."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import streamlit as st

from engine._wording import capitalised
from engine.study._contents import Contents
from engine.study._trials import StoredJournal, TrialListing
from engine.trials._actions import UNLISTED
from engine.trials._events import Event
from engine.trials._ledger import Case, Ledger
from engine.trials._protocol import Protocol
from pages.parts.text import plain

TITLE = "Can we do better, safely?"
ACTION_WIDTH = 480  # an action's amount comes after its column's name, and must not be cut off


@dataclass(frozen=True)
class View:
    contents: Contents
    listing: TrialListing
    journal: StoredJournal
    ledger: Ledger

    @property
    def protocol(self) -> Protocol:
        return self.ledger.protocol

    def write(self, decide: Callable[[Ledger], Event], done: str) -> NoReturn:
        """A refusal is raised, and what was typed stays."""
        self.journal.write(decide)
        st.toast(plain(done))
        st.rerun()

    def title_of(self, case: Case) -> str:
        return f"Case {case.number}" + f", {case.enrolled.label}" * bool(case.enrolled.label)

    def ask_action(self, label: str, first: int | None, key: str) -> int | None:
        """In a demo, only a listed action has an outcome to simulate."""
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
