"""Policies with more than two classes or actions: what each does, and applying one to a new table."""

from collections.abc import Iterable, Sequence
from functools import partial

import streamlit as st

from engine.analyses.policy import MatrixPolicy, apply_matrix_policy
from engine.analyses.thresholds import Words
from engine.costs import CostMatrix
from engine.intervals import Estimate
from engine.storage import StudyRow
from engine.text.matrix import about_the_model, by_truth, rules_table, triage_finding
from pages.parts import studies
from pages.parts.decisions import draw_decisions
from pages.parts.display import explained, plain, show_table
from pages.parts.drafts import remembered
from pages.parts.layout import View
from pages.parts.tables.step import table_step


def draw_triage(matrix: CostMatrix, costs: Sequence[tuple[str, Estimate]], counts: Iterable[Iterable[int]]) -> None:
    st.subheader(triage_finding(costs[0][1]))
    left, right = st.columns(2, gap="medium")
    with left:
        show_table(rules_table(costs), alt="Cost by rule")
    with right:
        show_table(by_truth(matrix, counts), alt="Cases by truth and action")


def draw_policy(study: StudyRow, policy: MatrixPolicy) -> None:
    contents = studies.contents(study.id)
    draw_triage(policy.matrix, policy.costs, policy.counts)
    st.caption(plain(about_the_model(policy)))
    with st.expander("Apply it to a new table", key=f"applying-{policy.id}", on_change="rerun") as fold, explained():
        if fold.open and (
            chosen := table_step(f"apply-{policy.id}", example=",".join(policy.model.columns), with_labels=False)
        ):
            draw_decisions(
                remembered(
                    "applied",
                    (policy.id, chosen.identity),
                    lambda: apply_matrix_policy(
                        policy, contents.table(policy.table), chosen.table.frame, chosen.table.units
                    ),
                ),
                Words().case,
            )


def draw_shortlisted(study: StudyRow) -> None:
    contents = studies.contents(study.id)
    for policy in contents.matrix_policies.all():
        if (adopted := contents.decision.adopted_matrix) and adopted.policy == policy.id:
            continue
        st.header(plain(policy.name))
        draw_policy(study, policy)
        with st.popover("Remove", type="tertiary", key=f"removing-{policy.id}"):
            remove = partial(contents.decision.remove_policy, policy.id)
            st.button(
                "Remove it from the shortlist", key=f"remove-{policy.id}", on_click=View(study).save, args=(remove,)
            )
