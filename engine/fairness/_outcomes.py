"""How each group fares under some decisions, and the gaps between them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine._intervals import UNKNOWN, Estimate
from engine.costs._costs import extra_costs
from engine.costs._rules import PASS
from engine.costs._sweep import Sweep
from engine.costs._tally import Counts, Tally
from engine.tables._groups import members_of

FLAGGED, CAUGHT, FALSE_ALARMS = "Flagged", "Events caught", "Non-events flagged"
RIGHT_FLAGS, RIGHT_PASSES, PREVALENCE = "Flags that are right", "Passes that are right", "Have the event"
CALIBRATION, COST, BENEFIT = "Events above the stated risk", "Cost", "Net benefit"
RATES = (FLAGGED, CAUGHT, FALSE_ALARMS, RIGHT_FLAGS, RIGHT_PASSES, PREVALENCE)
_CUTS_DRAWN = 100


@dataclass(frozen=True)
class Measured:
    estimate: Estimate
    cases: int  # that it rests on
    why_unknown: str = ""


@dataclass(frozen=True)
class Group:
    name: str
    rows: int
    measures: dict[str, Measured]

    def __getitem__(self, measure: str) -> Estimate:
        return self.measures[measure].estimate


def group_outcomes(tally: Tally, is_known: np.ndarray, risks: np.ndarray | None, groups: pd.Categorical) -> list[Group]:
    """Flag rates count every case. The other measures count those whose outcome `is_known`."""
    found = []
    for name, members in members_of(groups).items():
        known = members[is_known[members]]
        flagged = Measured(tally.at(members).counts.flag_rate, len(members))
        others = _from_outcomes(tally.at(known), None if risks is None else risks[known])
        found.append(Group(name, len(members), {FLAGGED: flagged, **others}))
    return found


def _from_outcomes(tally: Tally, risks: np.ndarray | None) -> dict[str, Measured]:
    if not (rows := len(tally.events)):
        return dict.fromkeys((*RATES[1:], CALIBRATION, COST, BENEFIT), Measured(UNKNOWN, 0, "no outcomes"))
    counts, miss = tally.counts, extra_costs(tally.prices.average(tally.events))[1]
    stated = UNKNOWN if risks is None else Estimate(*[float(risks.mean())] * 3)
    benefit = tally.saving_over(tally.of(PASS)).times(1 / miss) if miss > 0 else UNKNOWN
    if not counts.flagged:  # 0 for these cases, which says nothing of the next
        benefit = Estimate(benefit.value, np.nan, np.nan)
    return {
        CAUGHT: Measured(counts.sensitivity, round(counts.events), "no events"),
        FALSE_ALARMS: Measured(counts.false_alarm_rate, round(counts.others), "all have the event"),
        RIGHT_FLAGS: Measured(counts.predictive_value, round(counts.flagged), "nobody is flagged"),
        RIGHT_PASSES: Measured(counts.negative_predictive_value, round(rows - counts.flagged), "everybody is flagged"),
        PREVALENCE: Measured(counts.prevalence, rows),
        CALIBRATION: Measured(counts.prevalence.minus(stated), rows, "the score is not a probability"),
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


def widest_gap(rates: list[Estimate]) -> Estimate:
    """The highest less the lowest. The interval is of these two groups' signed gap, so it can reach below 0."""
    if not all(rate.is_known for rate in rates):
        return UNKNOWN
    ordered = sorted(rates, key=lambda rate: rate.value)
    return ordered[-1].minus(ordered[0])


def drawn_thresholds(scores: np.ndarray, current: float) -> np.ndarray:
    evenly = np.quantile(scores, np.linspace(0, 1, _CUTS_DRAWN + 1), method="higher")
    return np.union1d(evenly, [current] if np.isfinite(current) else [])


def rates_by_threshold(measure: str, events: np.ndarray, scores: np.ndarray, thresholds: np.ndarray) -> list[Estimate]:
    """For one group."""
    if not len(scores):
        return [UNKNOWN] * len(thresholds)
    sweep = Sweep.of(events, scores)
    cuts = sweep.cut_at(thresholds)
    tables = [
        Counts(caught, sweep.events - caught, alarms, sweep.others - alarms)
        for caught, alarms in zip(sweep.caught[cuts].tolist(), sweep.false_alarms[cuts].tolist(), strict=True)
    ]
    own = {
        FLAGGED: "flag_rate",
        CAUGHT: "sensitivity",
        FALSE_ALARMS: "false_alarm_rate",
        RIGHT_FLAGS: "predictive_value",
    }
    return [getattr(counts, own[measure]) for counts in tables]
