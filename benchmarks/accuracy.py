"""How good the pick and the order are after 40 answers about 100 options, with 10% slips."""

from itertools import pairwise

import numpy as np

from benchmarks.output import mean_and_error, print_table, verdict
from benchmarks.peer import PeerModel, unit_cube
from benchmarks.people import make_person, rank_of_pick, tau
from benchmarks.runs import ANSWERS, RUNS, interviews
from engine.preferences import ElicitationSettings, Goal, ModelName
from engine.preferences._tree_growth import ROOT

_PEER_RUNS = 30
_OPENING = 5


def _ours(model: ModelName, goal: Goal, run: int) -> tuple[float, float, int, float]:
    person = make_person(run)
    steps = list(interviews(person, ElicitationSettings(goal, model, random_state=run)))
    roots = [step.space.splits.attribute[step.shown_shape[ROOT]] for step in steps if step.shown_shape]
    values = steps[-1].fit.means
    repeats = ANSWERS - len(set(map(frozenset, steps[-1].pairs.tolist())))
    changes = sum(a != b for a, b in pairwise(roots)) / ANSWERS
    return rank_of_pick(values, person.utility), tau(values, person.utility), repeats, changes


def _peer(run: int) -> tuple[float, float, int, float]:
    person, peer = make_person(run), PeerModel(run)
    points = unit_cube(person.options)
    opening = peer.rng.permutation(len(points))[: 2 * _OPENING].reshape(-1, 2).tolist()
    duels: list[tuple[int, int]] = []
    for number in range(1, ANSWERS + 1):
        first, second = opening.pop() if opening else peer.best_pair(points, set(map(frozenset, duels)))
        duels.append((first, second) if person.answer(first, second) == "first" else (second, first))
        if number >= _OPENING:
            peer.fit(points, duels, hyperparameters=number % 5 == 0)
    values = peer.means(points)
    return (
        rank_of_pick(values, person.utility),
        tau(values, person.utility),
        ANSWERS - len(set(map(frozenset, duels))),
        np.nan,
    )


def _row(name: str, results: np.ndarray) -> dict[str, str]:
    ranks, taus, repeats, changes = results.T
    return {
        "Method": name,
        "Runs": str(len(results)),
        "True rank of the pick": mean_and_error(ranks, 1),
        "Pick in the top 5": f"{(ranks <= 5).mean():.0%}",
        "Tau": mean_and_error(taus, 2),
        "Repeated pairs": f"{repeats.sum():.0f}",
        "Root attribute changes": "" if np.isnan(changes).all() else f"{changes.mean():.0%}",
    }


def main() -> None:
    forms: list[tuple[ModelName, Goal]] = [
        ("hybrid", "both"),
        ("hybrid", "best"),
        ("hybrid", "rank"),
        ("tree", "both"),
        ("tree", "best"),
    ]
    results = {f"{model}, {goal}": np.array([_ours(model, goal, run) for run in range(RUNS)]) for model, goal in forms}
    results["BoTorch `PairwiseGP`, EUBO"] = np.array([_peer(run) for run in range(_PEER_RUNS)])
    print_table("Accuracy", [_row(name, rows) for name, rows in results.items()])
    rank, order, repeats, _ = results["hybrid, both"].mean(axis=0)
    met = rank <= 3.8 and order >= 0.53 and not repeats
    print(f"\nTarget for hybrid, both (rank ≤ 3.8, tau ≥ 0.53, no repeat): {verdict(met)}.")
