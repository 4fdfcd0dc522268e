"""The shortlist: saving a policy to it, comparing its policies, adopting one, and downloading the report."""

import time
from collections.abc import Callable, Sequence
from datetime import date, timedelta

import streamlit as st

from engine.analyses.policy import Adoption, Effect, MatrixAdoption, MatrixPolicy, Policy, PolicyComparison, Rejection
from engine.analyses.thresholds import OperatingPoint, choose_operating_point
from engine.errors import InputError
from engine.fairness import PARITY_GAP
from engine.figures import comparison_chart, effects_chart
from engine.report import Report, as_workbook, compile_report
from engine.storage import StudyRow
from engine.study import Analyses, StudyStore, UnsavedRule, adopted_policy
from engine.text.costs import MOST_NAMED, group_cuts, rule_text
from engine.text.decision import (
    USES_THE_GROUP,
    adoption_cautions,
    adoption_note,
    adoption_table,
    comparison_basis,
    comparison_finding,
    comparison_table,
    conditions_text,
    effect_figures,
    left_out_policies,
    looks_text,
    out_of_date,
    support_text,
)
from engine.wording import counted, day, listed, named, quoted, shortened, unused_name
from pages.parts import forms, layout, matrix_policies, studies
from pages.parts.display import (
    bullets,
    chart,
    document_downloads,
    download,
    explained,
    file_name,
    key_figures,
    plain,
    plain_lines,
    show_table,
)
from pages.parts.forms import kept
from pages.parts.layout import View, draw_finding

_SAVING_SECONDS = 0.7
_ON_CONDITIONS, _REJECT = "Adopt on conditions", "Reject"
_VERDICTS = ("Adopt", _ON_CONDITIONS, _REJECT)


def draw_beginning() -> None:
    st.markdown(
        "A policy is a score and a threshold. Validate a score, and set its threshold on **Costs**. Here you set "
        "policies side by side, let a room compare them, and adopt one or reject the score."
    )
    with st.container(horizontal=True):
        studies.page_buttons("validation", "costs")
        layout.draw_finished_button()


def _latest_rule(analyses: Analyses) -> tuple[str, OperatingPoint]:
    latest = (analyses.set_ups or analyses.listings)[-1].id
    settings = analyses.settings_store(latest).settings
    return latest, choose_operating_point(analyses.open(latest).sample(settings.score), settings)


def draw_choice(study: StudyRow) -> None:
    contents = studies.contents(study.id)
    if policy_comparison := contents.decision.policy_comparison:
        draw_comparing(study, policy_comparison)
    elif contents.analyses.listings:
        point = _latest_rule(contents.analyses)[1]
        practice = Effect.of_practice(point)
        draw_finding(
            f"{rule_text(point)}.",
            effect_figures(
                Effect.of(point, None, PARITY_GAP),
                point.settings.words,
                ("Current practice", practice) if practice else None,
            ),
        )
        st.markdown("This is the threshold now in use. To compare several, save each as a policy on **Costs**.")
    matrix_policies.draw_shortlisted(study)
    draw_form(study)


