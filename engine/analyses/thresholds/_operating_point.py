"""The operating point: the rule that the costs choose on some scored cases, and what that rule does."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from engine.analyses.thresholds._analysis import Analysis
from engine.analyses.thresholds._config import CostSettings, CostSource, case_costs_in, lacks_a_cost
from engine.analyses.thresholds._scoring import Sample, shared_cases
from engine.costs import (
    FLAG,
    NEARLY,
    PASS,
    Costs,
    DecisionOutcomes,
    DecisionRule,
    PerCaseCosts,
    RocHull,
    ThresholdSweep,
    cost_ratio,
    limited_band,
    limited_cut,
    with_cost_ratio,
)
from engine.errors import InputError
from engine.intervals import UNKNOWN, Estimate, ShownAsTable, estimates_table
from engine.wording import distinct_names, quoted

NOBODY, EVERYBODY, PRACTICE = "flagging nobody", "flagging everybody", "current practice"
UNDECIDED = "not decided"
_NEARLY_ALL = 0.99


@dataclass(frozen=True, eq=False, repr=False)
class OperatingPoint(ShownAsTable):
    """A rule on some cases, which need not be those that it was chosen on."""

    sample: Sample
    settings: CostSettings
    case_costs: PerCaseCosts
    rule: DecisionRule

    @cached_property
    def tally(self) -> DecisionOutcomes:
        sample = self.sample
        actions = self.rule.actions(sample.scores, sample.risks, self.case_costs, sample.groups_for(self.rule))
        return DecisionOutcomes(sample.events, actions, self.case_costs, self.rule.reviewer, sample.ids, sample.weights)

    @property
    def is_whole_cut(self) -> bool:
        """Whether the sample's sweep already holds this rule's counts."""
        return self.rule.is_one_cut and self.rule.tied_share == 1

    @cached_property
    def action_table(self) -> np.ndarray:
        """`tally.table`, found without going through the cases where that is possible."""
        return self.sample.sweep.table_at(self.rule.threshold) if self.is_whole_cut else self.tally.table

    @cached_property
    def pairs(self) -> dict[str, tuple[DecisionOutcomes, DecisionOutcomes]]:
        """This rule's outcomes paired with each baseline's, on the cases for which both are known."""
        pairs = {NOBODY: (self.tally, self.tally.of(PASS)), EVERYBODY: (self.tally, self.tally.of(FLAG))}
        if self.settings.practice and self.sample.shows(self.settings.practice):
            flagged, is_known = self.sample.flagged_by(self.settings.practice)
            own = self.tally if is_known.all() else self.tally.at(is_known)
            pairs[PRACTICE] = own, own.of(flagged[is_known])
        return pairs

    @cached_property
    def baselines(self) -> dict[str, DecisionOutcomes]:
        return {name: theirs for name, (_, theirs) in self.pairs.items()}

    def is_on_all_cases(self, baseline: str) -> bool:
        return self.pairs[baseline][0] is self.tally

    def baseline_title(self, baseline: str) -> str:
        if self.is_on_all_cases(baseline):
            return baseline
        return (
            f"{baseline}, on the {len(self.baselines[baseline].events):,} {self.settings.words.case.many} where it is "
            "recorded"
        )

    @cached_property
    def savings(self) -> dict[str, Estimate]:
        """The saving per case over each baseline."""
        return {name: own.saving_over(theirs) for name, (own, theirs) in self.pairs.items()}

    @cached_property
    def costs(self) -> Costs:
        """The four costs, averaged where they differ by case."""
        return self.tally.average_costs

    @property
    def is_one_threshold(self) -> bool:
        """Whether the rule is one cut, judged by one ratio of costs."""
        return self.rule.is_one_cut and not self.case_costs.vary

    @cached_property
    def formula_threshold(self) -> float | None:
        return _formula_threshold(self.sample, self.costs)

    def costs_at(self, cuts: np.ndarray) -> np.ndarray:
        """Give the cost per case, at these cuts of the score, without reviews or limits."""
        return self._varying_costs[cuts] if self.case_costs.vary else self.sample.sweep.cost(self.costs, cuts)

    @cached_property
    def _varying_costs(self) -> np.ndarray:
        sample = self.sample
        gains = self.case_costs.gain(sample.events) * (sample.weights.values if sample.weights else 1)
        gains = np.bincount(sample.cut_of_case, gains, sample.sweep.last + 1)
        return self.baselines[NOBODY].cost.value - np.cumsum(gains) / len(self.sample)

    @cached_property
    def cheapest_threshold(self) -> float:
        sweep = self.sample.sweep
        return float(
            sweep.thresholds[self._varying_costs.argmin() if self.case_costs.vary else sweep.cheapest(self.costs)]
        )

    @cached_property
    def broken_limits(self) -> list[str]:
        """The limits that the rule breaks, counting what a reviewer is expected to decide."""
        counts, sweep, reviewer = self.tally.counts, self.sample.sweep, self.rule.reviewer
        broken = self.settings.limits.broken_by(
            np.array(counts.caught), np.array(counts.flagged), sweep.events, sweep.rows
        )
        if reviewer:
            broken["the limit on reviews"] = np.array(self.tally.deferred > reviewer.most_share * sweep.rows + 1e-9)
        return [name for name, is_broken in broken.items() if is_broken]

    @cached_property
    def cost_of_limits(self) -> float:
        """The extra cost per case over the rule that would be chosen with no limit on flags or reviews."""
        reviewer = self.settings.reviewer and replace(self.settings.reviewer, most_share=1)
        free = choose_operating_point(
            self.sample, replace(self.settings, limits=CostSettings().limits, reviewer=reviewer)
        )
        return self.tally.cost.value - free.tally.cost.value

    @cached_property
    def rivals(self) -> RocHull:
        """The cuts that other costs could choose under the same limits.

        A rule that splits a tie is its own rival, being on no whole cut.
        """
        sweep, counts = self.sample.sweep, self.tally.counts
        rivals = RocHull.of(
            sweep, self.settings.limits.allowed(sweep) if self.settings.limits and not self.is_by_hand else None
        )
        own = (self.rule.threshold, counts.missed, counts.false_alarms)
        return (
            RocHull(*map(np.append, (rivals.thresholds, rivals.missed, rivals.false_alarms), own))
            if self.rule.tied_share < 1
            else rivals
        )

    @property
    def is_by_hand(self) -> bool:
        return self.settings.threshold is not None

    def holding_range(self, *, nearly: bool = False) -> tuple[float, float] | None:
        """The ratios of a miss to a false alarm over which one threshold is the cheapest, or nearly so."""
        counts = self.tally.counts
        return self.rivals.holding_range(counts.missed, counts.false_alarms, slack=NEARLY if nearly else 0)

    def regret(self, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Find the regret under other costs.

        If misses cost these factors more: the share by which these decisions are too dear, and the threshold and flag
        rate that would be chosen instead. Costs are counted from those of being right.
        """
        if self.is_one_threshold and (worth := cost_ratio(self.costs)):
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

    def with_misses_times(self, factor: float) -> "OperatingPoint":
        """The rule is chosen afresh, unless the other costs rank the cases so that no cut meets the limits."""
        case_costs, settings = self.case_costs.with_misses_times(factor), replace(self.settings, threshold=None)
        try:
            return OperatingPoint(self.sample, settings, case_costs, _rule(self.sample, settings, case_costs))
        except InputError:
            return self

    def _rechosen(self, factor: float) -> tuple[float, float, float, float]:
        other = self.with_misses_times(factor)
        floor = other.tally.of(self.sample.events).cost.value
        own, least = (tally.cost.value - floor for tally in (other.tally.of(self.tally.actions), other.tally))
        return own, least, other.rule.threshold, other.tally.counts.flagged

    @property
    def threshold(self) -> float:
        """The threshold in the score's own units. If low scores are the risky ones, cases up to it are flagged."""
        return float(self.sample.scorer.as_written(np.array(self.rule.threshold)))

    @property
    def table(self) -> pd.DataFrame:
        """The rule's rates, its cost per case, its saving over each baseline and the AUC, with 95% intervals."""
        counts = self.tally.counts
        estimates = {
            "prevalence": counts.prevalence,
            "flag_rate": counts.flag_rate,
            "sensitivity": counts.sensitivity,
            "specificity": counts.specificity,
            "ppv": counts.predictive_value,
            "npv": counts.negative_predictive_value,
            "auc": self.sample.auc,
            "cost": self.tally.cost,
        }
        return estimates_table(estimates | {f"saving over {name}": saving for name, saving in self.savings.items()})

    def saving_over(self, other: "OperatingPoint") -> Estimate:
        """Estimate the saving per case over another score's rule, on the cases that have both scores."""
        ours, theirs = shared_cases(self.sample, other.sample)
        if len(ours) == len(self.sample):
            return self.tally.saving_over(self.tally.of(other.tally.actions[theirs]))
        if not len(ours):
            return UNKNOWN
        shared = self.tally.at(ours)
        return shared.saving_over(shared.of(other.tally.actions[theirs]))

    @property
    def _title(self) -> str:
        return f"OperatingPoint of {self.sample.scorer.name} at {self.threshold:g}, on {len(self.sample):,} cases"


