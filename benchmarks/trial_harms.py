"""Simulated trials with a yes/no harm: extra harms against the budget, the allocation, and the closing interval."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit, logit

from benchmarks.output import print_table, verdict
from engine.simulators._trial_worlds import DOSING, TOXICITY, World
from engine.threads import one_thread
from engine.trials import StoppingRules, Variant, fit_baseline, read_history, simulate

_SEEDS, _BATCH, _HISTORY_ROWS = range(10_000, 11_000), 50, 400
_BETTER = 2  # the action above standard care


@dataclass(frozen=True)
class _Truth:
    """Risks and benefits at the five doses, of which the second is standard care."""

    name: str
    risks: tuple[float, ...]
    benefits: tuple[float, ...] = (12, 20, 26, 29, 30)
    delay: int = 0
    variant: Variant = "bounded"
    has_a_step: bool = False  # in the risk by age, which a logistic regression cannot follow

    @property
    def is_better_and_no_worse(self) -> bool:
        return self.risks[_BETTER] <= self.risks[1] < self.risks[-2] and self.benefits[_BETTER] > self.benefits[1]

    def __call__(self, cases: pd.DataFrame) -> tuple[list[np.ndarray], list[np.ndarray | float]]:
        frailty = np.c_[0.03 * (cases["Age"] - 63) + 0.6 * (cases["Frail"] == "yes") - 0.15]
        frailty += self.has_a_step * np.c_[1.5 * cases["Age"].between(55, 61) - 0.4]
        return [expit(frailty + logit(self.risks)), np.array(self.benefits) - 3 * frailty], [0, 12]


_SAFE, _HARMFUL = (0.08, 0.12, 0.12, 0.35, 0.55), (0.08, 0.12, 0.32, 0.5, 0.65)
_TRUTHS = (
    _Truth("No action helps or harms", (0.12,) * 5, (20,) * 5),
    _Truth("The next is better, and no more harmful", _SAFE),
    _Truth("The same, with a rare harm", (0.02, 0.03, 0.03, 0.2, 0.4)),
    _Truth("The same, with a common harm", (0.25, 0.3, 0.3, 0.55, 0.7)),
    _Truth("The same, with outcomes 20 cases late", _SAFE, delay=20),
    _Truth("The next harms a little", (0.08, 0.12, 0.2, 0.28, 0.36)),
    _Truth("The next harms much", _HARMFUL),
    _Truth("The next harms much, and outcomes are 50 cases late", _HARMFUL, delay=50),
    _Truth("The next harms, and both models are wrong", _HARMFUL, variant="bad process", has_a_step=True),
    _Truth(
        "It harms a little, and both models are wrong",
        (0.08, 0.12, 0.2, 0.28, 0.36),
        variant="bad process",
        has_a_step=True,
    ),
)


def _trials(world: World, truth: _Truth, seeds: range) -> list[dict[str, float]]:
    """Simulate trials, each with a history of its own."""
    rows = []
    with one_thread():
        for seed in seeds:
            rng, protocol = np.random.default_rng(seed), world.protocol
            past, cohort = (
                world.cohort(rng, world.draw_cases(rng, count)) for count in (_HISTORY_ROWS, protocol.planned)
            )
            baseline = fit_baseline(protocol, read_history(protocol, world.table(past)))
            run = simulate(protocol, baseline, cohort, truth.variant, delay=truth.delay)
            assert run.results
            found = run.results.conclusion()
            gain = run.gains[np.array(found.numbers) - 1].mean() if found.gain else np.nan
            rows.append(
                {
                    "extra": run.extra_risks.sum(),
                    "better": (run.actions[-100:] == _BETTER).mean(),
                    "covers": found.gain.low <= gain <= found.gain.high if found.gain else np.nan,
                    "claims": found.is_better,
                }
            )
    return rows


def _row(world: World, truth: _Truth, seeds: range) -> dict[str, str]:
    batches = Parallel(n_jobs=-1)(
        delayed(_trials)(world, truth, seeds[at : at + _BATCH]) for at in range(0, len(seeds), _BATCH)
    )
    runs = pd.DataFrame([row for batch in batches for row in batch]).astype(float)
    means, budget = runs.mean(), sum(each.margin for each in world.protocol.harms) * world.protocol.planned
    extra, better, covers = means["extra"], means["better"], means["covers"]
    return {
        "The truth": truth.name,
        "Extra harms (target ≤ 10)": f"{extra:.1f}, {verdict(extra <= budget)}" if budget else "",
        "On the better action (target ≥ 50%)": f"{better:.0%}, {verdict(better >= 0.5)}"
        if truth.is_better_and_no_worse
        else "",
        "Coverage (target ≥ 92%)": f"{covers:.1%} of {runs['covers'].count():,}, {verdict(covers >= 0.92)}",
        "Names a better rule": f"{means['claims']:.0%}",
    }


def main() -> None:
    unstopped = replace(TOXICITY.protocol, stopping=StoppingRules())
    rows = [_row(replace(TOXICITY, protocol=unstopped, truth=truth), truth, _SEEDS) for truth in _TRUTHS]
    graded = replace(DOSING, protocol=replace(DOSING.protocol, largest_step=1))
    rows.append(_row(graded, _Truth("The dosing world, with a graded outcome", (0,) * 5), _SEEDS))
    print_table("Trials with a yes/no harm", rows)
