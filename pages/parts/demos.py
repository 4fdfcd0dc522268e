"""Starting a demo in one click."""

import streamlit as st

from engine.demos import _room
from engine.demos._costs import COST_DEMOS
from engine.demos._fairness import FAIRNESS_DEMOS, LENDING, PLANTED_LOG, planted_table
from engine.demos._finished import FINISHED_STUDY
from engine.demos._outside import OUTSIDE_DEMOS
from engine.demos._preferences import DEMOS
from engine.demos._room import ROOM_DEMOS
from engine.demos._self_check import Rehearsal
from engine.demos._trials import TRIAL_DEMOS, demo_history, demo_ledger
from engine.policies._analysis import analyse
from engine.preferences._settings import Settings
from engine.study._archive import import_study
from engine.study._workshop import Plan
from pages.parts import studies


def demo_button(key: str, *, label: str) -> None:
    demo = DEMOS[key]
    if st.button(label, key=f"demo-{key}"):
        study = studies.new_study(f"Demo: {demo.title.lower()}")
        contents = studies.contents(study.id)
        contents.add_table(demo.file, demo.table())
        # Questions that serve a full ranking also show the rules soonest.
        contents.start_elicitation(
            demo.question, demo.space(), Settings("rank"), name_column=demo.name_column, demo=key
        )
        studies.go_to(study.name, "preferences")


def finished_demo_button(*, label: str) -> None:
    if st.button(label, key="demo-finished"):
        with st.spinner("Opening the study…"):
            study = import_study(studies.database(), FINISHED_STUDY)
        studies.go_to(study.name, "decision")


def room_demo_button(key: str, *, label: str) -> None:
    if not st.button(label, key=f"demo-{key}"):
        return
    demo = DEMOS["cars"]
    with st.spinner("Thirty simulated people are answering…"):
        study = studies.new_study(f"Demo: {ROOM_DEMOS[key].title.lower()}")
        space = demo.space()
        elicitation = studies.contents(study.id).start_elicitation(
            demo.question, space, Settings("rank"), name_column=demo.name_column
        )
        elicitation.workshop.open(Plan(_room.QUESTIONS, "The others in this room are simulated.", _room.ROLES))
        for number in range(30):
            elicitation.workshop.simulate(*_room.simulated_driver(number, space.table))
    studies.go_to(study.name, "workshop", aspect="What does the room prefer?")


def cost_demo_button(key: str, *, label: str, page: str = "costs") -> None:
    demo = COST_DEMOS[key]
    if st.button(label, key=f"demo-{key}-{page}"):
        with st.spinner("Preparing the demo…"):
            table = demo.table()
            analysis = analyse(table, demo.recipe)
            study = studies.new_study(f"Demo: {demo.title.lower()}")
            contents = studies.contents(study.id)
            contents.analyses.add(analysis, contents.add_table(demo.file, table), demo.terms)
        studies.go_to(study.name, page)


def fairness_demo_button(key: str, *, label: str) -> None:
    if key == LENDING:
        cost_demo_button("lending", label=label, page="fairness")
    elif st.button(label, key=f"demo-{key}"):
        study = studies.new_study(f"Demo: {FAIRNESS_DEMOS[key].title.lower()}")
        contents = studies.contents(study.id)
        contents.logs.add(contents.add_table("Synthetic applicants", planted_table()), PLANTED_LOG)
        studies.go_to(study.name, "fairness")


def outside_demo_button(key: str, *, label: str) -> None:
    if st.button(label, key=f"demo-{key}"):
        study = studies.new_study(f"Demo: {OUTSIDE_DEMOS[key].title.lower()}")
        studies.contents(study.id).outside.add("A simulated lender", rehearsal=Rehearsal())
        studies.go_to(study.name, "outside")


def trial_demo_button(key: str, *, label: str) -> None:
    if st.button(label, key=f"demo-{key}"):
        title = TRIAL_DEMOS[key].title
        with st.spinner("Preparing the demo…"):
            study = studies.new_study(f"Demo: {title.lower()}")
            contents = studies.contents(study.id)
            history = contents.add_table(f"Synthetic history: {title.lower()}", demo_history(key))
            contents.trials.start(f"{title} (synthetic)", demo_ledger(key), history=history, demo=key)
        studies.go_to(study.name, "trial")
