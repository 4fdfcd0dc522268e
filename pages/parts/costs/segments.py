"""Who bears the cost? One rule, segment by segment."""

import pandas as pd
import streamlit as st

from engine._rounding import NOT_KNOWN, percent, rounded, with_interval
from engine._wording import quoted
from engine.costs._segments import Segment, segments
from engine.figures._estimates import estimates_chart
from engine.policies._findings import PER, threshold_text
from engine.policies._guesses import group_columns, likely_segment
from engine.tables._labels import as_groups
from pages.parts.charts import chart, show_table
from pages.parts.costs.view import View
from pages.parts.downloads import table_downloads
from pages.parts.memory import remembered
from pages.parts.text import plain


def draw(view: View) -> None:
    table, advice = view.analysis.table, view.advice
    offered = remembered("group-columns", view.listing.id, lambda: group_columns(table))
    columns = [name for name in offered if name != view.analysis.recipe.outcome.column]
    if not columns:
        st.info("The table has no other column to split the cases by.")
        return
    top, left, right = (
        st.container(horizontal=True, vertical_alignment="bottom", gap="medium"),
        *st.columns(2, gap="medium"),
    )
    first = columns.index(likely_segment(table, columns))
    column = top.selectbox("Split by", columns, first, key=view.key("segment"), persist_state="page", width=260)
    groups = as_groups(view.sample.columns([column])[column], table.units.get(column, ""))
    parts = segments(advice.tally, view.sample.scores, groups)
    top.markdown(plain(_gap(parts)))
    names = [f"{part.name} ({part.counts.rows:,})" for part in parts]
    with left:
        rates, overall = [part.counts.miss_rate.times(100) for part in parts], 100 * advice.tally.counts.miss_rate.value
        figure = estimates_chart(
            names, rates, axis_title="Events missed (%)", reference=overall if overall >= 0 else None
        )
        chart(figure, key="missed-by-segment", alt="The share of events missed, by group")
    with right:
        costs, overall = [part.cost.times(PER) for part in parts], PER * advice.tally.cost.value
        figure = estimates_chart(names, costs, axis_title=f"Cost per {PER:,}", reference=overall)
        chart(figure, key="cost-by-segment", alt="The cost, by segment")
    summary = _table(view, parts)
    show_table(summary, alt="Counts, rates and cost by segment", counts=True)
    st.markdown(plain(_price_of_own_thresholds(view, parts)))
    table_downloads("groups", {"Groups": lambda: summary})


def _gap(parts: list[Segment]) -> str:
    known = sorted((part for part in parts if part.counts.events), key=lambda part: part.counts.miss_rate.value)
    if len(known) < 2:
        return "Fewer than two groups have an event, so their misses cannot be compared."
    # The clearest gap, so that a segment of three cases does not take the headline.
    low, high = min(known, key=lambda p: p.counts.miss_rate.high), max(known, key=lambda p: p.counts.miss_rate.low)
    if high.counts.miss_rate.low <= low.counts.miss_rate.high:
        ends = (percent(part.counts.miss_rate.value) for part in (known[0], known[-1]))
        return "The share of events missed runs from {} to {}, and all the intervals overlap.".format(*ends)
    return (
        f"The rule misses {with_interval(high.counts.miss_rate)} of the events in {quoted(high.name)}, against "
        f"{with_interval(low.counts.miss_rate)} in {quoted(low.name)}."
    )


def _table(view: View, parts: list[Segment]) -> pd.DataFrame:
    total = view.advice.tally.cost.value * len(view.sample)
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
            "Own cheapest threshold": threshold_text(view.sample.scorer, part.own_threshold),
        }
        for part in parts
    )


def _price_of_own_thresholds(view: View, parts: list[Segment]) -> str:
    def overall(costs: list[float]) -> str:
        return view.cost_per_1000(
            sum(cost * part.counts.rows for cost, part in zip(costs, parts, strict=True)) / len(view.sample)
        )

    return (
        f"This rule costs {view.cost_per_1000(view.advice.tally.cost.value)} per {PER:,}. Each group's own cheapest "
        f"threshold would cost {overall([part.own_cost for part in parts])}, which is optimistic in small groups. "
        "Thresholds that miss the same share in every group would cost "
        f"{overall([part.levelled_cost for part in parts])}. "
        "Treating groups differently is a policy choice, and may be unlawful."
    )
