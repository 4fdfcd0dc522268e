"""What every tab is about: one person's answers to one question, and the menus that choose them."""

from dataclasses import dataclass

import pandas as pd
import streamlit as st

from engine.demos import DEMOS, Demo
from engine.preferences import AnswerDecision, ElicitationState, Results
from engine.storage import FACILITATOR, SIMULATED_PERSON, StudyRow
from engine.study import ElicitationListing, StoredElicitation
from pages.parts import forms, studies
from pages.parts.display import explained, plain
from pages.parts.drafts import remembered
from pages.parts.forms import bound_choice
from pages.parts.layout import View, ask_before_deleting
from pages.parts.shortlist import draw_out_of_date

_GOALS = {"best": "the best option", "rank": "a full ranking", "both": "the best option and a ranking"}
_MODELS = {"hybrid": "lines, steps and rules", "tree": "plain tree"}


@dataclass(frozen=True)
class QuestionView(View):
    listing: ElicitationListing
    elicitation: StoredElicitation
    participant: str

    @property
    def key(self) -> str:
        return f"{self.listing.id}-{self.participant}"

    @property
    def simulated(self) -> Demo | None:
        return DEMOS.get(self.listing.demo or "") if self.participant == SIMULATED_PERSON else None

    def read(self) -> ElicitationState:
        return self.elicitation.round(self.participant).read()

    def write(self, decide: AnswerDecision) -> None:
        self.save(lambda: self.elicitation.round(self.participant).write(decide))

    def shown_options(self, state: ElicitationState) -> pd.DataFrame:
        """Give the options without the column that their names already show."""
        return state.options.drop(columns=self.listing.name_column or [])


def ranking_of(state: ElicitationState, *, follow_tree: bool = False) -> pd.DataFrame:
    with st.spinner("Working out the ranking…"):
        return remembered(
            "ranking",
            (state, follow_tree),
            lambda: Results(state.fit).ranking(state.shown_shape if follow_tree else None),
        )


def has_answers(state: ElicitationState, *, then: str) -> bool:
    if not len(state.fit.wins):
        st.info(f"No answers yet. Answer a few pairs under **Compare**, and {then}.")
    return bool(len(state.fit.wins))


def draw_header(study: StudyRow, listings: list[ElicitationListing]) -> QuestionView:
    with st.container(horizontal=True, vertical_alignment="center"):
        title, who, menu = st.container(key="title"), st.container(width="content"), st.popover("Questions")
        room = st.container(width="content")
    with menu:
        titles = {listing.id: listing.name for listing in listings}
        chosen = bound_choice("This study's questions", titles, listings[-1].id, key="question", width=360)
    listing = next(each for each in listings if each.id == chosen)
    elicitation = studies.contents(study.id).questions.find(listing.name)
    if room.button(
        "See the room" if elicitation.workshop.is_planned else "Ask a room",
        help="A room's answers are kept apart from yours.",
    ):
        studies.go_to(study.name, "workshop", workshop=listing.id)
    title.title(plain(listing.name))

    with menu:
        st.caption(f"Goal: {_GOALS[elicitation.settings.goal]}. Model: {_MODELS[elicitation.settings.model]}.")
        st.button("New question", on_click=forms.show, args=("preferences",), width="stretch")
        if st.button("Reword this question", width="stretch"):
            _reword(study, listing)
        if st.button("Delete this question", width="stretch"):
            _delete(study, listing)

    draw_out_of_date(study, listing.id)
    people = list(
        dict.fromkeys([FACILITATOR, *([SIMULATED_PERSON] if listing.demo else []), *elicitation.participants])
    )
    with who:
        return QuestionView(study, listing, elicitation, _choose_person(people))


def _choose_person(people: list[str]) -> str:
    if len(people) == 1:
        return FACILITATOR
    if len(people) > 3:
        return st.selectbox(
            "Who answers", people, key="who", bind="query-params", label_visibility="collapsed", width=220
        )
    return st.segmented_control(
        "Who answers",
        people,
        default=FACILITATOR,
        required=True,
        format_func=lambda person: "You" if person == FACILITATOR else plain(person),
        key="who",
        bind="query-params",
        label_visibility="collapsed",
    )


@st.dialog("Reword the question")
def _reword(study: StudyRow, listing: ElicitationListing) -> None:
    with st.form("reword", border=False), explained():
        name = st.text_input("Question", listing.name)
        st.caption("The answers given so far are kept, so keep the meaning too.")
        if st.form_submit_button("Save", type="primary"):
            studies.contents(study.id).questions.rename(listing.id, name)
            st.rerun()


def _delete(study: StudyRow, listing: ElicitationListing) -> None:
    def delete() -> None:
        studies.contents(study.id).delete_elicitation(listing.id)
        studies.choose(study.name, question=None)

    table = studies.contents(study.id).own_table(listing.id)
    its_table = f", and so will its table, **{plain(table)}**" if table else ""
    lost = f"Every answer to **{plain(listing.name)}** will be erased{its_table}. This cannot be undone."
    ask_before_deleting("Delete the question?", lost, delete)
