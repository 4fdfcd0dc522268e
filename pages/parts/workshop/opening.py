"""Setting a workshop up."""

from typing import Any

import streamlit as st

from engine.costs import QUESTIONS
from engine.preferences import question_budget
from engine.study import PairWorkshop, Plan, checked_roles
from engine.text.cost_ratio import error_meanings
from pages.parts import demos, forms, studies
from pages.parts.display import explained
from pages.parts.forms import number_box
from pages.parts.participant import WHAT_IS_STORED
from pages.parts.workshop.view import WorkshopView

_USUAL_QUESTIONS, _MOST_QUESTIONS = 25, 200


def draw_nothing_to_ask() -> None:
    st.title("Where does a room agree, and where does it split?")
    st.markdown(
        "In a workshop, people scan a QR code and answer on their phones. It asks them a question from "
        "**Preferences**, or the either-or questions from **Costs**, so set one of those up first."
    )
    with st.container(horizontal=True):
        studies.page_buttons("preferences", "costs")
        demos.draw_buttons("workshop")


def draw(view: WorkshopView) -> None:
    st.markdown("Open this question to a room. People scan a QR code and answer on their phones, with no account.")
    with st.form(f"opening-{view.workshop.subject}", border=False, width=760), explained():
        if isinstance(view.workshop, PairWorkshop):
            comparison = view.contents.decision.comparison_of(view.workshop.subject)
            plan = Plan(
                question_budget(view.workshop.space, _USUAL_QUESTIONS), comparison.explanation if comparison else ""
            )
        else:
            analyses, subject = view.contents.analyses, view.workshop.subject
            introduction = error_meanings(analyses.settings_store(subject).settings.words)
            plan = Plan(QUESTIONS, introduction, prevalence=analyses.open(subject).sample().prevalence)
        fields = _fields(view, plan)
        if forms.submit("Open it to the room", in_form=True, type="primary"):
            view.workshop.open(Plan(**vars(plan) | _checked(fields)))
            st.rerun()


@st.dialog("The workshop's settings", on_dismiss="rerun")
def change_settings(view: WorkshopView) -> None:
    with st.form("workshop-settings", border=False), explained():
        fields = _fields(view, view.workshop.plan)
        if forms.submit("Save", in_form=True, type="primary"):
            view.workshop.change(**_checked(fields))
            st.rerun()


def _fields(view: WorkshopView, plan: Plan) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "introduction": st.text_area(
            "Your introduction",
            plan.introduction,
            height=90,
            max_chars=2000,
            placeholder="What is being decided, and why you ask",
        ),
        "roles": st.text_input(
            "Roles to choose from, if you want results by role", ", ".join(plan.roles), placeholder="Clinician, Patient"
        ),
    }
    if isinstance(view.workshop, PairWorkshop):
        most = question_budget(view.workshop.space, _MOST_QUESTIONS)
        fields["questions"] = number_box(
            "Questions for each person",
            plan.questions,
            key=f"questions-{view.workshop.subject}-{plan.questions}",
            low=1,
            high=most,
            whole=True,
            required=True,
            width=240,
        )
    fields["shows_own_result"] = st.checkbox("Show each person their own result at the end", plan.shows_own_result)
    st.caption(f"Participants also read: “{WHAT_IS_STORED}”")
    return fields


def _checked(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"introduction": fields["introduction"].strip(), "roles": checked_roles(fields["roles"])}
