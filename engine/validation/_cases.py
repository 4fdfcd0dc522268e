"""The scored cases of a validation, and the estimates that each measure is made from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.costs import ThresholdSweep
from engine.errors import InputError
from engine.intervals import UNKNOWN, Estimate, Share, normal
from engine.outcomes import CaseWeights


@dataclass(frozen=True, eq=False)
class Linearised:
    """An estimate with each case's part in its error. Two on the same cases can be subtracted, which pairs them."""

    value: float
    influence: np.ndarray

    def minus(self, other: "Linearised") -> "Linearised":
        return Linearised(self.value - other.value, self.influence - other.influence)


@dataclass(frozen=True, eq=False)
class ScoredCases:
    events: np.ndarray  # by the horizon; False for the censored, who weigh nothing
    scores: np.ndarray  # rising with the risk
    risks: np.ndarray | None  # None if the score is no probability of this outcome
    given_weights: CaseWeights | None = None
    ids: np.ndarray | None = None  # numbered, where a person has several cases

    def __len__(self) -> int:
        return len(self.events)

    def at(self, rows: np.ndarray) -> "ScoredCases":
        risks, ids = (None if values is None else values[rows] for values in (self.risks, self.ids))
        weights = self.given_weights and self.given_weights.at(rows)
        return ScoredCases(self.events[rows], self.scores[rows], risks, weights, ids)

    def as_sample(self) -> "ScoredCases":
        """Let these cases stand for the whole population, which those of a subgroup do not."""
        return replace(self, given_weights=self.given_weights and self.given_weights.as_sample())

    @cached_property
    def weights(self) -> CaseWeights:
        return self.given_weights or CaseWeights(np.ones(len(self)))

    @property
    def is_followed_up(self) -> bool:
        """Whether enough cases reach the horizon to make up for the censored."""
        try:
            return bool(self.weights.values.any())
        except InputError:
            return False

    @cached_property
    def sweep(self) -> ThresholdSweep:
        return ThresholdSweep.of(self.events, self.scores, self.given_weights)

    @property
    def event_count(self) -> int:
        """The events that were seen, whatever they weigh."""
        return int(self.events.sum())

    @property
    def other_count(self) -> int:
        """The cases that are known to have had no event."""
        return int(self.weights.is_known.sum()) - self.event_count

    @property
    def has_both_outcomes(self) -> bool:
        return bool(self.event_count and self.other_count)

    def mean(self, values: np.ndarray, *, needs_outcome: bool = True) -> Linearised:
        """Take a weighted mean. What does not depend on the outcome is averaged over the censored too."""
        weights = self.weights if needs_outcome else self.weights.without_censoring
        value = float(weights.values @ values / len(self))
        return Linearised(value, weights.influence((values - value) / len(self)))

    def variance(self, estimate: Linearised) -> float:
        return self.weights.variance(estimate.influence, self.ids)

    def interval(self, estimate: Linearised | None) -> Estimate:
        return UNKNOWN if estimate is None else normal(estimate.value, self.variance(estimate))

    def share(self, marks: np.ndarray, among: np.ndarray | None = None, *, needs_outcome: bool = True) -> Share:
        if self.given_weights is None:
            rows = slice(None) if among is None else among
            marks = marks[rows]
            return Share(int(marks.sum()), len(marks)) if self.ids is None else Share.of(marks, self.ids[rows])
        return (self.weights if needs_outcome else self.weights.without_censoring).share(marks, among, self.ids)

    @cached_property
    def observed(self) -> Estimate:
        """The share with the event. With censoring it is the Kaplan-Meier, or Aalen-Johansen, risk by the horizon."""
        return self.share(self.events).estimate

    @cached_property
    def auc(self) -> Estimate:
        return self.sweep.auc_of(self.events, self.scores, self.given_weights, self.ids)

    @property
    def linearised_auc(self) -> Linearised:
        return Linearised(self.sweep.auc.value, self.weights.influence(self.sweep.auc_terms(self.events, self.scores)))
