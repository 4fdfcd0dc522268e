"""The search for a better model: starting it, weighing its objectives, testing the pick, and shortlisting."""

from functools import partial

import streamlit as st

from engine.analyses.search import (
    FURTHER_OBJECTIVES,
    SIZES,
    USUAL_OBJECTIVES,
    Candidate,
    Objective,
    SearchConfig,
    SearchResult,
    check_searchable,
    pareto_front,
    pick,
    spread,
)
from engine.errors import InputError
from engine.fairness import Form
from engine.figures import front_chart
from engine.models import proxies
from engine.study import Job, Searching, save_found, shortlist_search
from engine.text.decision import BRACKETS, cost_changes, out_of_date
from engine.text.search import (
    NAMES,
    TITLES,
    about,
    beside_the_rule_in_use,
    doubt,
    figures_download,
    figures_table,
    headline,
    notes,
    nothing_feasible,
    rivals,
)
from engine.wording import counted, named, quoted
from pages.parts import jobs, studies
from pages.parts.columns import ask_features
from pages.parts.display import chart, explained, plain, show_table, table_downloads
from pages.parts.drafts import remembered
from pages.parts.fairness.view import FairnessView, policy_title
from pages.parts.forms import bound_choice, kept
from pages.parts.shortlist import policy_form
from pages.parts.tables.reading import ChosenTable
from pages.parts.tables.step import preselecting

_SPREAD = 5
_AIMS: dict[str, str] = {
    Objective.AUC: "Ranks well (AUC)",
    Objective.PARITY: "Flags the groups equally often",
    Objective.GESD: "Explains them as stably (GESD)",
    Objective.ACCURACY: "Decides well (balanced accuracy)",
    Objective.ODDS: "Errs on them equally often",
    Objective.COST: "Costs little",
}
_GENES: dict[Form, str] = {"adapted": "Adapted, with a parity penalty", "published": "As published (slower)"}


def draw_shortlisting(
    view: FairnessView, job: Job[Searching], search: SearchResult, on_front: list[Candidate], chosen: Candidate | None
) -> None:
    if chosen:
        _several(view, job, search, spread(on_front, chosen, _SPREAD))
    with st.expander("Save one model as a policy", chosen is None):
        _one(view, job, search, on_front, chosen)


def _several(view: FairnessView, job: Job[Searching], search: SearchResult, candidates: list[Candidate]) -> None:
    analyses = view.contents.analyses
    with st.form("shortlist-several", border=False), explained():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            who = st.text_input("Who shortlists them?", width=260)
            is_asked = st.form_submit_button(
                f"Shortlist {counted(len(candidates), 'model')} and the rule in use", type="primary"
            )
        st.caption("The pick, and those on the front that differ most from it. You compare them on the Decision page.")
        if is_asked:
            with st.spinner("Saving the policies…"):
                shortlist_search(analyses, job, search, candidates, view.settings, who=who)
            view.set()
            studies.go_to(view.study.name, "decision")


def _one(
    view: FairnessView, job: Job[Searching], search: SearchResult, on_front: list[Candidate], chosen: Candidate | None
) -> None:
    by_name = {each.name: each for each in (*on_front, *search.baselines) if each.scorer}
    names, analyses = list(by_name), view.contents.analyses

    def save(**record: str) -> None:
        save_found(analyses, job, search, by_name[which], **record)
        view.pin()

    with st.container(width=620):
        which = st.selectbox(
            "Which",
            names,
            names.index(chosen.name) if chosen else 0,
            key=f"which-{job.id}-{chosen and chosen.name}",
            help="A policy is one model and one threshold, so reductions and per-group thresholds cannot be saved.",
        )
        policy_form(analyses, f"{which} of a search", save)
        if found := [policy for policy in analyses.shortlist if policy.analysis != view.subject.id]:
            st.button(
                f"See how each group fares under {plain(quoted(found[-1].name))}",
                on_click=studies.choose,
                args=(view.study.name,),
                kwargs={"subject": policy_title(found[-1].name), "part": studies.FIRST_PART, "scroll_to_top": True},
            )


