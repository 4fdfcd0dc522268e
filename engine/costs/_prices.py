"""What each action is expected to cost, case by case."""

from dataclasses import dataclass, replace

import numpy as np

from engine.costs._costs import Costs
from engine.errors import InputError

Price = float | np.ndarray


@dataclass(frozen=True)
class Reviewer:
    """A person who can be asked to decide a case, at a cost, and who is sometimes wrong."""

    cost: float
    sensitivity: float = 1
    specificity: float = 1
    most_share: float = 1  # of the cases that can be reviewed

    def __post_init__(self) -> None:
        if self.cost < 0 or not all(0 <= x <= 1 for x in (self.sensitivity, self.specificity, self.most_share)):
            raise InputError("A review cannot cost less than 0, and the reviewer's shares lie between 0 and 100%.")


@dataclass(frozen=True, eq=False)
class Prices:
    """The four costs, each the same for all cases or an array with one for each."""

    false_positive: Price
    false_negative: Price
    true_positive: Price
    true_negative: Price

    @classmethod
    def of(cls, costs: Costs, **per_case: np.ndarray) -> "Prices":
        return cls(**{name: float(cost) for name, cost in vars(costs).items()} | per_case)

    @property
    def vary(self) -> bool:
        return any(isinstance(price, np.ndarray) for price in vars(self).values())

    @property
    def false_alarm(self) -> Price:
        return self.false_positive - self.true_negative

    @property
    def miss(self) -> Price:
        return self.false_negative - self.true_positive

    def at(self, rows: np.ndarray) -> "Prices":
        return Prices(*(price[rows] if isinstance(price, np.ndarray) else price for price in vars(self).values()))

    def with_misses_times(self, factor: float) -> "Prices":
        return replace(self, false_negative=self.true_positive + factor * self.miss)

    def average(self, events: np.ndarray) -> Costs:
        """Each cost averaged over the cases that can incur it."""

        def mean(price: Price, rows: np.ndarray) -> float:
            return float(np.mean(price[rows] if isinstance(price, np.ndarray) and rows.any() else price))

        return Costs(
            false_positive=mean(self.false_positive, ~events),
            false_negative=mean(self.false_negative, events),
            true_positive=mean(self.true_positive, events),
            true_negative=mean(self.true_negative, ~events),
        )

    def gain(self, risks: np.ndarray) -> np.ndarray:
        """What flagging is expected to save: p B - (1 - p) A. With outcomes for risks, what it does save."""
        saved, spent = risks * self.miss, (1.0 - risks) * self.false_alarm
        # A case exactly at its threshold is flagged, whichever way the two products were rounded.
        return np.where(abs(saved - spent) <= 1e-12 * abs(saved), 0, saved - spent)

    def expected(self, risks: np.ndarray, acted: Price) -> np.ndarray:
        """Given each case's chance of being acted on. With outcomes for risks, the cost that came about."""
        with_event = self.false_negative - acted * self.miss
        without = self.true_negative + acted * self.false_alarm
        return risks * with_event + (1.0 - risks) * without

    def of_review(self, risks: np.ndarray, reviewer: Reviewer) -> np.ndarray:
        with_event = self.false_negative - reviewer.sensitivity * self.miss
        without = self.true_negative + (1 - reviewer.specificity) * self.false_alarm
        return reviewer.cost + risks * with_event + (1.0 - risks) * without
