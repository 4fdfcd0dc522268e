"""How close the either-or questions come to a simulated person's ratio of costs."""

import numpy as np

from benchmarks.output import print_table, verdict
from engine.costs import EitherOr, EitherOrAnswer

_RUNS = 2_000
_RATIOS = (0.5, 500)
_PREVALENCES = (0.002, 0.5)


def _run(seed: int, slips: float, noise: float) -> tuple[bool, bool]:
    rng = np.random.default_rng(seed)
    ratio, prevalence = (float(np.exp(rng.uniform(*np.log(ends)))) for ends in (_RATIOS, _PREVALENCES))
    state = EitherOr()
    while not state.is_finished:
        dilemma = state.ask(prevalence)
        felt = ratio * np.exp(noise * rng.logistic())
        first, second = (felt * each.missed + each.false_alarms for each in (dilemma.first, dilemma.second))
        state = EitherOr((*state.choices, EitherOrAnswer(dilemma, bool((first < second) != (rng.random() < slips)))))
    found = state.ratio
    return 1 / 1.5 <= found.value / ratio <= 1.5, found.low <= ratio <= found.high


def main() -> None:
    rows = []
    for name, slips, noise in (("10% slips", 0.1, 0), ("No slips", 0, 0), ("Vague", 0, 0.3), ("Both", 0.1, 0.3)):
        close, covered = np.mean([_run(seed, slips, noise) for seed in range(_RUNS)], axis=0)
        target = f", {verdict(close >= 0.85)}" if name == "10% slips" else ""
        rows.append(
            {
                "Simulated person": name,
                "Within a factor of 1.5 (target ≥ 85% with 10% slips)": f"{close:.0%}{target}",
                "In the 80% interval": f"{covered:.0%}",
            }
        )
    print_table("Either-or questions", rows)
