"""What every tab is about: one person's answers to one question of one study."""

from dataclasses import dataclass

import pandas as pd
import streamlit as st

from engine.demos._preferences import DEMOS, SIMULATED_PERSON, Demo
from engine.preferences._interview import Decision, Interview
from engine.preferences._ranking import ranking
from engine.study._contents import Listing
from engine.study._elicitations import StoredElicitation
from pages.parts.memory import remembered
from pages.parts.text import explained


@dataclass(frozen=True)
class View:
    listing: Listing
    elicitation: StoredElicitation
    participant: str

    @property
    def key(self) -> str:
        return f"{self.listing.id}-{self.participant}"

    @property
    def simulated(self) -> Demo | None:
        return DEMOS.get(self.listing.demo or "") if self.participant == SIMULATED_PERSON else None

    def read(self) -> Interview:
        return self.elicitation.round(self.participant).read()

    def write(self, decide: Decision) -> None:
        with explained():
            self.elicitation.round(self.participant).write(decide)

    def shown_options(self, interview: Interview) -> pd.DataFrame:
        """Without the column that their names already show."""
        return interview.options.drop(columns=self.listing.name_column or [])


def ranking_of(interview: Interview, *, follow_tree: bool = False) -> pd.DataFrame:
    with st.spinner("Working out the ranking…"):
        return remembered("ranking", (interview, follow_tree), lambda: ranking(interview.fit, follow_tree=follow_tree))


def has_answers(interview: Interview, *, then: str) -> bool:
    if not len(interview.fit.wins):
        st.info(f"No answers yet. Answer a few pairs under **Compare**, and {then}.")
    return bool(len(interview.fit.wins))
