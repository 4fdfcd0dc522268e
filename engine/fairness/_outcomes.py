"""How each group fares under some decisions, and the gaps between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine._intervals import UNKNOWN, Estimate, Share
from engine.costs._costs import extra_costs
from engine.costs._rules import PASS
from engine.costs._sweep import Sweep
from engine.costs._tally import Counts, Rate, Tally, design_effects
from engine.tables._groups import members_of

FLAGGED, CAUGHT, FALSE_ALARMS = "Flagged", "Events caught", "Non-events flagged"
RIGHT_FLAGS, RIGHT_PASSES, PREVALENCE = "Flags that are right", "Passes that are right", "Have the event"
CALIBRATION, COST, BENEFIT = "Events above the stated risk", "Cost", "Net benefit"
_RATE_NAMES: dict[str, Rate] = {
    FLAGGED: "flag_rate",
    CAUGHT: "sensitivity",
    FALSE_ALARMS: "false_alarm_rate",
    RIGHT_FLAGS: "predictive_value",
    RIGHT_PASSES: "negative_predictive_value",
    PREVALENCE: "prevalence",
}
RATES = tuple(_RATE_NAMES)
_CUTS_DRAWN = 100
_WHY_UNKNOWN = {
    CAUGHT: "no events",
    FALSE_ALARMS: "all have the event",
    RIGHT_FLAGS: "nobody is flagged",
    RIGHT_PASSES: "everybody is flagged",
}


@dataclass(frozen=True)
class Measured:
    estimate: Estimate
    cases: int  # that it rests on
    why_unknown: str = ""
    share: Share | None = None  # of a rate


@dataclass(frozen=True)
class Group:
    name: str
    rows: int
    measures: dict[str, Measured]

    def __getitem__(self, measure: str) -> Estimate:
        return self.measures[measure].estimate


def rate_shares(counts: Counts) -> dict[str, Share]:
    return {measure: counts.share(rate) for measure, rate in _RATE_NAMES.items()}


def _rates(counts: Counts, measures: Sequence[str]) -> dict[str, Measured]:
    return {
        measure: Measured(
            share.estimate, round(counts.fraction(_RATE_NAMES[measure])[1]), _WHY_UNKNOWN.get(measure, ""), share
        )
        for measure, share in rate_shares(counts).items()
        if measure in measures
    }


def group_outcomes(tally: Tally, is_known: np.ndarray, risks: np.ndarray | None, groups: pd.Categorical) -> list[Group]:
    """Flag rates count every case. The other measures count those whose outcome `is_known`."""
    found = []
    for name, members in members_of(groups).items():
        known = members[is_known[members]]
        flagged = _rates(tally.at(members).counts, [FLAGGED])
        others = _from_outcomes(tally.at(known), None if risks is None else risks[known])
        found.append(Group(name, len(members), flagged | others))
    return found


def _from_outcomes(tally: Tally, risks: np.ndarray | None) -> dict[str, Measured]:
    if not (rows := len(tally.events)):
        return dict.fromkeys((*RATES[1:], CALIBRATION, COST, BENEFIT), Measured(UNKNOWN, 0, "no outcomes"))
    rates, miss = _rates(tally.counts, RATES[1:]), extra_costs(tally.prices.average(tally.events))[1]
    stated = UNKNOWN if risks is None else Estimate(*[float(risks.mean())] * 3)
    benefit = tally.saving_over(tally.of(PASS)).times(1 / miss) if miss > 0 else UNKNOWN
    if not tally.counts.flagged:  # 0 for these cases, which says nothing of the next
        benefit = Estimate(benefit.value, np.nan, np.nan)
    return rates | {
        CALIBRATION: Measured(rates[PREVALENCE].estimate.minus(stated), rows, "the score is not a probability"),
        COST: Measured(tally.cost, rows),
        BENEFIT: Measured(benefit, rows, "misses cost nothing"),
    }


@dataclass(frozen=True)
class Gap:
    """A group's rate against the reference's."""

    measure: str
    difference: Estimate
    ratio: Estimate

    @classmethod
    def of(cls, measure: str, group: Group, reference: Group) -> "Gap":
        return cls(measure, group[measure].minus(reference[measure]), group[measure].over(reference[measure]))


def equalised_odds(group: Group, reference: Group) -> tuple[Gap, Gap] | None:
    """Of the gaps in events caught and in non-events flagged: the wider difference, and the ratio further from 1.

    None unless both groups have cases with the event and without.
    """
    gaps = [Gap.of(measure, group, reference) for measure in (CAUGHT, FALSE_ALARMS)]
    if not all(gap.difference.is_known for gap in gaps):
        return None

    def closeness(gap: Gap) -> float:
        low, high = sorted((group[gap.measure].value, reference[gap.measure].value))
        return low / high if high else 1

    return max(gaps, key=lambda gap: abs(gap.difference.value)), min(gaps, key=closeness)


def drawn_thresholds(scores: np.ndarray, current: float) -> np.ndarray:
    evenly = np.quantile(scores, np.linspace(0, 1, _CUTS_DRAWN + 1), method="higher")
    return np.union1d(evenly, [current] if np.isfinite(current) else [])


def rates_by_threshold(
    measure: str, events: np.ndarray, scores: np.ndarray, thresholds: np.ndarray, ids: np.ndarray | None
) -> list[Estimate]:
    """For one group."""
    if not len(scores):
        return [UNKNOWN] * len(thresholds)
    sweep = Sweep.of(events, scores)
    cuts = sweep.cut_at(thresholds)
    tables = [
        Counts(caught, sweep.events - caught, alarms, sweep.others - alarms)
        for caught, alarms in zip(sweep.caught[cuts].tolist(), sweep.false_alarms[cuts].tolist(), strict=True)
    ]
    rate = _RATE_NAMES[measure]
    if ids is not None:
        tables = [
            replace(counts, design_effects=design_effects(events, scores >= cut, ids, [rate]))
            for counts, cut in zip(tables, thresholds, strict=True)
        ]
    return [counts.share(rate).estimate for counts in tables]