def choose_operating_point(sample: Sample, settings: CostSettings) -> OperatingPoint:
    sample, case_costs = _priced(sample, settings)
    point = OperatingPoint(sample, settings, case_costs, _rule(sample, settings, case_costs))
    if settings.reviewer and settings.limits and not (point.is_by_hand or case_costs.vary) and point.broken_limits:
        costs = case_costs.average(sample.events, sample.weights.values if sample.weights else None)
        return replace(point, rule=limited_band(sample.sweep, settings.limits, costs, settings.reviewer))
    return point


def operating_point_of(sample: Sample, settings: CostSettings, rule: DecisionRule) -> OperatingPoint:
    """A rule that was chosen on other cases."""
    sample, case_costs = _priced(sample, settings)
    return OperatingPoint(sample, settings, case_costs, rule)


def fitting_settings(analysis: Analysis, settings: CostSettings) -> CostSettings:
    """Take settings from another analysis, without those that make no sense here."""
    if settings.practice and settings.practice.column == analysis.config.outcome.column:
        settings = replace(settings, practice=None)
    try:
        choose_operating_point(analysis.sample(settings.score), settings)
    except InputError:
        return replace(settings.without_a_rule, score=settings.score, cost_columns={})
    return settings


def first_settings(analysis: Analysis, wanted: CostSettings) -> CostSettings:
    """Give the settings that an analysis starts with. Unless they name one of its scores, it is the cheapest."""
    settings = fitting_settings(analysis, wanted)
    if settings.score in analysis.fitted or len(analysis.fitted) == 1:
        return settings
    by_score = points_by_score(analysis, settings)
    # Costs on different cases cannot be compared, so only the scores that the most cases have are in the running.
    most = max(len(point.sample) for point in by_score.values())
    running = [name for name, point in by_score.items() if len(point.sample) >= _NEARLY_ALL * most]
    return replace(settings, score=min(running, key=lambda name: by_score[name].tally.cost.value))