def draw_trade_offs(view: FairnessView, job: Job[Searching], search: SearchResult) -> None:
    search_config, analyses = job.request.search_config, view.contents.analyses
    on_front, is_tested = pareto_front(search.candidates, search_config.objectives), analyses.has_looked(job.id)
    if changed := cost_changes(
        search_config.settings, analyses.settings_store(view.subject.id).settings.without_a_rule
    ):
        st.warning(plain(f"{out_of_date(changed)} Its costs are those of before. Search again to use the new ones."))
    finding, (controls, picture) = st.container(key="finding", gap="xxsmall"), st.columns([7, 16], gap="medium")
    with controls:
        st.markdown("**How much does each matter?**")
        weights: dict[str, float] = {
            name: st.slider(_AIMS[name], 0, 10, 5, **kept(f"weight-{job.id}-{name}"), disabled=not on_front)
            for name in search_config.objectives
        }
        _test(view, job, search, is_tested)
    chosen = pick(on_front, weights) if on_front else None
    with picture:
        axes, on_test = _axes(is_tested)
        chart(
            front_chart(search, on_front, chosen, axes, on_test=on_test),
            key="front",
            alt="The candidates and baselines",
        )
    with finding:
        if chosen is None:
            st.error(nothing_feasible(search))
        else:
            st.subheader(headline(search, chosen, on_test=on_test))
            rows = (
                "These figures are from the test rows."
                if on_test
                else "These figures are optimistic, being from the rows that the search chose on."
            )
            beaten = rivals(search, on_front, chosen, weights, on_test=on_test)
            st.markdown(f"{doubt(search, chosen, on_test=on_test)} {rows} {beaten}")
            if search_config.grouping == view.group_spec.grouping:
                st.markdown(beside_the_rule_in_use(search, view.metrics))
            else:
                st.info(
                    f"This search's groups are by {plain(named(search_config.grouping.columns))}, as they "
                    "were set then."
                )
    if on_front and (found := notes(search, on_front)):
        st.info(plain(" ".join(found)))
    draw_shortlisting(view, job, search, on_front, chosen)
    _figures(search, on_front, chosen, view, is_tested)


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


def _axes(is_tested: bool) -> tuple[tuple[str, str], bool]:
    names = list(TITLES)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        y = st.selectbox(
            "Upwards",
            names,
            names.index(Objective.ACCURACY),
            NAMES.__getitem__,
            key="front-y",
            label_visibility="collapsed",
            width=200,
        )
        st.markdown("against", width="content")
        x = st.selectbox(
            "Across",
            names,
            names.index(Objective.PARITY),
            NAMES.__getitem__,
            key="front-x",
            label_visibility="collapsed",
            width=200,
        )
        on_test = is_tested and st.toggle("On the test rows", True, key="front-on-test")
    return (x, y), on_test


def _figures(
    search: SearchResult, on_front: list[Candidate], chosen: Candidate | None, view: FairnessView, is_tested: bool
) -> None:
    shown, words = [*filter(None, [chosen]), *search.baselines], view.settings.words
    show_table(figures_table(shown, words, with_test=is_tested), alt="The pick beside the baselines")
    cases = search.cases
    st.caption(
        f"Trained on {cases['train']:,} cases and judged on {cases['search']:,}"
        + (f", with {cases['test']:,} for the test. " if "test" in cases else ". ")
        + f"{BRACKETS} The gap between groups is the share flagged in the most flagged group, less that in the least; "
        "1 point is 10 people per 1,000. The gap in errors (equalised odds) is the wider of those in events caught "
        "and in non-events flagged. Balanced accuracy is the average of the events caught and the non-events left "
        "alone. GESD is the gap in the stability of the explanations."
    )
    with st.expander("What each one is"):
        st.markdown("\n".join(f"- **{each.name}.** {about(each)}" for each in shown))
    table_downloads("candidates", {"Candidates": lambda: figures_download(search, on_front, with_test=is_tested)})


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
    try:
        check_searchable(view.contents.analyses.open(view.subject.id))
    except InputError as error:
        st.info(plain(error))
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
        draw_trade_offs(view, job, view.contents.search_result(job))
    with st.expander("Search again", job.state == "failed", key=f"again-{job.state}", on_change="rerun") as fold:
        if fold.open:
            _form(view, job.request.search_config)


def _so_far(search_config: SearchConfig, search: SearchResult) -> None:
    figure = front_chart(
        search, pareto_front(search.candidates, search_config.objectives), None, (Objective.PARITY, Objective.ACCURACY)
    )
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
