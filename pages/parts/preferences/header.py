"""The question as the page's title, and what can be done with it."""

import streamlit as st

from engine.demos._preferences import SIMULATED_PERSON
from engine.study._catalogue import StudyRow
from engine.study._contents import Listing
from engine.study._participants import FACILITATOR
from pages.parts import forms, studies
from pages.parts.choices import bound_choice
from pages.parts.decision.comparing import draw_out_of_date
from pages.parts.layout import ask_before_deleting
from pages.parts.preferences.view import View
from pages.parts.text import explained, plain

_GOALS = {"best": "the best option", "rank": "a full ranking", "both": "the best option and a ranking"}
_MODELS = {"hybrid": "tree and scorecard", "tree": "plain tree"}


def draw(study: StudyRow, listings: list[Listing]) -> View:
    with st.container(horizontal=True, vertical_alignment="center"):
        title, who, menu = st.container(key="title"), st.container(width="content"), st.popover("Questions")
        room = st.container(width="content")
    with menu:
        titles = {listing.id: listing.name for listing in listings}
        chosen = bound_choice("This study's questions", titles, listings[-1].id, key="question", width=360)
    listing = next(each for each in listings if each.id == chosen)
    elicitation = studies.contents(study.id).elicitation(listing.name)
    if room.button("See the room" if elicitation.workshop.is_planned else "Ask a room"):
        studies.go_to(study.name, "workshop", workshop=listing.id)
    title.title(plain(listing.name))

    with menu:
        st.caption(f"Goal: {_GOALS[elicitation.settings.goal]}. Model: {_MODELS[elicitation.settings.model]}.")
        st.button("New question", on_click=forms.show, args=("preferences",), width="stretch")
        if st.button("Reword this question", width="stretch"):
            _reword(study, listing)
        if st.button("Delete this question", width="stretch"):
            _delete(study, listing)

    if elicitation.workshop.is_planned:
        st.caption("A room answers this on the Workshop page. Here are your own answers, which are kept apart.")
    draw_out_of_date(study, listing.id)
    people = list(
        dict.fromkeys([FACILITATOR, *([SIMULATED_PERSON] if listing.demo else []), *elicitation.participants])
    )
    with who:
        return View(listing, elicitation, _choose_person(people))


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
def _reword(study: StudyRow, listing: Listing) -> None:
    with st.form("reword", border=False), explained():
        name = st.text_input("Question", listing.name)
        st.caption("The answers given so far are kept, so keep the meaning too.")
        if st.form_submit_button("Save", type="primary"):
            studies.contents(study.id).rename_elicitation(listing.id, name)
            st.rerun()


def _delete(study: StudyRow, listing: Listing) -> None:
    def delete() -> None:
        studies.contents(study.id).delete_elicitation(listing.id)
        studies.choose(study.name, question=None)

    table = studies.contents(study.id).own_table(listing.id)
    its_table = f", and so will its table, **{plain(table)}**" if table else ""
    lost = f"Every answer to **{plain(listing.name)}** will be erased{its_table}. This cannot be undone."
    ask_before_deleting("Delete the question?", lost, delete)