def draw_comparing(study: StudyRow, policy_comparison: PolicyComparison) -> None:
    decision = studies.contents(study.id).decision
    ranks, people = decision.places()
    st.subheader(plain(comparison_finding(policy_comparison)))
    by_name = {
        policy.name: effect
        for policy, effect in zip(policy_comparison.policies, policy_comparison.effects, strict=True)
    }
    if leader := next((name for name in ranks if name in by_name), next(iter(by_name)) if len(by_name) == 1 else None):
        key_figures(effect_figures(by_name[leader], policy_comparison.words))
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
    left, right = st.columns([3, 2], gap="large") if len(by_name) > 1 else (st.container(), None)
    with left:
        st.markdown(f"**Per 1,000 {plain(policy_comparison.words.case.many)}**")
        show_table(table, alt="The shortlist, per 1,000")
    if right:
        with right:
            chart(
                comparison_chart(policy_comparison), key="line-up", alt="Misses against false alarms, for each policy"
            )
    with st.expander("Method"):
        st.markdown(plain(comparison_basis(policy_comparison)))
        if left_out_policies(policy_comparison):
            st.markdown(f"Left out of the comparison:\n{bullets(left_out_policies(policy_comparison))}")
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
    decision, number = contents.decision, contents.decision.count
    st.header("The verdict")
    with st.container(width=760), explained():
        verdict = st.radio(
            "Verdict",
            _VERDICTS if contents.analyses.listings else _VERDICTS[:2],
            horizontal=True,
            label_visibility="collapsed",
            **kept(f"verdict-{number}"),
        )
        left, right = st.columns([3, 2])
        with left:
            subject = _ask_score(contents) if verdict == _REJECT else _ask_policy(contents)
        who = right.text_input("Who decides?", placeholder="A person, or a committee", **kept(f"adopter-{number}"))
        why = st.text_area("Why?", height=90, max_chars=1200, **kept(f"adoption-why-{number}"))
        conditions, review = "", None
        if verdict == _ON_CONDITIONS:
            left, right = st.columns([3, 2])
            conditions = left.text_area("On what conditions?", height=90, max_chars=800, **kept(f"conditions-{number}"))
            review = right.date_input("Review it by", None, date.today() + timedelta(1), **kept(f"review-{number}"))
        if isinstance(subject, Policy | UnsavedRule):
            st.caption(
                "Adopting shows its figures on the test rows, and counts as a look at them. This study has had "
                f"{counted(contents.analyses.look_count, 'look')}."
            )
        if not forms.submit(
            "Reject the score" if verdict == _REJECT else "Adopt the policy", type="primary", key=f"decide-{number}"
        ):
            return
        if subject is None:
            raise InputError("Choose the policy to adopt.")
        if verdict == _ON_CONDITIONS and not conditions.strip():
            raise InputError("Give the conditions, or choose Adopt.")
        if isinstance(subject, tuple):
            decision.reject(*subject, who=who, why=why, key=str(number))
        else:
            decision.adopt(subject, who=who, why=why, conditions=conditions, review=review, key=str(number))
        studies.choose(study.name, scroll_to_top=True, shortlist=False, subject=None)
        st.rerun()


def _ask_policy(contents: StudyStore) -> Policy | UnsavedRule | MatrixPolicy | None:
    """Offer the shortlist, and the rule in use if that is not on it."""
    analyses, ranked = contents.analyses, list(contents.decision.places()[0])
    offered: dict[str, Policy | UnsavedRule | MatrixPolicy] = {policy.name: policy for policy in analyses.shortlist}
    for matrix in contents.matrix_policies.all():
        offered[unused_name(matrix.name, offered)] = matrix
    in_use = UnsavedRule(*_latest_rule(analyses)) if analyses.listings else None
    if in_use and not any(in_use.is_saved_as(policy) for policy in analyses.shortlist):
        offered[unused_name(f"In use: {rule_text(in_use.point)}", offered)] = in_use
    names = list(dict.fromkeys([*ranked, *offered]))
    first = 0 if ranked or len(analyses.shortlist) <= 1 else None
    name = st.selectbox("Policy", names, first, **kept(f"adopted-{contents.decision.count}-{ranked}-{names}"))
    return None if name is None else offered[name]


def _ask_score(contents: StudyStore) -> tuple[str, str]:
    analyses, (latest, point) = contents.analyses, _latest_rule(contents.analyses)
    listings = analyses.set_ups or analyses.listings
    scores = {
        name + (f", in {listing.name}" if len(listings) > 1 else ""): (listing.id, name)
        for listing in listings
        for name in listing.config.score_names
    }
    first = list(scores.values()).index((latest, point.sample.scorer.name))
    return scores[st.selectbox("Score", list(scores), first, **kept(f"rejected-{list(scores)}"))]


