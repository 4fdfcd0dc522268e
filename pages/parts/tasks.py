"""Home's three tasks, each with its demo, and the other demos."""

import base64
from functools import partial

import streamlit as st

from engine.demos import BY_PAGE
from engine.system import APP_FOLDER
from pages.parts import layout, studies
from pages.parts.navigation import TITLES, WORKFLOWS, Workflow

_DEMOS = {
    "evaluate": partial(layout.open_finished_study, "costs"),
    "elicit": partial(layout.open_demo, "preferences", "messages"),
    "trial": partial(layout.open_demo, "trial", "toxicity"),
}


def draw_tasks() -> None:
    for column, workflow in zip(st.columns(len(WORKFLOWS)), WORKFLOWS, strict=True):
        with column, st.container(border=True, height="stretch", key=f"task-{workflow.key}", gap="xsmall"):
            _draw_task(workflow)


def _draw_task(workflow: Workflow) -> None:
    picture = base64.b64encode((APP_FOLDER / "assets" / "tasks" / f"{workflow.key}.svg").read_bytes()).decode()
    st.html(f'<div class="task"><img alt="" src="data:image/svg+xml;base64,{picture}"></div>')
    st.header(workflow.title)
    st.markdown(workflow.promise)
    if not studies.open_study():
        st.caption(f"You leave with {workflow.document}.")
    with st.container(horizontal=True, gap="xsmall"):
        is_demo = st.button("Try the demo", key=f"try-{workflow.key}", type="primary")
        is_own = st.button("Use my data", key=f"use-{workflow.key}")
    if is_demo:
        _DEMOS[workflow.key]()
    if is_own:
        studies.go_to(None, workflow.pages[0])


def draw_other_demos() -> None:
    for page in BY_PAGE:
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.markdown(f"**{TITLES[page]}**", width=170)
            layout.draw_buttons(page, prefix="")
