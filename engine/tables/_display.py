"""Values as their owner would write them."""

import numpy as np
import pandas as pd

from engine.tables._numbers import CURRENCY_SIGNS

UNKNOWN_TEXT = "unknown"


def shown(value: object, unit: str = "") -> str:
    if pd.isna(value):
        return UNKNOWN_TEXT
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, pd.Timestamp):
        time = f" {value:%H:%M:%S}".removesuffix(":00").removesuffix(" 00:00")
        return f"{value.day} {value:%b %Y}{time}"
    if not isinstance(value, int | float | np.number):
        return str(value)
    size = abs(float(value))
    # Four digits without a unit may be a year, which takes no comma.
    digits = f"{size:,.15g}" if size >= 10_000 or unit else f"{size:.15g}"
    if len(digits.partition(".")[2]) > 6:
        digits = f"{size:,.2f}" if 10_000 <= size < 1e12 else f"{size:.6g}"
    sign = "−" if float(value) < 0 else ""
    if unit and unit[-1] in CURRENCY_SIGNS:
        return f"{sign}{unit}{size:,.2f}" if round(size, 2) == size != round(size) else f"{sign}{unit}{digits}"
    return f"{sign}{digits}{'' if unit in ('', '%') else ' '}{unit}"


def cell_text(value: object) -> str:
    """For a table of results, whose numbers are counts and amounts, and never years."""
    if pd.isna(value):
        return ""
    return f"{value:,.10g}".replace("-", "−") if isinstance(value, int | float | np.number) else str(value)
