"""Testing a rule, saving it as a policy, and applying that to a new table."""

from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from engine.analyses.policy import Policy, apply_policy, columns_to_check, needed_columns, prepared
from engine.analyses.thresholds import Analysis, Outcome, Role, left_out_text
from engine.tables import Table, Translation, as_csv, matched, with_units
from engine.text.cost_tables import stated_costs
from engine.text.costs import performance_of, rule_in_full, rule_text, still_holds, verdict
from engine.text.decision import OTHER_SPLIT
from engine.wording import counted, moment, named
from pages.parts import studies
from pages.parts.columns import ask_labels
from pages.parts.costs.performance import side_by_side
from pages.parts.costs.view import CostsView
from pages.parts.decisions import draw_decisions
from pages.parts.display import download, explained, plain
from pages.parts.drafts import remembered
from pages.parts.fairness.view import policy_title
from pages.parts.forms import kept
from pages.parts.setup.outcome import ask_sampling
from pages.parts.shortlist import policy_form
from pages.parts.tables.reading import ChosenTable
from pages.parts.tables.step import table_step


def draw_applying(view: CostsView, policies: list[Policy]) -> None:
    st.header("Apply a policy to a new table")
    by_name, adopted = {policy.name: policy for policy in reversed(policies)}, view.contents.decision.adopted
    in_force = adopted.policy.name if adopted and adopted.policy.name in by_name else None
    policy = by_name[
        st.selectbox(
            "Policy",
            list(by_name),
            list(by_name).index(in_force) if in_force else 0,
            lambda name: f"{name} (adopted)" if name == in_force else name,
            **kept(f"applied-{len(policies)}-{in_force}"),
            width=560,
        )
    ]
    analysis = view.analyses.open(policy.analysis)
    needed, known = needed_columns(analysis, policy), analysis.config.outcome
    units = {Translation(analysis.table.steps, ()).name(name): unit for name, unit in analysis.table.units.items()}
    st.markdown(
        plain(
            f"It needs {with_units(needed, units)}. With {named(columns_to_check(analysis))} too, you "
            "will see whether "
            f"it still holds. {view.contents.about_the_model(policy)}"
        )
    )
    template = pd.DataFrame(columns=needed)
    download("Template", "new cases.csv", lambda: as_csv(template))
    if (chosen := table_step("apply", example=",".join(needed), with_labels=False)) is None:
        return
    with explained():
        given = chosen.table
        scored = remembered(
            "scored", (policy.id, chosen.identity), lambda: view.contents.with_model_risks(policy, given)
        )
        chosen = replace(chosen, table=scored)
        replay = remembered(
            "replayed", (policy.id, chosen.identity), lambda: prepared(analysis, chosen.table.frame, {})
        )
        outcome = _outcome(replay.frame, chosen, known)
        _decisions(analysis, policy, chosen, outcome)
        if outcome:
            _check(view, policy, chosen, outcome)


def _outcome(frame: pd.DataFrame, chosen: ChosenTable, known: Outcome) -> Outcome | None:
    """Ask how a later table gives its outcomes, if it has any. Its follow-up is read as the first table's was."""
    column = matched([known.column], frame).get(known.column)
    if column is None or frame[column].isna().all():
        return None
    competing = known.follow_up.competing if known.follow_up else ()
    if (labels := ask_labels(frame[column], chosen.source, replace(known, others=(*known.others, *competing)))) is None:
        return None
    others = tuple(label for label in labels.others if not matched([label], competing))
    outcome = replace(known, column=column, events=labels.events, others=others, cut=labels.cut)
    return (
        ask_sampling(Table.of(frame), chosen.source, outcome, known) if known.weights or known.prevalence else outcome
    )


def _decisions(analysis: Analysis, policy: Policy, chosen: ChosenTable, outcome: Outcome | None) -> None:
    result = remembered(
        "applied",
        (policy.id, chosen.identity, outcome),
        lambda: apply_policy(analysis, policy, chosen.table.frame, outcome, units=chosen.table.units),
    )
    draw_decisions(result, policy.settings.words.case)


