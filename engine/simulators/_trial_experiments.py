"""Many simulated trials side by side: other methods, other margins, and a history that has gone stale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from engine.simulators._trial_worlds import World
from engine.threads import one_thread
from engine.trials import (
    Baseline,
    Cohort,
    Protocol,
    Shift,
    SimulationSummary,
    TrialMethod,
    Variant,
    fit_baseline,
    read_history,
    simulate,
    summary,
)

Staleness = Literal["", "policy", "population", "population change", "outcome change", "drift"]
Experiment = Literal["methods", "margin", "noise", "bias", "changes"]
HISTORY_ROWS = 400
_SINCE_THE_CHANGE = 60  # rows
_RISE = 3
OURS, PUBLISHED, POINT, ORACLE = "Ours", "As published (our rebuild)", "A point estimate", "An oracle"
FREE = "No constraint"
UNBOUNDED = POINT, ORACLE, FREE


@dataclass(frozen=True)
class Scenario:
    name: str = OURS
    setting: str = ""  # what a sweep varies
    variant: Variant = "bounded"
    method: TrialMethod = "adapted"
    margin: float | None = None
    loudness: float = 1
    bias: float = 0  # of the estimate of standard care's safety outcome; negative flatters a departure
    staleness: Staleness = ""
    is_handled: bool = True
    largest_step: int | None = None


def scenarios(world: World, experiment: Experiment) -> list[Scenario]:
    pair, margin = (Scenario(), Scenario(POINT, variant="point estimate")), world.protocol.safety[0].margin
    match experiment:
        case "methods":
            oracle, free = Scenario(ORACLE, variant="oracle"), Scenario(FREE, variant="unconstrained")
            return [pair[0], Scenario(PUBLISHED, method="published"), pair[1], oracle, free]
        case "margin":
            return [replace(each, setting=f"{own:g}", margin=own) for own in margin * np.arange(4) / 2 for each in pair]
        case "noise":
            return [replace(each, setting=f"× {own:g}", loudness=own) for own in (0.5, 1, 1.5, 2) for each in pair]
        case "bias":
            return [replace(each, setting=f"{own:g}", bias=-own) for own in (0, 1.5, 3, 4.5) for each in pair]
        case "changes":
            changes: dict[str, Staleness] = {"A changepoint": "outcome change", "A drift": "drift"}
            return [
                Scenario(name, setting, staleness=staleness, is_handled=name == "Handled")
                for setting, staleness in changes.items()
                for name in ("Handled", "Ignored")
            ]


def run_scenario(
    world: World, scenario: Scenario, seeds: Sequence[int], tick: Callable[[], object] = lambda: None
) -> SimulationSummary:
    """Simulate one scenario many times. Each run has a new history. A seed gives every scenario the same draws."""
    protocol = replace(world.protocol, method=scenario.method, largest_step=scenario.largest_step)
    if scenario.margin is not None:
        protocol = replace(protocol, safety=(replace(protocol.safety[0], margin=scenario.margin),))
    world, runs, attainable = replace(world, protocol=protocol, loudness=scenario.loudness), [], []
    with one_thread():
        for seed in seeds:
            protocol, baseline, cohort = _set_up(world, scenario, np.random.default_rng(seed))
            runs.append(simulate(protocol, baseline, cohort, scenario.variant))
            attainable.append(world.attainable_gain(cohort))
            tick()
    return replace(summary(runs), name=scenario.name, setting=scenario.setting, attainable=float(np.mean(attainable)))


def run_experiment(
    world: World, experiment: Experiment, runs: int, report: Callable[[float], object]
) -> list[SimulationSummary]:
    planned = scenarios(world, experiment)
    shares = iter(np.linspace(0, 1, len(planned) * runs + 1)[1:].tolist())
    return [run_scenario(world, each, range(runs), lambda: report(next(shares))) for each in planned]


def _frailer(world: World, rng: np.random.Generator, count: int) -> pd.DataFrame:
    """Draw a frailer population, which only the dosing world has."""
    return world.draw_cases(rng, count).assign(**{"Kidney function": rng.beta(1, 3, count)})


def _set_up(world: World, scenario: Scenario, rng: np.random.Generator) -> tuple[Protocol, Baseline, Cohort]:
    planned, staleness, population = world.protocol.planned, scenario.staleness, None
    past = world.draw_cases(rng, HISTORY_ROWS * (3 if staleness == "policy" else 1))
    cases = _frailer(world, rng, planned) if staleness.startswith("population") else world.draw_cases(rng, planned)
    if staleness.endswith("change"):
        draw = partial(_frailer, world) if staleness == "population change" else world.draw_cases
        past = pd.concat([past, draw(rng, _SINCE_THE_CHANGE)], ignore_index=True)
    jump = _RISE * (staleness == "outcome change")
    before = world.cohort(rng, past, jump * (np.arange(len(past)) >= HISTORY_ROWS))
    rises = np.linspace(0, _RISE, planned) if staleness == "drift" else jump
    cohort, taken = world.cohort(rng, cases, rises), before.standards
    if staleness == "policy":
        taken = taken + (rng.random(len(past)) > 0.1 + 0.8 * past["Kidney function"].to_numpy())
    shift = _REMEDIES[staleness] if scenario.is_handled else Shift(is_randomised=True)
    if staleness == "population" and scenario.is_handled:
        population = _frailer(world, rng, 200)
    protocol = replace(world.protocol, shift=shift)
    table = world.table(before, taken).assign(Order=np.arange(len(past)))
    is_stale = staleness.endswith("change") and not scenario.is_handled
    history = read_history(protocol, table[:HISTORY_ROWS] if is_stale else table)
    baseline = fit_baseline(protocol, history, population, bias=scenario.bias)
    if shift.change == "drift":
        controls = world.table(world.cohort(rng, world.draw_cases(rng, planned), rises))
        cohort = replace(cohort, controls=read_history(protocol, controls.assign(Order=0), baseline.fields))
    return protocol, baseline, cohort


_REMEDIES: dict[Staleness, Shift] = {
    "": Shift(),
    "policy": Shift(),
    "population": Shift(),
    "population change": Shift(change="population", time_column="Order", since=HISTORY_ROWS),
    "outcome change": Shift(change="outcomes", time_column="Order", since=HISTORY_ROWS),
    "drift": Shift(change="drift", time_column="Order"),
}
