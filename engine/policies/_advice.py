"""From scored cases and terms to a rule, and to what that rule does."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine._intervals import Estimate
from engine._wording import quoted
from engine.costs._costs import Costs, worth_of_a_miss
from engine.costs._limits import limited_cut
from engine.costs._prices import Prices
from engine.costs._rules import FLAG, PASS, Rule
from engine.costs._sweep import Sweep
from engine.costs._tally import Tally
from engine.costs._what_if import NEARLY, Rivals
from engine.errors import InputError
from engine.policies._analysis import Analysis
from engine.policies._sample import Sample
from engine.policies._terms import Terms, lacks_a_cost, prices_in

NOBODY, EVERYBODY, PRACTICE = "flagging nobody", "flagging everybody", "current practice"


@dataclass(frozen=True, eq=False)
class Advice:
    """A rule on some cases, which need not be those that it was chosen on."""

    sample: Sample
    terms: Terms
    prices: Prices
    rule: Rule

    @cached_property
    def tally(self) -> Tally:
        actions = self.rule.actions(self.sample.scores, self.sample.risks, self.prices)
        return Tally(self.sample.events, actions, self.prices, self.rule.reviewer, self.sample.ids)

    @cached_property
    def pairs(self) -> dict[str, tuple[Tally, Tally]]:
        """By baseline: this rule and that one, on the cases for which both are known."""
        pairs = {NOBODY: (self.tally, self.tally.of(PASS)), EVERYBODY: (self.tally, self.tally.of(FLAG))}
        if self.terms.practice and self.sample.shows(self.terms.practice):
            flagged, is_known = self.sample.flagged_by(self.terms.practice)
            own = self.tally if is_known.all() else self.tally.at(is_known)
            pairs[PRACTICE] = own, own.of(flagged[is_known])
        return pairs

    @cached_property
    def baselines(self) -> dict[str, Tally]:
        return {name: theirs for name, (_, theirs) in self.pairs.items()}

    def is_on_all_cases(self, baseline: str) -> bool:
        return self.pairs[baseline][0] is self.tally

    def baseline_title(self, baseline: str) -> str:
        if self.is_on_all_cases(baseline):
            return baseline
        return (
            f"{baseline}, on the {len(self.baselines[baseline].events):,} {self.terms.words.case.many} where it is "
            "recorded"
        )

    @cached_property
    def savings(self) -> dict[str, Estimate]:
        """Per case, over each baseline."""
        return {name: own.saving_over(theirs) for name, (own, theirs) in self.pairs.items()}

    @cached_property
    def costs(self) -> Costs:
        """Averages, where they differ by case."""
        return self.prices.average(self.sample.events)

    @property
    def is_one_threshold(self) -> bool:
        """One cut, judged by one ratio of costs."""
        return not (self.prices.vary or self.rule.reviewer)

    @cached_property
    def formula_threshold(self) -> float | None:
        return _formula_threshold(self.sample, self.costs)

    def costs_at(self, cuts: np.ndarray) -> np.ndarray:
        """Per case, at these cuts of the score, without reviews or limits."""
        return self._varying_costs[cuts] if self.prices.vary else self.sample.sweep.cost(self.costs, cuts)

    @cached_property
    def _varying_costs(self) -> np.ndarray:
        sweep = self.sample.sweep
        gains = np.bincount(self.sample.cut_of_case, self.prices.gain(self.sample.events), sweep.last + 1)
        return self.baselines[NOBODY].cost.value - np.cumsum(gains) / len(self.sample)

    @cached_property
    def cheapest_threshold(self) -> float:
        sweep = self.sample.sweep
        return float(sweep.thresholds[self._varying_costs.argmin() if self.prices.vary else sweep.cheapest(self.costs)])

    @cached_property
    def broken_limits(self) -> list[str]:
        """Counting what a reviewer is expected to decide."""
        counts, sweep, reviewer = self.tally.counts, self.sample.sweep, self.rule.reviewer
        broken = self.terms.limits.broken_by(
            np.array(counts.caught), np.array(counts.flagged), sweep.events, sweep.rows
        )
        if reviewer:
            broken["the limit on reviews"] = np.array(self.tally.deferred > reviewer.most_share * sweep.rows + 1e-9)
        return [name for name, is_broken in broken.items() if is_broken]

    @cached_property
    def cost_of_limits(self) -> float:
        """Per case: what this rule costs over the one chosen with no limit on flags or reviews."""
        reviewer = self.terms.reviewer and replace(self.terms.reviewer, most_share=1)
        free = advise(self.sample, replace(self.terms, limits=Terms().limits, reviewer=reviewer))
        return self.tally.cost.value - free.tally.cost.value

    @cached_property
    def rivals(self) -> Rivals:
        """Under the same limits. A rule that splits a tie is its own rival, being on no whole cut."""
        sweep, counts = self.sample.sweep, self.tally.counts
        rivals = Rivals.of(
            sweep, self.terms.limits.allowed(sweep) if self.terms.limits and not self.is_by_hand else None
        )
        own = (self.rule.threshold, counts.missed, counts.false_alarms)
        return Rivals(*map(np.append, vars(rivals).values(), own)) if self.rule.tied_share < 1 else rivals

    @property
    def is_by_hand(self) -> bool:
        return self.terms.threshold is not None

    def holding_range(self, *, nearly: bool = False) -> tuple[float, float] | None:
        """The ratios of a miss to a false alarm over which one threshold is the cheapest, or nearly so."""
        counts = self.tally.counts
        return self.rivals.holding_range(counts.missed, counts.false_alarms, slack=NEARLY if nearly else 0)

    def regret(self, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """If misses cost these factors more: the share by which these decisions are too dear, and the threshold
        and flag rate that would be chosen instead. Costs are counted from those of being right."""
        if self.is_one_threshold and (worth := worth_of_a_miss(self.costs)):
            rivals, counts, ratios = self.rivals, self.tally.counts, worth * factors
            best = rivals.best(ratios)
            own, least = (
                counts.false_alarms + ratios * counts.missed,
                rivals.false_alarms[best] + ratios * rivals.missed[best],
            )
            thresholds, flagged = (
                rivals.thresholds[best],
                counts.events - rivals.missed[best] + rivals.false_alarms[best],
            )
        else:
            own, least, thresholds, flagged = np.transpose([self._rechosen(factor) for factor in factors])
        excess = np.divide(own - least, least, out=np.where(own > least, np.inf, 0), where=least > 0)
        return excess, thresholds, flagged / len(self.sample)

    def with_misses_times(self, factor: float) -> "Advice":
        """The rule is chosen afresh, unless the other costs rank the cases so that no cut meets the limits."""
        prices, terms = self.prices.with_misses_times(factor), replace(self.terms, threshold=None)
        try:
            return Advice(self.sample, terms, prices, _rule(self.sample, terms, prices))
        except InputError:
            return self

    def _rechosen(self, factor: float) -> tuple[float, float, float, float]:
        other = self.with_misses_times(factor)
        floor = other.tally.of(self.sample.events).row_costs.sum()
        own, least = (tally.row_costs.sum() - floor for tally in (other.tally.of(self.tally.actions), other.tally))
        return own, least, other.rule.threshold, other.tally.counts.flagged


def advise(sample: Sample, terms: Terms) -> Advice:
    sample, prices = _priced(sample, terms)
    return Advice(sample, terms, prices, _rule(sample, terms, prices))


def judge(sample: Sample, terms: Terms, rule: Rule) -> Advice:
    """A rule that was chosen on other cases."""
    sample, prices = _priced(sample, terms)
    return Advice(sample, terms, prices, rule)


def fitting_terms(analysis: Analysis, terms: Terms) -> Terms:
    """Terms from another analysis, without those that make no sense here."""
    if terms.practice and terms.practice.column == analysis.recipe.outcome.column:
        terms = replace(terms, practice=None)
    try:
        advise(analysis.sample(terms.score), terms)
    except InputError:
        return replace(terms.without_a_rule, score=terms.score, cost_columns={})
    return terms


def first_terms(analysis: Analysis, wanted: Terms) -> Terms:
    """Those that an analysis starts with. Unless they name one of its scores, it is the cheapest."""
    terms = fitting_terms(analysis, wanted)
    if terms.score in analysis.fitted or len(analysis.fitted) == 1:
        return terms
    by_score = advice_by_score(analysis, terms)
    return replace(terms, score=min(by_score, key=lambda name: by_score[name].tally.cost.value))


def advice_by_score(analysis: Analysis, terms: Terms) -> dict[str, Advice]:
    """Without the scores for which the terms lead to no rule."""
    found = {}
    for name in analysis.fitted:
        with suppress(InputError):
            found[name] = advise(analysis.sample(name), replace(terms, score=name, threshold=None))
    return found


def cheaper_score(analysis: Analysis, advice: Advice) -> tuple[str, Estimate] | None:
    """Another score that is clearly cheaper than the best use of this one, with its saving per case."""
    if (
        len(analysis.fitted) == 1
        or (own := (rivals := advice_by_score(analysis, advice.terms)).pop(advice.sample.scorer.name, None)) is None
    ):
        return None
    savings = {name: rival.tally.saving_over(own.tally) for name, rival in rivals.items()}
    return max(
        ((name, saving) for name, saving in savings.items() if saving.low > 0),
        key=lambda pair: pair[1].value,
        default=None,
    )


def _priced(sample: Sample, terms: Terms) -> tuple[Sample, Prices]:
    if not terms.cost_columns:
        return sample, Prices.of(terms.costs)
    columns = sample.columns(list(terms.cost_columns.values()))
    is_blank = lacks_a_cost(columns, terms.cost_columns)
    return sample.without(is_blank, "without a cost"), prices_in(columns[~is_blank], terms.costs, terms.cost_columns)


def _rule(sample: Sample, terms: Terms, prices: Prices) -> Rule:
    costs = prices.average(sample.events)
    if terms.threshold is not None:
        rule = Rule(terms.threshold)
    elif prices.vary:
        gains = prices.gain(_risks(sample, "Costs that differ by case"))
        limited = limited_cut(Sweep.of(sample.events, gains), terms.limits, 0.0) if terms.limits else (0.0, 1.0)
        rule = Rule(*limited, on_gain=True)
    elif terms.by_formula:
        _risks(sample, "Thresholds from the formula")
        rule = Rule(*limited_cut(sample.sweep, terms.limits, _formula_threshold(sample, costs) or 0.0))
    else:
        rule = Rule(*limited_cut(sample.sweep, terms.limits, costs))
    if terms.reviewer:
        return rule.with_reviewer(terms.reviewer, sample.scores, _risks(sample, "Reviews"), prices)
    return rule


def _formula_threshold(sample: Sample, costs: Costs) -> float | None:
    if not sample.scorer.has_risks:
        return None
    return sample.scorer.threshold_for(costs.threshold, sample.sweep.thresholds[1:])


def _risks(sample: Sample, what: str) -> np.ndarray:
    if sample.risks is None:
        raise InputError(
            f"{what} need risks, and {quoted(sample.scorer.name)} is not a probability. Calibrate it in the "
            "set-up, or switch this off under Advanced."
        )
    return sample.risks
