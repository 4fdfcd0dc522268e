"""Estimates, rounded for reading."""

import math
from collections.abc import Callable

from engine.intervals import Estimate

NOT_KNOWN = "not known"
PER = 1000


def rounded(number: float, digits: int = 2) -> str:
    """Whole numbers from 10 (or 100, for 3 `digits`) upwards, and that many significant digits below."""
    if not math.isfinite(number):
        return NOT_KNOWN if math.isnan(number) else "∞"
    size = abs(float(f"{number:.{digits}g}"))
    places = max(digits - 1 - math.floor(math.log10(size)), 0) if size > 1e-12 else 0
    text = f"{abs(number):,.{places}f}"
    return ("−" if number < -1e-12 else "") + (text.rstrip("0").removesuffix(".") if places else text)


def percent(share: float) -> str:
    """Write a share in per cent, never as 0% or 100% if it is neither."""
    if math.isnan(share):
        return NOT_KNOWN
    if 0.99 < share < 1 - 1e-12:
        return f"{100 - float(rounded(100 * (1 - share), 1)):.12g}%"
    return f"{rounded(100 * share)}%"


def with_interval(estimate: Estimate, form: Callable[[float], str] = percent) -> str:
    if not estimate.is_known:
        return NOT_KNOWN
    if math.isnan(estimate.low):
        return form(estimate.value)
    return f"{form(estimate.value)} ({form(estimate.low)} to {form(estimate.high)})"


def points(gap: float) -> str:
    """A difference of shares, in percentage points, without its unit."""
    return rounded(round(100 * gap, 1) if abs(gap) < 0.01 else 100 * gap)


def signed(form: Callable[[float], str]) -> Callable[[float], str]:
    return lambda number: ("+" if number > 0 and form(number) != "0" else "") + form(number)


def gap_text(gap: Estimate) -> str:
    """A difference of shares, with its interval."""
    if not gap.clearance > 0:
        return f"no clear gap ({signed(points)(gap.low)} to {signed(points)(gap.high)} points)"
    size, way = (gap, "more") if gap.value > 0 else (gap.times(-1), "fewer")
    return f"{points(size.value)} points {way} ({points(size.low)} to {points(size.high)})"


def with_sign(value: float, digits: int = 1) -> str:
    return f"{value:+.{digits}f}".replace("-", "−") if round(value, digits) else f"{0:.{digits}f}"
