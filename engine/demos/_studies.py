"""Adding a demo to a study, and playing a demo trial, whose synthetic cases go through a real one."""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np

from engine.analyses.thresholds import analyse
from engine.choices import ChoiceColumns
from engine.demos._catalogue import (
    CHOICE_DEMOS,
    CLINICIANS,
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
    simulated_clinician,
    simulated_driver,
)
from engine.preferences import ElicitationSettings
from engine.rounding import percent, rounded, with_sign
from engine.simulators import HISTORY_ROWS, WORLDS, Rehearsal, synthetic_table, treatment_choices
from engine.study import Plan, StudyStore
from engine.tables import Table
from engine.trials import (
    UNLISTED,
    Cohort,
    Recorder,
    TrialJournal,
    TrialState,
    enrol,
    fit_baseline,
    harm_name,
    judged,
    read_history,
)
from engine.wording import counted

_CLINICIANS, _CLINICIANS_QUESTIONS = 12, 20
_CASES_SO_FAR = 30
TRIAL_DEMOS = {
    "toxicity": Blurb(
        "Dose escalation",
        "Does a higher dose shrink tumours more, without much more severe toxicity?",
        "200 synthetic patients, a yes/no toxicity, and a budget of 10 extra harms.",
    ),
    "dosing": Blurb(
        "Dosing",
        "Can a higher dose help, without being tolerated much worse than the usual one?",
        "200 synthetic patients, one at a time, with the hidden truth on a switch.",
    ),
    "reactor": Blurb(
        "Reactor",
        "Which temperature and acidity raise the yield, and keep the product clean?",
        "200 simulated batches, and 143 settings to choose from.",
    ),
    "dressings": Blurb(
        "Dressings",
        "Which dressing heals which wound best, without much more pain?",
        "200 synthetic patients, four named treatments, and one that an allergy rules out.",
    ),
}


def demo_history(key: str) -> Table:
    world, rng = WORLDS[key], np.random.default_rng([0, 1])
    return synthetic_table(world.table(world.cohort(rng, world.draw_cases(rng, HISTORY_ROWS))))


def demo_state(key: str, history: Table | None = None) -> TrialState:
    protocol = WORLDS[key].protocol
    return TrialState(protocol, fit_baseline(protocol, read_history(protocol, (history or demo_history(key)).frame)))


@cache
def demo_cohort(key: str) -> Cohort:
    world, rng = WORLDS[key], np.random.default_rng([0, 2])
    return world.cohort(rng, world.draw_cases(rng, world.protocol.planned))


def is_over(state: TrialState) -> bool:
    return bool(state.why_closed) and all(case.outcomes or case.is_lost for case in state.cases[-1:])


def step(journal: TrialJournal, key: str) -> None:
    """The latest case gets its outcome, under whatever was done for it, and the next is enrolled."""
    state, cohort = journal.read(), demo_cohort(key)
    protocol, count = state.protocol, len(state.cases)
    if count and not (last := state.cases[-1]).outcomes and not last.is_lost and last.action != UNLISTED:
        values = (cohort.values[count - 1, last.action] * protocol.signs).round(2).tolist()
        outcomes = {each.column: value for each, value in zip(protocol.measures, values, strict=True)}
        journal.write(lambda now: Recorder(now).recorded(count, last.action, outcomes), key=f"outcome {count}")
    if not state.why_closed:
        enrol(journal, cohort.cases.iloc[count], key=f"case {count + 1}")


def hidden_truth(state: TrialState, key: str) -> str:
    cases, objective = state.cases, state.protocol.objective
    actions, breached = np.array([case.action for case in cases]), np.array([case.is_breach for case in cases])
    run = judged(
        state.protocol, demo_cohort(key), actions, breached, np.array([case.enrolled.bounds for case in cases])
    )
    found = [f"{objective.column} improved by {rounded(run.gains.mean())} per case"]
    if state.protocol.graded:
        found.append(
            f"{run.violated.sum()} of {counted(len(cases), 'case')} ({percent(run.violated.mean())}) did worse than "
            "under standard care by more than the margin"
        )
    found += [
        f"the expected number with {harm_name(each)} changed by {with_sign(extra)}"
        for each, extra in zip(state.protocol.harms, run.extra_risks.sum(axis=0), strict=True)
    ]
    return f"In truth, {', and '.join(found)}. A real trial never sees this."


def _add_question(contents: StudyStore, key: str) -> None:
    demo = DEMOS[key]
    table = contents.add_table(demo.file, demo.table())
    # Questions that serve a full ranking also show the rules soonest.
    space = demo.space()
    started = contents.questions.start(
        demo.question, space, ElicitationSettings("rank"), name_column=demo.name_column, demo=key, table=table
    )
    if key == "messages":  # the workflow's own demo, which goes on to Workshop and Choice study
        started.workshop.open(Plan(_CLINICIANS_QUESTIONS, "The others in this room are simulated.", CLINICIANS))
        for number in range(_CLINICIANS):
            started.workshop.simulate(*simulated_clinician(number, space.table))


def _add_choices(contents: StudyStore, _key: str) -> None:
    table, name = treatment_choices(), "Synthetic treatment choices"
    listing = contents.choices.add(name, contents.add_table(name, table), ChoiceColumns.likely(table))
    contents.choices.change_plan(listing.id, per="Risk of serious infection")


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
    listing = contents.trials.start(f"{title} (synthetic)", demo_state(key), history=history, demo=key)
    for _ in range(_CASES_SO_FAR if key == "toxicity" else 0):  # the workflow's own demo opens under way
        step(contents.trials.journal(listing.id), key)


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
    "choices": (CHOICE_DEMOS, _add_choices),
    "costs": (COST_DEMOS, _add_analysis),
    "fairness": (FAIRNESS_DEMOS, _add_decisions),
    "outside": (OUTSIDE_DEMOS, _add_audit),
    "trial": (TRIAL_DEMOS, _add_trial),
    "workshop": (ROOM_DEMOS, _add_room),
}
