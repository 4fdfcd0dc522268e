"""Rules with a threshold for each group: evening a rate between the groups, or recalibrating each of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.analyses.thresholds._operating_point import OperatingPoint, operating_point_of
from engine.costs import (
    FLAG,
    PASS,
    DecisionOutcomes,
    DecisionRule,
    GroupCuts,
    GroupThreshold,
    GroupThresholds,
    Limits,
    ThresholdSweep,
    cheapest_even_choice,
    limited_cut,
    nearly_even_cuts,
)
from engine.errors import InputError
from engine.fairness import Grouping
from engine.models import calibrate
from engine.tables import BaselineGroups, Table, members_of

_FEWEST_TO_RECALIBRATE = 10  # cases with the event, and without; a smaller group is recalibrated with everybody
_NEARLY_FULL = 0.95


def named_groups(table: Table, grouping: Grouping, names: Sequence[str]) -> GroupThresholds | None:
    """Fix the bands and spellings of these groups for later tables. Bands of dates, which pass, give None."""
    frame = table.frame
    if any(frame[name].dtype.kind == "M" for name in grouping.columns):
        return None
    columns = tuple(
        BaselineGroups.of(frame[name], table.units.get(name, ""), grouping.cuts.get(name, ()))
        for name in grouping.columns
    )
    labels, members = [own.later(frame[own.column]) for own in columns], members_of(grouping.of(frame, table.units))
    groups = (GroupThreshold(name, tuple(str(own[members[name][0]]) for own in labels)) for name in names)
    return GroupThresholds(columns, tuple(groups))


def idle_cost(outcomes: DecisionOutcomes, limits: Limits) -> float:
    """The cost per case without any score: of flagging nobody or everybody, whichever is allowed and cheaper."""
    actions = [] if limits.sensitivity else [PASS]
    actions += [] if limits.capacity or limits.predictive_value else [FLAG]
    return min(outcomes.of(action).cost.value for action in actions or [PASS])


def evened(
    common: DecisionOutcomes, scores: np.ndarray, codes: np.ndarray, wanted: GroupThresholds, limits: Limits
) -> GroupThresholds | None:
    """Choose the cheapest thresholds that keep the limits, and the gap in `wanted.rates` within `wanted.most_gap`.

    `common` is what one threshold does, and it decides the cases with a code of -1. None if no choice keeps the limits,
    or if a group has no case.
    """
    events, count = common.events, len(common.events)
    weights = common.weights.values if common.weights else np.ones(count)
    gains, members = common.case_costs.gain(events), [codes == code for code in range(len(wanted.groups))]
    if not all(own.any() for own in members):
        return None
    groups = [GroupCuts.of(scores[own], events[own], gains[own], weights[own]) for own in members]
    choices = nearly_even_cuts(groups, wanted.rates, wanted.most_gap, is_limited=bool(limits))
    picked = list(zip(groups, choices.T, strict=True))

    alarms, caught, spent, saved = np.sum([group.totals[:, cuts] for group, cuts in picked], axis=0)
    others = weights * ((codes < 0) & (common.actions == FLAG))
    caught, flagged = caught + others @ events, alarms + caught + others.sum()
    costs = common.of(PASS).cost.value - (saved - spent + others @ gains) / count
    is_allowed = ~np.any(list(limits.broken_by(caught, flagged, weights @ events, count).values()), axis=0)
    if not is_allowed.any():
        return None
    if limits.capacity and limits.capacity.exactly:
        is_allowed &= flagged >= _NEARLY_FULL * flagged[is_allowed].max()
    gaps = np.max(
        [np.ptp([group.rates[rate][cuts] for group, cuts in picked], axis=0) for rate in wanted.rates], axis=0
    )
    best = cheapest_even_choice(gaps[is_allowed], idle_cost(common, limits) - costs[is_allowed], wanted.most_gap)
    return wanted.at([group.thresholds[cut] for group, cut in zip(groups, choices[is_allowed][best], strict=True)])


def _recalibrated(point: OperatingPoint, codes: np.ndarray, wanted: GroupThresholds) -> DecisionRule | None:
    """Recalibrate the score within each group (Platt), and flag from the one risk that pays within the limits."""
    sample, limits = point.sample, point.settings.limits
    stated = sample.scorer.stated(sample.scores)
    are_risks = sample.scorer.states_risks or sample.scorer.is_risk

    def risks_as_in(own: np.ndarray) -> np.ndarray | None:
        own = own & sample.is_known
        if np.bincount(sample.events[own], minlength=2).min() < _FEWEST_TO_RECALIBRATE:
            return None
        weights = sample.weights.values[own] if sample.weights else None
        return calibrate("platt", stated[own], sample.events[own], are_probabilities=are_risks, weights=weights)(stated)

    if (common := risks_as_in(sample.is_known)) is None:
        return None
    lines = [common if (own := risks_as_in(codes == code)) is None else own for code in range(len(wanted.groups))]
    risks = common.copy()
    for code, line in enumerate(lines):
        risks[codes == code] = line[codes == code]
    whole = replace(limits, capacity=limits.capacity and replace(limits.capacity, split_ties=False))
    try:
        cut = limited_cut(ThresholdSweep.of(sample.events, risks, sample.weights), whole, point.costs.threshold)[0]
    except InputError:
        return None
    *own_cuts, common_cut = (float(sample.scores[line >= cut].min(initial=np.inf)) for line in (*lines, common))
    return DecisionRule(common_cut, by_group=wanted.at(own_cuts))


def with_group_thresholds(point: OperatingPoint, wanted: GroupThresholds) -> OperatingPoint | None:
    """Give a point's groups thresholds of their own, on its cases and at its costs. None if the limits allow none."""
    sample = point.sample
    threshold = point.cheapest_threshold if point.rule.on_gain else point.rule.threshold
    settings = replace(point.settings, threshold=threshold, reviewer=None)
    common, codes = operating_point_of(sample, settings, DecisionRule(threshold)), sample.group_codes(wanted)
    if wanted.rates:
        by_group = evened(common.tally, sample.scores, codes, wanted, settings.limits)
        rule = DecisionRule(threshold, by_group=by_group) if by_group else None
    else:
        rule = _recalibrated(common, codes, wanted)
    return operating_point_of(sample, replace(settings, threshold=rule.threshold), rule) if rule else None
