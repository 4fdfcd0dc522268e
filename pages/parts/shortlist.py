"""The shortlist: saving a policy to it, comparing its policies, adopting one, and downloading the report."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from engine.analyses.policy import Adoption, PolicyComparison
from engine.analyses.thresholds import choose_operating_point
from engine.figures import comparison_chart
from engine.report import as_html, as_workbook, compile_report
from engine.storage import StudyRow
from engine.study import Analyses
from engine.text.costs import headline, rule_text
from engine.text.decision import (
    adoption_cautions,
    adoption_finding,
    adoption_note,
    adoption_table,
    comparison_basis,
    comparison_finding,
    comparison_table,
    left_out_policies,
    looks_text,
    out_of_date,
    support_text,
)
from engine.wording import counted, day, listed, named, quoted, shortened, unused_name
from pages.parts import forms, layout, studies
from pages.parts.display import bullets, chart, download, explained, file_name, plain, plain_lines, show_table
from pages.parts.forms import kept


def draw_beginning(study: StudyRow | None) -> None:
    st.markdown(
        "A policy is a score and a threshold. Save some on **Costs**, or from a search on **Fairness**. Here you set "
        "them side by side, let a room compare them, and adopt one."
    )
    with st.container(horizontal=True):
        studies.page_buttons("costs", "fairness")
        if not (set_ups := studies.contents(study.id).analyses.set_ups if study else []):
            layout.draw_finished_button()
    if study and set_ups:
        analyses, latest = studies.contents(study.id).analyses, set_ups[-1].id
        settings = analyses.settings_store(latest).settings
        point = choose_operating_point(analyses.open(latest).sample(settings.score), settings)
        st.header("Or begin with the rule on the sliders")
        with st.container(width=760):
            st.markdown(plain(headline(point)))
            policy_form(analyses, rule_text(point), partial(analyses.save_policy, latest, point))


def draw_comparing(study: StudyRow, policy_comparison: PolicyComparison) -> None:
    decision = studies.contents(study.id).decision
    st.subheader(plain(comparison_finding(policy_comparison)))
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
        if len(policy_comparison.contenders) > 1:
            _buttons(study, has_result=bool(ranks))
    if decision.comparison:
        draw_out_of_date(study, decision.comparison.elicitation)
    table = comparison_table(policy_comparison).rename(columns=lambda name: name.replace(" per 1,000", ""))
    if ranks:
        table["Ranked"] = [ranks.get(policy.name) for policy in policy_comparison.policies]
    st.markdown(f"**Per 1,000 {plain(policy_comparison.words.case.many)}**")
    show_table(table, alt="The shortlist, per 1,000")
    left, right = st.columns([1, 1] if len(policy_comparison.policies) > 1 else [9, 1], gap="large")
    with left:
        if left_out_policies(policy_comparison):
            st.markdown(f"Left out of the comparison:\n{bullets(left_out_policies(policy_comparison))}")
        st.caption(plain(comparison_basis(policy_comparison)))
    if len(policy_comparison.policies) > 1:
        with right:
            chart(
                comparison_chart(policy_comparison), key="line-up", alt="Misses against false alarms, for each policy"
            )
    stale: dict[str, list[str]] = {}
    for policy in policy_comparison.policies:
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
    """Warn if a comparison of policies is out of date. Nothing for one that is not about policies."""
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


def draw_form(study: StudyRow) -> None:
    contents = studies.contents(study.id)
    decision, by_name = contents.decision, {policy.name: policy for policy in contents.analyses.shortlist}
    ranked = list(decision.places()[0])
    names, number = list(dict.fromkeys([*ranked, *by_name])), len(decision.adoptions)
    st.header("Adopt one")
    with st.container(width=760), explained():
        left, right = st.columns([3, 2])
        name = left.selectbox(
            "Policy", names, 0 if ranked or len(names) == 1 else None, **kept(f"adopted-{number}-{ranked}-{names}")
        )
        who = right.text_input("Who decides?", placeholder="A person, or a committee", **kept(f"adopter-{number}"))
        why = st.text_area("Why?", height=90, max_chars=1200, **kept(f"adoption-why-{number}"))
        st.caption(
            "Adopting shows its figures on the test rows, and counts as a look at them. This study has had "
            f"{counted(contents.analyses.look_count, 'look')}."
        )
        if not forms.submit("Adopt it", type="primary"):
            return
        if name is None:
            st.error("Choose the policy to adopt.")
            return
        decision.adopt(by_name[name], who=who, why=why, key=f"{number} {by_name[name].id}")
        studies.choose(study.name, scroll_to_top=True, shortlist=False)
        st.rerun()


def draw_adopted(study: StudyRow, adoption: Adoption) -> None:
    decision, policy = studies.contents(study.id).decision, adoption.policy
    st.subheader(plain(f"{quoted(policy.name)} is adopted. {adoption_finding(adoption)}"))
    if changed := decision.changes_since_adoption(adoption):
        st.warning(
            plain(
                f"{out_of_date(changed)} The decision and its figures stay as they were. To renew them, shortlist and "
                "adopt afresh."
            )
        )
    left, right = st.columns(2, gap="large")
    with left:
        lines = {
            "The rule": plain(f"{adoption.rule}. {adoption.score}"),
            "Who": plain(f"{adoption.who}, on {day(adoption.when)}"),
            "Why": plain_lines(adoption.why),
        }
        st.markdown("  \n".join(f"**{name}:** {text}" for name, text in lines.items()))
        st.markdown(
            bullets(
                filter(
                    None,
                    dict.fromkeys(
                        [adoption.beside, support_text(adoption), looks_text(adoption), *adoption_cautions(adoption)]
                    ),
                )
            )
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            report_button(study, with_names=False)
            with st.popover("Withdraw", type="tertiary"):
                st.button(
                    "Withdraw the decision", on_click=decision.withdraw, help="The report still lists it, as withdrawn."
                )
    with right:
        show_table(adoption_table(adoption), alt="What the policy does per 1,000")
        st.caption(plain(adoption_note(adoption)))


def policy_form(analyses: Analyses, suggestion: str, save: Callable[..., object]) -> None:
    """Draw the form that saves a policy. `save` takes name, who and why."""
    taken = [policy.name for policy in analyses.shortlist]
    suggestion = unused_name(shortened(suggestion, 100), taken)
    with explained():
        name = st.text_input("Name", suggestion, **kept(f"policy-name-{suggestion}"))
        who = st.text_input("Who chose it?", **kept("policy-who"))
        why = st.text_area("Why? (optional)", **kept(f"policy-why-{len(taken)}"), height=90, max_chars=2000)
        if forms.submit("Save to the shortlist", type="primary"):
            save(name=name, who=who, why=why.strip())
            st.toast("Saved to the shortlist.")
            st.rerun()


def report_button(study: StudyRow, *, with_names: bool) -> None:
    report = partial(compile_report, study.name, studies.contents(study.id), with_names=with_names)
    download("Download the report", file_name(study.name, ".html"), lambda: as_html(report()), is_main=True)


def workbook_button(study: StudyRow, *, with_names: bool) -> None:
    report = partial(compile_report, study.name, studies.contents(study.id), with_names=with_names)
    download("Its tables (Excel)", file_name(study.name, ".xlsx"), lambda: as_workbook(report()))
