"""Adding a demo to a study."""

from collections.abc import Callable, Mapping

from engine.analyses.thresholds import analyse
from engine.demos._catalogue import (
    COST_DEMOS,
    DEMOS,
    FAIRNESS_DEMOS,
    LENDING,
    OUTSIDE_DEMOS,
    PEOPLE,
    PLANTED_LOG,
    QUESTIONS,
    ROLES,
    ROOM_DEMOS,
    Blurb,
    planted_table,
    simulated_driver,
)
from engine.demos._trials import TRIAL_DEMOS, demo_history, demo_state
from engine.preferences import ElicitationSettings
from engine.simulators import Rehearsal
from engine.study import Plan, StudyStore


def _add_question(contents: StudyStore, key: str) -> None:
    demo = DEMOS[key]
    table = contents.add_table(demo.file, demo.table())
    # Questions that serve a full ranking also show the rules soonest.
    contents.questions.start(
        demo.question, demo.space(), ElicitationSettings("rank"), name_column=demo.name_column, demo=key, table=table
    )


def _add_analysis(contents: StudyStore, key: str) -> None:
    demo = COST_DEMOS[key]
    table = demo.table()
    contents.analyses.add(analyse(table, demo.config), contents.add_table(demo.file, table), demo.settings)


def _add_decisions(contents: StudyStore, key: str) -> None:
    if key == LENDING:
        _add_analysis(contents, "lending")
    else:
        contents.logs.add(contents.add_table("Synthetic applicants", planted_table()), PLANTED_LOG)


def _add_audit(contents: StudyStore, _key: str) -> None:
    contents.outside.add("A simulated lender", rehearsal=Rehearsal())


def _add_trial(contents: StudyStore, key: str) -> None:
    title = TRIAL_DEMOS[key].title
    history = contents.add_table(f"Synthetic history: {title.lower()}", demo_history(key))
    contents.trials.start(f"{title} (synthetic)", demo_state(key), history=history, demo=key)


def _add_room(contents: StudyStore, _key: str) -> None:
    demo = DEMOS["cars"]
    space = demo.space()
    workshop = contents.questions.start(
        demo.question, space, ElicitationSettings("rank"), name_column=demo.name_column
    ).workshop
    workshop.open(Plan(QUESTIONS, "The others in this room are simulated.", ROLES))
    for number in range(PEOPLE):
        workshop.simulate(*simulated_driver(number, space.table))


BY_PAGE: dict[str, tuple[Mapping[str, Blurb], Callable[[StudyStore, str], None]]] = {
    "preferences": (DEMOS, _add_question),
    "costs": (COST_DEMOS, _add_analysis),
    "fairness": (FAIRNESS_DEMOS, _add_decisions),
    "outside": (OUTSIDE_DEMOS, _add_audit),
    "trial": (TRIAL_DEMOS, _add_trial),
    "workshop": (ROOM_DEMOS, _add_room),
}
