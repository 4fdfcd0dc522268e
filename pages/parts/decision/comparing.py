"""The shortlist side by side, and making it a question."""

import streamlit as st

from engine._wording import counted, listed, named
from engine.figures._line_up import line_up_chart
from engine.policies._grounds import out_of_date
from engine.policies._line_up import LineUp
from engine.study._catalogue import StudyRow
from pages.parts import studies
from pages.parts.charts import chart, show_table
from pages.parts.text import bullets, explained, plain


def draw(study: StudyRow, line_up: LineUp) -> None:
    decision = studies.contents(study.id).decision
    st.subheader(plain(line_up.finding))
    ranks, people = decision.places()
    with st.container(horizontal=True, vertical_alignment="center"):
        if ranks:
            first = [name for name, rank in ranks.items() if rank == min(ranks.values())]
            st.markdown(
                f"**{plain(listed(first))}** {'tie for' if first[1:] else 'comes'} first for the "
                f"{counted(people, 'person', 'people')} who "
                "compared them.",
                width="stretch",
            )
        if len(line_up.contenders) > 1:
            _buttons(study, has_result=bool(ranks))
    if decision.comparison:
        draw_out_of_date(study, decision.comparison.elicitation)
    table = line_up.table.rename(columns=lambda name: name.replace(" per 1,000", ""))
    if ranks:
        table["Ranked"] = [ranks.get(policy.name) for policy in line_up.policies]
    st.markdown(f"**Per 1,000 {plain(line_up.words.case.many)}**")
    show_table(table, alt="The shortlist, per 1,000")
    left, right = st.columns([1, 1] if len(line_up.policies) > 1 else [9, 1], gap="large")
    with left:
        if line_up.left_out:
            st.markdown(f"Left out of the comparison:\n{bullets(line_up.left_out)}")
        st.caption(plain(line_up.basis))
    if len(line_up.policies) > 1:
        with right:
            chart(line_up_chart(line_up), key="line-up", alt="Misses against false alarms, for each policy")
    stale: dict[str, list[str]] = {}
    for policy in line_up.policies:
        stale.setdefault(out_of_date(decision.changes_since_policy(policy)), []).append(policy.name)
    for note, names in stale.items():
        if note:
            st.warning(plain(f"{note} {named(names)} came before that, and nothing stored was changed."))


def _buttons(study: StudyRow, *, has_result: bool) -> None:
    contents = studies.contents(study.id)
    is_for_a_room = st.button("Ask a room", type="secondary" if has_result else "primary")
    if not (st.button("Compare them yourself") or is_for_a_room):
        return
    with explained():
        subject = contents.decision.compare().elicitation
        if is_for_a_room:
            studies.go_to(study.name, "workshop", workshop=subject)
        studies.go_to(study.name, "preferences", question=subject)


def draw_out_of_date(study: StudyRow, elicitation_id: str) -> None:
    """Also on the pages that ask the question. Nothing for one that is not about policies."""
    decision = studies.contents(study.id).decision
    if (comparison := decision.comparison_of(elicitation_id)) and (
        changed := decision.changes_since_comparison(comparison)
    ):
        st.warning(
            plain(
                f"{out_of_date(changed)} The comparison keeps its cards and answers. The Decision page can start a "
                "new one."
            )
        )
