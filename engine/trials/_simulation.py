"""A whole trial on simulated cases, whose outcomes are known under every action."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from engine.intervals import Estimate, student
from engine.trials._actions import allowed_for
from engine.trials._baseline import Baseline, Observation
from engine.trials._conformal import CalibrationScores
from engine.trials._gaussian_process import ArrayProcess, OutcomeModels
from engine.trials._history import History
from engine.trials._protocol import Protocol
from engine.trials._safeopt import SafetyBudget, choose, is_breach

Variant = Literal["bounded", "bad process", "point estimate", "oracle", "unconstrained"]


@dataclass(frozen=True, eq=False)
class Cohort:
    cases: pd.DataFrame
    standards: np.ndarray
    means: np.ndarray  # by case, action and measure; higher is better
    values: np.ndarray  # the same, with noise
    controls: History | None = None  # one comes in before each case


@dataclass(frozen=True, eq=False)
class Run:
    """What happened in one simulated trial, by case."""

    actions: np.ndarray
    departed: np.ndarray
    breached: np.ndarray
    violated: np.ndarray
    missed: np.ndarray  # standard care would have done better than its bound
    gains: np.ndarray  # in the objective, without noise


def simulate(protocol: Protocol, baseline: Baseline, cohort: Cohort, variant: Variant = "bounded") -> Run:
    """Run a whole trial on a cohort. Each outcome is known before the next case."""
    count, seen, standards = len(cohort.cases), baseline.forecast(cohort.cases), cohort.standards
    everyone, allowed = np.arange(count), allowed_for(cohort.cases, protocol.exclusions, len(protocol.actions))
    on_standard = cohort.values[everyone, standards, :-1]
    is_bounded, is_bad = variant in ("bounded", "bad process"), variant == "bad process"
    bounds = seen.bounds(_quantiles(protocol, baseline, cohort, seen.weights)) if is_bounded else seen.means[:, :-1]
    thresholds = bounds - protocol.margins
    breach_below = on_standard - protocol.margins if variant == "oracle" else thresholds
    noises = seen.noises / np.sqrt(10 if is_bad else 1)
    outcome_models = OutcomeModels(protocol, baseline, ArrayProcess, **({"length": 3, "width": 0.5} if is_bad else {}))
    account = SafetyBudget(protocol.breach_rate if is_bounded else protocol.alpha, protocol.planned, 0, 0, 0)
    actions, breached = standards.copy(), np.zeros(count, bool)
    went_well: set[int] = set()
    for at, standard in enumerate(standards.tolist()):
        look = partial(outcome_models.posterior, seen.places[at], standard, seen.means[at], noises[at])
        if variant == "unconstrained":
            posterior = look()
            action = int(
                np.where(allowed[at], posterior.means[-1] + np.sqrt(posterior.variances[-1]), -np.inf).argmax()
            )
        else:
            action = choose(account, protocol, standard, allowed[at], thresholds[at], look, went_well).action
        values = cohort.values[at, action]
        actions[at], breached[at] = action, action != standard and is_breach(values, breach_below[at])
        if action != standard and not breached[at]:
            went_well.add(action)
        account = replace(account, enrolled=at + 1, breaches=account.breaches + int(breached[at]))
        outcome_models.add(Observation(seen.places[at], action, standard, values, seen.means[at], noises[at]))
    return judged(protocol, cohort, actions, breached, bounds)


def judged(protocol: Protocol, cohort: Cohort, actions: np.ndarray, breached: np.ndarray, bounds: np.ndarray) -> Run:
    """Judge the actions taken for the cohort's first cases against the truth."""
    everyone, standards = np.arange(len(actions)), cohort.standards[: len(actions)]
    got, on_standard = (cohort.values[everyone, each, :-1] for each in (actions, standards))
    violated, missed = np.any([got < on_standard - protocol.margins, on_standard > bounds], axis=2)
    gains = cohort.means[everyone, actions, -1] - cohort.means[everyone, standards, -1]
    return Run(actions, actions != standards, breached, violated, missed, gains)


def _quantiles(protocol: Protocol, baseline: Baseline, cohort: Cohort, weights: np.ndarray) -> np.ndarray:
    calibration, rate, decay = baseline.calibration, protocol.miss_rate, protocol.decay
    if decay == 1:
        return calibration.quantiles(weights, rate, 0, 1)
    found, new = [], baseline.controls(cohort.controls, np.arange(len(weights)) - 1) if cohort.controls else None
    for at in range(len(weights)):
        if new:
            calibration = calibration.plus(CalibrationScores(*(each[[at]] for each in vars(new).values())))
        found.append(calibration.quantiles(weights[[at]], rate, at, decay)[0])
    return np.array(found)


@dataclass(frozen=True)
class SimulationSummary:
    """Means over runs, as shares of the cases, with 95% intervals."""

    runs: int
    violations: Estimate
    worst_violations: float  # in any one run
    misses: Estimate
    departures: Estimate
    breaches: Estimate
    most_breaches: int
    gain: Estimate  # per case
    name: str = ""
    setting: str = ""
    attainable: float = 0  # gain


def summary(runs: Sequence[Run]) -> SimulationSummary:
    def mean(part: str, low: float = 0, high: float = 1) -> Estimate:
        return student(np.array([getattr(run, part).mean() for run in runs])).within(low, high)

    worst, most = max(float(run.violated.mean()) for run in runs), max(int(run.breached.sum()) for run in runs)
    shares = mean("missed"), mean("departed"), mean("breached")
    return SimulationSummary(len(runs), mean("violated"), worst, *shares, most, mean("gains", -np.inf, np.inf))