def _check(view: CostsView, policy: Policy, chosen: ChosenTable, outcome: Outcome) -> None:
    st.header("Does it still hold?")
    st.caption("This check is not stored. To follow the adopted policy from period to period, use Monitoring.")
    inputs = policy.id, chosen.identity, outcome, view.analyses.look_count
    check = remembered("checked", inputs, lambda: view.analyses.check_on(policy, chosen.table, outcome))
    if check is None:
        st.info("This table seems to hold the cases that the policy was chosen on, with its hidden test rows.")
        reveal = partial(view.analyses.reveal_test_result, policy.analysis, policy.settings, policy.rule)
        st.button("Check it anyway, and count a look", on_click=view.save, args=(reveal,))
        return
    first, *more = still_holds(policy, check)
    st.subheader(plain(first))
    left_out = [f"Left out: {left_out_text(check.sample.rows.left_out)}."] if check.sample.rows.left_out else []
    st.markdown(plain(" ".join([verdict(check), *more, *left_out])))
    side_by_side({"When it was chosen": policy.record, "On this table": performance_of(check)}, policy.settings.words)


def draw(view: CostsView) -> None:
    left, right = st.columns([3, 2], gap="large")
    with left:
        _test(view)
    with right:
        _save(view)
    if policies := view.analyses.shortlist:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.header("The shortlist", width="stretch")
            if st.button("Compare and adopt"):
                studies.go_to(view.study.name, "decision")
        for policy in policies:
            _policy(view, policy)
        draw_applying(view, policies)


def _test(view: CostsView) -> None:
    st.header("Does it hold on rows it has not seen?")
    hidden = view.analysis.count(view.settings.score, Role.TEST)
    if not hidden:
        st.info(
            "No rows were kept for a test, because they were too few or none was asked for. Check a saved "
            "policy on newer outcomes instead."
        )
        return
    look, looks = (view.listing.id, view.settings, view.point.rule), view.analyses.look_count
    if (tested := view.analyses.test_result(*look)) is None:
        st.markdown(
            f"{plain(counted(hidden, view.words.case.one, view.words.case.many))} took no part in any "
            "choice. Settle the "
            "costs first: tuning while you watch the test turns it into one more set of rows that was chosen on."
        )
        st.button(
            "Show the test result",
            type="primary",
            on_click=view.save,
            args=(partial(view.analyses.reveal_test_result, *look),),
        )
    else:
        st.markdown(plain(f"On the test rows: {verdict(tested)}"))
        side_by_side(
            {"Where it was chosen": performance_of(view.point), "On the test rows": performance_of(tested)}, view.words
        )
    if view.analyses.has_another_split(view.listing.id):
        st.warning(OTHER_SPLIT)
    st.caption(f"This study has had {counted(looks, 'look')} at test rows. Each new rule or set of costs is another.")


def _save(view: CostsView) -> None:
    st.header("Save it as a policy")

    def save(**record: str) -> None:
        view.analyses.save_policy(view.listing.id, view.point, **record)
        studies.choose(view.study.name, subject=policy_title(view.analyses.shortlist[-1].name))

    policy_form(view.analyses.shortlist, rule_text(view.point), save)


def _policy(view: CostsView, policy: Policy) -> None:
    settings = policy.settings
    with st.expander(
        f"**{plain(policy.name)}** · {plain(policy.who)}, {moment(policy.when)}",
        key=f"policy-{policy.id}",
        on_change="rerun",
    ) as fold:
        if not fold.open:
            return
        listing = view.analyses.listing(policy.analysis)
        scorer = view.analyses.open(policy.analysis).scorer(settings.score)
        costs = [f"{name.lower()} {cost}" for name, cost in stated_costs(settings).items()]
        lines = {
            "Finding": policy.record.finding,
            "Exactly": rule_in_full(scorer, policy.rule),
            "Score": f"{scorer.name}, from {listing.table}",
            "Costs": "; ".join(costs),
            "Why": policy.why or "(no reason given)",
        }
        st.markdown("  \n".join(f"**{name}:** {plain(text)}" for name, text in lines.items()))
        with st.container(horizontal=True):
            if not policy.rule.by_group and st.button("Put it back on the sliders", key=f"load-{policy.id}"):
                view.analyses.settings_store(policy.analysis).change(lambda _: settings)
                studies.go_to(view.study.name, "costs", analysis=listing.id)
            if st.button("See how each group fares", key=f"groups-{policy.id}"):
                studies.go_to(view.study.name, "fairness", subject=policy_title(policy.name))
            with st.popover("Remove"):
                if st.button("Remove it from the shortlist", key=f"remove-{policy.id}"):
                    with explained():
                        studies.contents(view.study.id).decision.remove_policy(policy.id)
                        st.rerun()
