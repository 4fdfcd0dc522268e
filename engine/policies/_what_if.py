"""A rule under other costs, and in a population where the event is rarer or commoner."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from engine._rounding import percent, rounded
from engine._wording import capitalised, distinct_names
from engine.costs._rules import FLAG, PASS
from engine.costs._tally import Tally
from engine.costs._what_if import reweighed
from engine.policies._advice import Advice
from engine.policies._findings import PER, per_thousand, threshold_text

_TABULATED = np.array([0.1, 0.25, 0.5, 1, 2, 4, 10])


@dataclass(frozen=True, eq=False)
class OtherCosts:
    ratios: np.ndarray  # of a miss to a false alarm
    excess: np.ndarray  # the share by which the decisions would be too dear at each
    table: pd.DataFrame

    @classmethod
    def of(cls, advice: Advice, worth: float) -> "OtherCosts":
        factors = np.union1d(np.geomspace(0.1, 10, 201 if advice.is_one_threshold else 9), _TABULATED)
        excess, thresholds, flag_rates = advice.regret(factors)
        rows = np.searchsorted(factors, _TABULATED)
        table = {
            f"If one {advice.terms.words.miss.one} is worth": [rounded(ratio) for ratio in worth * _TABULATED],
            "Best threshold": [threshold_text(advice.sample.scorer, threshold) for threshold in thresholds[rows]],
            "It flags": [percent(rate) for rate in flag_rates[rows]],
            "These decisions are dearer by": [percent(each) if each < 10 else "far more" for each in excess[rows]],
        }
        if advice.prices.vary:
            del table["Best threshold"]
        return cls(worth * factors, excess, pd.DataFrame(table))


@dataclass(frozen=True, eq=False)
class Elsewhere:
    advice: Advice
    prevalence: float

    @cached_property
    def threshold(self) -> float:
        """The cheapest there."""
        sample = self.advice.sample
        costs = reweighed(self.advice.costs, sample.prevalence, self.prevalence)
        return float(sample.sweep.thresholds[sample.sweep.cheapest(costs)])

    @cached_property
    def _best(self) -> Tally:
        return self.advice.tally.of(self.advice.sample.scores >= self.threshold)

    @property
    def finding(self) -> str:
        advice = self.advice
        kept, moved = (
            per_thousand(tally.cost_at_prevalence(self.prevalence), advice.terms.words)
            for tally in (advice.tally, self._best)
        )
        cut = f"a threshold of {threshold_text(advice.sample.scorer, self.threshold)}"
        move = cut if self._best.counts.flagged else "flagging nobody"
        return (
            f"There, this rule would cost {kept} per {PER:,}. The cheapest single choice, {move}, would cost {moved}."
        )

    @property
    def table(self) -> pd.DataFrame:
        own, words, there, rows = self.advice.tally, self.advice.terms.words, self.prevalence, []
        for name, tally, prevalence in (
            ("This rule, here", own, self.advice.sample.prevalence),
            ("This rule, there", own, there),
            ("Best threshold there", self._best, there),
            ("Flag nobody there", own.of(PASS), there),
            ("Flag everybody there", own.of(FLAG), there),
        ):
            counts = tally.counts.at_prevalence(prevalence).per(PER)
            people = map(rounded, (counts.flagged, counts.missed, counts.false_alarms))
            cost = per_thousand(tally.cost_at_prevalence(prevalence), words)
            rows.append([name, *people, percent(counts.predictive_value.value), cost])
        errors = capitalised(words.miss.many), capitalised(words.false_alarm.many)
        titles = [f"Per {PER:,}", "Flagged", *errors, "Flags that are right", "Cost"]
        return pd.DataFrame(rows, columns=distinct_names(titles))
