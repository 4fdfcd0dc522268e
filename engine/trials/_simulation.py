"""Simulated trials, with the same gate and the same choice as a live one."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from engine.intervals import Estimate, student
from engine.trials._baseline import Baseline, Observation
from engine.trials._budget import Escalation, HarmBudget, SafetyBudget, expected_harms, is_breach, observed_harms
from engine.trials._conclusion import TrialResults
from engine.trials._conformal import CalibrationScores
from engine.trials._gaussian_process import ArrayProcess, OutcomeModels
from engine.trials._history import History
from engine.trials._protocol import Protocol
from engine.trials._safeopt import choose
from engine.trials._state import StopCause

Variant = Literal["bounded", "bad process", "point estimate", "oracle", "unconstrained", "randomised"]
RANDOMISED_STEPS = 2  # from standard care, among which equal randomisation draws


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
    harms: np.ndarray  # by yes/no safety outcome too, like the next
    extra_risks: np.ndarray  # over standard care's true ones
    gated: int = 0  # cases that found the gate shut
    stopped: StopCause = ""
    results: TrialResults | None = None


class _Outcomes:
    """What a simulated trial knows, as each case's outcomes arrive in the order of enrolment."""

    def __init__(self, protocol: Protocol, fresh: SafetyBudget, expected: np.ndarray) -> None:
        self._fresh, self._expected, self.steps = fresh, expected, Escalation(protocol)
        self._breaches, self._known = 0, np.zeros(len(fresh.harms))
        self.awaited: deque[int] = deque()  # departures

    def arrive(self, action: int, harms: np.ndarray, *, is_breach: bool) -> None:
        extra = harms - self._expected[self.awaited.popleft()]
        self._breaches, self._known = self._breaches + is_breach, np.maximum(self._known + extra, 0)
        self.steps.add(action, extra, is_breach=is_breach)

    def account(self, enrolled: int) -> SafetyBudget:
        fresh, excess = self._fresh, self._known + (1 - self._expected[list(self.awaited)]).sum(axis=0)
        by_harm = zip(fresh.harms, self._known.tolist(), excess.tolist(), strict=True)
        harms = tuple(HarmBudget(each.budget, *sums) for each, *sums in by_harm)
        pending = len(self.awaited) if fresh.counts_breaches else 0
        return replace(fresh, enrolled=enrolled, breaches=self._breaches, pending=pending, harms=harms)


def simulate(
    protocol: Protocol,
    baseline: Baseline,
    cohort: Cohort,
    variant: Variant = "bounded",
    *,
    delay: int = 0,
    seed: int = 0,
) -> Run:
    """Run a whole trial on a cohort. A case's outcomes are known once `delay` more cases have been enrolled."""
    count, seen, standards = len(cohort.cases), baseline.forecast(cohort.cases), cohort.standards
    everyone, allowed = np.arange(count), protocol.allowed_for(cohort.cases)
    allowed[baseline.is_unsuited(cohort.cases, standards, protocol.actions)] = False
    allowed[everyone, standards] = True
    is_bounded, is_bad = variant not in ("point estimate", "oracle", "unconstrained"), variant == "bad process"
    bounds = seen.bounds(_quantiles(protocol, baseline, cohort, seen.weights)) if is_bounded else seen.means[:, :-1]
    thresholds = seen.thresholds(bounds, protocol)
    breach_below = cohort.values[everyone, standards, :-1] - protocol.margins if variant == "oracle" else thresholds
    actions, values, breached = standards.copy(), np.full(seen.means.shape, np.nan), np.zeros(count, bool)

    def arrive(at: int) -> None:
        values[at] = cohort.values[at, actions[at]]
        breached[at] = actions[at] != standards[at] and is_breach(protocol, values[at], breach_below[at])

    def results(enrolled: int) -> TrialResults:
        first = slice(enrolled)
        cases = cohort.cases.iloc[first]
        return TrialResults(
            protocol, baseline, cases, seen, standards[first], actions[first], values[first], breached[first]
        )

    noises = seen.noises / np.sqrt(10 if is_bad else 1)
    models = OutcomeModels(protocol, baseline, ArrayProcess, **({"length": 3, "width": 0.5} if is_bad else {}))
    fresh = replace(
        SafetyBudget.at_the_start(protocol), breach_rate=protocol.breach_rate if is_bounded else protocol.alpha
    )
    known, gated, enrolled = _Outcomes(protocol, fresh, expected_harms(protocol, bounds)), 0, count
    stopped: StopCause = ""
    if variant == "randomised":
        actions = _at_random(protocol, standards, allowed, seed)
    for at, standard in enumerate(standards.tolist() if variant != "randomised" else ()):
        if (due := at - 1 - delay) >= 0:
            arrive(due)
            models.add(
                Observation(seen.places[due], actions[due], standards[due], values[due], seen.means[due], noises[due])
            )
            if actions[due] != standards[due]:
                known.arrive(actions[due], observed_harms(protocol, values[due]), is_breach=bool(breached[due]))
        account = known.account(at)
        if protocol.stopping.for_harm and account.is_spent:
            stopped = "harm"
        elif at in protocol.futility_looks and results(at).is_futile:
            stopped = "futility"
        if stopped:
            enrolled = at
            break
        look = partial(models.posterior, seen.places[at], standard, seen.means[at], noises[at])
        if variant == "unconstrained":
            posterior = look()
            actions[at] = np.where(
                allowed[at], posterior.means[-1] + np.sqrt(posterior.variances[-1]), -np.inf
            ).argmax()
        else:
            actions[at] = choose(
                account, protocol, standard, allowed[at], thresholds[at], look, known.steps.went_well
            ).action
        gated += not account.is_open
        if actions[at] != standard:
            known.awaited.append(at)
    for late in np.flatnonzero(np.isnan(values[:enrolled, 0])).tolist():
        arrive(late)
    run = judged(protocol, cohort, actions[:enrolled], breached[:enrolled], bounds[:enrolled])
    return replace(run, gated=gated, stopped=stopped, results=results(enrolled))


def _at_random(protocol: Protocol, standards: np.ndarray, allowed: np.ndarray, seed: int) -> np.ndarray:
    near = {own: protocol.actions.within(RANDOMISED_STEPS, own, ()) for own in set(standards.tolist())}
    is_arm = allowed & np.array([near[own] for own in standards.tolist()])
    return np.where(is_arm, np.random.default_rng(seed).random(allowed.shape), -1).argmax(axis=1)


def judged(protocol: Protocol, cohort: Cohort, actions: np.ndarray, breached: np.ndarray, bounds: np.ndarray) -> Run:
    """Judge the actions taken for the cohort's first cases against the truth."""
    everyone, standards = np.arange(len(actions)), cohort.standards[: len(actions)]
    got, on_standard = (np.minimum(cohort.values[everyone, each, :-1], protocol.bests) for each in (actions, standards))
    violated, missed = (np.array([got < on_standard - protocol.margins, on_standard > bounds]) & ~protocol.is_harm).any(
        axis=2
    )
    changes = cohort.means[everyone, actions] - cohort.means[everyone, standards]
    harms, extra_risks = (
        observed_harms(protocol, cohort.values[everyone, actions]),
        -changes[:, :-1][:, protocol.is_harm],
    )
    return Run(actions, actions != standards, breached, violated, missed, changes[:, -1], harms, extra_risks)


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
