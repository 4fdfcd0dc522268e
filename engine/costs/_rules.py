"""Decision rules: choosing a threshold under a capacity or other limits, and turning it into decisions."""

import math
from dataclasses import dataclass, replace

import numpy as np

from engine.costs._costs import Costs, PerCaseCosts, Reviewer, extra_costs
from engine.costs._curve import ThresholdSweep
from engine.costs._group_thresholds import GroupThresholds
from engine.errors import InputError

PASS, FLAG, DEFER = 0, 1, 2
ACTION_NAMES = ("pass", "flag", "review")
_BAND_EDGES = 100
_SUMMED = 1e-6  # by which a sum of weights may miss a whole number
_SLACK = 1e-9  # so that 7% of 100 rows is 7 rows, and 9 of 10 is 90%


@dataclass(frozen=True)
class DecisionRule:
    threshold: float  # flag at or above it; infinite for "flag nobody"
    tied_share: float = 1  # of the cases exactly at the threshold, when a capacity splits them
    on_gain: bool = False  # the threshold is on each case's expected saving, not on its score
    reviewer: Reviewer | None = None
    least_saving: float = 0  # defer where a review is expected to save more than this
    review_band: tuple[float, float] | None = None  # or, where costs allow it, from one score to below another
    by_group: GroupThresholds | None = None

    @property
    def columns(self) -> list[str]:
        """The columns that it reads besides the score."""
        return [own.column for own in self.by_group.columns] if self.by_group else []

    @property
    def is_one_cut(self) -> bool:
        """Whether the same threshold of the score decides every case."""
        return not (self.on_gain or self.reviewer or self.by_group)

    def actions(
        self, scores: np.ndarray, risks: np.ndarray | None, case_costs: PerCaseCosts, groups: np.ndarray | None = None
    ) -> np.ndarray:
        """PASS, FLAG or DEFER for each case. Risks are needed for gains and reviews, and `groups` for `by_group`."""
        flagged = self.flags(scores, risks, case_costs, groups)
        actions = flagged.astype(np.int8)
        if self.review_band:
            actions[(scores >= self.review_band[0]) & (scores < self.review_band[1])] = DEFER
        elif self.reviewer and risks is not None:
            actions[_review_savings(flagged, risks, case_costs, self.reviewer) > self.least_saving] = DEFER
        return actions

    def flags(
        self, scores: np.ndarray, risks: np.ndarray | None, case_costs: PerCaseCosts, groups: np.ndarray | None = None
    ) -> np.ndarray:
        """Mark the flagged cases, before any review. `groups` are the codes that `by_group` gives."""
        if self.by_group:
            assert groups is not None
            return scores >= np.array([*(group.threshold for group in self.by_group.groups), self.threshold])[groups]
        values = case_costs.gain(risks) if self.on_gain and risks is not None else scores
        flagged = values >= self.threshold
        if self.tied_share < 1:
            # Evenly through the table, so that a table sorted by outcome gains nothing.
            tied = np.flatnonzero(values == self.threshold)
            flagged[tied] = np.diff(np.floor(np.arange(len(tied) + 1) * self.tied_share + 0.5)) > 0
        return flagged

    def with_reviewer(
        self,
        reviewer: Reviewer,
        scores: np.ndarray,
        risks: np.ndarray,
        case_costs: PerCaseCosts,
        weights: np.ndarray | None = None,
    ) -> "DecisionRule":
        """Add a reviewer, who gets the cases that save most if reviews are limited.

        Cases that save the same move together. Where the score alone decides, the reviews are kept as a band of it,
        so that the rule that is printed for a ward is the rule that is applied.
        """
        savings = _review_savings(self.flags(scores, risks, case_costs), risks, case_costs, reviewer)
        room = math.floor(reviewer.most_share * len(savings) + 1e-9)
        if weights is not None:
            order = np.argsort(-savings)
            room = int(np.searchsorted(weights[order].cumsum(), room + _SUMMED, "right"))
        first_left_out = np.partition(savings, -room - 1)[-room - 1] if room < len(savings) else 0
        rule = replace(self, reviewer=reviewer, least_saving=max(float(first_left_out), 0))
        if case_costs.vary or self.tied_share < 1:
            return rule
        reviewed = scores[savings > rule.least_saving]
        low, high = min(reviewed.min(initial=np.inf), self.threshold), self.threshold
        if (last := reviewed.max(initial=-np.inf)) >= high:
            high = scores[scores > last].min(initial=np.inf)
        return replace(rule, review_band=(float(low), float(high)))


def _review_savings(flagged: np.ndarray, risks: np.ndarray, case_costs: PerCaseCosts, reviewer: Reviewer) -> np.ndarray:
    alone, reviewed = case_costs.expected(risks, flagged), case_costs.of_review(risks, reviewer)
    return np.where(abs(alone - reviewed) <= 1e-12 * abs(alone), 0, alone - reviewed)


@dataclass(frozen=True)
class Capacity:
    """Room for `flags` in every `cases`."""

    flags: float
    cases: int = 100
    exactly: bool = False  # fill every place, even where a flag does not pay
    split_ties: bool = False

    def __post_init__(self) -> None:
        if self.flags < 0 or self.cases < 1:
            raise InputError("A capacity is 0 or more flags, out of at least 1 case.")

    def among(self, rows: int) -> int:
        return min(math.floor(self.flags * rows / self.cases + _SLACK), rows)


