"""Starting a demo in one click."""

import streamlit as st

from engine.demos._preferences import DEMOS
from engine.preferences._settings import Settings
from pages.parts import studies


def demo_button(key: str, *, label: str | None = None, primary: bool = False) -> None:
    demo = DEMOS[key]
    if st.button(label or demo.title, key=f"demo-{key}", type="primary" if primary else "secondary"):
        study = studies.new_study(f"Demo: {demo.title.lower()}")
        contents = studies.contents(study.id)
        contents.add_table(demo.file, demo.table())
        # Questions that serve a full ranking also show the rules soonest.
        contents.start_elicitation(
            demo.question, demo.space(), Settings("rank"), name_column=demo.name_column, demo=key
        )
        studies.go_to(study.name)
