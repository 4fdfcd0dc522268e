"""Simulated trials, and the readiness check that asks before the first case whether a trial can achieve anything."""

import decimal
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.intervals import Estimate, student, wilson
from engine.threads import one_thread
from engine.trials._actions import allowed_for
from engine.trials._baseline import (
    FEWEST_ROWS,
    Baseline,
    Observation,
    departures,
    drift_in,
    fit_baseline,
    history_needed,
    in_force,
)
from engine.trials._conformal import CalibrationScores, rows_needed
from engine.trials._gaussian_process import ArrayProcess, OutcomeModels
from engine.trials._history import History
from engine.trials._protocol import Protocol
from engine.trials._safeopt import SafetyBudget, choose, is_breach
from engine.wording import counted

Variant = Literal["bounded", "bad process", "point estimate", "oracle", "unconstrained"]
_FOLDS = 5
_MOST_CASES = 2_000
_MOST_FITTED = 600  # departures
_POOL = 300  # cases that a rehearsal draws from
_CASES_REHEARSED = 8_000  # in all of its runs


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


@dataclass(frozen=True)
class Readiness:
    rows: int  # on standard care
    needed: int
    calibration_rows: int
    effective_rows: float
    coverage: Estimate
    held_out: int
    bounded: float  # the share of past cases for which there is a bound
    has_choice: float  # the share for which another action is allowed, within the largest step
    possible: float  # the share with both, for which the margin alone allows a departure
    margins_needed: tuple[float, ...]  # for that to be half, by safety outcome; empty if none would do
    noises: tuple[float, ...]
    dated_by: str | None
    drift: str


def check_readiness(
    protocol: Protocol, history: History, baseline: Baseline, population: pd.DataFrame | None = None
) -> Readiness:
    sample = history.at(np.random.default_rng(0).permutation(len(history))[:_MOST_CASES])
    seen, calibration = baseline.forecast(sample.cases), baseline.calibration
    bounds = seen.bounds(calibration.quantiles(seen.weights, protocol.miss_rate, 0, protocol.decay))
    caution = (
        SafetyBudget(protocol.breach_rate, protocol.planned, 0, 0, 0).caution(protocol.method) if protocol.budget else 0
    )
    needed = bounds - seen.means[:, :-1] + caution * seen.noises[:, :-1]
    is_bounded = np.isfinite(bounds).all(axis=1)
    has_choice = _has_choice(protocol, sample)
    needed[~has_choice] = np.inf
    covered = _held_out(protocol, history, population)
    return Readiness(
        int((history.is_standard & in_force(protocol, history)).sum()),
        history_needed(protocol),
        len(calibration.weights),
        calibration.effective_size(0, protocol.decay),
        wilson(int(covered.sum()), len(covered)),
        len(covered),
        float(is_bounded.mean()),
        float(has_choice.mean()),
        float((needed <= protocol.margins).all(axis=1).mean()) * bool(protocol.budget),
        _margins_for_half(needed),
        tuple(np.median(seen.noises[:, :-1], axis=0).tolist()),
        history.dated_by,
        drift_in(protocol, history, baseline),
    )


def _has_choice(protocol: Protocol, cases: History) -> np.ndarray:
    actions, allowed = protocol.actions, allowed_for(cases.cases, protocol.exclusions, len(protocol.actions))
    near = {own: actions.within(protocol.largest_step, own, ()) for own in set(cases.standards.tolist())}
    return np.array(
        [row[own] and (row & near[own]).sum() > 1 for row, own in zip(allowed, cases.standards.tolist(), strict=True)]
    )


