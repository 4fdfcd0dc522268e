"""Which of the study's questions the page is about."""

import streamlit as st

from engine._wording import distinct_names
from engine.study._catalogue import StudyRow
from pages.parts import address, studies
from pages.parts.decision.comparing import draw_out_of_date
from pages.parts.layout import title_row
from pages.parts.text import plain
from pages.parts.workshop.view import View


def subjects(study: StudyRow) -> dict[str, str]:
    """Titles by id, oldest first. Models that a search added have no questions of their own."""
    contents = studies.contents(study.id)
    titles = {each.id: f"{contents.question(each.id)} ({each.name})" for each in contents.analyses.set_ups}
    titles |= {each.id: each.name for each in contents.elicitations}
    return dict(zip(titles, distinct_names(titles.values()), strict=True))


def draw(study: StudyRow, titles: dict[str, str]) -> View:
    contents, is_projected = studies.contents(study.id), st.query_params.get("projector") == "on"
    latest = max(reversed(titles), key=lambda each: contents.workshop(each).is_planned)
    subject = address.chosen("workshop", titles, latest)
    with title_row(contents.question(subject)):
        if len(titles) > 1 and not is_projected:
            with st.popover("Questions"):
                for other, title in titles.items():
                    st.button(
                        plain(title),
                        on_click=st.session_state.update,
                        args=({"workshop": other},),
                        disabled=other == subject,
                        width="stretch",
                    )
    if not is_projected:
        draw_out_of_date(study, subject)
    return View(study, contents, contents.workshop(subject), is_projected)
