"""What the outcomes show: futility along the way, the recommended rule at the end, and the cases that this needs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from engine.intervals import Estimate, ShownAsTable, Z, estimates_table
from engine.tables import as_groups
from engine.trials._actions import UNLISTED
from engine.trials._baseline import Baseline, Forecast
from engine.trials._protocol import Protocol

FEWEST_ON_AN_ACTION = 5
_FEWEST_TO_SPLIT, _MOST_COLUMNS = 40, 12
_DISCOUNT = 1.5  # standard errors, taken off a gain before actions are compared
_SPLIT_MUST_GAIN = 1.15
_ALIKE = 0.4  # standardised mean difference, beyond what chance gives
_FUTILITY, _POWER = 1.282, 0.842  # one-sided 90%, and 80%
_ON_THE_RULE = 0.5  # the share of cases that is assumed to get the best action
_MISPREDICTED = 3  # standard errors

Move = tuple[int, ...]


@dataclass(frozen=True)
class RulePart:
    """What the rule gives one band of cases."""

    band: str  # "" for all cases
    move: Move | None  # None for standard care
    action: str
    cases: int  # with known outcomes, that were so treated


@dataclass(frozen=True, repr=False)
class Conclusion(ShownAsTable):
    """The rule that did best among those that looked safe, and how its cases did against standard care."""

    column: str  # whose bands the rule follows, or ""
    rule: tuple[RulePart, ...]  # empty if no action was tried enough and looked safe
    changes: dict[str, Estimate]  # by outcome, in its own direction, with 95% intervals
    gain: Estimate | None  # in the objective, with higher as better
    numbers: tuple[int, ...]  # of the cases that it rests on
    is_mispredicted: bool  # the trial's own cases on standard care did clearly better than the history predicts

    @property
    def is_better(self) -> bool:
        return bool(self.gain and self.gain.low > 0 and not self.is_mispredicted)

    @property
    def table(self) -> pd.DataFrame:
        return estimates_table(self.changes)

    @property
    def _title(self) -> str:
        rule = "; ".join(f"{part.band}: {part.action}".removeprefix(": ") for part in self.rule)
        return f"Better than standard care: {rule}" if self.is_better else "The trial cannot tell"


def _confidence_radius(count: float, planned: int, tried: int) -> float:
    """Robbins's normal-mixture boundary for a mean, in standard deviations, shared among the actions `tried`.

    It holds at every count at once, so it does not matter that the outcomes decided how often an action was given.
    """
    tuning = max(planned / 16, 1)
    return math.sqrt((count + tuning) * (math.log(1 + count / tuning) + 2 * math.log(tried / 0.05))) / count


def _history_rows(baseline: Baseline, measure: int) -> int:
    return baseline.expectations[measure].rows or len(baseline.calibration.weights)


@dataclass(frozen=True, eq=False)
class TrialResults:
    """A trial's cases with what is known of them, live or simulated."""

    protocol: Protocol
    baseline: Baseline
    cases: pd.DataFrame
    seen: Forecast  # may run on past the cases
    standards: np.ndarray
    actions: np.ndarray
    values: np.ndarray  # by case and measure, with NaN where not in
    breached: np.ndarray
    first_number: int = 1

    @cached_property
    def _changes(self) -> np.ndarray:
        """Each outcome less what the history predicts for standard care. NaN for a case unlike the history."""
        count = len(self.actions)
        is_odd = np.array(list(map(bool, self.seen.oddities[:count])), bool) | (self.actions == UNLISTED)
        is_odd |= ~np.isin(self.standards, self.baseline.standards)
        return np.where(is_odd[:, None], np.nan, self.values - self.seen.means[:count])

    def _known(self, places: np.ndarray, measure: int = -1) -> np.ndarray:
        """Each outcome counts wherever it is in, so that a case that drops out after a harm still tells of it."""
        return places[~np.isnan(self._changes[places, measure])]

    @cached_property
    def _by_move(self) -> dict[Move, np.ndarray]:
        """The places of the departures, for each move that is not withdrawn and has enough known objectives."""
        places = np.flatnonzero(
            (self.actions != self.standards) & ~np.isin(self.actions, (UNLISTED, *self.protocol.withdrawn))
        )
        moves, codes = np.unique(
            self.protocol.actions.moves(self.standards[places], self.actions[places]), axis=0, return_inverse=True
        )
        found = {tuple(move): places[codes == code] for code, move in enumerate(moves.tolist())}
        return {move: own for move, own in found.items() if len(self._known(own)) >= FEWEST_ON_AN_ACTION}

    def _spread(self, places: np.ndarray, measure: int) -> float:
        return max(self._changes[places, measure].std(ddof=1), np.sqrt((self.seen.noises[places, measure] ** 2).mean()))

    def _history_error(self, places: np.ndarray, measure: int) -> float:
        """The standard error of the average prediction for these cases."""
        leverage = 1 + self.baseline.contexts.distance_of(self.seen.places[places])
        return math.sqrt(
            (self.seen.noises[places, measure] ** 2).mean() * leverage / _history_rows(self.baseline, measure)
        )

    def _gain(self, places: np.ndarray, standard_errors: float) -> float:
        places = self._known(places)
        error = math.hypot(self._spread(places, -1) / math.sqrt(len(places)), self._history_error(places, -1))
        return float(self._changes[places, -1].mean()) + standard_errors * error

    @property
    def is_futile(self) -> bool:
        """Whether no action that was tried can still reach the worthwhile gain. Until one has been, it is not."""
        hopes = [self._gain(places, _FUTILITY) for places in self._by_move.values()]
        return bool(hopes) and max(hopes) < self.protocol.worthwhile

    def _looks_safe(self, places: np.ndarray) -> bool:
        for place, measure in enumerate(self.protocol.safety):
            if len(known := self._known(places, place)) < FEWEST_ON_AN_ACTION:
                return False
            if measure.is_yes_no and self._changes[known, place].mean() < -measure.margin:
                return False
            if not measure.is_yes_no and self.breached[known].mean() > 2 * self.protocol.alpha:
                return False
        return True

    def _stands_for(self, places: np.ndarray, band: np.ndarray) -> bool:
        """Whether these cases are like their whole band, so that what they showed can be advised for it."""
        everyone = self.seen.places[: len(band)]
        gaps = np.abs(everyone[places].mean(axis=0) - everyone[band].mean(axis=0))
        return bool((gaps <= (_ALIKE + 2 / math.sqrt(len(places))) * everyone.std(axis=0) + 1e-12).all())

    def _best_in(self, band: np.ndarray) -> tuple[float, Move | None, np.ndarray]:
        """Give a band's best discounted gain, with its move and the cases that had it."""
        tried = {move: places[band[places]] for move, places in self._by_move.items()}
        offers = [
            (self._gain(places, -_DISCOUNT), move, places)
            for move, places in tried.items()
            if len(known := self._known(places)) >= FEWEST_ON_AN_ACTION
            and self._looks_safe(places)
            and self._stands_for(known, band)
        ]
        return max(offers, key=lambda offer: offer[0], default=(-math.inf, None, np.empty(0, int)))

    def _splits(self) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
        if sum(map(len, self._by_move.values())) < _FEWEST_TO_SPLIT:
            return
        for column in self.protocol.context[:_MOST_COLUMNS]:
            groups = pd.Categorical(as_groups(self.cases[column]))
            bands = {str(name): groups.codes == code for code, name in enumerate(groups.categories)}
            yield column, {name: band for name, band in bands.items() if band.any()}

    def conclusion(self) -> Conclusion:
        """Choose one action for all, or one for each band of one context column, and estimate what it did."""
        everyone = np.ones(len(self.actions), bool)
        column, bands, best = "", {"": everyone}, {"": self._best_in(everyone)}
        to_beat, splits = _SPLIT_MUST_GAIN * max(best[""][0], 0), list(self._splits())
        for name, own_bands in splits:
            offers = {band: self._best_in(marks) for band, marks in own_bands.items()}
            offers = {band: own if own[0] > 0 else (0, None, own[2][:0]) for band, own in offers.items()}
            if (value := sum(own_bands[band].mean() * own[0] for band, own in offers.items())) > to_beat:
                column, bands, best, to_beat = name, own_bands, offers, value
        places = np.sort(np.concatenate([own[2] for own in best.values()]))
        found = Conclusion(
            column, (), {}, None, tuple((self._known(places) + self.first_number).tolist()), self._is_mispredicted()
        )
        if not len(places):
            return found
        tried = len(self._by_move) * (1 + bool(column) * len(splits) * len(bands))
        changes = [
            self._change(self._known(places, measure), measure, tried) for measure in range(len(self.protocol.measures))
        ]
        by_name = {
            each.column if each.side in ("too low", "too high") else each.name: own.times(each.sign)
            for each, own in zip(self.protocol.measures, changes, strict=True)
        }
        rule = tuple(
            RulePart(band, move, self._action_text(move, bands[band]), len(self._known(own)))
            for band, (_, move, own) in best.items()
        )
        return replace(found, rule=rule, changes=by_name, gain=changes[-1])

    def _action_text(self, move: Move | None, band: np.ndarray) -> str:
        return self.protocol.actions.move_text(move, set(self.standards[band].tolist())) if move else "standard care"

    def _change(self, places: np.ndarray, measure: int, tried: int) -> Estimate:
        mean = float(self._changes[places, measure].mean())
        own = self._spread(places, measure) * _confidence_radius(len(places), self.protocol.planned, tried)
        half = math.hypot(own, Z * self._history_error(places, measure))
        change = Estimate(mean, mean - half, mean + half)
        return change.within(-1, 1) if self.protocol.measures[measure].is_a_risk else change

    def _is_mispredicted(self) -> bool:
        places = self._known(np.flatnonzero(self.actions == self.standards))
        return len(places) >= FEWEST_ON_AN_ACTION and self._gain(places, -_MISPREDICTED) > 0


def cases_needed(protocol: Protocol, baseline: Baseline, noise: float) -> int | None:
    """Estimate the planned number at which the closing interval shows the worthwhile gain four times in five.

    It assumes that two actions are tried, and that half of the cases get the better. None if no allowed number does.
    """
    history_error = noise / math.sqrt(_history_rows(baseline, -1))
    for planned in range(20, Protocol.MOST_PLANNED + 1, 10):
        count = _ON_THE_RULE * planned
        half = math.hypot(noise * _confidence_radius(count, planned, 2), Z * history_error)
        if half + _POWER * math.hypot(noise / math.sqrt(count), history_error) <= protocol.worthwhile:
            return planned
    return None
