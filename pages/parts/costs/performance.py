"""The tabs on how a rule performs: its counts, the decision curve, the score's quality and the groups."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from engine.analyses.groups import DecidedCases, GroupMetrics, GroupSpec, first_group, offered_groups
from engine.analyses.policy import Performance, decisions_behind
from engine.analyses.thresholds import Role, Words, choose_operating_point
from engine.costs import BINS, cost_ratio
from engine.errors import InputError
from engine.fairness import Grouping
from engine.figures import decision_curve_chart, estimates_chart, precision_chart, reliability_chart, roc_chart
from engine.rounding import PER, percent, with_interval
from engine.tables import as_csv
from engine.text.cost_tables import (
    confusion_table,
    groups_table,
    miss_gap,
    net_benefit_text,
    price_of_own_thresholds,
    rates,
    records_table,
    rows_used,
    savings_table,
)
from engine.text.costs import one_sided_costs
from pages.parts.costs.view import CostsView, has_both_outcomes
from pages.parts.display import chart, download, plain, show_table, table_downloads
from pages.parts.drafts import remembered
from pages.parts.forms import kept, number_box


def draw_counts(view: CostsView) -> None:
    point = view.point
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
    st.caption(
        plain(note + (" Rates include what the reviewer is expected to decide." if point.tally.deferred else ""))
    )


def side_by_side(records: dict[str, Performance], words: Words) -> None:
    show_table(records_table(records, words), alt="The rule's figures, side by side")


def draw_benefit(view: CostsView) -> None:
    if not has_both_outcomes(view):
        return
    if (own := view.sample.risk_sweep) is None:
        st.info("A decision curve needs risks. Under **Set-up**, calibrate this score.")
        return
    if cost_ratio(view.point.costs) is None:
        st.info(plain(one_sided_costs(view.point)))
        return
    top = st.container()
    with st.container(horizontal=True):
        harm = number_box(
            f"Harm of scoring, in events per {PER:,}",
            0,
            low=0,
            high=PER,
            **kept(f"harm-{view.listing.id}"),
            width=260,
            help="If getting the score takes a test that is itself a burden.",
        )
        real = number_box(
            "Real prevalence, if it differs",
            unit="%",
            low=0.001,
            high=99.999,
            **kept(f"real-{view.listing.id}"),
            width=260,
            placeholder=percent(view.sample.prevalence),
            help="Needed for a case-control sample.",
        )
    harm, prevalence = (harm or 0) / PER, real and real / 100
    figure = decision_curve_chart(view.point, view.analysis.samples, harm=harm, prevalence=prevalence)
    with top:
        st.markdown(plain(net_benefit_text(view.point, own, harm=harm, prevalence=prevalence)))
        chart(figure, key="decision-curve", alt="The decision curve")
    st.caption(
        "Higher is better. The horizontal axis is a preference, so do not pick a threshold where the curve is highest."
    )


def draw_quality(view: CostsView) -> None:
    if not has_both_outcomes(view):
        return
    names = list(dict.fromkeys([view.sample.scorer.name, *view.analysis.fitted]))
    show_table(pd.DataFrame([_row(view, name) for name in names]), alt="The scores compared")
    left, middle, right = st.columns(3, gap="medium")
    with left:
        st.markdown("**Do the risks come true?**")
        if view.sample.reliability:
            chart(reliability_chart(view.point), key="reliability", alt="The reliability plot")
        else:
            st.info("This score is not a probability. Under **Set-up**, calibrate it.")
    with middle:
        st.markdown("**How well does it rank? (ROC)**")
        chart(roc_chart(view.point, view.analysis.samples), key="roc", alt="The ROC curve")
    with right:
        st.markdown("**How many flags are right? (PR)**")
        chart(precision_chart(view.point, view.analysis.samples), key="precision", alt="The precision-recall curve")
    st.caption(
        f"Choose by cost: the score with the higher AUC can cost more at the threshold in use. Calibration error (ECE) "
        f"is the average gap between stated and observed risk, in up to {BINS} bins of equal size; it can hide errors "
        f"near the threshold. The Brier score is the mean squared error; lower is better. {plain(_uses(view))}"
    )


def _row(view: CostsView, name: str) -> dict[str, str]:
    sample, own = view.analysis.sample(name), view.point.tally
    check = sample.reliability
    cost = gap = "the rule needs another score"
    try:
        tally = (
            own
            if name == view.sample.scorer.name
            else choose_operating_point(sample, replace(view.settings, threshold=None)).tally
        )
        cost = view.cost_per_1000(tally.cost.value)
        gap = "in use" if tally is own else with_interval(own.saving_over(tally), view.cost_per_1000)
    except InputError:
        pass  # the settings are possible only with some scores
    return {
        "Score": name,
        f"Cost per {PER:,}": cost,
        **({"Dearer than the one in use by": gap} if len(view.analysis.fitted) > 1 else {}),
        "ROC AUC": with_interval(sample.auc, "{:.3f}".format),
        "PR AUC": f"{sample.sweep.average_precision:.3f}",
        "Calibration error": f"{100 * check.ece:.2g} points" if check else "needs risks",
        "Brier score": f"{check.brier:.3g} (no score: {check.brier_of_prevalence:.3g})" if check else "needs risks",
    }


def _uses(view: CostsView) -> str:
    counts, config = view.analysis.role_counts, view.analysis.config
    text = rows_used(view.analysis)
    is_calibrated = view.sample.scorer.calibrator is not None and config.calibration != "none"
    if (config.learners and Role.TRAIN not in counts) or (is_calibrated and Role.CALIBRATE not in counts):
        text += " Rows are few, so each risk comes from a fit on the other rows (cross-fitting)."
    return text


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
    first = columns.index(first_group(table, columns))
    column = top.selectbox("Split by", columns, first, **kept(f"group-{view.listing.id}"), width=260)
    metrics = GroupMetrics.of(DecidedCases.of_point(point, table), GroupSpec(Grouping((column,))))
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
