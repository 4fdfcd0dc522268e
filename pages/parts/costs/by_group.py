"""Who bears the cost? One rule, group by group."""

import streamlit as st

from engine.costs._by_group import costs_by_group
from engine.fairness._groups import Grouping
from engine.figures._estimates import estimates_chart
from engine.policies._column_kinds import group_columns
from engine.policies._costs_by_group import groups_table, miss_gap, price_of_own_thresholds
from engine.policies._findings import PER
from engine.policies._guesses import likely_group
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
    first = columns.index(likely_group(table, columns))
    column = top.selectbox("Split by", columns, first, key=view.key("group"), persist_state="page", width=260)
    groups = Grouping((column,)).of(table.frame, table.units)[view.sample.positions]
    parts = costs_by_group(advice.tally, view.sample.scores, groups)
    top.markdown(plain(miss_gap(parts)))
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
    summary = groups_table(advice, parts)
    show_table(summary, alt="Counts, rates and cost by group")
    st.markdown(plain(price_of_own_thresholds(advice, parts)))
    table_downloads("groups", {"Groups": lambda: summary})
