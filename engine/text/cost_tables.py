"""The Costs page's tables: a rule's counts and savings, under other costs, at another prevalence and by group."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from engine.analyses.groups import GroupMetrics
from engine.analyses.policy import Performance
from engine.analyses.thresholds import (
    Analysis,
    CostSettings,
    OperatingPoint,
    Role,
    Words,
    left_out_text,
    points_by_score,
)
from engine.costs import DEFER, FLAG, PASS, ConfusionCounts, DecisionOutcomes, GroupCosts, cost_ratio, reweighed
from engine.errors import InputError
from engine.fairness import GroupMeasure, GroupOutcomes
from engine.intervals import Estimate
from engine.rounding import NOT_KNOWN, PER, percent, rounded, with_interval
from engine.text.costs import amount, basis_text, one_sided_costs, per_thousand, rule_in_full, threshold_text
from engine.wording import capitalised, distinct_names, listed, quoted

_TABULATED = np.array([0.1, 0.25, 0.5, 1, 2, 4, 10])


def cost_names(words: Words) -> dict[str, str]:
    return {
        "false_negative": f"One {words.miss.one}",
        "false_positive": f"One {words.false_alarm.one}",
        "true_positive": "One event caught",
        "true_negative": f"One {words.case.one} rightly left alone",
    }


def stated_costs(settings: CostSettings) -> dict[str, str]:
    return {
        name: f"its own {column}"
        if (column := settings.cost_columns.get(field))
        else amount(getattr(settings.costs, field), settings.words)
        for field, name in cost_names(settings.words).items()
    }


def confusion_table(point: OperatingPoint) -> pd.DataFrame:
    actions = {"Flagged": FLAG, **({"Reviewed": DEFER} if point.rule.reviewer else {}), "Not flagged": PASS}
    others, events = point.tally.table[:, list(actions.values())]
    return pd.DataFrame(
        {"Decision": list(actions), "Event": [f"{n:,.0f}" for n in events], "No event": [f"{n:,.0f}" for n in others]}
    )


def savings_table(point: OperatingPoint) -> pd.DataFrame:
    def shown(cost: float) -> str:
        return amount(PER * cost, point.settings.words)

    rows = [("This rule", with_interval(point.tally.cost, shown), "")] + [
        (
            capitalised(point.baseline_title(name)),
            with_interval(tally.cost, shown),
            with_interval(point.savings[name], shown),
        )
        for name, tally in point.baselines.items()
    ]
    return pd.DataFrame(rows, columns=["Rule", f"Cost per {PER:,}", "This rule saves"])


def rates(counts: ConfusionCounts) -> dict[str, str]:
    def rate(estimate: Estimate, or_else: str) -> str:
        return with_interval(estimate) if estimate.is_known else f"{NOT_KNOWN}: {or_else}"

    right = counts.predictive_value
    needed = Estimate(1 / right.value, 1 / right.high, 1 / right.low) if counts.caught else None
    return {
        "Prevalence": with_interval(counts.prevalence),
        "Flagged": with_interval(counts.flag_rate),
        "Sensitivity": rate(counts.sensitivity, "no events"),
        "Specificity": rate(counts.specificity, "all have the event"),
        "PPV": rate(right, "nobody is flagged"),
        "NPV": rate(counts.negative_predictive_value, "everybody is flagged"),
        "Number needed to evaluate": with_interval(needed, rounded) if needed else f"{NOT_KNOWN}: none is caught",
    }


def records_table(records: dict[str, Performance], words: Words, *, with_cost: bool = True) -> pd.DataFrame:
    columns = {
        name: {
            "Cases": f"{record.counts.rows:,}",
            f"Cost per {PER:,}": with_interval(record.cost.times(PER), lambda cost: amount(cost, words)),
            **rates(record.counts),
        }
        for name, record in records.items()
    }
    return pd.DataFrame(columns).drop([] if with_cost else [f"Cost per {PER:,}"]).rename_axis("Measure").reset_index()


def account(point: OperatingPoint, analysis: Analysis) -> str:
    """The exact rule, and which rows it rests on."""
    sample = point.sample
    text = f"Exactly: {rule_in_full(sample.scorer, point.rule)}. "
    text += f"{basis_text(sample, point.settings.words)} Brackets are 95% intervals. "
    if not point.is_by_hand and not point.rule.on_gain and not point.settings.by_formula:
        text += "The threshold was chosen on these same rows, so the figures are a little optimistic. "
    if fitting := analysis.count(sample.scorer.name, Role.TRAIN, Role.CALIBRATE):
        text += f"Another {fitting:,} served to train or calibrate. "
    if tested := analysis.count(sample.scorer.name, Role.TEST):
        text += f"Another {tested:,} are kept apart for a test. "
    if sample.rows.left_out:
        text += f"Left out: {left_out_text(sample.rows.left_out)}. "
    if sample.ids is not None:
        text += "The intervals allow for rows that share an id."
    return text.strip()


def scores_table(analysis: Analysis, point: OperatingPoint) -> pd.DataFrame:
    """Set each score's cheapest rule beside the one in use, on the cases that have both."""
    cost = partial(per_thousand, words=point.settings.words)
    points = {point.sample.scorer.name: point}
    rows = [
        (
            name,
            len(rival.sample),
            cost(rival.tally.cost.value),
            "in use" if rival is point else with_interval(point.saving_over(rival), cost),
        )
        for name, rival in (points | points_by_score(analysis, point.settings) | points).items()
    ]
    return pd.DataFrame(rows, columns=["Score", "Cases", f"Cost per {PER:,}", "Dearer on the shared cases by"])


