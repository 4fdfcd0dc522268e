"""Choosing a cut when the cheapest one may not be allowed."""

import math
from dataclasses import dataclass

import numpy as np

from engine.costs._costs import Costs
from engine.costs._sweep import Sweep
from engine.errors import InputError

_SLACK = 1e-9  # so that 7% of 100 rows is 7 rows, and 9 of 10 is 90%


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

    def broken_by(self, caught: np.ndarray, flagged: np.ndarray, events: int, rows: int) -> dict[str, np.ndarray]:
        return {
            "the capacity": flagged > (self.capacity.among(rows) if self.capacity else rows),
            "the minimum sensitivity": caught < self.sensitivity * events - _SLACK,
            # Flagging nobody raises no false alarm, so it keeps any such promise.
            "the minimum predictive value": caught < self.predictive_value * flagged - _SLACK,
        }

    def allowed(self, sweep: Sweep) -> np.ndarray:
        broken = self.broken_by(sweep.caught, sweep.flagged, sweep.events, sweep.rows)
        if not len(cuts := np.flatnonzero(~np.any(list(broken.values()), axis=0))):
            raise self._conflict(sweep)
        return cuts[-1:] if self.capacity and self.capacity.exactly else cuts

    def _conflict(self, sweep: Sweep) -> InputError:
        first = int(np.argmax(sweep.caught >= self.sensitivity * sweep.events - _SLACK))
        flagged = sweep.flagged[first]
        return InputError(
            f"No threshold meets all the limits. Catching {self.sensitivity:.1%} of the events takes flagging "
            f"{flagged / sweep.rows:.1%} of the cases, and then {sweep.caught[first] / flagged:.1%} of the flags are "
            "right. Lower a minimum, or raise the capacity."
        )


def limited_cut(sweep: Sweep, limits: Limits, wish: Costs | float) -> tuple[float, float]:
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


def _split_tie(sweep: Sweep, limits: Limits, wish: Costs | float, whole: int) -> tuple[float, float] | None:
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