def points_by_score(analysis: Analysis, settings: CostSettings) -> dict[str, OperatingPoint]:
    """Choose an operating point for each score that the settings allow one for."""
    found = {}
    for name in analysis.fitted:
        with suppress(InputError):
            found[name] = choose_operating_point(analysis.sample(name), replace(settings, score=name, threshold=None))
    return found


def cheaper_score(analysis: Analysis, point: OperatingPoint) -> tuple[str, Estimate] | None:
    """Another score that is clearly cheaper than the best use of this one, with its saving per case."""
    if (
        len(analysis.fitted) == 1
        or (own := (rivals := points_by_score(analysis, point.settings)).pop(point.sample.scorer.name, None)) is None
    ):
        return None
    savings = {name: rival.saving_over(own) for name, rival in rivals.items()}
    return max(
        ((name, saving) for name, saving in savings.items() if saving.low > 0),
        key=lambda pair: pair[1].value,
        default=None,
    )


def _priced(sample: Sample, settings: CostSettings) -> tuple[Sample, PerCaseCosts]:
    if not settings.cost_columns:
        return sample, PerCaseCosts.of(settings.costs)
    columns = sample.columns(list(settings.cost_columns.values()))
    is_blank = lacks_a_cost(columns, settings.cost_columns)
    return sample.without(is_blank, "without a cost"), case_costs_in(
        columns[~is_blank], settings.costs, settings.cost_columns
    )


