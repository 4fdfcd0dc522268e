"""Is there a better model? Asking for a search, and watching its front form."""

from functools import partial

import streamlit as st

from engine.analyses.search import (
    ACCURACY,
    FURTHER_OBJECTIVES,
    PARITY,
    SIZES,
    USUAL_OBJECTIVES,
    SearchConfig,
    SearchResult,
    pareto_front,
)
from engine.fairness import Form
from engine.figures import front_chart
from engine.models import proxies
from engine.study import Searching
from engine.text.search import NAMES
from engine.wording import named
from pages.parts import jobs, studies
from pages.parts.choices import bound_choice, kept
from pages.parts.columns import ask_features
from pages.parts.display import chart, plain
from pages.parts.drafts import remembered
from pages.parts.fairness import trade_offs
from pages.parts.fairness.view import FairnessView
from pages.parts.tables.reading import ChosenTable
from pages.parts.tables.step import preselecting

_GENES: dict[Form, str] = {"adapted": "Adapted, with a parity penalty", "published": "As published (slower)"}


def draw(view: FairnessView) -> None:
    if view.subject.log:
        st.info(
            "A search trains new models, so it needs outcomes, features and rows held back for a test. Set this table "
            "up on the Costs page, and come back."
        )
        if st.button("Set it up on the Costs page"):
            view.pin()
            studies.go_to(view.study.name, "costs", form="new", **preselecting("cases", view.subject.log.table))
        return
    work, origin = view.contents.jobs, view.contents.analyses.origin(view.subject.id)
    if origin.id != view.subject.id:
        st.markdown("A search found this model.")
        st.button(
            "See that search",
            type="primary",
            on_click=studies.choose,
            args=(view.study.name,),
            kwargs={"subject": origin.id, "search": view.contents.analyses.listing(view.subject.id).search},
        )
        return
    earlier = {job.id: job for job in work.of(Searching, view.subject.id)}
    if not earlier:
        st.markdown(
            "The search trains many small models, and keeps those that no other beats on accuracy, the gap between "
            "groups and the gap in explanations together. The usual remedies run beside it, on the same rows."
        )
        _form(view, None)
        return
    titles = {
        job.id: f"Search {len(earlier) - place}: {job.request.search_config.title}"
        for place, job in enumerate(earlier.values())
    }
    latest = next(iter(earlier))
    job = earlier[bound_choice("Search", titles, latest, key="search", width=440) if len(earlier) > 1 else latest]
    if jobs.is_done(work, job, "The search", partial(_so_far, job.request.search_config)):
        trade_offs.draw(view, job, view.contents.search_result(job))
    with st.expander("Search again", job.state == "failed", key=f"again-{job.state}", on_change="rerun") as fold:
        if fold.open:
            _form(view, job.request.search_config)


def _so_far(search_config: SearchConfig, search: SearchResult) -> None:
    figure = front_chart(search, pareto_front(search.candidates, search_config.objectives), None, (PARITY, ACCURACY))
    chart(figure, key="forming", alt="The candidates so far")
    total = search_config.population * search_config.generations
    st.caption(f"{len(search.candidates)} of {total} candidates. Up and to the left is better.")


def _name_proxies(view: FairnessView, features: list[str]) -> None:
    frame, grouping = view.table.frame, view.group_spec.grouping
    telling = remembered(
        "proxies", (view.subject.id, grouping), lambda: proxies(frame, grouping.of(frame, view.table.units))
    )
    if in_use := [name for name in features if name in telling]:
        st.warning(f"A model can tell the group almost for certain from {plain(named(in_use, last='or'))}.")


def _form(view: FairnessView, before: SearchConfig | None) -> None:
    analysis, grouping, key = view.contents.analyses.open(view.subject.id), view.group_spec.grouping, view.subject.id
    config = analysis.config
    shunned = () if before else (*grouping.columns, *(column.name for column in config.columns))
    chosen = ChosenTable("", view.table, f"search-{key}", key, is_stored=True)
    features = ask_features(
        chosen,
        config,
        before.features if before else config.features,
        shunned=shunned,
        remark=partial(_name_proxies, view),
    )
    old = before or SearchConfig(grouping, (), view.settings)
    left, middle, right = st.columns(3, gap="large")
    slack = left.slider(
        "Accuracy that you would give up (points)",
        0,
        25,
        round(100 * old.slack),
        **kept(f"slack-{key}"),
        help="Of balanced accuracy and of AUC, against logistic regression. Closing a wide gap can take 10 to 15.",
    )
    further = middle.multiselect(
        "Further objectives",
        FURTHER_OBJECTIVES,
        old.objectives[len(USUAL_OBJECTIVES) :],
        NAMES.__getitem__,
        **kept(f"further-{key}"),
        select_all=False,
    )
    count = right.segmented_control(
        "Candidates", list(SIZES), default=old.population * old.generations, required=True, **kept(f"size-{key}")
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        is_asked = st.button(
            "Search", type="primary", disabled=not features, help=None if features else "First confirm the features."
        )
        with st.popover("Advanced", type="tertiary"):
            genes = st.radio(
                "What the search varies",
                list(_GENES),
                list(_GENES).index(old.genes),
                _GENES.__getitem__,
                **kept(f"genes-{key}"),
            )
    settings = view.settings.without_a_rule
    search_config = SearchConfig(
        grouping, tuple(features), settings, (*USUAL_OBJECTIVES, *further), slack / 100, *SIZES[count], genes
    )
    if is_asked:
        view.start(Searching(key, search_config))
