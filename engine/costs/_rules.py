"""A frozen rule, and the one place where it is turned into decisions."""

import math
from dataclasses import dataclass, replace

import numpy as np

from engine.costs._prices import Prices, Reviewer

PASS, FLAG, DEFER = 0, 1, 2
ACTION_NAMES = ("pass", "flag", "review")


@dataclass(frozen=True)
class Rule:
    threshold: float  # flag at or above it; infinite for "flag nobody"
    tied_share: float = 1  # of the cases exactly at the threshold, when a capacity splits them
    on_gain: bool = False  # the threshold is on each case's expected saving, not on its score
    reviewer: Reviewer | None = None
    least_saving: float = 0  # defer where a review is expected to save more than this

    def actions(self, scores: np.ndarray, risks: np.ndarray | None, prices: Prices) -> np.ndarray:
        """PASS, FLAG or DEFER for each case. Risks are needed for gains and for reviews."""
        flagged = self.flags(scores, risks, prices)
        actions = flagged.astype(np.int8)
        if self.reviewer and risks is not None:
            actions[_review_savings(flagged, risks, prices, self.reviewer) > self.least_saving] = DEFER
        return actions

    def flags(self, scores: np.ndarray, risks: np.ndarray | None, prices: Prices) -> np.ndarray:
        """Before any review."""
        values = prices.gain(risks) if self.on_gain and risks is not None else scores
        flagged = values >= self.threshold
        if self.tied_share < 1:
            # Evenly through the table, so that a table sorted by outcome gains nothing.
            tied = np.flatnonzero(values == self.threshold)
            flagged[tied] = np.diff(np.floor(np.arange(len(tied) + 1) * self.tied_share + 0.5)) > 0
        return flagged

    def with_reviewer(self, reviewer: Reviewer, scores: np.ndarray, risks: np.ndarray, prices: Prices) -> "Rule":
        """When reviews are limited, those that save most. Cases that save the same move together."""
        savings = _review_savings(self.flags(scores, risks, prices), risks, prices, reviewer)
        room = math.floor(reviewer.most_share * len(savings) + 1e-9)
        first_left_out = np.partition(savings, -room - 1)[-room - 1] if room < len(savings) else 0
        return replace(self, reviewer=reviewer, least_saving=max(float(first_left_out), 0))


def _review_savings(flagged: np.ndarray, risks: np.ndarray, prices: Prices, reviewer: Reviewer) -> np.ndarray:
    alone, reviewed = prices.expected(risks, flagged), prices.of_review(risks, reviewer)
    return np.where(abs(alone - reviewed) <= 1e-12 * abs(alone), 0, alone - reviewed)
