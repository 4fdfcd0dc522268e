"""Train for the costs? Cost-aware training against a plain model with a moved threshold."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from engine._rounding import with_interval
from engine.policies._cost_training import NEARBY, PLAIN, Contender
from engine.policies._findings import PER
from engine.policies._recipe import Learner
from engine.policies._terms import Terms
from engine.study._requests import Comparing
from pages.parts import jobs, studies
from pages.parts.charts import show_table
from pages.parts.costs.setup import run_analysis
from pages.parts.costs.view import View
from pages.parts.text import plain


def draw(view: View) -> None:
    learners = {learner.name: learner for learner in view.analysis.recipe.learners}
    learner = Learner(learners.get(view.sample.scorer.name, next(iter(learners.values()))).kind)
    st.markdown(
        "The sliders move the threshold of a model that knows nothing of your costs. A model can also be trained "
        "with them. That ties the model to today's costs."
    )
    work = studies.contents(view.study.id).jobs
    request = Comparing(view.listing.id, learner, Terms(view.terms.costs, cost_columns=view.terms.cost_columns))
    label = f"Compare ways to train the {learner.name.lower()} model"
    if contenders := jobs.result_on_request(work, request, label, "The comparison", is_main=True):
        _result(view, contenders)
    st.warning(
        "**Do not count the costs twice.** A model trained with cost weights has them in its output, and its matching "
        "threshold is 50%. The formula's threshold on top of that acts like the ratio squared. Models trained here "
        "are corrected and calibrated, so the sliders stay right for them."
    )


def _result(view: View, contenders: list[Contender]) -> None:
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
    recipe = view.analysis.recipe
    with st.container(horizontal=True):
        for each in contenders:
            if each.learner and each.learner.cost_aware and st.button(f"Add the model with {each.name.lower()}"):
                kept = [other for other in recipe.trainable if other.name != each.learner.name]
                terms = replace(view.terms, score=each.learner.name, threshold=None)
                run_analysis(
                    view.study,
                    view.listing.table,
                    view.analysis.table,
                    replace(recipe, learners=(*kept, each.learner)),
                    terms,
                )