def rows_used(analysis: Analysis) -> str:
    uses = {Role.TRAIN: "train", Role.CALIBRATE: "calibrate", Role.CHOOSE: "choose the threshold", Role.TEST: "test"}
    return f"Cases used: {listed(f'{count:,} to {uses[role]}' for role, count in analysis.role_counts.items())}."


@dataclass(frozen=True, eq=False)
class OtherCosts:
    ratios: np.ndarray  # of a miss to a false alarm
    excess: np.ndarray  # the share by which the decisions would be too dear at each
    table: pd.DataFrame
    assumed: float  # the ratio of the point's own costs

    @classmethod
    def of(cls, point: OperatingPoint) -> "OtherCosts":
        if (worth := cost_ratio(point.costs)) is None:
            raise InputError(one_sided_costs(point))
        factors = np.union1d(np.geomspace(0.1, 10, 201 if point.is_one_threshold else 9), _TABULATED)
        excess, thresholds, flag_rates = point.regret(factors)
        rows = np.searchsorted(factors, _TABULATED)
        table = {
            f"If one {point.settings.words.miss.one} is worth": [rounded(ratio) for ratio in worth * _TABULATED],
            "Best threshold": [threshold_text(point.sample.scorer, threshold) for threshold in thresholds[rows]],
            "It flags": [percent(rate) for rate in flag_rates[rows]],
            "These decisions are dearer by": [percent(each) if each < 10 else "far more" for each in excess[rows]],
        }
        if point.case_costs.vary:
            del table["Best threshold"]
        return cls(worth * factors, excess, pd.DataFrame(table), worth)