@dataclass(frozen=True)
class Limits:
    capacity: Capacity | None = None
    sensitivity: float = 0  # the least share of events that must be caught
    predictive_value: float = 0  # the least share of flags that must be right

    def __bool__(self) -> bool:
        return bool(self.capacity or self.sensitivity or self.predictive_value)

    def broken_by(self, caught: np.ndarray, flagged: np.ndarray, events: float, rows: int) -> dict[str, np.ndarray]:
        return {
            "the capacity": flagged > (self.capacity.among(rows) if self.capacity else rows) + _SUMMED,
            "the minimum sensitivity": caught < self.sensitivity * events - _SLACK,
            # Flagging nobody raises no false alarm, so it keeps any such promise.
            "the minimum predictive value": caught < self.predictive_value * flagged - _SLACK,
        }

    def allowed(self, sweep: ThresholdSweep) -> np.ndarray:
        broken = self.broken_by(sweep.caught, sweep.flagged, sweep.events, sweep.rows)
        if not len(cuts := np.flatnonzero(~np.any(list(broken.values()), axis=0))):
            raise self._conflict(sweep)
        return cuts[-1:] if self.capacity and self.capacity.exactly else cuts

    def _conflict(self, sweep: ThresholdSweep) -> InputError:
        first = int(np.argmax(sweep.caught >= self.sensitivity * sweep.events - _SLACK))
        flagged = sweep.flagged[first]
        return InputError(
            f"No threshold meets all the limits. Catching {self.sensitivity:.1%} of the events takes flagging "
            f"{flagged / sweep.rows:.1%} of the cases, and then {sweep.caught[first] / flagged:.1%} of the flags are "
            "right. Lower a minimum, or raise the capacity."
        )


def limited_cut(sweep: ThresholdSweep, limits: Limits, wish: Costs | float) -> tuple[float, float]:
    """The allowed cut that is cheapest for the costs, or nearest to a threshold.

    Returns its threshold, and the share of the cases exactly at that threshold which are flagged.
    """
    if not limits:
        return float(sweep.thresholds[sweep.cheapest(wish)]) if isinstance(wish, Costs) else wish, 1
    allowed = limits.allowed(sweep)
    if isinstance(wish, Costs):
        cut = sweep.cheapest(wish, allowed)
    else:
        wished = int(sweep.cut_at(wish))
        cut = int(allowed[np.abs(sweep.flagged[allowed] - sweep.flagged[wished]).argmin()])
        if cut == wished and not (limits.capacity and limits.capacity.exactly):
            return wish, 1
    return _split_tie(sweep, limits, wish, cut) or (float(sweep.thresholds[cut]), 1)


def limited_band(sweep: ThresholdSweep, limits: Limits, costs: Costs, reviewer: Reviewer) -> DecisionRule:
    """The cheapest band for review that keeps the limits, counting what the reviewer is expected to decide.

    The best cut without reviews is among those tried, so there always is one.
    """
    spaced = np.searchsorted(sweep.flagged, np.linspace(0, sweep.flagged[-1], _BAND_EDGES)).clip(max=sweep.last)
    alone = sweep.cheapest(costs, limits.allowed(sweep))
    cuts = np.unique([*spaced, alone])
    high, low = (cuts[places] for places in np.triu_indices(len(cuts)))
    events, reviews = sweep.caught[low] - sweep.caught[high], sweep.flagged[low] - sweep.flagged[high]
    caught, false_alarms = reviewer.sensitivity * events, (1 - reviewer.specificity) * (reviews - events)
    alarm, miss = extra_costs(costs)
    cost = sweep.cost(costs, high) + (reviewer.cost * reviews + alarm * false_alarms - miss * caught) / sweep.rows
    flagged = sweep.flagged[high] + caught + false_alarms
    broken = limits.broken_by(sweep.caught[high] + caught, flagged, sweep.events, sweep.rows)
    is_allowed = ~np.any(list(broken.values()), axis=0) & (reviews <= reviewer.most_share * sweep.rows)
    if limits.capacity and limits.capacity.exactly:
        is_allowed &= flagged >= flagged[is_allowed & (reviews == 0)].max()
    best = np.where(is_allowed, cost, np.inf).argmin()
    band = float(sweep.thresholds[low[best]]), float(sweep.thresholds[high[best]])
    return DecisionRule(float(np.clip(sweep.thresholds[alone], *band)), reviewer=reviewer, review_band=band)


def _split_tie(sweep: ThresholdSweep, limits: Limits, wish: Costs | float, whole: int) -> tuple[float, float] | None:
    """Filling the capacity from the tied block that does not fit, if that is wanted and beats the `whole` cut."""
    capacity = limits.capacity
    if not capacity or not capacity.split_ties:
        return None
    room = capacity.among(sweep.rows)
    before = sweep.within(room)
    if sweep.flagged[before] == room:
        return None
    ends = np.array([before, before + 1])
    share = float((room - sweep.flagged[before]) / np.diff(sweep.flagged[ends])[0])
    weights = np.array([1 - share, share])
    if sweep.caught[ends] @ weights < limits.predictive_value * room - _SLACK:
        return None
    if isinstance(wish, Costs):
        pays = sweep.cost(wish, ends) @ weights < sweep.cost(wish, whole)
    else:
        pays = sweep.thresholds[before + 1] >= wish
    return (float(sweep.thresholds[before + 1]), share) if pays or capacity.exactly else None
