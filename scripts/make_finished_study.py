"""Build sample_data/finished_study.weighpoint with the real engine: python -m scripts.make_finished_study

The patients are real. Every person who answers or decides is simulated, and the monitored quarters are synthetic.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine.analyses.groups import GroupSpec
from engine.analyses.performance import Background
from engine.analyses.policy import Dating
from engine.analyses.search import Front, SearchConfig, cost_objectives, spread
from engine.analyses.thresholds import CostSource, analyse, at_ratio
from engine.costs import EitherOr, EitherOrAnswer
from engine.demos import COST_DEMOS, FINISHED_STUDY
from engine.fairness import Grouping
from engine.preferences import question_budget
from engine.storage import SIMULATED_PERSON, Database, StudyCatalogue, StudyRow, export_study
from engine.study import Plan, Request, Searching, StudyStore, shortlist_search
from engine.tables import Table

DEMO = COST_DEMOS["patients"]
GROUPS = GroupSpec(Grouping(("Age",), {"Age": (55,)}), gap="Sensitivity gap")
ROLES = ("Clinician", "Relative")
PEOPLE = 24
DRIFT = 4  # times the odds
BACKGROUND = Background(
    intended_use="To find seriously ill adults who may die within six months, on their third day in the study.",
    action="A talk about the goals of care",
    vendor="The SUPPORT study's own model (Knaus et al., 1995).",
    outcome="Death within 180 days, as the study recorded it.",
    governance="A demonstration on public data. "
    "The committee, the costs and a current practice of talking from age 65 are made up.",
)
INTRODUCTION = "Everyone who has answered here is simulated."


def simulated_people() -> list[tuple[str, str, float, float]]:
    """Name, role, what a miss is worth in false alarms, and what one point of the gap is worth."""
    rng = np.random.default_rng(0)
    return [
        (
            f"{SIMULATED_PERSON} {number + 1}",
            ROLES[number % 2],
            (1.3, 2.2)[number % 2] * rng.lognormal(0, 0.35),
            rng.uniform(0, 10),
        )
        for number in range(PEOPLE)
    ]


def result_of(contents: StudyStore, request: Request) -> Any:
    job = contents.jobs.start(request)
    while job.state == "running":
        time.sleep(0.5)
        job = contents.jobs.get(job.id) or job
    if job.state != "done":
        raise RuntimeError(job.message or job.state)
    return contents.jobs.result(job)


def let_the_room_set_costs(contents: StudyStore, analysis: str) -> None:
    settings_store, prevalence = (
        contents.analyses.settings_store(analysis),
        contents.analyses.open(analysis).sample().prevalence,
    )
    workshop = settings_store.workshop
    workshop.open(Plan(EitherOr.QUESTIONS, INTRODUCTION, ROLES, prevalence=prevalence))
    for name, role, worth, _ in simulated_people():
        person = workshop.join(f"no device: {name}", name, role)
        for _ in range(EitherOr.QUESTIONS):
            dilemma = (state := workshop.read(person, 1)).ask(prevalence)
            took_first = (worth > dilemma.break_even) == (dilemma.first.missed < dilemma.second.missed)
            workshop.write(person, 1, state, EitherOrAnswer(dilemma, took_first))
    workshop.change(phase="finished", is_revealed=True)
    room = workshop.groups(workshop.attendees())[1]
    settings_store.change(lambda settings: at_ratio(settings, room.spread.value, CostSource(room.spread, len(room))))


def shortlist_from_a_search(contents: StudyStore, analysis: str) -> None:
    settings = contents.analyses.settings_store(analysis).settings
    contents.logs.set_group_spec(analysis, GROUPS)
    search_config = SearchConfig(GROUPS.grouping, (), settings, cost_objectives(GROUPS.gap))
    search = result_of(contents, request := Searching(analysis, search_config))
    front = Front(search, search_config)
    picked = front.pick()
    assert picked
    chosen = spread(front.members, picked, 4, search_config.gap)
    job = contents.jobs.find(request)
    assert job
    shortlist_search(contents.analyses, job, search, chosen, settings, who="Simulated analyst")


def let_the_room_choose(contents: StudyStore) -> None:
    decision = contents.decision
    comparison = decision.compare()
    workshop = contents.questions.find(contents.question(comparison.elicitation)).workshop
    workshop.open(Plan(question_budget(workshop.space, 25), f"{comparison.explanation} {INTRODUCTION}", ROLES))
    for name, role, worth, of_gap in simulated_people():
        workshop.simulate(name, role, -workshop.space.options.to_numpy() @ [worth, 1, of_gap])
    workshop.change(phase="finished", is_revealed=True)
    by_name = {policy.name: policy for policy in contents.analyses.shortlist}
    ranked = [by_name[name] for name in decision.ranks(comparison)[0]]
    why = "The simulated room ranked it first. A demonstration, not clinical advice."
    decision.adopt(ranked[0], who="Simulated committee", why=why)


def watch_for_two_years(contents: StudyStore) -> None:
    """Add eight synthetic quarters of resampled patients. In the last two, more of those under 55 die."""
    rng, patients, outcome = np.random.default_rng(0), DEMO.table().frame, DEMO.config.outcome.column
    cases = patients.iloc[rng.integers(len(patients), size=8_000)].reset_index(drop=True)
    cases["Admitted"] = pd.Timestamp("2024-10-01") + pd.to_timedelta(np.sort(rng.integers(730, size=len(cases))), "D")
    is_drifting = (cases["Admitted"] >= "2026-04-01") & (cases["Age"] < 55)
    # Of those who would have survived, this share die, which multiplies each one's odds.
    share = 1 - 1 / (1 + (DRIFT - 1) * cases["Risk"])
    cases.loc[is_drifting & (rng.random(len(cases)) < share), outcome] = "yes"
    contents.monitor.add("Synthetic admissions, eight quarters", Table.of(cases), Dating("Admitted"))


def build(database: Database, name: str, *, times: int = 1) -> StudyRow:
    """With the patients repeated that many `times`, for the benchmark."""
    study = StudyCatalogue(database).add(name)
    contents, table = StudyStore(database, study.id), repeated(DEMO.table(), times)
    analysis = contents.analyses.add(
        analyse(table, DEMO.config), contents.add_table(DEMO.file, table), DEMO.settings
    ).id
    contents.analyses.change_plan(
        analysis,
        lambda first: replace(
            first, background=BACKGROUND, subgroups=("Age", "Sex", "Race"), cuts=GROUPS.grouping.cuts
        ),
    )
    let_the_room_set_costs(contents, analysis)
    shortlist_from_a_search(contents, analysis)
    let_the_room_choose(contents)
    watch_for_two_years(contents)
    return study


def repeated(table: Table, times: int) -> Table:
    rows = pd.RangeIndex(table.frame.index[0], table.frame.index[0] + times * len(table.frame), name="Row")
    return replace(table, frame=pd.concat([table.frame] * times).set_axis(rows))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        database = Database(f"sqlite:///{Path(folder, 'studies.db')}")
        FINISHED_STUDY.write_bytes(export_study(database, build(database, "Demo: finished study")))


if __name__ == "__main__":
    main()
