"""Rates by group and the gaps between them: demographic parity, equal opportunity and equalised odds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from engine.costs import (
    PASS,
    ConfusionCounts,
    Costs,
    DecisionOutcomes,
    PerCaseCosts,
    Rate,
    ThresholdSweep,
    design_effects,
    extra_costs,
)
from engine.errors import InputError
from engine.fairness._groups import given_groups, widest_gap
from engine.intervals import UNKNOWN, Estimate, Share, with_ends
from engine.outcomes import given_ids, weighted_outcomes, yes_or_no
from engine.tables import members_of


class GroupMeasure(StrEnum):
    """What is estimated for each group, under its name on the page."""

    FLAGGED = "Flagged"
    SENSITIVITY = "Sensitivity"
    FALSE_POSITIVE_RATE = "False positive rate"
    PPV = "PPV"
    NPV = "NPV"
    PREVALENCE = "Prevalence"
    CALIBRATION = "Observed less predicted"
    COST = "Cost"
    NET_BENEFIT = "Net benefit"


_RATE_NAMES: dict[str, Rate] = {
    GroupMeasure.FLAGGED: "flag_rate",
    GroupMeasure.SENSITIVITY: "sensitivity",
    GroupMeasure.FALSE_POSITIVE_RATE: "false_alarm_rate",
    GroupMeasure.PPV: "predictive_value",
    GroupMeasure.NPV: "negative_predictive_value",
    GroupMeasure.PREVALENCE: "prevalence",
}
RATES = tuple(_RATE_NAMES)
PARITY_GAP = "Parity gap"
# By their stored names, the gaps that a rule can be judged by. Each is the wider of those in its rates.
GAP_MEASURES: dict[str, tuple[str, ...]] = {
    PARITY_GAP: (GroupMeasure.FLAGGED,),
    "Sensitivity gap": (GroupMeasure.SENSITIVITY,),
    "False positive rate gap": (GroupMeasure.FALSE_POSITIVE_RATE,),
    "Equalised odds gap": (GroupMeasure.SENSITIVITY, GroupMeasure.FALSE_POSITIVE_RATE),
}
GAP_RATES = {gap: tuple(_RATE_NAMES[measure] for measure in measures) for gap, measures in GAP_MEASURES.items()}
_CUTS_DRAWN = 100
_WHY_UNKNOWN: dict[str, str] = {
    GroupMeasure.SENSITIVITY: "no events",
    GroupMeasure.FALSE_POSITIVE_RATE: "all have the event",
    GroupMeasure.PPV: "nobody is flagged",
    GroupMeasure.NPV: "everybody is flagged",
}
_COLUMNS = (
    "flag_rate",
    "true_positive_rate",
    "false_positive_rate",
    "positive_predictive_value",
    "negative_predictive_value",
    "prevalence",
)


@dataclass(frozen=True)
class Measured:
    estimate: Estimate
    cases: int  # that it rests on
    why_unknown: str = ""
    share: Share | None = None  # of a rate


@dataclass(frozen=True)
class GroupOutcomes:
    name: str
    rows: int
    measures: dict[str, Measured]

    def __getitem__(self, measure: str) -> Estimate:
        return self.measures[measure].estimate

    def equalised_odds(self, reference: "GroupOutcomes") -> "tuple[Gap, Gap] | None":
        """Measure equalised odds: the wider gap in true or false positive rate, and the ratio further from 1.

        None unless both groups have cases with the event and without.
        """
        gaps = [
            Gap.of(measure, self, reference) for measure in (GroupMeasure.SENSITIVITY, GroupMeasure.FALSE_POSITIVE_RATE)
        ]
        if not all(gap.difference.is_known for gap in gaps):
            return None

        def closeness(gap: Gap) -> float:
            low, high = sorted((self[gap.measure].value, reference[gap.measure].value))
            return low / high if high else 1

        return max(gaps, key=lambda gap: abs(gap.difference.value)), min(gaps, key=closeness)


def gap_between(groups: Sequence[DecisionOutcomes], gap: str) -> Estimate:
    """Estimate one of `GAP_RATES` across these groups: the highest rate less the lowest."""
    if not all(len(group.events) for group in groups):
        return UNKNOWN
    gaps = [
        widest_gap([(group.without_outcomes if rate == "flag_rate" else group).counts.share(rate) for group in groups])
        for rate in GAP_RATES[gap]
    ]
    return max(gaps, key=lambda own: own.value) if all(own.is_known for own in gaps) else UNKNOWN


def rate_shares(counts: ConfusionCounts) -> dict[str, Share]:
    return {measure: counts.share(rate) for measure, rate in _RATE_NAMES.items()}


def _rates(tally: DecisionOutcomes, measures: Sequence[str]) -> dict[str, Measured]:
    """Estimate rates, each with the number of cases that it rests on, whatever those weigh."""
    counted = (replace(tally.at(tally.weights.is_known), weights=None, ids=None) if tally.weights else tally).counts
    return {
        measure: Measured(
            share.estimate, round(counted.fraction(_RATE_NAMES[measure])[1]), _WHY_UNKNOWN.get(measure, ""), share
        )
        for measure, share in rate_shares(tally.counts).items()
        if measure in measures
    }


def group_outcomes(
    tally: DecisionOutcomes, is_known: np.ndarray, risks: np.ndarray | None, groups: pd.Categorical
) -> list[GroupOutcomes]:
    """Flag rates count every case. The other measures count those whose outcome `is_known`."""
    found = []
    for name, members in members_of(groups).items():
        known = members[is_known[members]]
        flagged = _rates(tally.at(members).without_outcomes, [GroupMeasure.FLAGGED])
        try:
            others = _from_outcomes(tally.at(known), None if risks is None else risks[known])
        except InputError:  # its censoring cannot be made up for
            others = _unknown("too few reach the horizon")
        found.append(GroupOutcomes(name, len(members), flagged | others))
    return found


def _unknown(why: str) -> dict[str, Measured]:
    return dict.fromkeys(list(GroupMeasure)[1:], Measured(UNKNOWN, 0, why))


def _from_outcomes(tally: DecisionOutcomes, risks: np.ndarray | None) -> dict[str, Measured]:
    if not (rows := len(tally.events)):
        return _unknown("no outcomes")
    rates, miss = _rates(tally, RATES[1:]), extra_costs(tally.average_costs)[1]
    sampling = tally.weights.sampling if tally.weights else None
    stated = UNKNOWN if risks is None else Estimate(*[float(np.average(risks, weights=sampling))] * 3)
    benefit = tally.saving_over(tally.of(PASS)).times(1 / miss) if miss > 0 else UNKNOWN
    if not tally.counts.flagged:  # 0 for these cases, which says nothing of the next
        benefit = Estimate(benefit.value, np.nan, np.nan)
    return rates | {
        GroupMeasure.CALIBRATION: Measured(
            rates[GroupMeasure.PREVALENCE].estimate.minus(stated), rows, "the score is not a probability"
        ),
        GroupMeasure.COST: Measured(tally.cost, rows),
        GroupMeasure.NET_BENEFIT: Measured(benefit, rows, "misses cost nothing"),
    }


@dataclass(frozen=True)
class Gap:
    """A group's rate against the reference's."""

    measure: str
    difference: Estimate
    ratio: Estimate

    @classmethod
    def of(cls, measure: str, group: GroupOutcomes, reference: GroupOutcomes) -> "Gap":
        return cls(measure, group[measure].minus(reference[measure]), group[measure].over(reference[measure]))


def drawn_thresholds(scores: np.ndarray, current: float) -> np.ndarray:
    evenly = np.quantile(scores, np.linspace(0, 1, _CUTS_DRAWN + 1), method="higher")
    return np.union1d(evenly, [current] if np.isfinite(current) else [])


def rates_by_threshold(
    measure: str, tally: DecisionOutcomes, scores: np.ndarray, thresholds: np.ndarray
) -> list[Estimate]:
    """Estimate one group's rate at each threshold."""
    tally = tally.without_outcomes if measure == GroupMeasure.FLAGGED else tally
    events, ids, weights = tally.events, tally.ids, tally.weights
    if not len(scores):
        return [UNKNOWN] * len(thresholds)
    try:
        sweep = ThresholdSweep.of(events, scores, weights)
    except InputError:  # its censoring cannot be made up for
        return [UNKNOWN] * len(thresholds)
    cuts = sweep.cut_at(thresholds)
    tables = [
        ConfusionCounts(caught, sweep.events - caught, alarms, sweep.others - alarms)
        for caught, alarms in zip(sweep.caught[cuts].tolist(), sweep.false_alarms[cuts].tolist(), strict=True)
    ]
    rate = _RATE_NAMES[measure]
    if ids is not None or weights:
        tables = [
            replace(counts, design_effects=design_effects(events, scores >= cut, ids, [rate], weights))
            for counts, cut in zip(tables, thresholds, strict=True)
        ]
    return [counts.share(rate).estimate for counts in tables]


