"""The readiness check, which asks before the first case whether a trial can achieve anything."""

import decimal
import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.intervals import Estimate, wilson
from engine.rounding import rounded
from engine.trials._baseline import Baseline, drift_in, fit_baseline, history_needed, in_force
from engine.trials._budget import SafetyBudget, expected_harms
from engine.trials._conclusion import cases_needed
from engine.trials._conformal import rows_needed
from engine.trials._history import History
from engine.trials._protocol import Protocol
from engine.wording import counted, quoted

_FOLDS = 5
_MOST_CASES = 2_000
_USUAL_CAUTION = 0.84  # noises beyond its limit, where a breach has one chance in five, which its usual price allows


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
    unsuited: float  # the share for which the history speaks against standard care
    risks: tuple[float, ...]  # standard care's, by yes/no harm
    cautious_risks: tuple[float, ...]
    cases_needed: int | None  # to show the worthwhile gain


def check_readiness(
    protocol: Protocol, history: History, baseline: Baseline, population: pd.DataFrame | None = None
) -> Readiness:
    sample = history.at(np.random.default_rng(0).permutation(len(history))[:_MOST_CASES])
    seen, calibration = baseline.forecast(sample.cases), baseline.calibration
    bounds = seen.bounds(calibration.quantiles(seen.weights, protocol.miss_rate, 0, protocol.decay))
    caution = _USUAL_CAUTION if protocol.method == "adapted" else 0
    needed = bounds - seen.means[:, :-1] + caution * seen.noises[:, :-1]
    needed[np.isfinite(needed) & protocol.is_harm] = 0  # a yes/no harm has no limit for one case
    is_bounded = np.isfinite(bounds).all(axis=1)
    has_choice = _has_choice(protocol, sample)
    is_unsuited = baseline.is_unsuited(sample.cases, sample.standards, protocol.actions)
    needed[~has_choice | is_unsuited] = np.inf
    covered = _held_out(protocol, history, population) if protocol.graded else np.empty(0, bool)
    noise = float(np.sqrt((seen.noises[:, -1] ** 2).mean()))
    return Readiness(
        int((history.is_standard & in_force(protocol, history)).sum()),
        history_needed(protocol),
        len(calibration.weights),
        calibration.effective_size(0, protocol.decay),
        wilson(int(covered.sum()), len(covered)),
        len(covered),
        float(is_bounded.mean()),
        float(has_choice.mean()),
        float((needed <= protocol.margins).all(axis=1).mean()) * SafetyBudget.at_the_start(protocol).is_open,
        _margins_for_half(needed),
        tuple(np.median(seen.noises[:, :-1], axis=0).tolist()),
        history.dated_by,
        drift_in(protocol, history, baseline),
        float(is_unsuited.mean()),
        tuple((protocol.bests - seen.means[:, :-1].mean(axis=0))[protocol.is_harm].tolist()),
        tuple(expected_harms(protocol, bounds)[is_bounded].mean(axis=0).tolist()) if is_bounded.any() else (),
        cases_needed(protocol, baseline, noise),
    )


def _has_choice(protocol: Protocol, cases: History) -> np.ndarray:
    actions, allowed = protocol.actions, protocol.allowed_for(cases.cases)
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
        is_within = (np.minimum(held.values[:, :-1], protocol.bests) <= bounds) | protocol.is_harm
        is_covered, is_bounded = np.all([is_within, np.isfinite(bounds)], axis=2)
        covered.append(is_covered[is_bounded])
    return np.concatenate(covered)


def obstacle(protocol: Protocol, baseline: Baseline) -> str:
    """What would make every recommendation standard care; empty if nothing does."""
    for harm, own in zip(protocol.harms, SafetyBudget.at_the_start(protocol).harms, strict=True):
        if own.left < 1:
            return (
                f"The budget for {quoted(harm.column)} is {rounded(own.budget)} extra harms, which is less "
                "than one, so "
                "every case gets standard care. Plan more cases, or tolerate more."
            )
    if not protocol.graded:
        return ""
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
