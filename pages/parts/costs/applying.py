"""A saved policy on a new table."""

import streamlit as st

from engine._wording import counted, listed, named
from engine.policies._advice import judge
from engine.policies._analysis import Analysis
from engine.policies._applying import (
    apply_policy,
    check_policy,
    columns_to_check,
    holds_the_test_rows,
    needed_columns,
    still_holds,
)
from engine.policies._findings import verdict
from engine.policies._policy import Policy, Record
from engine.policies._recipe import Outcome, Role
from engine.policies._rows import left_out_text
from engine.tables._downloads import as_csv
from engine.tables._matching import matched
from engine.tables._new_rows import with_units
from pages.parts.charts import show_rows
from pages.parts.choices import kept
from pages.parts.costs.counts import side_by_side
from pages.parts.costs.view import View
from pages.parts.downloads import download, table_downloads
from pages.parts.memory import remembered
from pages.parts.outcome import ask_labels
from pages.parts.tables.chosen import ChosenTable
from pages.parts.tables.step import table_step
from pages.parts.text import explained, plain

_PREVIEW_ROWS = 100
_DONE = {"flag": "flagged", "pass": "passed", "review": "for review"}


def draw(view: View, policies: list[Policy]) -> None:
    st.header("Apply a policy to a new table")
    by_name = {policy.name: policy for policy in reversed(policies)}
    policy = by_name[st.selectbox("Policy", list(by_name), **kept(f"applied-{len(policies)}"), width=560)]
    analysis = view.analyses.open(policy.analysis)
    needed, known = needed_columns(analysis, policy), analysis.recipe.outcome
    st.markdown(
        plain(
            f"It needs {with_units(needed, analysis.table.units)}. With {named(columns_to_check(analysis))} too, you "
            "will see whether "
            "it still holds."
        )
    )
    template = analysis.table.frame[needed].head(0)
    download("Template", "new cases.csv", lambda: as_csv(template))
    if (chosen := table_step("apply", example=",".join(needed))) is None:
        return
    with explained():
        column = matched([known.column], chosen.table.frame).get(known.column)
        has_outcomes = column is not None and chosen.table.frame[column].notna().any()
        outcome = ask_labels(chosen.table.frame[column], chosen.source, known) if has_outcomes else None
        _decisions(analysis, policy, chosen, outcome)
        if outcome:
            _check(view, analysis, policy, chosen, outcome)


def _decisions(analysis: Analysis, policy: Policy, chosen: ChosenTable, outcome: Outcome | None) -> None:
    result = remembered(
        "applied",
        (policy.id, chosen.identity, outcome),
        lambda: apply_policy(analysis, policy, chosen.table.frame, outcome, units=chosen.table.units),
    )
    noun, shares = (
        policy.terms.words.case,
        listed(f"{count:,} {_DONE.get(name, name)}" for name, count in result.counts.items()),
    )
    st.subheader(plain(f"{counted(len(result.decisions), noun.one, noun.many)}: {shares}."))
    for caution in result.cautions:
        st.warning(plain(caution))
    show_rows(
        result.decisions.head(_PREVIEW_ROWS),
        alt="The first decisions",
        height=250 if len(result.decisions) > 6 else "auto",
    )
    table_downloads("decisions", {"Decisions": lambda: result.decisions}, rows=len(result.decisions))


def _check(view: View, analysis: Analysis, policy: Policy, chosen: ChosenTable, outcome: Outcome) -> None:
    st.header("Does it still hold?")
    if remembered("overlap", (policy.id, chosen.identity), lambda: holds_the_test_rows(analysis, chosen.table.frame)):
        st.info("This table seems to hold the cases that the policy was chosen on, with its hidden test rows.")
        tested = judge(analysis.sample(policy.terms.score, Role.TEST), policy.terms, policy.rule)
        if not view.analyses.look_at(policy.analysis, tested):
            st.button(
                "Check it anyway, and count a look", on_click=view.analyses.count_look, args=(policy.analysis, tested)
            )
            return
    check = remembered(
        "checked",
        (policy.id, chosen.identity, outcome),
        lambda: check_policy(analysis, policy, chosen.table.frame, outcome, units=chosen.table.units),
    )
    first, *more = still_holds(policy, check)
    st.subheader(plain(first))
    left_out = [f"Left out: {left_out_text(check.sample.rows.left_out)}."] if check.sample.rows.left_out else []
    st.markdown(plain(" ".join([verdict(check), *more, *left_out])))
    side_by_side({"When it was chosen": policy.record, "On this table": Record.of(check)}, policy.terms.words)
