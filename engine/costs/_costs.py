"""The four costs of a yes-or-no decision."""

import math
from dataclasses import dataclass, fields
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
        if self._false_alarm < 0 and self._miss < 0:
            raise InputError(
                f"Both errors cost less than being right: false_positive is {self.false_positive:g} against "
                f"true_negative {self.true_negative:g}, and false_negative is {self.false_negative:g} against "
                f"true_positive {self.true_positive:g}. They are probably swapped, or given as benefits. Give harms "
                "as positive numbers."
            )

    @property
    def _false_alarm(self) -> float:
        """What flagging adds when there is no event."""
        return float(self.false_positive) - float(self.true_negative)

    @property
    def _miss(self) -> float:
        """What passing adds when there is one."""
        return float(self.false_negative) - float(self.true_positive)

    @property
    def threshold(self) -> float:
        """The probability from which flagging is no dearer than passing: A / (A + B) (Elkan, 2001).

        A is the extra cost of a false alarm and B that of a miss. The threshold is infinite (flag nobody) if
        flagging never pays, and 0 (flag everybody) if it always does.
        """
        if self._miss <= 0 <= self._false_alarm:
            return math.inf
        if self._false_alarm <= 0:
            return 0.0
        return self._false_alarm / (self._false_alarm + self._miss)
