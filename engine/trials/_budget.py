"""The safety budgets, which alone give the guarantee: breaches of graded outcomes, and extra yes/no harms."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from engine.trials._protocol import Protocol, budget

FEWEST_BEFORE_A_STEP = 8  # known outcomes on an action, where a harm is yes/no


@dataclass(frozen=True)
class HarmBudget:
    """One yes/no outcome's budget. Its excess is a CUSUM, over departures, of harms less standard care's risk."""

    budget: float
    known: float = 0  # the excess by the outcomes that are in
    excess: float = 0  # the same, with every pending or lost departure counted as harmed
    peak: float = 0  # of `known`, which only a correction or an override can take past the budget

    @property
    def left(self) -> int:
        return math.floor(self.budget - max(self.excess, self.peak if self.peak > self.budget else 0) + 1e-9)


def cusum(increments: Iterable[float]) -> list[float]:
    """Give the running sums, from 0 and never below it, so that a long good run cannot pay for a reckless end."""
    return list(accumulate(increments, lambda total, increment: max(total + increment, 0), initial=0.0))


@dataclass(frozen=True)
class SafetyBudget:
    """The safety budgets as they stand before a case is enrolled."""

    breach_rate: float
    planned: int
    enrolled: int
    breaches: int
    pending: int  # departures whose graded outcomes are awaited or lost
    harms: tuple[HarmBudget, ...] = ()
    counts_breaches: bool = True  # not without a graded outcome

    @classmethod
    def at_the_start(cls, protocol: Protocol) -> "SafetyBudget":
        harms = tuple(HarmBudget(each.margin * protocol.planned) for each in protocol.harms)
        return cls(protocol.breach_rate, protocol.planned, 0, 0, 0, harms, bool(protocol.graded))

    @property
    def budget(self) -> int:
        return budget(self.breach_rate, self.planned)

    @property
    def breaches_left(self) -> int:
        return self.budget - self.breaches - self.pending

    @property
    def left(self) -> int:
        """How many more departures could all go badly, by the tightest budget."""
        rooms = [each.left for each in self.harms]
        return min([*rooms, self.breaches_left] if self.counts_breaches else rooms)

    @property
    def is_open(self) -> bool:
        return self.left >= 1

    @property
    def is_spent(self) -> bool:
        """Whether known outcomes alone have shut the gate."""
        return (self.counts_breaches and self.breaches >= max(self.budget, 1)) or any(
            each.known > max(each.budget - 1, 0) + 1e-9 for each in self.harms
        )


def is_breach(protocol: Protocol, values: np.ndarray, thresholds: np.ndarray) -> bool:
    """Whether a departure's graded outcomes fall short of its limits. Standard care is never a breach."""
    return bool(((values[:-1] < thresholds) & ~protocol.is_harm).any())


def expected_harms(protocol: Protocol, bounds: np.ndarray) -> np.ndarray:
    """Give standard care's cautious risk of each yes/no harm, along the last axis. Without a bound it is 0."""
    return np.maximum(protocol.bests[protocol.is_harm] - bounds[..., protocol.is_harm], 0)


def observed_harms(protocol: Protocol, values: np.ndarray) -> np.ndarray:
    """Give 1 for each yes/no harm that occurred, 0 for one that did not, and NaN while it is not known."""
    return (protocol.bests - values[..., :-1])[..., protocol.is_harm]


class Escalation:
    """Which actions have gone well enough for the next step beyond them."""

    def __init__(self, protocol: Protocol) -> None:
        self._margins = protocol.margins[protocol.is_harm]
        self._counts, self._extra = (
            np.zeros(len(protocol.actions)),
            np.zeros((len(protocol.actions), len(self._margins))),
        )
        self._was_kept = np.zeros(len(protocol.actions), bool)

    def add(self, action: int, extra_harms: np.ndarray, *, is_breach: bool) -> None:
        """Count a departure whose safety outcomes are all in."""
        self._counts[action] += 1
        self._extra[action] += extra_harms
        self._was_kept[action] |= not is_breach

    @property
    def went_well(self) -> list[int]:
        is_well = self._was_kept
        if len(self._margins):
            is_within = (self._extra <= self._counts[:, None] * self._margins).all(axis=1)
            is_well = is_well & is_within & (self._counts >= FEWEST_BEFORE_A_STEP)
        return np.flatnonzero(is_well).tolist()
