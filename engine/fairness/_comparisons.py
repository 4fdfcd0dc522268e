"""Comparing groups' rates when people have several rows, and when many gaps are looked at."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy.special import ndtri

from engine._intervals import UNKNOWN, Estimate, Share
from engine._rounding import gap_text

LEVEL = 0.05
FEW = 30  # a group with fewer cases gets a warning, and is left out of a gap across all groups
K = TypeVar("K", bound=Hashable)


def numbered_ids(ids: pd.Series) -> np.ndarray:
    """Number the ids, so that equal ones get equal numbers. Each blank is a person of its own."""
    codes, values = pd.factorize(ids)
    is_blank = np.array([*(isinstance(value, str) and not value.strip() for value in values), True])[codes]
    return np.where(is_blank, len(values) + np.arange(len(codes)), codes)


def count_people(ids: np.ndarray) -> int:
    return len(pd.unique(ids))


def holm(p_values: Mapping[K, float]) -> set[K]:
    """The gaps that are clear by Holm's method: the chance that any of them is false is at most 5%."""
    clear: set[K] = set()
    for key in sorted(p_values, key=p_values.__getitem__):
        if p_values[key] * (len(p_values) - len(clear)) > LEVEL:
            break
        clear.add(key)
    return clear


def widest_gap(shares: Sequence[Share]) -> Estimate:
    """The highest share less the lowest. Its interval allows for every pair, and can reach below 0."""
    if len(shares) < 2 or not all(share.total for share in shares):
        return UNKNOWN
    counts, totals = np.transpose([(share.count, share.total) for share in shares])
    z, rates = ndtri(1 - LEVEL / 2 / math.comb(len(shares), 2)), counts / totals
    centres = (counts + z**2 / 2) / (totals + z**2)
    halves = z * np.sqrt(np.maximum(counts * (1 - rates), 0) + z**2 / 4) / (totals + z**2)
    below, above = rates - centres + halves, centres + halves - rates
    gaps, is_pair = rates[:, None] - rates, ~np.eye(len(shares), dtype=bool)
    lows, highs = gaps - np.hypot(below[:, None], above), gaps + np.hypot(above[:, None], below)
    return Estimate(float(gaps.max()), float(lows[is_pair].max()), float(highs[is_pair].max()))


def claim(gap: Estimate, is_clear: bool, cases: int) -> tuple[bool, bool, float]:
    """Rank a gap for the headline: clear ones by the cases that they touch, the rest by how nearly clear they are."""
    return is_clear, cases >= FEW, abs(gap.value) * cases if is_clear else gap.clearance


def verdict_text(gap: Estimate, is_clear: bool, comparisons: int) -> str:
    """Word a gap, which may be unclear although its own interval leaves out 0."""
    if is_clear or not gap.clearance > 0:
        return gap_text(gap)
    among = f" among {comparisons:,} comparisons" if comparisons > 1 else ""
    return f"no clear gap, since chance could give one this wide{among}"
