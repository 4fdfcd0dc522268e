"""One stored step of a live trial, a job of 100 simulated trials, and the readiness check on a real trial's table."""

import os
import resource
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.output import print_table, verdict
from benchmarks.public_tables import PublicTable
from engine.demos import demo_cohort, demo_history
from engine.simulators._trial_worlds import REACTOR
from engine.study import Experimenting, create_study
from engine.text.trial import verdict as readiness_verdict
from engine.trials import Trial, check_readiness, read_history, rehearse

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


def _job_seconds(world: str) -> float:
    """20 trials of each of five methods, in a new worker."""
    jobs, start = create_study(world).store.jobs, time.perf_counter()
    job = jobs.start(Experimenting("", world, "methods", 20))
    while (now := jobs.get(job.id)) and now.state == "running":
        time.sleep(0.1)
    return time.perf_counter() - start if now and now.state == "done" else np.inf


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
    state = trial.state
    protocol, baseline, history = state.protocol, state.baseline, read_history(state.protocol, frame)
    found, rehearsal = (
        check_readiness(protocol, history, baseline),
        rehearse(protocol, history, baseline, lambda _: None),
    )
    return {
        "Margin": f"{margin:g}",
        "The margin allows a departure": f"{found.possible:.0%}",
        "Departures in the rehearsal": f"{rehearsal.departures.value:.0%}",
        "Its gain": f"{rehearsal.gain.value:.0f}",
        "Coverage": f"{found.coverage.value:.1%}",
        "Verdict": readiness_verdict(protocol, baseline, found),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WEIGHPOINT_STORAGE"] = f"sqlite:///{Path(folder, 'studies.db')}"
        step = 1000 * float(np.median(_step_seconds()))
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        rows = [
            {"What": "One step (target < 100 ms)", "Measured": f"{step:.0f} ms, {verdict(step < 100)}"},
            {"What": "Peak memory (target < 1 GB)", "Measured": f"{megabytes:.0f} MB, {verdict(megabytes < 1024)}"},
        ]
        for world in ("dosing", "reactor"):
            seconds = _job_seconds(world)
            rows.append(
                {
                    "What": f"100 trials, {world} (target < 20 s)",
                    "Measured": f"{seconds:.0f} s, {verdict(seconds < 20)}",
                }
            )
    print_table("A trial's speed", rows)
    print_table("Readiness on ACTG 175", [_readiness(_ACTG.load(), margin) for margin in (100, 200, 300, 400)])
