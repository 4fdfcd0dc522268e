"""A threshold for each group, and the cheapest such thresholds that keep a gap between the groups small."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.tables import BaselineGroups

_CUTS = 150  # among all of a group's cases, and as many among its events
_PRICES = np.geomspace(1 / 50, 50, 25)  # of a miss, by which a limit is reached
_AS_EVEN = 0.005  # a gap this near the least possible counts as the least


@dataclass(frozen=True)
class GroupThreshold:
    name: str
    labels: tuple[str, ...]  # one for each column
    threshold: float = math.inf


@dataclass(frozen=True)
class GroupThresholds:
    """The groups that have a threshold of their own. Any other case has the rule's common one."""

    columns: tuple[BaselineGroups, ...]
    groups: tuple[GroupThreshold, ...]
    rates: tuple[str, ...] = ()  # those that were evened; none, if each group was recalibrated
    most_gap: float = 0

    def codes(self, frame: pd.DataFrame) -> np.ndarray:
        """Give each row's place in `groups`, or -1."""
        labels, codes = [own.later(frame[own.column]) for own in self.columns], np.full(len(frame), -1)
        for code, group in enumerate(self.groups):
            codes[np.all([own == label for own, label in zip(labels, group.labels, strict=True)], axis=0)] = code
        return codes

    def at(self, thresholds: Sequence[float]) -> "GroupThresholds":
        groups = (replace(group, threshold=float(own)) for group, own in zip(self.groups, thresholds, strict=True))
        return replace(self, groups=tuple(groups))


@dataclass(frozen=True, eq=False)
class GroupCuts:
    """What each of a few hundred round thresholds would do in one group."""

    thresholds: np.ndarray
    totals: np.ndarray  # by cut: false alarms, events caught, what the first cost and what the second save
    rates: dict[str, np.ndarray]

    @classmethod
    def of(cls, scores: np.ndarray, events: np.ndarray, gains: np.ndarray, weights: np.ndarray) -> "GroupCuts":
        """`gains` is what flagging each case did save."""
        cuts = np.unique(scores)
        if len(cuts) > 2 * _CUTS:
            shares = np.linspace(0, 1, _CUTS)
            cuts = np.concatenate([np.quantile(own, shares) for own in (scores, scores[events]) if len(own)])
            cuts = np.unique(cuts.round(2 - math.floor(math.log10(np.ptp(cuts) or 1))))
        parts = weights * [~events, events, -gains * ~events, gains * events]
        places = np.searchsorted(cuts, scores, "right")
        sums = np.array([np.bincount(places, part, len(cuts) + 1) for part in parts])
        from_the_top = np.cumsum(sums[:, ::-1], axis=1)[:, ::-1]
        totals = np.column_stack([from_the_top[:, 1:], np.zeros(4)])
        others, with_event = np.maximum(from_the_top[:2, 0], 1e-12)
        rates = {
            "flag_rate": totals[:2].sum(axis=0) / (others + with_event),
            "sensitivity": totals[1] / with_event,
            "false_alarm_rate": totals[0] / others,
        }
        return cls(np.append(cuts, np.inf), totals, rates)


def nearly_even_cuts(
    groups: Sequence[GroupCuts], rates: Sequence[str], most_gap: float, *, is_limited: bool
) -> np.ndarray:
    """List choices of a cut for each group, by row: its cheapest within half of `most_gap` of some common rates.

    A group that has no such cut takes its nearest. Under limits, this is repeated at other prices of a miss.
    """
    points = [np.transpose([group.rates[rate] for rate in rates]) for group in groups]
    centres = np.unique(np.concatenate(points), axis=0)
    centres = centres[:: math.ceil(len(centres) / (4 * _CUTS))]
    nearest = np.array([own[abs(own - centres[:, None]).max(axis=2).argmin(axis=1)] for own in points])
    centres = np.concatenate([centres, (nearest.min(axis=0) + nearest.max(axis=0)) / 2])
    choices = []
    for group, own in zip(groups, points, strict=True):
        excess = np.maximum(abs(own - centres[:, None]).max(axis=2) - most_gap / 2, 0)
        is_near = excess <= excess.min(axis=1, keepdims=True) + 1e-12
        savings = (price * group.totals[3] - group.totals[2] for price in (_PRICES if is_limited else [1]))
        choices.append(np.concatenate([np.where(is_near, saving, -np.inf).argmax(axis=1) for saving in savings]))
    return np.unique(np.transpose(choices), axis=0)


def cheapest_even_choice(gaps: np.ndarray, benefits: np.ndarray, most_gap: float) -> int:
    """Find the choice of most benefit within `most_gap`, or else with about the least gap.

    Giving everybody one decision has no gap at all, so a choice must keep half of the best benefit.
    """
    is_useful = benefits >= benefits.max() - abs(benefits.max()) / 2
    is_even = is_useful & (gaps <= max(most_gap, gaps[is_useful].min() + _AS_EVEN))
    return int(np.where(is_even, benefits, -np.inf).argmax())