def draw_adopted(study: StudyRow, adoption: Adoption) -> None:
    decision, policy = studies.contents(study.id).decision, adoption.policy
    words, effect = policy.settings.words, adoption.tested or adoption.chosen
    practice = ("Current practice", adoption.practice) if adoption.practice else None
    changed = decision.changes_since_adoption(adoption)
    stale = (
        [f"{out_of_date(changed)} The decision and its figures stay as they were, until you adopt afresh."]
        if changed
        else []
    )
    title = f"Adopted{' on conditions' if adoption.conditions else ''}. {adoption.rule}."
    draw_finding(
        title, effect_figures(effect, words, practice), [*stale, *([USES_THE_GROUP] if policy.rule.by_group else [])]
    )
    left, right = st.columns([3, 2], gap="large")
    with left:
        effects = {"This policy": effect} | (dict([practice]) if practice else {})
        chart(effects_chart(effects, words), key="effects", alt="Misses and false alarms per 1,000")
        rows = "test rows" if adoption.tested else "rows that chose it, so optimistic"
        st.caption(f"On {effect.counts.rows:,} {rows}.")
    with right:
        if action := studies.contents(study.id).analyses.action_after_a_flag(policy.analysis):
            st.markdown(f"**A flag leads to:** {plain(action)}")
        if policy.rule.by_group and len(policy.rule.by_group.groups) > MOST_NAMED:
            scorer = studies.contents(study.id).analyses.open(policy.analysis).scorer(policy.settings.score)
            st.markdown(bullets(group_cuts(scorer, policy.rule)))
        _draw_signature(adoption, plain(conditions_text(adoption)))
    _draw_next(study)
    notes = dict.fromkeys([adoption.beside, support_text(adoption), looks_text(adoption), *adoption_cautions(adoption)])
    with st.expander(f"Record and caveats ({len(adoption_cautions(adoption))})"):
        st.markdown(f"**{plain(policy.name)}.** {plain(adoption.score)}\n{bullets(filter(None, notes))}")
        show_table(adoption_table(adoption), alt="What the policy does per 1,000")
        st.caption(plain(adoption_note(adoption)))


def draw_adopted_matrix(study: StudyRow, adoption: MatrixAdoption) -> None:
    st.header(plain(f"{quoted(adoption.policy_name)} is adopted{' on conditions' if adoption.conditions else ''}"))
    matrix_policies.draw_policy(study, studies.contents(study.id).matrix_policies.get(adoption.policy))
    _draw_signature(adoption, plain(conditions_text(adoption)))
    _draw_next(study)


def _draw_signature(verdict: Adoption | MatrixAdoption | Rejection, conditions: str = "") -> None:
    lines = {
        "Who": plain(f"{verdict.who}, on {day(verdict.when)}"),
        "Why": plain_lines(verdict.why),
        "Conditions": conditions,
    }
    st.markdown("  \n".join(f"**{name}:** {text}" for name, text in lines.items() if text))


def draw_rejected(study: StudyRow, rejection: Rejection) -> None:
    st.subheader(plain(f"{quoted(rejection.score)} is rejected."))
    _draw_signature(rejection)
    _draw_next(study)


def _draw_next(study: StudyRow) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        report_buttons(study)
        if policy := adopted_policy(studies.contents(study.id)):
            download("The rule (text)", file_name(policy.name, ".txt"), lambda: policy.rule)
        with st.popover("Withdraw", type="tertiary"):
            withdraw = studies.contents(study.id).decision.withdraw
            st.button(
                "Withdraw the decision",
                on_click=View(study).save,
                args=(withdraw,),
                help="The report still lists it, as withdrawn.",
            )


def policy_form(saved: Sequence[Policy | MatrixPolicy], suggestion: str, save: Callable[..., object]) -> None:
    """Draw the form that saves a policy. `save` takes name, who and why."""
    taken = [policy.name for policy in saved]
    suggestion = unused_name(shortened(suggestion, 100), taken)
    with explained():
        name = st.text_input("Name", suggestion, **kept(f"policy-name-{suggestion}"))
        who = st.text_input("Who chose it?", **kept("policy-who"))
        why = st.text_area("Why? (optional)", **kept(f"policy-why-{len(taken)}"), height=90, max_chars=2000)
        if forms.submit("Save to the shortlist", type="primary"):
            save(name=name, who=who, why=why.strip())
            st.toast("Saved to the shortlist.")
            st.rerun()


def _report(study: StudyRow, with_names: bool, analysis_id: str | None) -> Callable[[], Report]:
    contents = studies.contents(study.id)

    def compiled() -> Report:
        time.sleep(_SAVING_SECONDS)  # the click also leaves a box, which a rerun is saving meanwhile
        return compile_report(study.name, contents, with_names=with_names, analysis_id=analysis_id)

    return compiled


def report_buttons(study: StudyRow, *, with_names: bool = False, analysis_id: str | None = None) -> None:
    document_downloads("report", study.name, _report(study, with_names, analysis_id))


def workbook_button(study: StudyRow, *, with_names: bool, analysis_id: str | None) -> None:
    report = _report(study, with_names, analysis_id)
    download("Its tables (Excel)", file_name(study.name, ".xlsx"), lambda: as_workbook(report()))
