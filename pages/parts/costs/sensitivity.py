"""The tabs that vary an assumption: the costs, the prevalence and the way of training."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from engine.analyses.thresholds import NEARBY, PLAIN, Contender, CostSettings, Learner
from engine.costs import cost_ratio
from engine.figures import cost_curve_chart, regret_chart
from engine.rounding import PER, percent, with_interval
from engine.study import Comparing
from engine.text.cost_tables import Elsewhere, OtherCosts
from engine.text.costs import one_sided_costs, robustness
from pages.parts import jobs, studies
from pages.parts.costs import live
from pages.parts.costs.view import CostsView, has_both_outcomes
from pages.parts.display import chart, plain, show_table
from pages.parts.forms import kept, number_box
from pages.parts.layout import draw_part
from pages.parts.setup.analysis import set_up_again


def draw(view: CostsView) -> None:
    live.draw(view, is_brief=True)
    parts = {"Other costs": _draw_other_costs, "Other prevalence": _draw_other_prevalence}
    draw_part(
        parts | ({"Cost-sensitive training": _draw_training} if view.analysis.config.learners else {}),
        view,
        key="robustness",
    )


def _draw_other_costs(view: CostsView) -> None:
    point = view.point
    if not has_both_outcomes(view):
        return
    if cost_ratio(point.costs) is None:
        st.info(plain(one_sided_costs(point)))
        return
    other = OtherCosts.of(point)
    st.markdown(plain(robustness(point)))
    left, right = st.columns(2, gap="medium")
    with left:
        st.markdown("**The price of keeping these decisions**")
        chart(regret_chart(point, other), key="regret", alt="Extra cost by ratio")
    with right:
        st.markdown("**The cost curve**", help="The dot marks your costs at this prevalence.")
        chart(cost_curve_chart(point), key="cost-curve", alt="The cost curve")
    show_table(other.table, alt="The best choice at other ratios")
    st.caption("These shares are of the avoidable cost: what the errors add to the cost of always being right.")


def _draw_other_prevalence(view: CostsView) -> None:
    if not has_both_outcomes(view):
        return
    here = view.sample.prevalence
    start = min(max(float(f"{50 * here:.2g}"), 0.001), 99.999)
    label = f"Prevalence there (%). Here it is {percent(here)}."
    typed = number_box(
        label, start, unit="%", low=0.001, high=99.999, required=True, width=380, **kept(f"there-{view.listing.id}")
    )
    if typed is None:
        return
    there = Elsewhere(view.point, typed / 100)
    st.markdown(plain(there.finding))
    show_table(there.table, alt="The rule in another population")
    st.button("Use that threshold", on_click=view.set_threshold, args=(there.threshold,))
    st.caption(
        "This is a projection, with no interval. It assumes that only the prevalence differs, so that the score "
        "catches and clears the same shares there. It ignores the capacity and other limits."
    )


def _draw_training(view: CostsView) -> None:
    learners = {learner.name: learner for learner in view.analysis.config.learners}
    learner = Learner(learners.get(view.sample.scorer.name, next(iter(learners.values()))).kind)
    st.markdown(
        "The sliders move the threshold of a model that knows nothing of your costs. A model can also be trained "
        "with them. That ties the model to today's costs."
    )
    work = studies.contents(view.study.id).jobs
    request = Comparing(
        view.listing.id, learner, CostSettings(view.settings.costs, cost_columns=view.settings.cost_columns)
    )
    label = f"Compare ways to train the {learner.name.lower()} model"
    if contenders := jobs.result_on_request(work, request, label, "The comparison", is_main=True):
        _result(view, contenders)
    st.warning(
        "**Do not count the costs twice.** A model trained with cost weights has them in its output, and its matching "
        "threshold is 50%. The formula's threshold on top of that acts like the ratio squared. Models trained here "
        "are corrected and calibrated, so the sliders stay right for them."
    )


def _result(view: CostsView, contenders: list[Contender]) -> None:
    best = min((each for each in contenders if each.learner), key=lambda each: each.cost)
    if best.saving.low > 0:
        saving = with_interval(best.saving, view.cost_per_1000)
        st.subheader(plain(f"Training with {best.name.lower()} saves {saving} per {PER:,}."))
    else:
        st.subheader("No way of training with the costs is clearly cheaper than moving the threshold.")
    rows = [
        {
            "Training": each.name,
            f"Cost per {PER:,}": view.cost_per_1000(each.cost),
            "In the five folds": f"{view.cost_per_1000(min(each.by_fold))} to {view.cost_per_1000(max(each.by_fold))}",
            "Saving (95% interval)": "" if each.name == PLAIN else with_interval(each.saving, view.cost_per_1000),
            **{
                f"If misses cost × {factor:g}": view.cost_per_1000(cost)
                for factor, cost in zip(NEARBY, each.nearby, strict=True)
            },
        }
        for each in contenders
    ]
    show_table(pd.DataFrame(rows), alt="Cross-validated cost by way of training")
    st.caption(
        "Each row is scored by a model and threshold that never saw it; the test rows take no part. The intervals "
        "leave out the chance in training itself, and limits and reviews are not applied."
    )
    config = view.analysis.config
    with st.container(horizontal=True):
        for each in contenders:
            if each.learner and each.learner.cost_aware and st.button(f"Add the model with {each.name.lower()}"):
                kept = [other for other in config.trainable if other.name != each.learner.name]
                settings = replace(view.settings, score=each.learner.name, threshold=None)
                set_up_again(view, replace(config, learners=(*kept, each.learner)), settings)
