"""The page's tabs: calibration, discrimination, the decision curve, the subgroups and the participants."""

from dataclasses import replace
from typing import Any

import streamlit as st

from engine.analyses.performance import (
    Flow,
    MissingData,
    ValidatedRule,
    ValidatedScore,
    ValidationPlan,
    describable_columns,
)
from engine.fairness import Grouping
from engine.figures import (
    as_picture,
    calibration_chart,
    decision_curve_chart,
    flow_chart,
    forest_chart,
    precision_chart,
    roc_chart,
)
from engine.rounding import PER
from engine.text import cohort as cohort_text
from engine.text import validation as validation_text
from pages.parts.columns import ask_bands
from pages.parts.costs.view import CostsView, has_both_outcomes
from pages.parts.display import chart, plain, savable, show_picture, show_table, table_downloads
from pages.parts.drafts import remembered
from pages.parts.forms import kept, number_box
from pages.parts.setup.analysis import set_up_again
from pages.parts.validation.summary import validated


def _change_plan(view: CostsView, **fields: Any) -> None:
    view.save(lambda: view.analyses.change_plan(view.listing.id, lambda plan: replace(plan, **fields)))


def draw_calibration(view: CostsView) -> None:
    rule = validated(view)
    score, validation = rule.score, rule.validation
    if not has_both_outcomes(view):
        return
    left, right = st.columns([9, 10], gap="large")
    with right:
        show_table(validation_text.measures_table(validation), alt="The measures, with their intervals")
    with st.expander("Recalibration", key="recalibration", on_change="rerun") as fold:
        recalibration = score.recalibration if fold.open else None
        if fold.open:
            _recalibration(view, score)
    with left:
        if validation.calibration:
            chart(
                calibration_chart(validation, recalibration.after if recalibration else None),
                key="calibration",
                alt="The calibration curve",
            )
        elif recalibration:
            chart(
                calibration_chart(recalibration.after),
                key="calibration",
                alt="The calibration curve, once recalibrated",
            )
        else:
            st.info(
                "A calibration curve needs risks of this outcome. **Recalibration**, below, turns the score into those."
            )
    st.caption(plain(f"{validation_text.basis(score, view.words)} {validation_text.clipping_note(validation)}"))
    table_downloads("measures", {"Measures": lambda: validation.metrics.reset_index(names="measure")})


def _recalibration(view: CostsView, score: ValidatedScore) -> None:
    if (recalibration := score.recalibration) is None:
        st.markdown(
            "This model was calibrated when it was trained." if score.is_trained_here else "There are too few events."
        )
        return
    st.markdown(plain(validation_text.recalibration_text(score, recalibration)))
    show_table(
        validation_text.recalibration_table(score.validation, recalibration.after), alt="Before and after recalibration"
    )
    st.caption(validation_text.RECALIBRATION_NOTE)
    if score.sample.scorer.calibrator:
        st.markdown("Costs and saved policies use recalibrated risks. This page judges the score as it was supplied.")
    elif st.button("Use the recalibrated risks"):
        set_up_again(view, replace(view.analysis.config, calibration="platt"), view.settings)


def draw_discrimination(view: CostsView) -> None:
    if not has_both_outcomes(view):
        return
    rule = validated(view)
    if rule.rivals:
        st.markdown(plain(validation_text.rivals_finding(rule)))
    left, right = st.columns(2, gap="large")
    with left:
        st.markdown("**ROC curve**")
        chart(roc_chart(rule.validations, rule.flagging), key="roc", alt="The ROC curve")
    with right:
        st.markdown("**Precision-recall curve**")
        chart(precision_chart(rule.validations, rule.flagging), key="precision", alt="The precision-recall curve")
    if not rule.rivals:
        st.caption("To compare, add a score under **Set-up**, or name **Current practice**.")
        return
    st.markdown("**Each on its own cases**")
    show_table(validation_text.scores_side_by_side(rule), alt="The scores compared")
    st.markdown("**Paired differences**")
    show_table(validation_text.differences_table(rule), alt="Paired differences")
    st.caption(plain(validation_text.differences_note(rule)))


