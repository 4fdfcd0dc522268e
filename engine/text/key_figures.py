"""One of the three or four large figures that a page or a report opens on."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from engine.intervals import Estimate


@dataclass(frozen=True)
class KeyFigure:
    name: str
    value: str
    detail: str
    meaning: str = ""
    remark: str = ""

    @classmethod
    def of(cls, name: str, estimate: Estimate, form: Callable[[float], str], meaning: str, why_not: str) -> "KeyFigure":
        if not estimate.is_known:
            return cls(name, "–", why_not, meaning)
        if math.isnan(estimate.low):
            return cls(name, form(estimate.value), "too few for an interval", meaning)
        return cls(name, form(estimate.value), f"{form(estimate.low)} to {form(estimate.high)}", meaning)
