"""Who bears the cost of a rule, in plain sentences and a table."""

from functools import partial

import pandas as pd

from engine._rounding import NOT_KNOWN, percent, rounded, with_interval
from engine._wording import quoted
from engine.costs._by_group import GroupCosts
from engine.policies._advice import Advice
from engine.policies._findings import PER, per_thousand, threshold_text


def miss_gap(parts: list[GroupCosts]) -> str:
    known = sorted((part for part in parts if part.counts.events), key=lambda part: part.counts.miss_rate.value)
    if len(known) < 2:
        return "Fewer than two groups have an event, so their misses cannot be compared."
    # The clearest gap, so that a group of three cases does not take the headline.
    low, high = min(known, key=lambda p: p.counts.miss_rate.high), max(known, key=lambda p: p.counts.miss_rate.low)
    if high.counts.miss_rate.low <= low.counts.miss_rate.high:
        ends = (percent(part.counts.miss_rate.value) for part in (known[0], known[-1]))
        return "The share of events missed runs from {} to {}, and all the intervals overlap.".format(*ends)
    return (
        f"The rule misses {with_interval(high.counts.miss_rate)} of the events in {quoted(high.name)}, against "
        f"{with_interval(low.counts.miss_rate)} in {quoted(low.name)}."
    )


def groups_table(advice: Advice, parts: list[GroupCosts]) -> pd.DataFrame:
    total = advice.tally.cost.value * len(advice.sample)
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
            "Flagged": with_interval(part.counts.flag_rate),
            "Events missed": with_interval(part.counts.miss_rate) if part.counts.events else "no events",
            f"Cost per {PER:,}": rounded(PER * part.cost.value, 3),
            "Share of the cost": percent(part.cost.value * part.counts.rows / total) if has_shares else NOT_KNOWN,
            "Own cheapest threshold": threshold_text(advice.sample.scorer, part.own_threshold),
        }
        for part in parts
    )


def price_of_own_thresholds(advice: Advice, parts: list[GroupCosts]) -> str:
    per_1000 = partial(per_thousand, words=advice.terms.words)

    def overall(costs: list[float]) -> str:
        return per_1000(
            sum(cost * part.counts.rows for cost, part in zip(costs, parts, strict=True)) / len(advice.sample)
        )

    return (
        f"This rule costs {per_1000(advice.tally.cost.value)} per {PER:,}. Each group's own cheapest "
        f"threshold would cost {overall([part.own_cost for part in parts])}, which is optimistic in small groups. "
        f"Thresholds at which no group misses more than this rule's {percent(advice.tally.counts.miss_rate.value)} "
        f"would cost {overall([part.levelled_cost for part in parts])}. "
        "Treating groups differently is a policy choice, and may be unlawful."
    )
