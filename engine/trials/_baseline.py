"""What the history says that standard care would give a case, and whether that has drifted."""

import math
from collections.abc import Sized
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import scipy

from engine.errors import InputError
from engine.intervals import student_margin
from engine.trials._actions import Actions
from engine.trials._conformal import (
    CalibrationScores,
    Contexts,
    Regression,
    log_odds,
    number_places,
    ridge,
    rows_needed,
)
from engine.trials._history import Field, History, as_in_history
from engine.trials._protocol import Protocol, difference
from engine.trials._risk import RiskModel
from engine.wording import quoted

FEWEST_ROWS = 20
FEWEST_TO_WEIGH_BY = 10
_FEWEST_OF_A_STANDARD = 3
_MOST_WARM, _MOST_AMOUNTS = 300, 20_000
_SD_PER_MEAN_SIZE = 1.2533  # of normal noise
_LEVEL = 0.002  # low, since a trial is refused on it
_CAUTIOUS = 0.5  # standard errors, by which standard care's risk is lowered
_LEAST_VARIANCE = 0.05  # of a 0/1 outcome, since another action may make a rare one common
_RISK_SPREAD = 0.2  # of its standard deviation; risks differ far less between actions than outcomes do between cases
_EXPLAINED, _USUAL, _FAR_STEPS = 0.1, 1.645, 1.5  # for the amounts that past cases got
_MATERIAL = 0.15  # noises, by which the latest rows lie above the average


@dataclass(frozen=True, eq=False)
class Expectation:
    """The mean and noise of one measure under standard care."""

    mean: Regression
    size: Regression | None  # of the residual; None if it is taken as the same for all
    least_noise: float
    level: float  # over all training rows
    spread: float
    extremes: tuple[float, float]
    risk: RiskModel | None = None  # of a 0/1 outcome, which `mean` then only orients
    best: float = np.inf  # beyond which nothing counts as better
    rows: int = 0  # that its level rests on

    @classmethod
    def learn(cls, rows: np.ndarray, values: np.ndarray, numbers: list[int], *, noise_varies: bool) -> "Expectation":
        mean, spread = ridge(rows, values, tuple(numbers)), float(values.std()) or 1.0
        sizes = np.abs(values - mean(rows))
        least = 0.25 * _SD_PER_MEAN_SIZE * sizes.mean() if noise_varies else np.sqrt((sizes**2).mean())
        size = ridge(rows, sizes) if noise_varies else None
        extremes = float(values.min()), float(values.max())
        return cls(mean, size, max(float(least), 0.01 * spread), float(values.mean()), spread, extremes)

    @classmethod
    def of_a_risk(cls, rows: np.ndarray, values: np.ndarray, numbers: list[int], best: float) -> "Expectation":
        """Learn an outcome whose values are `best` and, where it went badly, one less."""
        risk, rate = RiskModel.learn(rows, best - values, tuple(numbers)), float((best - values).mean())
        noise = math.sqrt(max(rate * (1 - rate), _LEAST_VARIANCE))
        level = Regression(np.zeros(rows.shape[1]), best)
        return cls(level, None, noise, best - rate, _RISK_SPREAD * noise, (best - 1, best), risk, best, len(values))

    def predicted(self, rows: np.ndarray) -> np.ndarray:
        return self.mean(rows) - (self.risk(rows) if self.risk else 0)

    def at_best(self, rows: np.ndarray) -> np.ndarray:
        """Give the mean at a cautiously low risk, or NaN for a graded outcome, whose bound is conformal."""
        return self.best - self.risk(rows, -_CAUTIOUS) if self.risk else np.full(len(rows), np.nan)

    def noise(self, rows: np.ndarray) -> np.ndarray:
        return np.maximum(_SD_PER_MEAN_SIZE * self.size(rows) if self.size else np.zeros(len(rows)), self.least_noise)

    def moved(self, by: float) -> "Expectation":
        return replace(self, mean=replace(self.mean, intercept=self.mean.intercept + by), level=self.level + by)


@dataclass(frozen=True, eq=False)
class ImportanceWeights:
    """How much likelier a case is among those to come than among the history's rows on standard care."""

    standard_care: Regression | None = None  # the log odds of getting it
    population: Regression | None = None  # the log odds of belonging to the new one
    unlogged: float = 1  # where chances were logged, a new case has none, and takes the largest weight

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        weights = np.ones(len(rows))
        if self.standard_care:
            weights *= 1 + np.exp(-self.standard_care(rows).clip(-30, 30))
        if self.population:
            weights *= np.exp(self.population(rows).clip(-30, 30))
        return weights