def _rule(sample: Sample, settings: CostSettings, case_costs: PerCaseCosts) -> DecisionRule:
    weights = sample.weights.values if sample.weights else None
    costs = case_costs.average(sample.events, weights)
    if settings.threshold is not None:
        rule = DecisionRule(settings.threshold)
    elif case_costs.vary:
        gains = case_costs.gain(_risks(sample, "Costs that differ by case"))
        limited = (
            limited_cut(ThresholdSweep.of(sample.events, gains, sample.weights), settings.limits, 0.0)
            if settings.limits
            else (0.0, 1.0)
        )
        rule = DecisionRule(*limited, on_gain=True)
    elif settings.by_formula:
        _risks(sample, "Thresholds from the formula")
        rule = DecisionRule(*limited_cut(sample.sweep, settings.limits, _formula_threshold(sample, costs) or 0.0))
    else:
        rule = DecisionRule(*limited_cut(sample.sweep, settings.limits, costs))
    if settings.reviewer:
        return rule.with_reviewer(settings.reviewer, sample.scores, _risks(sample, "Reviews"), case_costs, weights)
    return rule


def _formula_threshold(sample: Sample, costs: Costs) -> float | None:
    if not sample.scorer.has_risks:
        return None
    return sample.scorer.threshold_for(costs.threshold, sample.sweep.thresholds[1:])


def _risks(sample: Sample, what: str) -> np.ndarray:
    if sample.risks is None:
        raise InputError(
            f"{what} need risks, and {quoted(sample.scorer.name)} is not a probability. Calibrate it in the "
            "set-up, or switch this off under “Capacity, reviewer and other costs”."
        )
    return sample.risks


def moved(settings: CostSettings, slider: str, value: float) -> CostSettings:
    """Give the settings after a slider is let go. A frame and the stored result both come from here."""
    if slider == "threshold":
        return replace(settings, threshold=value)
    return replace(settings, costs=replace(settings.costs, **{slider: value}), threshold=None, costs_are_confirmed=True)


def slider_ratio(ratio: float) -> float:
    """Round a ratio as it is put on the sliders. No answers give it to more digits."""
    return float(f"{ratio:.2g}")


def at_ratio(settings: CostSettings, ratio: float, source: CostSource | None = None) -> CostSettings:
    return replace(settings, costs=with_cost_ratio(settings.costs, slider_ratio(ratio)), threshold=None, source=source)


def check_one_cost_of_a_miss(settings: CostSettings) -> None:
    if column := settings.cost_columns.get("false_negative"):
        raise InputError(
            f"Each case has its own cost of a miss, from {column}, so the room's ratios change nothing. Switch "
            "that off under “Capacity, reviewer and other costs” on the Costs page."
        )


def beside(table: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """The user's columns keep their names."""
    names = distinct_names([*table.columns, *added.columns])[len(table.columns) :]
    return pd.concat([added.set_axis(names, axis=1).set_axis(table.index), table], axis=1)
