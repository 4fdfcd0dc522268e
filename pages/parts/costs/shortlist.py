"""Test, save, apply: the last steps for a rule."""

import streamlit as st

from engine._wording import counted, moment
from engine.policies._adopted import OTHER_SPLIT
from engine.policies._advice import judge
from engine.policies._advice_tables import stated_costs
from engine.policies._findings import rule_text, verdict
from engine.policies._policy import Policy, Record, rule_in_full
from engine.policies._recipe import Role
from pages.parts import studies
from pages.parts.costs import applying
from pages.parts.costs.counts import side_by_side
from pages.parts.costs.view import View
from pages.parts.fairness.subjects import policy_title
from pages.parts.policy_form import policy_form
from pages.parts.text import explained, plain


def draw(view: View) -> None:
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
        applying.draw(view, policies)


def _test(view: View) -> None:
    st.header("Does it hold on rows it has not seen?")
    hidden = view.analysis.role_counts.get(Role.TEST)
    if not hidden:
        st.info(
            "No rows were kept for a test, because they were too few or none was asked for. Check a saved "
            "policy on newer outcomes instead."
        )
        return
    tested = judge(view.analysis.sample(view.terms.score, Role.TEST), view.terms, view.advice.rule)
    look, looks = view.analyses.look_at(view.listing.id, tested), view.analyses.look_count
    if look is None:
        st.markdown(
            f"{plain(counted(hidden, view.words.case.one, view.words.case.many))} took no part in any "
            "choice. Settle the "
            "costs first: tuning while you watch the test turns it into one more set of rows that was chosen on."
        )
        st.button(
            "Show the test result", type="primary", on_click=view.analyses.count_look, args=(view.listing.id, tested)
        )
    else:
        st.markdown(plain(f"On the test rows: {verdict(tested)}"))
        side_by_side({"Where it was chosen": Record.of(view.advice), "On the test rows": look.record}, view.words)
    if view.analyses.has_another_split(view.listing.id):
        st.warning(OTHER_SPLIT)
    st.caption(f"This study has had {counted(looks, 'look')} at test rows. Each new rule or set of costs is another.")


def _save(view: View) -> None:
    st.header("Save it as a policy")

    def save(**record: str) -> None:
        view.analyses.save_policy(view.listing.id, view.advice, **record)
        studies.choose(view.study.name, subject=policy_title(view.analyses.shortlist[-1].name))

    policy_form(view.analyses, rule_text(view.advice), save)


def _policy(view: View, policy: Policy) -> None:
    terms = policy.terms
    with st.expander(
        f"**{plain(policy.name)}** · {plain(policy.who)}, {moment(policy.when)}",
        key=f"policy-{policy.id}",
        on_change="rerun",
    ) as fold:
        if not fold.open:
            return
        listing = view.analyses.listing(policy.analysis)
        scorer = view.analyses.open(policy.analysis).scorer(terms.score)
        costs = [f"{name.lower()} {cost}" for name, cost in stated_costs(terms).items()]
        lines = {
            "Finding": policy.record.finding,
            "Exactly": rule_in_full(scorer, policy.rule),
            "Score": f"{scorer.name}, from {listing.table}",
            "Costs": "; ".join(costs),
            "Why": policy.why or "(no reason given)",
        }
        st.markdown("  \n".join(f"**{name}:** {plain(text)}" for name, text in lines.items()))
        with st.container(horizontal=True):
            if st.button("Put it back on the sliders", key=f"load-{policy.id}"):
                view.analyses.desk(policy.analysis).change(lambda _: terms)
                studies.go_to(view.study.name, "costs", analysis=listing.id)
            if st.button("See how each group fares", key=f"groups-{policy.id}"):
                studies.go_to(view.study.name, "fairness", subject=policy_title(policy.name))
            with st.popover("Remove"):
                if st.button("Remove it from the shortlist", key=f"remove-{policy.id}"):
                    with explained():
                        studies.contents(view.study.id).decision.remove_policy(policy.id)
                        st.rerun()
