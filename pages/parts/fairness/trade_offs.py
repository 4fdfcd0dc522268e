"""A finished search: weigh its objectives, and test the pick."""

import streamlit as st

from engine._wording import counted, named
from engine.figures._front import front_chart
from engine.policies._effects import BRACKETS
from engine.policies._grounds import cost_changes, out_of_date
from engine.policies._search._findings import (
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
from engine.policies._search._front import front, pick
from engine.policies._search._results import ACCURACY, AUC, COST, GESD, ODDS, PARITY, Candidate, Search
from engine.study._jobs import Job
from engine.study._requests import Searching
from pages.parts.charts import chart, show_table
from pages.parts.choices import kept
from pages.parts.downloads import table_downloads
from pages.parts.fairness import shortlisting
from pages.parts.fairness.view import View
from pages.parts.text import plain

_AIMS = {
    AUC: "Ranks well (AUC)",
    PARITY: "Flags the groups equally often",
    GESD: "Explains them as stably (GESD)",
    ACCURACY: "Decides well (balanced accuracy)",
    ODDS: "Errs on them equally often",
    COST: "Costs little",
}


def draw(view: View, job: Job[Searching], search: Search) -> None:
    wishes, analyses = job.request.wishes, view.contents.analyses
    on_front, is_tested = front(search.candidates, wishes.objectives), job.id in analyses.other_looks
    if changed := cost_changes(wishes.terms, analyses.desk(view.subject.id).terms.without_a_rule):
        st.warning(plain(f"{out_of_date(changed)} Its costs are those of before. Search again to use the new ones."))
    finding, (controls, picture) = st.container(key="finding", gap="xxsmall"), st.columns([7, 16], gap="medium")
    with controls:
        st.markdown("**How much does each matter?**")
        weights: dict[str, float] = {
            name: st.slider(_AIMS[name], 0, 10, 5, **kept(f"weight-{job.id}-{name}"), disabled=not on_front)
            for name in wishes.objectives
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
            if wishes.grouping == view.lens.grouping:
                st.markdown(beside_the_rule_in_use(search, view.breakdown))
            else:
                st.info(f"This search's groups are by {plain(named(wishes.grouping.columns))}, as they were set then.")
    if on_front and (found := notes(search, on_front)):
        st.info(plain(" ".join(found)))
    shortlisting.draw(view, job, search, on_front, chosen)
    _figures(search, on_front, chosen, view, is_tested)


def _test(view: View, job: Job[Searching], search: Search, is_tested: bool) -> None:
    analyses = view.contents.analyses
    looks = f"This study has had {counted(analyses.look_count, 'look')} at test rows."
    if "test" not in search.cases:
        st.caption("This analysis keeps no rows for a test.")
    elif not is_tested:
        st.button(
            "Show the test figures",
            on_click=analyses.count_other_look,
            args=(view.subject.id, job.id),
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
            names.index(ACCURACY),
            NAMES.__getitem__,
            key="front-y",
            label_visibility="collapsed",
            width=200,
        )
        st.markdown("against", width="content")
        x = st.selectbox(
            "Across",
            names,
            names.index(PARITY),
            NAMES.__getitem__,
            key="front-x",
            label_visibility="collapsed",
            width=200,
        )
        on_test = is_tested and st.toggle("On the test rows", True, key="front-on-test")
    return (x, y), on_test


def _figures(search: Search, on_front: list[Candidate], chosen: Candidate | None, view: View, is_tested: bool) -> None:
    shown, words = [*filter(None, [chosen]), *search.baselines], view.terms.words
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
