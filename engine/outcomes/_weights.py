"""One weight for each case, and the sandwich variance of whatever is estimated with those weights."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.errors import InputError
from engine.intervals import Estimate, Share, Z
from engine.outcomes._censoring import CensoringCurve, FollowUpTimes


@dataclass(frozen=True, eq=False)
class CaseControl:
    """A sample whose numbers with and without the event were fixed by its design."""

    prevalence: float
    events: np.ndarray
    sizes: np.ndarray  # of the controls and the cases in the whole sample, of which this may be a part


@dataclass(frozen=True, eq=False)
class CaseWeights:
    """How many of the population each case stands for. Weights are not counts, so every interval comes from here."""

    sampling: np.ndarray  # above 0
    follow_up: FollowUpTimes | None = None
    case_control: CaseControl | None = None

    def at(self, rows: np.ndarray) -> "CaseWeights":
        """Take a subgroup. It has its own censoring, and its own share of the population's events."""
        design = self.case_control and replace(self.case_control, events=self.case_control.events[rows])
        return CaseWeights(self.sampling[rows], self.follow_up and self.follow_up.at(rows), design)

    def at_prevalence(self, events: np.ndarray, prevalence: float) -> "CaseWeights":
        """Weigh a case-control sample so that the event has its share of the population."""
        if events.all() or not events.any():
            raise InputError("A case-control sample needs cases with the event and controls without it.")
        shares = np.bincount(events, self.sampling) / self.sampling.sum()
        factors = np.where(events, prevalence / shares[1], (1 - prevalence) / shares[0])
        return CaseWeights(self.sampling * factors, None, CaseControl(prevalence, events, np.bincount(events)))

    def as_sample(self, scores: np.ndarray | None = None) -> "CaseWeights":
        """Let these cases stand for the whole population, at its prevalence. Censoring may depend on their `scores`."""
        if (design := self.case_control) and 0 < design.events.sum() < len(self.sampling):
            return self.at_prevalence(design.events, design.prevalence)
        if scores is None or self.follow_up is None:
            return self
        return replace(self, follow_up=replace(self.follow_up, scores=scores))

    @cached_property
    def without_censoring(self) -> "CaseWeights":
        """The weights for what is known of every case, such as its score or its flag."""
        return self if self.follow_up is None else replace(self, follow_up=None)

    @property
    def are_equal(self) -> bool:
        return self.case_control is None and bool(self.is_known.all()) and not np.ptp(self.sampling)

    @property
    def is_known(self) -> np.ndarray:
        """Mark the cases whose outcome is known."""
        return ~self.follow_up.is_censored if self.follow_up else np.ones(len(self.sampling), bool)

    @cached_property
    def censoring(self) -> CensoringCurve | None:
        """The curve of censoring, or None if nobody is censored. It refuses cases with too little follow-up."""
        return self.follow_up.fit(self.sampling) if self.follow_up and self.follow_up.is_censored.any() else None

    @cached_property
    def values(self) -> np.ndarray:
        """The weights, scaled to add up to the number of cases. A censored case weighs 0."""
        weights = self.sampling * self.censoring.weights if self.censoring else self.sampling
        return weights * (len(weights) / weights.sum()) if len(weights) else weights

    @cached_property
    def typical(self) -> float:
        """The weight of the case that holds a typical unit of weight; Kish's design effect."""
        return float(self.values @ self.values / len(self.values))

    def influence(self, terms: np.ndarray) -> np.ndarray:
        """Give each case's part in the error of an estimate that solves sum(weight * term) = 0 with a slope of 1."""
        influence = self.values * terms
        return influence + self.censoring.correction(influence) if self.censoring else influence

    def variance(self, influence: np.ndarray, ids: np.ndarray | None = None) -> float:
        """Add up the squared influence of each person, within the cases and the controls if those were fixed."""
        outside = 0.0
        if design := self.case_control:
            means = np.bincount(design.events, influence, 2) / design.sizes
            influence = influence - means[design.events.astype(int)]
            outside = float((design.sizes - np.bincount(design.events, minlength=2)) @ means**2)
        if ids is None:
            return float(influence @ influence) + outside
        people, totals = int(np.count_nonzero(np.bincount(ids))), np.bincount(ids, influence)
        return float(totals @ totals) * people / max(people - 1, 1) + outside

    def share(self, marks: np.ndarray, among: np.ndarray | None = None, ids: np.ndarray | None = None) -> Share:
        """Estimate a share on its effective sample size, as Korn and Graubard (1998) do."""
        among = np.ones(len(marks), bool) if among is None else among
        if not (total := float(self.values @ among)):
            return Share(0, 0)
        marked, unmarked = float(self.values @ (marks & among)), float(self.values @ (~marks & among))
        value = marked / (marked + unmarked)
        if marked and unmarked and (ids is None or np.ptp(ids[among])):
            variance = self.variance(self.influence(among * (marks - value) / total), ids)
            size = value * (1 - value) / (variance + 1e-30)
        else:  # no spread to go by, so the next case is taken to weigh as a typical one
            sizes = np.bincount(ids, self.values * among) if ids is not None else self.values * among
            size = total**2 / max(self.typical * total, float(sizes @ sizes))
        return Share(value * size, size)

    def mean(self, values: np.ndarray, extremes: tuple[float, float], ids: np.ndarray | None = None) -> Estimate:
        """Estimate a mean. As in `mean_estimate`, one typical case at each extreme keeps the interval open."""
        count = len(values)
        mean = float(self.values @ values / count)
        ends = (np.array(extremes) - mean) * self.typical / (count + 2 * self.typical)
        half = Z * math.sqrt(self.variance(self.influence((values - mean) / count), ids) + ends @ ends)
        centre = mean + float(ends.sum())
        return Estimate(
            mean, min(max(centre - half, min(extremes)), mean), max(min(centre + half, max(extremes)), mean)
        )
