"""Before the first case: can this trial achieve anything?"""

import decimal
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.intervals import Estimate, wilson
from engine.threads import one_thread
from engine.trials._actions import allowed_for
from engine.trials._baseline import FEWEST_ROWS, Baseline, departures, drift_in, fit_baseline, history_needed, in_force
from engine.trials._conformal import rows_needed
from engine.trials._gaussian_process import ArrayProcess, OutcomeModels
from engine.trials._history import History
from engine.trials._protocol import Protocol
from engine.trials._safeopt import SafetyBudget
from engine.trials._simulation import Cohort, SimulationSummary, simulate, summary
from engine.wording import counted

_FOLDS = 5
_MOST_CASES = 2_000
_MOST_FITTED = 600  # departures
_POOL = 300  # cases that a rehearsal draws from
_CASES_REHEARSED = 8_000  # in all of its runs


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
