"""The four costs of a yes-or-no decision, for all cases alike or case by case."""

import math
from dataclasses import dataclass, fields, replace
from numbers import Real

import numpy as np

from engine.errors import InputError

CaseCost = float | np.ndarray


@dataclass(frozen=True, kw_only=True)
class Costs:
    """What each outcome costs, in any one unit. A negative cost is a benefit.

    Raises
    ------
    InputError
        If a cost is not a finite number, or if both errors are cheaper than being right.
    """

    false_positive: float
    false_negative: float
    true_positive: float = 0
    true_negative: float = 0

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            cost = getattr(self, name)
            if not isinstance(cost, Real) or not math.isfinite(cost):
                raise InputError(f"{name} must be a finite number, not {cost!r}.")
        if max(extra_costs(self)) < 0:
            raise InputError(
                f"Both errors cost less than being right: false_positive is {self.false_positive:g} against "
                f"true_negative {self.true_negative:g}, and false_negative is {self.false_negative:g} against "
                f"true_positive {self.true_positive:g}. They are probably swapped, or given as benefits. Give harms "
                "as positive numbers."
            )

    @property
    def threshold(self) -> float:
        """The probability from which flagging is no dearer than passing: A / (A + B) (Elkan, 2001).

        A is the extra cost of a false alarm and B that of a miss. The threshold is infinite (flag nobody) if
        flagging never pays, and 0 (flag everybody) if it always does.
        """
        false_alarm, miss = extra_costs(self)
        if miss <= 0 <= false_alarm:
            return math.inf
        return 0.0 if false_alarm <= 0 else false_alarm / (false_alarm + miss)


def extra_costs(costs: Costs) -> tuple[float, float]:
    """A and B: what flagging adds when there is no event, and what passing adds when there is one."""
    return (
        float(costs.false_positive) - float(costs.true_negative),
        float(costs.false_negative) - float(costs.true_positive),
    )


def cost_ratio(costs: Costs) -> float | None:
    """Give the cost ratio B / A: how many false alarms a miss is worth.

    None when one action is always best, whatever the risk.
    """
    false_alarm, miss = extra_costs(costs)
    return miss / false_alarm if false_alarm > 0 and miss > 0 else None


def with_cost_ratio(costs: Costs, ratio: float) -> Costs:
    """The same costs, but for a miss, which becomes worth `ratio` false alarms."""
    false_alarm = extra_costs(costs)[0]
    if false_alarm <= 0:
        return Costs(false_positive=1, false_negative=ratio)
    return replace(costs, false_negative=float(f"{costs.true_positive + ratio * false_alarm:.12g}"))


def implied_cost_ratio(risk: float) -> float:
    """Flagging from this risk upwards says that a miss is worth this many false alarms."""
    return (1 - risk) / risk if risk > 0 else math.inf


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
class PerCaseCosts:
    """The four costs, each the same for all cases or an array with one for each."""

    false_positive: CaseCost
    false_negative: CaseCost
    true_positive: CaseCost
    true_negative: CaseCost

    @classmethod
    def of(cls, costs: Costs, **per_case: np.ndarray) -> "PerCaseCosts":
        return cls(**{name: float(cost) for name, cost in vars(costs).items()} | per_case)

    @property
    def vary(self) -> bool:
        return any(isinstance(price, np.ndarray) for price in vars(self).values())

    @property
    def false_alarm(self) -> CaseCost:
        return self.false_positive - self.true_negative

    @property
    def miss(self) -> CaseCost:
        return self.false_negative - self.true_positive

    def at(self, rows: np.ndarray) -> "PerCaseCosts":
        return PerCaseCosts(*(price[rows] if isinstance(price, np.ndarray) else price for price in vars(self).values()))

    def with_misses_times(self, factor: float) -> "PerCaseCosts":
        return replace(self, false_negative=self.true_positive + factor * self.miss)

    def average(self, events: np.ndarray, weights: np.ndarray | None = None) -> Costs:
        """Average each cost over the cases that can incur it."""

        def mean(price: CaseCost, rows: np.ndarray) -> float:
            if not isinstance(price, np.ndarray):
                return price
            shares = rows if weights is None else rows * weights
            return float(np.average(price, weights=shares if shares.any() else None))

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

    def expected(self, risks: np.ndarray, acted: CaseCost) -> np.ndarray:
        """Given each case's chance of being acted on. With outcomes for risks, the cost that came about."""
        with_event = self.false_negative - acted * self.miss
        without = self.true_negative + acted * self.false_alarm
        return risks * with_event + (1.0 - risks) * without

    def of_review(self, risks: np.ndarray, reviewer: Reviewer) -> np.ndarray:
        with_event = self.false_negative - reviewer.sensitivity * self.miss
        without = self.true_negative + (1 - reviewer.specificity) * self.false_alarm
        return reviewer.cost + risks * with_event + (1.0 - risks) * without
