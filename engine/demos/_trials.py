"""The Trial demos: synthetic worlds whose cases and outcomes go through a real trial."""

from functools import cache

import numpy as np

from engine.demos._catalogue import Blurb
from engine.rounding import percent, rounded
from engine.simulators import HISTORY_ROWS, WORLDS, synthetic_table
from engine.tables import Table
from engine.trials import (
    UNLISTED,
    Cohort,
    TrialJournal,
    TrialState,
    enrol,
    fit_baseline,
    judged,
    read_history,
    recorded,
)
from engine.wording import counted

TRIAL_DEMOS = {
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
        journal.write(lambda now: recorded(now, count, last.action, outcomes), key=f"outcome {count}")
    if not state.why_closed:
        enrol(journal, cohort.cases.iloc[count], key=f"case {count + 1}")


def hidden_truth(state: TrialState, key: str) -> str:
    cases, objective = state.cases, state.protocol.objective
    actions, breached = np.array([case.action for case in cases]), np.array([case.is_breach for case in cases])
    run = judged(
        state.protocol, demo_cohort(key), actions, breached, np.array([case.enrolled.bounds for case in cases])
    )
    return (
        f"In truth, {run.violated.sum()} of {counted(len(cases), 'case')} ({percent(run.violated.mean())}) did worse "
        f"than under standard care by more than the margin, and {objective.column} improved by "
        f"{rounded(run.gains.mean())} per case. A real trial never sees this."
    )
