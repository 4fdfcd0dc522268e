"""Starting a demo in one click."""

import streamlit as st

from engine.demos import BY_PAGE, FINISHED_STUDY
from engine.study import import_study
from engine.wording import capitalised
from pages.parts import forms, studies


def draw_buttons(page: str, *, prefix: str = "Demo: ") -> None:
    demos, add = BY_PAGE[page]
    for key, demo in demos.items():
        if st.button(
            capitalised(prefix + demo.title.lower()), key=f"demo-{key}", help=f"**{demo.question}** {demo.about}"
        ):
            with st.spinner("Preparing the demo…"):
                study = studies.new_study(f"Demo: {demo.title.lower()}")
                add(studies.contents(study.id), key)
            studies.go_to(study.name, page, **({"aspect": studies.ROOM_RESULT} if page == "workshop" else {}))


def draw_finished_button(label: str = "Demo: a finished study") -> None:
    if st.button(label, key="demo-finished"):
        with st.spinner("Opening the study…"):
            study = import_study(studies.database(), FINISHED_STUDY)
        studies.go_to(study.name, "decision")


def back_or_demos(page: str, *, can_go_back: bool) -> None:
    """Draw Back, or the demos' buttons, beside the title of a set-up."""
    if can_go_back:
        st.button("Back", on_click=forms.close)
    else:
        draw_buttons(page)
