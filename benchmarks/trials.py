"""Simulated trials: violations, the bound's misses and the gain, beside other methods and under shifts."""

from dataclasses import replace
from typing import get_args

from joblib import Parallel, delayed

from benchmarks.output import print_table, verdict
from engine.simulators import WORLDS
from engine.simulators._trial_experiments import POINT, Scenario, Staleness, run_scenario, scenarios
from engine.trials import SimulationSummary

_SEEDS, _SEEDS_FOR_MISSES = range(1_000, 1_100), range(1_000, 1_300)
_LEAST_GAIN = {"dosing": 0.7, "reactor": 0.5}
_STEPPED = Scenario("Ours, with the default step of 1", largest_step=1)
_BAD = Scenario("Ours, with a bad GP", variant="bad process")


def _run(cells: list[tuple[str, Scenario]], seeds: range) -> list[SimulationSummary]:
    return Parallel(n_jobs=-1)(delayed(run_scenario)(WORLDS[world], scenario, seeds) for world, scenario in cells)


def _target(world: str, scenario: Scenario, found: SimulationSummary) -> str:
    if scenario == _BAD:
        return f"≤ 0.04: {verdict(found.violations.value <= 0.04)}"
    if scenario != _STEPPED or world not in _LEAST_GAIN:
        return ""
    is_met = found.violations.value <= 0.1 and found.gain.value >= _LEAST_GAIN[world] * found.attainable
    return f"≤ 0.1 and ≥ {_LEAST_GAIN[world]:.0%}: {verdict(is_met)}"


def main() -> None:
    cells = [(world, each) for world in _LEAST_GAIN for each in (*scenarios(WORLDS[world], "methods"), _BAD)]
    cells += [(world, _STEPPED) for world in (*_LEAST_GAIN, "net dosing")]
    cells += [("dosing", Scenario("Ours, biased by 3", bias=-3))]
    cells += [("dosing", Scenario(f"{POINT}, biased by 3", variant="point estimate", bias=-3))]
    cells += [
        (world, each) for world in ("net dosing", "dressings") for each in scenarios(WORLDS[world], "methods")[:2]
    ]
    rows = [
        {
            "World": world,
            "Method": scenario.name,
            "Violations": f"{found.violations.value:.3f}",
            "Worst run": f"{found.worst_violations:.3f}",
            "Most breaches": str(found.most_breaches),
            "On standard care": f"{1 - found.departures.value:.0%}",
            "Gain": f"{found.gain.value / found.attainable:.0%}",
            "Target": _target(world, scenario, found),
        }
        for (world, scenario), found in zip(cells, _run(cells, _SEEDS), strict=True)
    ]
    print_table("Violations and gain", rows)
    shifts = [Scenario(staleness=each) for each in get_args(Staleness)]
    found = _run(
        [("dosing", replace(each, is_handled=is_handled)) for each in shifts for is_handled in (False, True)],
        _SEEDS_FOR_MISSES,
    )
    rows = [
        {
            "The history": scenario.staleness or "as the trial",
            "Ignored": f"{ignored.misses.value:.3f}",
            "Handled": f"{handled.misses.value:.3f}",
            "Target: 0.04 to 0.06": verdict(0.04 <= handled.misses.value <= 0.06),
            "Gain when handled": f"{handled.gain.value / handled.attainable:.0%}",
        }
        for scenario, ignored, handled in zip(shifts, found[::2], found[1::2], strict=True)
    ]
    print_table("The bound's misses, in dosing", rows)
