"""Inverse probability of censoring weights (IPCW), from the Kaplan-Meier curve of censoring."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from engine.errors import InputError
from engine.wording import counted, quoted

_THIN = 0.1  # a chance of being followed to the horizon below which it takes many such cases to speak for the rest
_MANY_FOLLOWED, _SOME_FOLLOWED = 100, 5
_LEVEL = 0.01  # of the test for censoring that depends on the score
_TESTED_BANDS, _BANDS = 4, (10, 5, 3, 2)
_SMALLEST_BAND = 100


@dataclass(frozen=True, eq=False)
class FollowUpTimes:
    """How long each case was followed, up to the horizon."""

    times: np.ndarray
    is_censored: np.ndarray  # before the horizon, so that its outcome is not known
    horizon: float
    groups: pd.Categorical | None = None  # whose follow-up differs
    scores: np.ndarray | None = None  # on which censoring may depend

    @classmethod
    def of(
        cls, times: np.ndarray, has_ended: np.ndarray, horizon: float, groups: pd.Categorical | None = None
    ) -> "FollowUpTimes":
        """Cut follow-up off at the horizon. `has_ended` marks an event or a competing event, at any time."""
        return cls(np.minimum(times, horizon), ~has_ended & (times < horizon), horizon, groups)

    def at(self, rows: np.ndarray) -> "FollowUpTimes":
        groups, scores = (None if values is None else values[rows] for values in (self.groups, self.scores))
        return FollowUpTimes(self.times[rows], self.is_censored[rows], self.horizon, groups, scores)

    @property
    def followed(self) -> int:
        """The number of cases that reached the horizon."""
        return int((self.times == self.horizon).sum())

    def check_reached(self) -> None:
        """Refuse a horizon that almost nobody reaches, overall or in one of the groups."""
        self._check_reached(_MANY_FOLLOWED, "")
        for name in [] if self.groups is None else self.groups.unique():
            self.at(self.groups == name)._check_reached(_SOME_FOLLOWED, f" in {quoted(name)}")

    def _check_reached(self, fewest: int, where: str) -> None:
        if not self.is_censored.any() or self.followed >= fewest:
            return
        if not self.followed or CensoringCurve.of(self, np.ones(len(self.times))).uncensored.min() < _THIN:
            who = f"Only {counted(self.followed, 'case')}" if self.followed else "No case"
            raise InputError(
                f"{who}{where} {'were' if self.followed > 1 else 'was'} followed to the horizon of "
                f"{self.horizon:,.6g}, "
                f"and 90% of the censored had left by {np.quantile(self.times[self.is_censored], 0.9):,.4g}. Choose an "
                "earlier horizon, and check that it is in the unit of the times."
            )

    def fit(self, sampling: np.ndarray) -> "CensoringCurve":
        """Estimate censoring within the groups, and within bands of the score if it clearly depends on that."""
        self._check_reached(_SOME_FOLLOWED, "")
        strata = self._strata()
        curve = CensoringCurve.of(self, sampling, strata)
        if self.scores is None or not self._depends_on_the_score(curve):
            return curve
        for count in _BANDS:
            banded = strata * count + _bands(self.scores, count)
            if len(banded) >= count * _SMALLEST_BAND and not self._lacks_follow_up(banded).any():
                return CensoringCurve.of(self, sampling, banded)
        return curve

    def _strata(self) -> np.ndarray:
        """Number the groups. In a part of the table a group may be too small, and then joins the best followed."""
        if self.groups is None:
            return np.zeros(len(self.times), int)
        strata = self.groups.codes.astype(int)
        best = np.bincount(strata, self.times == self.horizon).argmax()
        return np.where(self._lacks_follow_up(strata)[strata], best, strata)

    def _lacks_follow_up(self, strata: np.ndarray) -> np.ndarray:
        """Mark the strata in which some censored case has nobody left to stand in for it."""
        last = np.full((2, strata.max() + 1), -1.0)
        np.maximum.at(last, (self.is_censored.astype(int), strata), self.times)
        return (last[1] >= last[0]) & (last[1] >= 0)

    def _depends_on_the_score(self, curve: "CensoringCurve") -> bool:
        """Compare the censoring in the score's quartiles by the log-rank test."""
        assert self.scores is not None
        bands = _bands(self.scores, _TESTED_BANDS)
        observed, expected = np.bincount(bands, self.is_censored), np.bincount(bands, curve.exposure(curve.hazards))
        observed, expected = observed[expected > 0], expected[expected > 0]
        if len(expected) < 2:
            return False
        expected *= observed.sum() / expected.sum()
        return bool(chdtrc(len(expected) - 1, ((observed - expected) ** 2 / expected).sum()) < _LEVEL)