def group_rates(
    y_true: ArrayLike | None,
    flagged: ArrayLike,
    *,
    groups: ArrayLike | pd.DataFrame,
    sample_weight: ArrayLike | None = None,
    ids: ArrayLike | None = None,
) -> pd.DataFrame:
    """How often each group is flagged, and how often rightly. The arguments are matched by position.

    Parameters
    ----------
    y_true : 1 or True for the event. With None, only the flag rate is estimated.
    flagged : 1 or True for a case that was flagged.
    groups : a value for each case, or a DataFrame for the intersections of its columns. Blanks are the group "(blank)".
    sample_weight : how many of the population each case stands for. The rates are weighted, and the counts are not.
    ids : whose each row is, if a person has several. The rates still count rows, and each interval is taken on the
        effective sample size: the rows divided by the design effect. A blank id is a person of its own.

    Returns
    -------
    A row for each group: the counts `n`, `flagged` and `events`, and the rates `flag_rate`, `true_positive_rate`,
    `false_positive_rate`, `positive_predictive_value`, `negative_predictive_value` and `prevalence`. Each rate has
    `_low` and `_high`, the ends of its 95% Wilson interval, and is NaN where it cannot be estimated.
    """
    flags = yes_or_no("flagged", flagged, meaning="a flag")
    events = np.zeros(len(flags), bool) if y_true is None else yes_or_no("y_true", y_true, meaning="the event")
    if len(events) != len(flags):
        raise InputError(f"y_true has {len(events):,} rows and flagged {len(flags):,}. Give one of each for a case.")
    codes, index = given_groups(groups, len(flags))
    weights, kept = weighted_outcomes(events, sample_weight=sample_weight)[1:]
    people = None if ids is None else given_ids(ids, len(flags))[kept]
    events, flags, codes = events[kept], flags[kept], codes[kept]
    cells = np.bincount(4 * codes + 2 * ~events + ~flags, minlength=4 * len(index)).reshape(-1, 4)
    plain = [ConfusionCounts(caught, missed, alarms, cleared) for caught, missed, alarms, cleared in cells.tolist()]
    estimated = list(plain)
    if people is not None or weights:
        costs = PerCaseCosts.of(Costs(false_positive=1, false_negative=1))
        tally = DecisionOutcomes(events, flags.astype(np.int8), costs, ids=people, weights=weights)
        for code, members in pd.Series(codes).groupby(codes).indices.items():
            estimated[code] = tally.at(members).counts
    return pd.DataFrame([_row(*pair, y_true is not None) for pair in zip(plain, estimated, strict=True)], index)


def _row(plain: ConfusionCounts, estimated: ConfusionCounts, has_outcomes: bool) -> dict[str, float]:
    row = {"n": plain.rows, "flagged": round(plain.flagged), "events": round(plain.events) if has_outcomes else np.nan}
    shares = rate_shares(estimated)
    for name, measure in zip(_COLUMNS, RATES, strict=True):
        row |= with_ends(name, shares[measure].estimate if has_outcomes or measure == GroupMeasure.FLAGGED else UNKNOWN)
    return row
