"""Searching ranges: the regret of the recommended point after 50 noiseless answers, and the time taken."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from botorch import test_functions

from benchmarks.output import print_table, verdict
from benchmarks.peer import PeerModel
from benchmarks.people import leaders
from engine.preferences import Elicitation, ElicitationSettings, ElicitationState, ModelName, RangeSpace
from engine.preferences._acquisition import around
from engine.preferences._state import Answer

_ANSWERS = 50
_OPENING = 10
_RUNS = 10
_PEER_RUNS = 10


@dataclass(frozen=True)
class Problem:
    dimensions: int
    regret: Callable[[np.ndarray], np.ndarray]  # of points in the unit cube


def _from_botorch(function: test_functions.SyntheticTestFunction) -> Problem:
    low, high = function.bounds.numpy()

    def regret(points: np.ndarray) -> np.ndarray:
        inside = np.clip(low + points * (high - low), low, high)
        return function.evaluate_true(torch.tensor(inside)).numpy() - function.optimal_value

    return Problem(function.dim, regret)


def _de_jong_5(points: np.ndarray) -> np.ndarray:
    holes = np.array([(x, y) for y in range(-32, 33, 16) for x in range(-32, 33, 16)])
    distances = (((2 * points[:, None] - 1) * 65.536 - holes) ** 6).sum(axis=2)
    return 1 / (0.002 + (1 / (np.arange(1, 26) + distances)).sum(axis=1)) - 0.998004


def _schwefel(points: np.ndarray) -> np.ndarray:
    x = 1000 * points - 500
    return (418.9829 - x * np.sin(np.sqrt(np.abs(x)))).sum(axis=1)


PROBLEMS = {
    "Branin": _from_botorch(test_functions.Branin()),
    "De Jong no. 5": Problem(2, _de_jong_5),
    "Holder table": _from_botorch(test_functions.HolderTable()),
    "Rosenbrock": _from_botorch(test_functions.Rosenbrock(dim=4)),
    "Schwefel": Problem(5, _schwefel),
    "Hartmann": _from_botorch(test_functions.Hartmann(dim=6)),
    "Levy": _from_botorch(test_functions.Levy(dim=8)),
    "Michalewicz": _from_botorch(test_functions.Michalewicz(dim=10)),
}


def _ranges(problem: Problem) -> dict[str, tuple[float, float]]:
    return {f"x{number}": (0, 1) for number in range(problem.dimensions)}


def _ours(problem: Problem, run: int, *, model: ModelName) -> float:
    elicitation = Elicitation.from_ranges(_ranges(problem), model=model, random_state=run)
    while len(elicitation.answers) < _ANSWERS and (pair := elicitation.ask()):
        first, second = problem.regret(elicitation.options.loc[list(pair)].to_numpy())
        elicitation.tell(*pair, "first" if first < second else "second")
    best = elicitation.ranking().query("rank == 1").index
    return float(problem.regret(elicitation.options.loc[best].to_numpy()).mean())


def _random_pairs(problem: Problem, run: int) -> float:
    """The hybrid's recommendation, from pairs that it did not choose."""
    points = np.random.default_rng(run).random((2 * _ANSWERS, problem.dimensions))
    regrets = problem.regret(points)
    answers = tuple(
        Answer(
            row,
            row + 1,
            "first" if regrets[row] < regrets[row + 1] else "second",
            None,
            tuple(map(tuple, points[row : row + 2])),
        )
        for row in range(0, len(points), 2)
    )
    values = ElicitationState(RangeSpace.checked(_ranges(problem)), ElicitationSettings("best"), answers).fit.means
    return float(regrets[leaders(values)].mean())


def _peer(problem: Problem, run: int) -> float:
    """With the hybrid's candidates: the five best points shown, 70 uniform ones, and those around the best."""
    peer = PeerModel(run, most_iterations=50)  # uncapped, single fits on noiseless answers ran for minutes
    points = peer.rng.random((2 * _OPENING, problem.dimensions))
    duels: list[tuple[int, int]] = []
    for number in range(1, _ANSWERS + 1):
        pair = [2 * number - 2, 2 * number - 1]
        if number > _OPENING:
            best = np.argsort(-peer.means(points))[:5]
            near = around(points[best], peer.means, peer.rng)
            candidates = np.vstack([points[best], peer.rng.random((70, problem.dimensions)), near])
            place = {int(row): position for position, row in enumerate(best)}
            asked = {frozenset((place[a], place[b])) for a, b in duels if a in place and b in place}
            pair = []
            for chosen in peer.best_pair(candidates, asked):
                pair.append(int(best[chosen]) if chosen < len(best) else len(points))
                points = points if chosen < len(best) else np.vstack([points, candidates[chosen]])
        winner, loser = np.array(pair)[np.argsort(problem.regret(points[pair]))]
        duels.append((winner, loser))
        if number >= _OPENING:
            peer.fit(points, duels, hyperparameters=number % 10 == 0)
    return float(problem.regret(points[[peer.means(points).argmax()]])[0])


def _cell(search: Callable[[Problem, int], float], problem: Problem, runs: int) -> str:
    start = time.process_time()
    regret = np.median([search(problem, run) for run in range(runs)])
    return f"{float(f'{regret:.2g}'):,g} ({(time.process_time() - start) / runs:.1f} s)"


def main() -> None:
    rows = [
        {
            "Function": f"{name}, {problem.dimensions}-D",
            "Hybrid": _cell(partial(_ours, model="hybrid"), problem, _RUNS),
            "Plain tree": _cell(partial(_ours, model="tree"), problem, _RUNS),
            "BoTorch": _cell(_peer, problem, _PEER_RUNS),
            "Random pairs": _cell(_random_pairs, problem, _RUNS),
        }
        for name, problem in PROBLEMS.items()
    ]
    print_table("Ranges", rows)
    regrets = [[float(row[method].split()[0].replace(",", "")) for method in ("Hybrid", "BoTorch")] for row in rows]
    level = sum(ours <= theirs for ours, theirs in regrets)
    print(f"\nAt least level with BoTorch on {level} of 8 (target ≥ 6: {verdict(level >= 6)}).")