@dataclass(frozen=True, eq=False)
class Forecast:
    """What standard care would give, by case; `means` and `noises` also by measure."""

    places: np.ndarray  # the Gaussian processes' inputs
    means: np.ndarray
    noises: np.ndarray
    weights: np.ndarray
    oddities: list[str]
    at_best: np.ndarray  # the bounds of yes/no safety outcomes, and NaN for graded ones
    bests: np.ndarray  # by safety outcome

    def scores(self, values: np.ndarray) -> np.ndarray:
        return ((values - self.means) / self.noises)[:, :-1]

    def bounds(self, quantiles: np.ndarray) -> np.ndarray:
        """Above what standard care would give. A case unlike the history has no bound."""
        has_none = np.array(list(map(bool, self.oddities)))[:, None]
        bounds = np.where(np.isnan(self.at_best), self.means[:, :-1] + quantiles * self.noises[:, :-1], self.at_best)
        return np.where(has_none, np.inf, np.minimum(bounds, self.bests))

    def thresholds(self, bounds: np.ndarray, protocol: Protocol) -> np.ndarray:
        """Give the limits: on a case's own outcome if it is graded, and on an action's risk if it is yes/no."""
        return np.where(protocol.is_harm & np.isfinite(bounds), self.means[:, :-1], bounds) - protocol.margins


@dataclass(frozen=True, eq=False)
class UsualAmount:
    """What past cases were given, where that depended on the case."""

    mean: Regression
    spread: float
    is_logarithmic: bool

    @classmethod
    def learn(cls, rows: np.ndarray, amounts: np.ndarray) -> "UsualAmount | None":
        is_logarithmic = bool((amounts > 0).all())
        values = np.log(amounts) if is_logarithmic else amounts
        if len(values) < FEWEST_ROWS or not np.ptp(values):
            return None
        mean = ridge(rows, values)
        spread = float((values - mean(rows)).std())
        return cls(mean, spread, is_logarithmic) if spread**2 < (1 - _EXPLAINED) * values.var() else None

    def ranges(self, rows: np.ndarray) -> np.ndarray:
        """By case, the median amount of cases like it, and the ends of the middle 90%."""
        found = self.mean(rows)[:, None] + _USUAL * self.spread * np.array([0, -1, 1])
        return np.exp(found) if self.is_logarithmic else found


@dataclass(frozen=True, eq=False)
class Observation:
    """A case whose outcomes are known, as the Gaussian processes take it."""

    place: np.ndarray
    action: int
    standard: int
    values: np.ndarray  # by measure, like the next two
    means: np.ndarray
    noises: np.ndarray


@dataclass(frozen=True, eq=False)
class Baseline:
    fields: tuple[Field, ...]
    contexts: Contexts
    expectations: tuple[Expectation, ...]  # by measure
    weighing: ImportanceWeights
    calibration: CalibrationScores
    standards: tuple[int, ...]  # those that the history gave often enough
    latest: float  # the time of its last row
    warm_start: list[Observation] = field(default_factory=list)
    usual: UsualAmount | None = None

    def forecast(self, cases: pd.DataFrame) -> Forecast:
        rows = self.contexts.encode(cases)
        return Forecast(
            rows * self.contexts.factors,
            np.column_stack([each.predicted(rows) for each in self.expectations]),
            np.column_stack([each.noise(rows) for each in self.expectations]),
            self.weighing(rows) * self.weighing.unlogged,
            self.contexts.oddities(cases, rows),
            np.column_stack([each.at_best(rows) for each in self.expectations[:-1]]),
            np.array([each.best for each in self.expectations[:-1]]),
        )

    def is_unsuited(self, cases: pd.DataFrame, standards: np.ndarray, actions: Actions) -> np.ndarray:
        """Mark the cases whose like seldom got as much, or as little, as their standard of care."""
        if self.usual is None or actions.amounts is None:
            return np.zeros(len(cases), bool)
        (median, low, high), standard = self.usual.ranges(self.contexts.encode(cases)).T, actions.amounts[standards]
        step = np.median(np.diff(np.sort(actions.amounts)))
        return ((standard < low) | (standard > high)) & (np.abs(standard - median) > _FAR_STEPS * step)

    def controls(self, rows: History, stamps: np.ndarray) -> CalibrationScores:
        """New rows on standard care. They are drawn like the trial's own cases, but keep the scale of the weights."""
        seen = self.forecast(rows.cases)
        typical = np.full(len(rows), self.calibration.weights.mean())
        return CalibrationScores(seen.scores(rows.values), typical, stamps)

    def observations(self, history: History) -> list[Observation]:
        seen = self.forecast(history.cases)
        by_row = (
            seen.places,
            history.taken.tolist(),
            history.standards.tolist(),
            history.values,
            seen.means,
            seen.noises,
        )
        return [Observation(*row) for row in zip(*by_row, strict=True)]


