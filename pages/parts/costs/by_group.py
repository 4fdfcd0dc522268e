"""Who bears the cost? One rule, group by group."""

import streamlit as st

from engine.costs._by_group import costs_by_group
from engine.fairness._groups import Grouping
from engine.figures._estimates import estimates_chart
from engine.policies._breakdown import Breakdown
from engine.policies._costs_by_group import groups_table, miss_gap, price_of_own_thresholds
from engine.policies._decided import Decided
from engine.policies._findings import PER
from engine.policies._lens import Lens, first_group, offered_groups
from pages.parts.charts import chart, show_table
from pages.parts.choices import kept
from pages.parts.costs.view import View
from pages.parts.downloads import table_downloads
from pages.parts.memory import remembered
from pages.parts.text import plain


def draw(view: View) -> None:
    table, advice = view.analysis.table, view.advice
    columns = remembered("group-columns", view.listing.id, lambda: offered_groups(table, view.analysis.recipe.outcome))
    if not columns:
        st.info("The table has no other column to split the cases by.")
        return
    top, left, right = (
        st.container(horizontal=True, vertical_alignment="bottom", gap="medium"),
        *st.columns(2, gap="medium"),
    )
    first = columns.index(first_group(table, columns))
    column = top.selectbox("Split by", columns, first, **kept(f"group-{view.listing.id}"), width=260)
    breakdown = Breakdown.of(Decided.of_advice(advice, table), Lens(Grouping((column,))))
    parts = costs_by_group(advice.tally, view.sample.scores, breakdown.labels)
    top.markdown(plain(f"{miss_gap(breakdown)} {breakdown.shown.note}"))
    names = [f"{part.name} ({part.counts.rows:,})" for part in parts]
    with left:
        rates, overall = [part.counts.miss_rate.times(100) for part in parts], 100 * advice.tally.counts.miss_rate.value
        figure = estimates_chart(
            names, rates, axis_title="Events missed (%)", reference=overall if overall >= 0 else None
        )
        chart(figure, key="missed-by-group", alt="The share of events missed, by group")
    with right:
        costs, overall = [part.cost.times(PER) for part in parts], PER * advice.tally.cost.value
        figure = estimates_chart(names, costs, axis_title=f"Cost per {PER:,}", reference=overall)
        chart(figure, key="cost-by-group", alt="The cost, by group")
    summary = groups_table(advice, breakdown, parts)
    show_table(summary, alt="Counts, rates and cost by group")
    st.markdown(plain(price_of_own_thresholds(advice, parts)))
    table_downloads("groups", {"Groups": lambda: summary})
