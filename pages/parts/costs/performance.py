"""The tabs on how a rule performs: its counts, and the groups that bear its cost."""

import pandas as pd
import streamlit as st

from engine.analyses.groups import DecidedCases, GroupMetrics, GroupSpec, first_group, offered_groups
from engine.analyses.policy import Performance, decisions_behind
from engine.analyses.thresholds import Words
from engine.fairness import Grouping
from engine.figures import estimates_chart
from engine.rounding import PER
from engine.tables import as_csv
from engine.text.cost_tables import (
    confusion_table,
    groups_table,
    miss_gap,
    price_of_own_thresholds,
    rates,
    records_table,
    savings_table,
    scores_table,
)
from engine.text.costs import verdict
from pages.parts.costs import live
from pages.parts.costs.view import CostsView
from pages.parts.display import chart, download, plain, show_table, table_downloads
from pages.parts.drafts import remembered
from pages.parts.forms import kept


def draw_counts(view: CostsView) -> None:
    point = view.point
    live.draw(view, is_brief=True)
    st.markdown(plain(verdict(point)))
    left, right = st.columns(2, gap="medium")
    with left:
        show_table(confusion_table(point), alt="Cases by outcome and decision")
        show_table(savings_table(point), alt="The cost beside simpler rules")
        download(
            "Each decision (CSV)", "decisions.csv", lambda: as_csv(decisions_behind(point, view.analysis.config.ids))
        )
    with right:
        own = rates(point.tally.counts)
        show_table(pd.DataFrame({"Measure": list(own), "Estimate (95% interval)": list(own.values())}), alt="Rates")
    note = (
        f"The counts and the download cover the {len(view.sample):,} {view.words.case.many} that the sliders work on."
    )
    note += " The counts are weighted, and so rounded." if view.sample.weights else ""
    st.caption(
        plain(note + (" Rates include what the reviewer is expected to decide." if point.tally.deferred else ""))
    )
    if len(view.analysis.fitted) > 1:
        show_table(scores_table(view.analysis, point), alt="The scores compared by cost")
        st.caption(
            "The score with the higher AUC can cost more at the threshold in use. Validation compares their AUCs."
        )


def side_by_side(records: dict[str, Performance], words: Words) -> None:
    show_table(records_table(records, words), alt="The rule's figures, side by side")


def draw_by_group(view: CostsView) -> None:
    table, point = view.analysis.table, view.point
    columns = remembered("group-columns", view.listing.id, lambda: offered_groups(table, view.analysis.config.outcome))
    if not columns:
        st.info("The table has no other column to split the cases by.")
        return
    top, left, right = (
        st.container(horizontal=True, vertical_alignment="bottom", gap="medium"),
        *st.columns(2, gap="medium"),
    )
    in_use = view.contents.decision.group_spec(view.listing.id).grouping
    first = columns.index(in_use.columns[0] if in_use.columns else first_group(table, columns))
    column = top.selectbox("Split by", columns, first, **kept(f"group-{view.listing.id}"), width=260)
    metrics = GroupMetrics.of(DecidedCases.of_point(point, table), GroupSpec(Grouping((column,), in_use.cuts)))
    parts = point.tally.by_group(view.sample.scores, metrics.labels)
    top.markdown(plain(f"{miss_gap(metrics)} {metrics.shown.note}"))
    names = [f"{part.name} ({part.counts.rows:,})" for part in parts]
    with left:
        rates, overall = [part.counts.miss_rate.times(100) for part in parts], 100 * point.tally.counts.miss_rate.value
        figure = estimates_chart(
            names, rates, axis_title="Events missed (%)", reference=overall if overall >= 0 else None
        )
        chart(figure, key="missed-by-group", alt="The share of events missed, by group")
    with right:
        costs, overall = [part.cost.times(PER) for part in parts], PER * point.tally.cost.value
        figure = estimates_chart(names, costs, axis_title=f"Cost per {PER:,}", reference=overall)
        chart(figure, key="cost-by-group", alt="The cost, by group")
    summary = groups_table(point, metrics, parts)
    show_table(summary, alt="Counts, rates and cost by group")
    st.markdown(plain(price_of_own_thresholds(point, parts)))
    table_downloads("groups", {"Groups": lambda: summary})