def in_force(protocol: Protocol, history: History) -> np.ndarray:
    """The rows whose outcomes still say what standard care gives."""
    return history.times >= (protocol.shift.since if protocol.shift.change == "outcomes" else -np.inf)


def calibration_share(protocol: Protocol) -> float:
    """Give the share of rows that calibrate.

    After a change in outcomes, the older rows train, and a third of the newer ones only move the level.
    """
    return 2 / 3 if protocol.shift.change == "outcomes" else 1 / 2


def history_needed(protocol: Protocol) -> int:
    if not protocol.graded:
        return FEWEST_ROWS
    return max(int(np.ceil(rows_needed(protocol.miss_rate) / calibration_share(protocol) - 1e-9)), FEWEST_ROWS)


def fit_baseline(
    protocol: Protocol, history: History, population: pd.DataFrame | None = None, *, bias: float = 0
) -> Baseline:
    """Fit the conformal bound on standard care's outcome.

    No calibration row takes part in any fit. `bias` spoils the safety outcomes' means, for a demonstration.
    """
    is_current, is_standard = in_force(protocol, history), history.is_standard
    _check(protocol, history, is_current & is_standard)
    calibrates = _drawn(protocol, is_current & is_standard) | _drawn(protocol, is_current & ~is_standard)
    train, held = history.at(is_standard & ~calibrates), history.at(is_standard & calibrates)
    contexts = Contexts.learn(train.cases[list(protocol.context)])
    *safety, objective = _expectations(protocol, contexts, train, history.at(is_current & is_standard))
    expectations = (*(each if each.risk else each.moved(bias) for each in safety), objective)
    weighing = _weighing(protocol, contexts, history.at(is_current & ~calibrates), population)
    weighing = replace(weighing, unlogged=float(1 / history.chances[is_standard].min()))
    ages = pd.Series(-held.times).rank().to_numpy()
    usual = tuple(np.flatnonzero(np.bincount(train.standards) >= _FEWEST_OF_A_STANDARD).tolist())
    uncalibrated = CalibrationScores(*[np.empty(0)] * 3)
    found = Baseline(history.fields, contexts, expectations, weighing, uncalibrated, usual, float(history.times.max()))
    seen = found.forecast(held.cases)
    calibration = CalibrationScores(seen.scores(held.values), seen.weights / weighing.unlogged / held.chances, -ages)
    if history.amounts is not None and not history.is_standard.all():
        given = history.at(np.flatnonzero(~np.isnan(history.amounts))[:_MOST_AMOUNTS])
        found = replace(found, usual=UsualAmount.learn(contexts.encode(given.cases), np.asarray(given.amounts)))
    if not protocol.learns_from_history:
        history = history.at(np.isin(history.taken, _harmful_actions(protocol, history, found)))
    warm = departures(protocol, history, _MOST_WARM)
    return replace(found, calibration=calibration, warm_start=found.observations(warm))


def _harmful_actions(protocol: Protocol, history: History, baseline: Baseline) -> list[int]:
    """List the actions whose past cases did clearly worse than standard care, by more than the margin.

    Only these are learned from by default, so a history that was not randomised can make no action look safe.
    """
    past = departures(protocol, history, len(history))
    if not len(past):
        return []
    changes = (past.values - baseline.forecast(past.cases).means)[:, :-1]
    by_action = {action: changes[past.taken == action] for action in np.unique(past.taken).tolist()}
    is_one_sided = np.array([each.target is None for each in protocol.safety])  # a move into a range is no harm
    return [
        action
        for action, own in by_action.items()
        if (is_one_sided & (own.mean(axis=0) + student_margin(own) < -protocol.margins)).any()
    ]


def departures(protocol: Protocol, history: History, most: int) -> History:
    places = np.flatnonzero(history.is_departure & in_force(protocol, history))
    kept = np.random.default_rng(protocol.random_state).permutation(places)[:most]
    return history.at(np.isin(np.arange(len(history)), kept))


def _drawn(protocol: Protocol, among: np.ndarray) -> np.ndarray:
    places = np.random.default_rng(protocol.random_state).permutation(np.flatnonzero(among))
    return np.isin(np.arange(len(among)), places[: int(len(places) * calibration_share(protocol) + 1e-9)])