def _bands(scores: np.ndarray, count: int) -> np.ndarray:
    return np.searchsorted(np.quantile(scores, np.arange(1, count) / count), scores, "right")


@dataclass(frozen=True, eq=False)
class CensoringCurve:
    """G(t), the chance of being still uncensored, by Kaplan-Meier in each stratum. At a tie, events come first.

    A step is one distinct time in one stratum, and the steps are in order of stratum and time.
    """

    is_censored: np.ndarray
    sampling: np.ndarray
    step_of_case: np.ndarray
    strata: np.ndarray  # by step, as are the rest
    hazards: np.ndarray
    remaining: np.ndarray  # the weight still followed after the step

    @classmethod
    def of(cls, follow_up: FollowUpTimes, sampling: np.ndarray, strata: np.ndarray | None = None) -> "CensoringCurve":
        times, steps = np.unique(follow_up.times, return_inverse=True)
        strata_of_steps = np.zeros(len(times), int)
        if strata is not None and strata.any():
            keys, steps = np.unique(strata * len(times) + steps, return_inverse=True)
            strata_of_steps = keys // len(times)
        empty = np.empty(0)
        curve = cls(follow_up.is_censored, sampling, steps, strata_of_steps, empty, empty)
        censored, remaining = np.bincount(steps, sampling * follow_up.is_censored), curve._after(sampling)
        hazards = np.divide(censored, censored + remaining, out=np.zeros(len(censored)), where=censored > 0)
        return replace(curve, hazards=hazards, remaining=remaining)

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.strata)) + 1

    def _after(self, by_case: np.ndarray) -> np.ndarray:
        """For each step, add up the values of its stratum's cases that leave later."""
        parts = np.split(np.bincount(self.step_of_case, by_case), self._starts)
        return np.concatenate([np.append(np.cumsum(part[:0:-1])[::-1], 0) for part in parts])

    def _before(self, by_step: np.ndarray) -> np.ndarray:
        """For each case, add up the values of its stratum's steps before its own."""
        parts = np.split(by_step, self._starts)
        return np.concatenate([np.append(0, np.cumsum(part[:-1])) for part in parts])[self.step_of_case]

    def exposure(self, by_step: np.ndarray) -> np.ndarray:
        """For each case, add up the values of the steps at which it could have been censored."""
        return self._before(by_step) + by_step[self.step_of_case] * self.is_censored

    @cached_property
    def uncensored(self) -> np.ndarray:
        """G just before each case's time."""
        return np.exp(self._before(np.log1p(-np.minimum(self.hazards, 1 - 1e-12))))

    @property
    def weights(self) -> np.ndarray:
        """1 / G(t-) for a case whose outcome is known, and 0 for a censored one."""
        return ~self.is_censored / self.uncensored

    @property
    def stratum_count(self) -> int:
        return len(self._starts) + 1

    def correction(self, influence: np.ndarray) -> np.ndarray:
        """Give each case's further influence on a weighted estimate, through its part in estimating G.

        It is the integral over the censoring martingale (Robins and Rotnitzky, 1992). With it, the variance of the
        weighted risk is Greenwood's.
        """
        later = self._after(influence)
        means = np.divide(later, self.remaining, out=np.zeros(len(later)), where=self.remaining > 0)
        return self.sampling * (self.is_censored * means[self.step_of_case] - self.exposure(self.hazards * means))
