"""From a finished search to the shortlist: a spread of its front, or one model."""

import streamlit as st

from engine._wording import counted, quoted
from engine.policies._search._front import spread
from engine.policies._search._results import Candidate, Search
from engine.study._jobs import Job
from engine.study._requests import Searching
from engine.study._shortlisting import save_found, shortlist_search
from pages.parts import studies
from pages.parts.fairness.subjects import policy_title
from pages.parts.fairness.view import View
from pages.parts.policy_form import policy_form
from pages.parts.text import explained, plain

_SPREAD = 5


def draw(view: View, job: Job[Searching], search: Search, on_front: list[Candidate], chosen: Candidate | None) -> None:
    if chosen:
        _several(view, job, search, spread(on_front, chosen, _SPREAD))
    with st.expander("Save one model as a policy", chosen is None):
        _one(view, job, search, on_front, chosen)


def _several(view: View, job: Job[Searching], search: Search, candidates: list[Candidate]) -> None:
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
                shortlist_search(analyses, job, search, candidates, view.terms, who=who)
            view.set()
            studies.go_to(view.study.name, "decision")


def _one(view: View, job: Job[Searching], search: Search, on_front: list[Candidate], chosen: Candidate | None) -> None:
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