@dataclass(frozen=True, eq=False)
class Elsewhere:
    point: OperatingPoint
    prevalence: float

    @cached_property
    def threshold(self) -> float:
        """The cheapest there."""
        sample = self.point.sample
        costs = reweighed(self.point.costs, sample.prevalence, self.prevalence)
        return float(sample.sweep.thresholds[sample.sweep.cheapest(costs)])

    @cached_property
    def _best(self) -> DecisionOutcomes:
        return self.point.tally.of(self.point.sample.scores >= self.threshold)

    @property
    def finding(self) -> str:
        point = self.point
        kept, moved = (
            per_thousand(tally.cost_at_prevalence(self.prevalence), point.settings.words)
            for tally in (point.tally, self._best)
        )
        cut = f"a threshold of {threshold_text(point.sample.scorer, self.threshold)}"
        move = cut if self._best.counts.flagged else "flagging nobody"
        return (
            f"There, this rule would cost {kept} per {PER:,}. The cheapest single choice, {move}, would cost {moved}."
        )

    @property
    def table(self) -> pd.DataFrame:
        own, words, there, rows = self.point.tally, self.point.settings.words, self.prevalence, []
        for name, tally, prevalence in (
            ("This rule, here", own, self.point.sample.prevalence),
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
        titles = [f"Per {PER:,}", "Flagged", *errors, "PPV", "Cost"]
        return pd.DataFrame(rows, columns=distinct_names(titles))


def miss_rate(group: GroupOutcomes) -> Estimate:
    return group[GroupMeasure.SENSITIVITY].complement


def miss_gap(metrics: GroupMetrics) -> str:
    """State the gap in events missed. Its verdict is that of the Fairness page."""
    reference = metrics.reference
    if (leading := metrics.leading(GroupMeasure.SENSITIVITY)) is None:
        lacking = (
            "No other group has an"
            if reference[GroupMeasure.SENSITIVITY].is_known
            else f"{quoted(reference.name)} has no"
        )
        return f"{lacking} event, so the misses cannot be compared."
    if not metrics.is_clear(group := leading[0], GroupMeasure.SENSITIVITY):
        rates = [rate.value for rate in map(miss_rate, metrics.groups) if rate.is_known]
        return (
            f"The share of events missed runs from {percent(min(rates))} to {percent(max(rates))}, and no group "
            f"clearly differs from {quoted(reference.name)}."
        )
    return (
        f"The rule misses {with_interval(miss_rate(group))} of the events in {quoted(group.name)}, against "
        f"{with_interval(miss_rate(reference))} in {quoted(reference.name)}."
    )


def groups_table(point: OperatingPoint, metrics: GroupMetrics, parts: list[GroupCosts]) -> pd.DataFrame:
    total = sum(part.cost.value * part.size for part in parts)
    has_shares = total > 0 and all(part.cost.value >= 0 for part in parts)
    return pd.DataFrame(
        {
            "Group": part.name,
            "Cases": part.counts.rows,
            "Events": round(part.counts.events),
            "Caught": round(part.counts.caught, 1),
            "Missed": round(part.counts.missed, 1),
            "False alarms": round(part.counts.false_alarms, 1),
            "Left alone": round(part.counts.cleared, 1),
            "Flagged": with_interval(group[GroupMeasure.FLAGGED]),
            "Events missed": with_interval(miss_rate(group)) if part.counts.events else "no events",
            f"Cost per {PER:,}": rounded(PER * part.cost.value, 3),
            "Share of the cost": percent(part.cost.value * part.size / total) if has_shares else NOT_KNOWN,
            "Own cheapest threshold": threshold_text(point.sample.scorer, part.own_threshold),
        }
        for group, part in zip(metrics.groups, parts, strict=True)
    )


def price_of_own_thresholds(point: OperatingPoint, parts: list[GroupCosts]) -> str:
    per_1000 = partial(per_thousand, words=point.settings.words)

    def overall(costs: list[float]) -> str:
        return per_1000(float(np.average(costs, weights=[part.size for part in parts])))

    return (
        f"This rule costs {overall([part.cost.value for part in parts])} per {PER:,}. Each group's own cheapest "
        f"threshold would cost {overall([part.own_cost for part in parts])}, which is optimistic in small groups. "
        f"Thresholds at which no group misses more than this rule's {percent(point.tally.counts.miss_rate.value)} "
        f"would cost {overall([part.levelled_cost for part in parts])}. "
        "Treating groups differently is a policy choice, and may be unlawful."
    )