def _check_graded(column: str, distinct: Sized) -> None:
    if len(distinct) <= 2:
        raise InputError(
            f"{quoted(column)} {'has only two values' if len(distinct) == 2 else 'never varies'}, so it cannot be a "
            "graded safety outcome. If it is a yes/no outcome, give it as 0 and 1, or as yes and no."
        )


def _check(protocol: Protocol, history: History, is_usable: np.ndarray) -> None:
    for each, values in zip(protocol.safety, history.values[history.is_complete].T, strict=False):
        if len(values) >= FEWEST_ROWS and not each.is_yes_no:
            _check_graded(each.column, np.unique(values))
    if (count := int(is_usable.sum())) < FEWEST_ROWS:
        raise InputError(
            f"Only {count} of the history's {len(history):,} usable rows had the standard of care and known outcomes"
            f"{' since the change' if protocol.shift.change == 'outcomes' else ''}, and the bound needs at least "
            f"{history_needed(protocol)}. Check the standard of care, or bring more rows."
        )


def _expectations(protocol: Protocol, contexts: Contexts, train: History, current: History) -> tuple[Expectation, ...]:
    """A risk has no conformal bound, so it is learned from all the `current` rows."""
    rows, numbers, found = contexts.encode(train.cases), number_places(contexts.encoder), []
    is_current = in_force(protocol, train)
    is_fitted = ~is_current if (~is_current).sum() >= FEWEST_ROWS else is_current
    for place, (measure, values) in enumerate(zip(protocol.measures, train.values.T, strict=True)):
        if measure.is_a_risk:
            encoded = contexts.encode(current.cases)
            found.append(Expectation.of_a_risk(encoded, current.values[:, place], numbers, measure.best))
            continue
        noise_varies = protocol.method == "adapted" and place < len(protocol.safety)
        own = Expectation.learn(rows[is_fitted], values[is_fitted], numbers, noise_varies=noise_varies)
        own = own.moved(float((values - own.mean(rows))[is_current].mean()))
        found.append(replace(own, best=measure.best, rows=int(is_current.sum())))
    return tuple(found)


def _weighing(
    protocol: Protocol, contexts: Contexts, rest: History, population: pd.DataFrame | None
) -> ImportanceWeights:
    shift, rows, standard_care = protocol.shift, contexts.encode(rest.cases), None
    if not (shift.is_randomised or shift.chance_column) and (~rest.is_standard).sum() >= FEWEST_TO_WEIGH_BY:
        standard_care = log_odds(rows, rest.is_standard)
    if population is not None:
        target = contexts.encode(
            as_in_history(population, [each for each in rest.fields if each.name in protocol.context])
        )
    elif shift.change == "population":
        target = rows[rest.times >= shift.since]
    else:
        return ImportanceWeights(standard_care)
    if len(target) < FEWEST_TO_WEIGH_BY:
        what = (
            "The population has" if population is not None else "Half the history is kept for the bound; the rest has"
        )
        raise InputError(
            f"{what} {len(target)} cases{' since the change' if population is None else ''}, and weighing "
            "needs at least "
            f"{FEWEST_TO_WEIGH_BY}. Bring more."
        )
    both = np.concatenate([rows, target])
    return ImportanceWeights(standard_care, log_odds(both, np.arange(len(both)) >= len(rows)))


def drift_in(protocol: Protocol, history: History, baseline: Baseline) -> str:
    """Describe a rise over time in what the bound is made from, or give "" if there is none or it was declared.

    The test is one-sided, on the slope of the conformal scores against the rank of each row's date.
    """
    rows = history.at(history.is_standard & in_force(protocol, history))
    if protocol.shift.change == "drift" or not history.dated_by or len(np.unique(rows.times)) < 2:
        return ""
    seen, progress = baseline.forecast(rows.cases), pd.Series(rows.times).rank(pct=True).to_numpy()
    for place, (measure, scores) in enumerate(zip(protocol.safety, seen.scores(rows.values).T, strict=True)):
        trend = scipy.stats.linregress(progress, scores, alternative="greater")
        if trend.pvalue * len(protocol.safety) < _LEVEL and trend.slope / 2 > _MATERIAL:
            change = difference(trend.slope * float(np.median(seen.noises[:, place])), measure)
            return (
                f"By {quoted(history.dated_by)}, standard care improved during the history, by about {change} in "
                f"{measure.name}. Limits set on all of it are too lax for the latest cases."
            )
    return ""
