"""The search for remedies: starting it, weighing cost against the gap, testing the pick, and shortlisting."""

from dataclasses import replace
from functools import partial

import streamlit as st

from engine.analyses.search import (
    FEU_OBJECTIVES,
    FURTHER_OBJECTIVES,
    SIZES,
    Candidate,
    Front,
    SearchConfig,
    SearchResult,
    cost_objectives,
    spread,
)
from engine.analyses.thresholds import CostSettings
from engine.fairness import Form
from engine.figures import front_chart
from engine.models import proxies
from engine.study import Job, Searching, save_found, shortlist_search
from engine.text.decision import BRACKETS, cost_changes, out_of_date
from engine.text.search import (
    TITLES,
    about,
    caveats,
    figures_download,
    figures_table,
    headline,
    notes,
    nothing_feasible,
    search_figures,
)
from engine.wording import counted, listed, named, quoted
from pages.parts import jobs, studies
from pages.parts.columns import ask_features
from pages.parts.display import chart, explained, plain, show_table, table_downloads
from pages.parts.drafts import remembered
from pages.parts.fairness.view import FairnessView, policy_title
from pages.parts.forms import bound_choice, kept
from pages.parts.layout import draw_finding
from pages.parts.shortlist import policy_form
from pages.parts.tables.reading import ChosenTable
from pages.parts.tables.step import preselecting

_SPREAD = 4
_GENES: dict[Form, str] = {"adapted": "Adapted, with a penalty on the gap", "published": "As published (slower)"}