def draw_thresholds(view: CostsView) -> None:
    if not has_both_outcomes(view):
        return
    rule, top = validated(view), st.container()
    with st.container(horizontal=True):
        if dates := [name for name, kind in view.analysis.table.kinds.items() if kind == "date"]:
            tie = view.tied("date", rule.plan.date, lambda new: _change_plan(view, date=new))
            options = [None, *dates]
            st.selectbox(
                "Count the flags a day by",
                options,
                options.index(rule.plan.date),
                lambda name: name or "(no date)",
                width=260,
                **tie,
            )
        if rule.validation.calibration:
            harm = number_box(
                f"Harm of scoring, in events per {PER:,}",
                0,
                low=0,
                high=PER,
                width=260,
                help="If getting the score takes a test that is itself a burden. It lowers the curve.",
                **kept(f"harm-{view.listing.id}"),
            )
            with top:
                _decision_curve(rule, (harm or 0) / PER)
        else:
            top.info("A decision curve needs risks of this outcome, and the score as supplied states none.")
    table = validation_text.thresholds_table(rule)
    with top:
        show_table(table, alt="Candidate thresholds")
    table_downloads("thresholds", {"Thresholds": lambda: table})


def _decision_curve(rule: ValidatedRule, harm: float) -> None:
    st.markdown(validation_text.net_benefit_text(rule.validation, harm))
    chart(
        decision_curve_chart(rule.validations, rule.acting_risk, harm=harm),
        key="decision-curve",
        alt="The decision curve",
    )
    st.caption(
        "Higher is better. The horizontal axis is a preference, so do not pick a threshold where the curve is highest."
        + (" Each score is on its own cases." if len(rule.validations) > 1 else "")
    )


def _columns(view: CostsView, label: str, field: str, chosen: tuple[str, ...], most: int) -> None:
    offered = remembered("describable", view.listing.id, lambda: describable_columns(view.analysis))
    tie = view.tied(field, list(chosen), lambda new: _change_plan(view, **{field: tuple(new)}))
    st.multiselect(
        label, list(dict.fromkeys([*offered, *chosen])), chosen, max_selections=most, select_all=False, **tie
    )


def draw_subgroups(view: CostsView) -> None:
    rule = validated(view)
    plan, finding = rule.plan, st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _columns(view, "Subgroups by", "subgroups", plan.subgroups, ValidationPlan.MOST_SUBGROUPS)
        if numbers := [name for name in plan.subgroups if view.analysis.table.kinds[name] == "number"]:
            with st.popover("Bands"):
                for name in numbers:
                    bands = Grouping(plan.subgroups, plan.cuts)
                    ask_bands(
                        view.listing.id, name, bands, lambda grouping, **_: _change_plan(view, cuts=grouping.cuts)
                    )
    if not plan.subgroups:
        st.info("Choose columns such as sex, age, site or diagnosis.")
        return
    subgroups = rule.subgroups
    first, *others = validation_text.subgroup_findings(subgroups)
    finding.markdown(f"**{plain(first)}** {plain(' '.join(others))}")
    for caution in validation_text.subgroup_cautions(subgroups):
        st.warning(plain(caution))
    if rule.score.cases.has_both_outcomes:
        chart(forest_chart(subgroups), key="forest", alt="Performance by subgroup")
    show_table(validation_text.subgroups_table(subgroups), alt="The subgroups' figures")
    st.caption(plain(validation_text.subgroups_note(subgroups)))
    table_downloads("subgroups", {"Subgroups": lambda: subgroups.table.reset_index()})


def draw_participants(view: CostsView) -> None:
    rule = validated(view)
    score, plan = rule.score, rule.plan
    left, right = st.columns([6, 5], gap="large")
    with left:
        st.markdown("**Flow**")
        with savable(lambda: flow_chart(Flow.of(score)), key="flow", alt="The flow diagram"):
            picture = remembered("flow", score, lambda: as_picture(flow_chart(Flow.of(score))))
            show_picture(picture, width=640, alt=cohort_text.flow_text(Flow.of(score)))
        if notes := [*cohort_text.steps_made(view.analysis.table), *cohort_text.weighting(score)]:
            st.caption(plain(" ".join(notes)))
    with right:
        st.markdown(f"**Sample size.** {plain(validation_text.sample_size_text(rule.validation, view.words))}")
        show_table(validation_text.sample_size_table(rule.validation), alt="The cases that each aim needs")
        missing = remembered("missing", (score, plan), lambda: MissingData.of(score, plan))
        st.markdown(f"**Missing data.** {plain(cohort_text.missing_text(score, missing))}")
        if any(missing.blanks.values()):
            show_table(cohort_text.missing_table(missing), alt="Missing data")
    _columns(
        view, "**Table 1** has the subgroups, and these", "described", plan.described, ValidationPlan.MOST_DESCRIBED
    )
    table = remembered("characteristics", (score, plan), lambda: cohort_text.characteristics_table(score, plan))
    show_table(table, alt="Characteristics of the cases")
    st.caption(cohort_text.CHARACTERISTICS_NOTE)
    table_downloads("table 1", {"Table 1": lambda: table})
