"""Adopting a policy, and the record of it."""

import streamlit as st

from engine._wording import counted, day, quoted
from engine.policies._adopted import Adoption
from engine.policies._grounds import out_of_date
from engine.study._catalogue import StudyRow
from pages.parts import forms, reporting, studies
from pages.parts.charts import show_table
from pages.parts.choices import kept
from pages.parts.text import bullets, explained, plain, plain_lines


def draw_form(study: StudyRow) -> None:
    contents = studies.contents(study.id)
    decision, by_name = contents.decision, {policy.name: policy for policy in contents.analyses.shortlist}
    ranked = list(decision.places()[0])
    names, number = list(dict.fromkeys([*ranked, *by_name])), len(decision.adoptions)
    st.header("Adopt one")
    with st.container(width=760), explained():
        left, right = st.columns([3, 2])
        name = left.selectbox(
            "Policy", names, 0 if ranked or len(names) == 1 else None, **kept(f"adopted-{number}-{sorted(names)}")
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
    st.subheader(plain(f"{quoted(policy.name)} is adopted. {adoption.finding}"))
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
                filter(None, dict.fromkeys([adoption.beside, adoption.support, adoption.looks, *adoption.cautions]))
            )
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            reporting.report_button(study, with_names=False)
            with st.popover("Withdraw", type="tertiary"):
                st.button(
                    "Withdraw the decision", on_click=decision.withdraw, help="The report still lists it, as withdrawn."
                )
    with right:
        show_table(adoption.table, alt="What the policy does per 1,000")
        st.caption(plain(adoption.note))