def draw(view: FairnessView) -> None:
    if view.subject.log:
        st.info(
            "Remedies need outcomes, costs and rows held back for a test. Set this table up on Costs, and come back."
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
        st.markdown(f"Find what narrows the {view.group_spec.gap.lower()} at the least cost, within your limits.")
        _form(view, None)
        return
    titles = {
        job.id: f"Search {len(earlier) - place}: {job.request.search_config.title}"
        for place, job in enumerate(earlier.values())
    }
    latest = next(iter(earlier))
    job = earlier[bound_choice("Search", titles, latest, key="search", width=440) if len(earlier) > 1 else latest]
    if jobs.is_done(work, job, "The search", partial(_so_far, job.request.search_config)):
        _draw_trade_offs(view, job, view.contents.search_result(job))
    with st.expander("Search again", job.state == "failed", key=f"again-{job.state}", on_change="rerun") as fold:
        if fold.open:
            _form(view, job.request.search_config)


def _so_far(search_config: SearchConfig, search: SearchResult) -> None:
    front = Front(search, search_config)
    chart(front_chart(search, front.members, None, front.axes), key="forming", alt="The remedies so far")


def _settings_now(view: FairnessView) -> CostSettings:
    """A search goes by the Costs page, whichever policy is being looked at. It weighs no reviewer."""
    return replace(view.contents.analyses.settings_store(view.subject.id).settings, reviewer=None)


def _draw_trade_offs(view: FairnessView, job: Job[Searching], search: SearchResult) -> None:
    config, is_tested = job.request.search_config, view.contents.analyses.has_looked(job.id)
    if changed := cost_changes(config.settings, _settings_now(view)):
        st.warning(plain(f"{out_of_date(changed)} Search again to use the new ones."))
    if view.contents.analyses.settings_store(view.subject.id).settings.reviewer:
        st.warning(
            "These figures leave out the reviewer that you set on Costs. Decision compares policies with reviews."
        )
    if (config.grouping, config.gap) != (view.group_spec.grouping, view.group_spec.gap):
        st.info(
            f"This search was for the {config.gap.lower()} by {plain(named(config.grouping.columns))}, as set then."
        )
    finding, (controls, picture) = st.container(), st.columns([7, 16], gap="medium")
    with controls:
        may_use_groups = not config.is_on_costs or st.toggle(
            "The decision may use the group", True, **kept(f"may-{job.id}")
        )
        front = Front(search, config, may_use_groups)
        weights: dict[str, float] = {
            name: st.slider(
                f"Weight on {name if name.isupper() else name.lower()}", 0, 10, first, **kept(f"weight-{job.id}-{name}")
            )
            for name, first in front.first_weights.items()
        }
        on_test = is_tested and st.toggle("On the test rows", True, key="front-on-test")
        _test(view, job, search, is_tested)
        with st.popover("Other axes", type="tertiary"):
            axes = _axes(front, job)
    chosen = front.pick(weights)
    with picture:
        figure = front_chart(search, front.members, chosen, axes, on_test=on_test)
        chart(figure, key="front", alt="Each remedy's gap and what it costs")
    with finding:
        if chosen is None:
            st.error(plain(nothing_feasible(search)))
        else:
            figures, doubts = search_figures(front, chosen, on_test=on_test), caveats(front, chosen, on_test=on_test)
            draw_finding(headline(front, chosen, on_test=on_test), figures, doubts)
            if not on_test:
                controls.caption("These figures are optimistic, being from the rows that chose the pick.")
    if chosen and (found := notes(front)):
        st.info(plain(" ".join(found)))
    shown = list(dict.fromkeys([*filter(None, [chosen]), *search.baselines, *front.members]))
    if chosen:
        _shortlist_several(view, job, search, spread(front.members, chosen, _SPREAD, config.gap))
    with st.expander("Shortlist one remedy", chosen is None):
        _shortlist_one(view, job, search, [each for each in shown if each.can_be_saved])
    _figures(front, shown, on_test)


def _axes(front: Front, job: Job[Searching]) -> tuple[str, str]:
    names = list(TITLES)
    y = st.selectbox("Upwards", names, names.index(front.axes[1]), key=f"y-{job.id}")
    x = st.selectbox("Across", names, names.index(front.axes[0]), key=f"x-{job.id}")
    return x, y


def _test(view: FairnessView, job: Job[Searching], search: SearchResult, is_tested: bool) -> None:
    analyses = view.contents.analyses
    looks = f"This study has had {counted(analyses.look_count, 'look')} at test rows."
    if "test" not in search.cases:
        st.caption("This analysis keeps no rows for a test.")
    elif not is_tested:
        st.button(
            "Show the test figures",
            on_click=view.save,
            args=(partial(view.contents.search_result, job, reveal_test=True),),
            help=f"It counts as a look. {looks}",
        )
    else:
        st.caption(f"{looks} Picking by the test figures makes them optimistic too.")


def _shortlist_several(
    view: FairnessView, job: Job[Searching], search: SearchResult, candidates: list[Candidate]
) -> None:
    analyses = view.contents.analyses
    with st.form("shortlist-several", border=False), explained():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            who = st.text_input("Who shortlists them?", width=260, **kept("shortlister"))
            is_asked = st.form_submit_button(
                "Shortlist the best remedies",
                type="primary",
                help="The pick, up to three that differ most from it, and the rule in use. Compare them on Decision.",
            )
        if is_asked:
            with st.spinner("Saving the policies…"):
                shortlist_search(
                    analyses, job, search, candidates, analyses.settings_store(view.subject.id).settings, who=who
                )
            view.set()
            studies.go_to(view.study.name, "decision")


def _shortlist_one(view: FairnessView, job: Job[Searching], search: SearchResult, offered: list[Candidate]) -> None:
    by_name, analyses = {each.name: each for each in offered}, view.contents.analyses

    def save(**record: str) -> None:
        save_found(analyses, job, search, by_name[which], **record)
        view.pin()

    with st.container(width=620):
        which = st.selectbox("Remedy", list(by_name), key=f"which-{job.id}-{offered[0].name}")
        st.caption(plain(about(by_name[which])))
        policy_form(analyses.shortlist, which, save)
        if found := [each for each in analyses.shortlist if each.analysis != view.subject.id or each.rule.by_group]:
            st.button(
                f"See how each group fares under {plain(quoted(found[-1].name))}",
                on_click=studies.choose,
                args=(view.study.name,),
                kwargs={"subject": policy_title(found[-1].name), "part": studies.FIRST_PART, "scroll_to_top": True},
            )


def _figures(front: Front, shown: list[Candidate], on_test: bool) -> None:
    show_table(figures_table(front, shown, on_test=on_test), alt="The remedies side by side")
    uses = {"train": "to train", "search": "to judge by", "test": "for the test"}
    with st.expander("Method"):
        st.markdown(
            f"Cases: {listed(f'{count:,} {uses[use]}' for use, count in front.search.cases.items())}. "
            f"{BRACKETS} A gap is "
            "the highest group's rate less the lowest's. Reviews are not weighed.\n"
            + "\n".join(f"- **{plain(each.name)}.** {plain(about(each))}" for each in shown)
        )
    table_downloads("remedies", {"Remedies": lambda: figures_download(front)})


def _name_proxies(view: FairnessView, features: list[str]) -> None:
    frame, grouping = view.table.frame, view.group_spec.grouping
    telling = remembered(
        "proxies", (view.subject.id, grouping), lambda: proxies(frame, grouping.of(frame, view.table.units))
    )
    if in_use := [name for name in features if name in telling]:
        st.warning(f"A model can tell the group almost for certain from {plain(named(in_use, last='or'))}.")


def _form(view: FairnessView, before: SearchConfig | None) -> None:
    config, grouping, key = (
        view.contents.analyses.open(view.subject.id).config,
        view.group_spec.grouping,
        view.subject.id,
    )
    gap = view.group_spec.gap
    wanted = SearchConfig(grouping, (), _settings_now(view), cost_objectives(gap))
    if config.outcome.is_weighted:
        st.caption("With censored or weighted outcomes, the remedies keep the score in use.")
    elif trains := st.toggle(
        "Also train new models", bool(before.features if before else config.features), **kept(f"train-{key}")
    ):
        wanted = _with_models(view, wanted, before)
    is_ready = config.outcome.is_weighted or not trains or bool(wanted.features)
    if st.button(
        "Search for remedies",
        type="primary",
        disabled=not is_ready,
        help=None if is_ready else "First confirm the features.",
    ):
        view.start(Searching(key, wanted))


def _with_models(view: FairnessView, wanted: SearchConfig, before: SearchConfig | None) -> SearchConfig:
    config, key, old = view.contents.analyses.open(view.subject.id).config, view.subject.id, before or wanted
    features = ask_features(
        ChosenTable("", view.table, f"search-{key}", key, is_stored=True),
        config,
        old.features or config.features,
        shunned=() if old.features else (*wanted.grouping.columns, *(column.name for column in config.columns)),
        remark=partial(_name_proxies, view),
    )
    with st.container(horizontal=True, gap="large"):
        count = st.segmented_control(
            "Networks to try",
            list(SIZES),
            default=old.population * old.generations,
            required=True,
            **kept(f"size-{key}"),
        )
        genes = st.radio(
            "Network", list(_GENES), list(_GENES).index(old.genes), _GENES.__getitem__, **kept(f"genes-{key}")
        )
        is_feu = st.toggle(
            "FEU's published objectives",
            not old.is_on_costs,
            help="AUC, the parity gap and GESD, in place of your costs, limits and gap.",
            **kept(f"feu-{key}"),
        )
    wanted = replace(
        wanted, features=tuple(features), population=SIZES[count][0], generations=SIZES[count][1], genes=genes
    )
    if not is_feu:
        return wanted
    left, right = st.columns(2, gap="large")
    slack = left.slider(
        "Accuracy that you would give up (points)",
        0,
        25,
        round(100 * old.slack),
        **kept(f"slack-{key}"),
        help="Of balanced accuracy and of AUC, against logistic regression. Closing a wide gap can take 10 to 15.",
    )
    further = right.multiselect(
        "Further objectives",
        FURTHER_OBJECTIVES,
        old.objectives[len(FEU_OBJECTIVES) :],
        **kept(f"further-{key}"),
        select_all=False,
    )
    return replace(wanted, objectives=(*FEU_OBJECTIVES, *further), slack=slack / 100)