def _margins_for_half(needed: np.ndarray) -> tuple[float, ...]:
    """The same quantile of each outcome's needs, rounded up, so that entering them does give half."""
    places = needed.argsort(axis=0).argsort(axis=0).max(axis=1)
    margins = np.sort(needed, axis=0)[np.sort(places)[(len(needed) - 1) // 2]]
    if not np.isfinite(margins).all():
        return ()
    upwards = decimal.Context(prec=3, rounding=decimal.ROUND_CEILING)
    return tuple(float(upwards.create_decimal(max(margin, 0.0))) for margin in margins.tolist())


def _held_out(protocol: Protocol, history: History, population: pd.DataFrame | None) -> np.ndarray:
    """Whether each row on standard care stays within a bound that was made without it. Rows with none are skipped."""
    fold_of, covered = (
        np.random.default_rng(protocol.random_state).permutation(len(history)) % _FOLDS,
        [np.empty(0, bool)],
    )
    for fold in range(_FOLDS):
        if not len(held := history.at((fold_of == fold) & history.is_standard & in_force(protocol, history))):
            continue
        try:
            baseline = fit_baseline(
                replace(protocol, learns_from_history=False), history.at(fold_of != fold), population
            )
        except InputError:
            continue  # too few rows are left
        seen = baseline.forecast(held.cases)
        bounds = seen.bounds(baseline.calibration.quantiles(seen.weights, protocol.miss_rate, 0, protocol.decay))
        is_covered, is_bounded = np.all([held.values[:, :-1] <= bounds, np.isfinite(bounds)], axis=2)
        covered.append(is_covered[is_bounded])
    return np.concatenate(covered)


def knows_other_actions(protocol: Protocol, history: History) -> bool:
    return len(departures(protocol, history, FEWEST_ROWS)) == FEWEST_ROWS


def rehearse(
    protocol: Protocol, history: History, baseline: Baseline, report: Callable[[float], object]
) -> SimulationSummary:
    """Simulate the trial on past cases and their noise.

    Other actions do what the history suggests, or else what standard care does.
    """
    rng, runs = np.random.default_rng(protocol.random_state), []
    usual = history.at(history.is_standard & in_force(protocol, history))
    noises = (usual.values - (known := baseline.forecast(usual.cases)).means) / known.noises
    allowed = allowed_for(history.cases, protocol.exclusions, len(protocol.actions))
    pool = history.at(allowed[np.arange(len(history)), history.standards])
    if not len(pool):
        raise InputError("The standard of care is ruled out for every past case. Change what is ruled out.")
    pool = pool.at(rng.permutation(len(pool))[:_POOL])
    seen, count = baseline.forecast(pool.cases), int(np.clip(_CASES_REHEARSED // protocol.planned, 4, 40))
    with one_thread():
        world = OutcomeModels(replace(protocol, method="adapted"), replace(baseline, warm_start=[]), ArrayProcess)
        if knows_other_actions(protocol, history):
            for observation in baseline.observations(departures(protocol, history, _MOST_FITTED)):
                world.add(observation)
        means = np.array(
            [
                world.posterior(*case).means.T
                for case in zip(seen.places, pool.standards, seen.means, seen.noises, strict=True)
            ]
        )
        for done in range(count):
            report(done / count)
            drawn = rng.integers(len(pool), size=protocol.planned)
            noise = seen.noises[drawn, None] * noises[rng.integers(len(noises), size=means[drawn].shape[:2])]
            controls = usual.at(rng.integers(len(usual), size=protocol.planned))
            cohort = Cohort(pool.cases.iloc[drawn], pool.standards[drawn], means[drawn], means[drawn] + noise, controls)
            runs.append(simulate(protocol, baseline, cohort))
    return summary(runs)


def obstacle(protocol: Protocol, baseline: Baseline) -> str:
    """What would make every recommendation standard care; empty if nothing does."""
    if not protocol.budget:
        return (
            f"With {counted(protocol.planned, 'planned case')}, the safety budget is 0 breaches, so every case gets "
            f"standard care. Plan at least {math.ceil(1 / protocol.breach_rate - 1e-9):,} cases, or tolerate a higher "
            "rate."
        )
    if len(baseline.calibration.weights) < rows_needed(protocol.miss_rate):
        return (
            "The history has too few rows on standard care to set limits, so every case gets standard care. It needs "
            f"at least {history_needed(protocol):,}; bring more, or tolerate a higher rate."
        )
    return ""
