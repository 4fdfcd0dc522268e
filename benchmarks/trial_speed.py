"""A stored step of a live trial, the operating characteristics as a job, and the readiness check on a real table."""

import os
import resource
import tempfile
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.output import print_table, verdict
from benchmarks.public_tables import PublicTable
from engine.demos import demo_cohort, demo_history, demo_state
from engine.simulators._trial_worlds import REACTOR, TOXICITY
from engine.study import Characterising, create_study
from engine.trials import StoppingRules, Trial, WhatIf, check_readiness, read_history, usual_scenarios

_CONTEXT = ["age", "wtkg", "karnof", "preanti", "symptom", "str2", "cd40", "cd80"]
_ACTG = PublicTable("ACTG 175", "actg175.csv", "arms", lambda frame: frame)


def _step_seconds() -> list[float]:
    """With 200 departures observed: the proposal, by GPyTorch, and its commit."""
    cohort, settings = demo_cohort("reactor"), REACTOR.protocol.actions.settings
    trial = create_study("Step").start_trial(
        "Reactor",
        demo_history("reactor").frame,
        context="Log minutes",
        action=["Temperature", "pH"],
        outcome="Selectivity",
        objective="Yield",
        actions=settings,
        standard_of_care=(160, 0.7),
        margin=40,
        planned=400,
    )
    seconds: list[float] = []
    while len(seconds) < 20:
        at = len(trial.log) % len(cohort.cases)
        is_timed, start = (trial.log["action"] != trial.log["standard_of_care"]).sum() >= 200, time.perf_counter()
        proposal = trial.propose(cohort.cases.iloc[at])
        seconds += [time.perf_counter() - start] * int(is_timed)
        safety, objective = cohort.values[at, settings.index(proposal.action)]
        with warnings.catch_warnings(action="ignore"):  # so wide a margin leads to outcomes far from the history's
            trial.record(proposal.number, action=proposal.action, outcome=safety, objective=objective)
    return seconds


def _long_trial() -> tuple[float, float]:
    """Give the median seconds of the last 50 of 2,000 stored steps, and the megabytes gained over the second half."""
    world, process = (
        replace(TOXICITY, protocol=replace(TOXICITY.protocol, planned=2_000, stopping=StoppingRules())),
        psutil.Process(),
    )
    rng, trials = np.random.default_rng(0), (study := create_study("Long")).store.trials
    cohort, seconds, memory = world.cohort(rng, world.draw_cases(rng, 2_000)), [], []
    trials.start("Long", replace(demo_state("toxicity"), protocol=world.protocol))
    trial = study.trial("Long")
    for at in range(2_000):
        start = time.perf_counter()
        proposal = trial.propose(cohort.cases.iloc[at])
        harm, benefit = cohort.values[at, world.protocol.actions.find(proposal.action)]
        with warnings.catch_warnings(action="ignore"):
            trial.record(proposal.number, action=proposal.action, outcome=bool(harm), objective=benefit)
        seconds.append(time.perf_counter() - start)
        memory.append(process.memory_info().rss / 2**20)
    return float(np.median(seconds[-50:])), memory[-1] - memory[1_000]


def _job_seconds(key: str) -> float:
    """One scenario's 1,000 trials of 200 cases, and as many by equal randomisation, in a new worker."""
    contents, state = create_study(key).store, demo_state(key)
    listing = contents.trials.start(key, state, history=contents.add_table("History", demo_history(key)))
    start = time.perf_counter()
    contents.jobs.wait_for(Characterising.of(listing, usual_scenarios(state.protocol, state.baseline)[1:2]))
    return time.perf_counter() - start


def _readiness(frame: pd.DataFrame, margin: float) -> dict[str, str]:
    trial = Trial(
        frame,
        context=_CONTEXT,
        action="arms",
        outcome="cd420",
        actions=list("0123"),
        standard_of_care="0",
        margin=margin,
    )
    protocol, baseline = trial.state.protocol, trial.state.baseline
    found = check_readiness(protocol, read_history(protocol, frame), baseline)
    simulated = trial.operating_characteristics(frame, [WhatIf("No action helps")], runs=40).iloc[0]
    return {
        "Margin": f"{margin:g}",
        "The margin allows a departure": f"{found.possible:.0%}",
        "Departures if no action helps": f"{1 - simulated['allocation']['standard care'] / simulated['cases']:.0%}",
        "Coverage": f"{found.coverage.value:.1%}",
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WEIGHPOINT_STORAGE"] = f"sqlite:///{Path(folder, 'studies.db')}"
        step, (late_step, growth) = 1000 * float(np.median(_step_seconds())), _long_trial()
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        rows = {
            "A step after 200 departures (target < 100 ms)": f"{step:.0f} ms, {verdict(step < 100)}",
            "A step at 2,000 cases (target < 300 ms)": f"{1000 * late_step:.0f} ms, {verdict(late_step < 0.3)}",
            "Memory gained from case 1,000 to 2,000": f"{growth:.0f} MB",
            "Peak memory (target < 1 GB)": f"{megabytes:.0f} MB, {verdict(megabytes < 1024)}",
        }
        for key in ("toxicity", "dosing", "reactor"):
            seconds = _job_seconds(key)
            rows[f"1,000 trials, {key} (target < 120 s)"] = f"{seconds:.0f} s, {verdict(seconds < 120)}"
    print_table("A trial's speed", [{"What": what, "Measured": measured} for what, measured in rows.items()])
    print_table("Readiness on ACTG 175", [_readiness(_ACTG.load(), margin) for margin in (100, 200, 300, 400)])
