"""The time from an answer to the next question, once there are 200 answers."""

import time

import numpy as np

from benchmarks.output import print_table, verdict
from benchmarks.peer import PeerModel, unit_cube
from benchmarks.people import Person, make_person
from engine.preferences import Elicitation

_ANSWERS = 200
_REPEATS = 9


def _ours(person: Person) -> tuple[float, list[tuple[int, int]]]:
    elicitation, times, duels = Elicitation(person.options), [], []
    pair = elicitation.ask()
    for _ in range(_ANSWERS + _REPEATS // 2):
        assert pair is not None
        first, second = (int(str(option)) for option in pair)
        answer = person.answer(first, second)
        start = time.perf_counter()
        elicitation.tell(first, second, answer)
        pair = elicitation.ask()
        times.append(time.perf_counter() - start)
        duels.append((first, second) if answer == "first" else (second, first))
    return float(np.median(times[-_REPEATS:])), duels


def _peer(person: Person, duels: list[tuple[int, int]], *, hyperparameters: bool) -> float:
    points, peer, times = unit_cube(person.options), PeerModel(0), []
    for count in range(len(duels) - _REPEATS, len(duels)):
        start = time.perf_counter()
        peer.fit(points, duels[: count + 1], hyperparameters=hyperparameters)
        peer.best_pair(points, set(map(frozenset, duels[: count + 1])))
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def main() -> None:
    rows = []
    for count in (100, 2_000):
        people = [make_person(run, count=count) for run in range(3)]
        times, duels = zip(*map(_ours, people), strict=True)
        refitted, fixed = (
            np.mean([_peer(*each, hyperparameters=refit) for each in zip(people, duels, strict=True)])
            for refit in (True, False)
        )
        ours = np.mean(times)
        rows.append(
            {
                "Options": f"{count:,}",
                "Hybrid": f"{1000 * ours:.1f} ms",
                "BoTorch": f"{1000 * refitted:,.0f} ms",
                "Ratio (target ≥ 50)": f"{refitted / ours:.0f}, {verdict(refitted / ours >= 50)}",
                "BoTorch, hyperparameters fixed": f"{1000 * fixed:,.0f} ms (ratio {fixed / ours:.0f})",
            }
        )
    print_table("Answer plus next question", rows)
    large = np.mean([_ours(make_person(run, count=100_000))[0] for run in range(3)])
    print(f"\nAt 100,000 options: {1000 * large:.0f} ms (target under 100 ms: {verdict(large < 0.1)}).")
