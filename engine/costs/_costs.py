"""The four costs of a yes-or-no decision."""

import math
from dataclasses import dataclass, fields, replace
from numbers import Real

from engine.errors import InputError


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


def worth_of_a_miss(costs: Costs) -> float | None:
    """In false alarms. None when one action is always best, whatever the risk."""
    false_alarm, miss = extra_costs(costs)
    return miss / false_alarm if false_alarm > 0 and miss > 0 else None


def with_worth(costs: Costs, ratio: float) -> Costs:
    """The same costs, but for a miss, which becomes worth `ratio` false alarms."""
    false_alarm = extra_costs(costs)[0]
    if false_alarm <= 0:
        return Costs(false_positive=1, false_negative=ratio)
    return replace(costs, false_negative=float(f"{costs.true_positive + ratio * false_alarm:.12g}"))


def implied_worth(risk: float) -> float:
    """Flagging from this risk upwards says that a miss is worth this many false alarms."""
    return (1 - risk) / risk if risk > 0 else math.inf
