"""Starting a demo in one click."""

from collections.abc import Callable, Mapping

import streamlit as st

from engine._wording import capitalised
from engine.demos import _room
from engine.demos._blurbs import Blurb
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
from engine.study._contents import Contents
from engine.study._workshop import Plan
from pages.parts import forms, studies


def _add_question(contents: Contents, key: str) -> None:
    demo = DEMOS[key]
    table = contents.add_table(demo.file, demo.table())
    # Questions that serve a full ranking also show the rules soonest.
    contents.start_elicitation(
        demo.question, demo.space(), Settings("rank"), name_column=demo.name_column, demo=key, table=table
    )


def _add_analysis(contents: Contents, key: str) -> None:
    demo = COST_DEMOS[key]
    table = demo.table()
    contents.analyses.add(analyse(table, demo.recipe), contents.add_table(demo.file, table), demo.terms)


def _add_decisions(contents: Contents, key: str) -> None:
    if key == LENDING:
        _add_analysis(contents, "lending")
    else:
        contents.logs.add(contents.add_table("Synthetic applicants", planted_table()), PLANTED_LOG)


def _add_audit(contents: Contents, _key: str) -> None:
    contents.outside.add("A simulated lender", rehearsal=Rehearsal())


def _add_trial(contents: Contents, key: str) -> None:
    title = TRIAL_DEMOS[key].title
    history = contents.add_table(f"Synthetic history: {title.lower()}", demo_history(key))
    contents.trials.start(f"{title} (synthetic)", demo_ledger(key), history=history, demo=key)


def _add_room(contents: Contents, _key: str) -> None:
    demo = DEMOS["cars"]
    space = demo.space()
    workshop = contents.start_elicitation(demo.question, space, Settings("rank"), name_column=demo.name_column).workshop
    workshop.open(Plan(_room.QUESTIONS, "The others in this room are simulated.", _room.ROLES))
    for number in range(_room.PEOPLE):
        workshop.simulate(*_room.simulated_driver(number, space.table))


BY_PAGE: dict[str, tuple[Mapping[str, Blurb], Callable[[Contents, str], None]]] = {
    "preferences": (DEMOS, _add_question),
    "costs": (COST_DEMOS, _add_analysis),
    "fairness": (FAIRNESS_DEMOS, _add_decisions),
    "outside": (OUTSIDE_DEMOS, _add_audit),
    "trial": (TRIAL_DEMOS, _add_trial),
    "workshop": (ROOM_DEMOS, _add_room),
}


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
    """Beside the title of a set-up."""
    if can_go_back:
        st.button("Back", on_click=forms.close)
    else:
        draw_buttons(page)
