"""The report's form, for what only people know."""

from dataclasses import asdict, replace
from functools import partial

import streamlit as st

from engine.study import StudyStore
from engine.text import cohort as cohort_text
from pages.parts.display import explained
from pages.parts.forms import bound_choice, tied

_LONGEST = 2_000


def draw_background(contents: StudyStore) -> str | None:
    """Ask about the analysis that the report validates. Give its id, or None if the verdict settles which that is."""
    analyses, decision = contents.analyses, contents.decision
    titles = {listing.id: listing.name for listing in analyses.set_ups}
    decided = decision.adopted.policy.analysis if decision.adopted else decision.rejected and decision.rejected.analysis
    is_settled = any(listing.id == decided for listing in analyses.listings)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**What only you know.** Each answer is saved as you leave its box.", width="stretch")
        if decided and is_settled:
            analysis_id = decided
        elif len(titles) > 1:
            analysis_id = bound_choice("The analysis to validate", titles, list(titles)[-1], key="analysis", width=420)
        else:
            analysis_id = next(iter(titles))

    def save(name: str, text: str) -> None:
        with explained():
            analyses.change_plan(
                analysis_id, lambda plan: replace(plan, background=replace(plan.background, **{name: text}))
            )

    answers, fields = asdict(analyses.plan(analysis_id).background), list(cohort_text.BACKGROUND.items())
    for start in range(0, len(fields), 2):
        for column, (name, (title, example)) in zip(
            st.columns(2, gap="medium"), fields[start : start + 2], strict=True
        ):
            tie = tied(f"background-{analysis_id}-{name}", answers[name], partial(save, name))
            most = max(_LONGEST, len(answers[name]))
            column.text_area(title, answers[name], height=68, max_chars=most, placeholder=f"Such as: {example}", **tie)
    return None if is_settled else analysis_id
