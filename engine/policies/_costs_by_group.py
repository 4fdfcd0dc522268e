"""Who bears the cost of a rule, in plain sentences and a table."""

from functools import partial

import numpy as np
import pandas as pd

from engine._intervals import Estimate
from engine._rounding import NOT_KNOWN, percent, rounded, with_interval
from engine._wording import quoted
from engine.costs._by_group import GroupCosts
from engine.fairness._outcomes import CAUGHT, FLAGGED, Group
from engine.policies._advice import Advice
from engine.policies._breakdown import Breakdown
from engine.policies._findings import PER, per_thousand, threshold_text


def miss_rate(group: Group) -> Estimate:
    return group[CAUGHT].complement


def miss_gap(breakdown: Breakdown) -> str:
    """State the gap in events missed. Its verdict is that of the Fairness page."""
    reference = breakdown.reference
    if (leading := breakdown.leading(CAUGHT)) is None:
        lacking = "No other group has an" if reference[CAUGHT].is_known else f"{quoted(reference.name)} has no"
        return f"{lacking} event, so the misses cannot be compared."
    if not breakdown.is_clear(group := leading[0], CAUGHT):
        rates = [rate.value for rate in map(miss_rate, breakdown.groups) if rate.is_known]
        return (
            f"The share of events missed runs from {percent(min(rates))} to {percent(max(rates))}, and no group "
            f"clearly differs from {quoted(reference.name)}."
        )
    return (
        f"The rule misses {with_interval(miss_rate(group))} of the events in {quoted(group.name)}, against "
        f"{with_interval(miss_rate(reference))} in {quoted(reference.name)}."
    )


def groups_table(advice: Advice, breakdown: Breakdown, parts: list[GroupCosts]) -> pd.DataFrame:
    total = sum(part.cost.value * part.counts.rows for part in parts)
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
            "Flagged": with_interval(group[FLAGGED]),
            "Events missed": with_interval(miss_rate(group)) if part.counts.events else "no events",
            f"Cost per {PER:,}": rounded(PER * part.cost.value, 3),
            "Share of the cost": percent(part.cost.value * part.counts.rows / total) if has_shares else NOT_KNOWN,
            "Own cheapest threshold": threshold_text(advice.sample.scorer, part.own_threshold),
        }
        for group, part in zip(breakdown.groups, parts, strict=True)
    )


def price_of_own_thresholds(advice: Advice, parts: list[GroupCosts]) -> str:
    per_1000 = partial(per_thousand, words=advice.terms.words)

    def overall(costs: list[float]) -> str:
        return per_1000(float(np.average(costs, weights=[part.counts.rows for part in parts])))

    return (
        f"This rule costs {overall([part.cost.value for part in parts])} per {PER:,}. Each group's own cheapest "
        f"threshold would cost {overall([part.own_cost for part in parts])}, which is optimistic in small groups. "
        f"Thresholds at which no group misses more than this rule's {percent(advice.tally.counts.miss_rate.value)} "
        f"would cost {overall([part.levelled_cost for part in parts])}. "
        "Treating groups differently is a policy choice, and may be unlawful."
    )
