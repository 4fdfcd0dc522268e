"""Opening a workshop, and the facilitator's controls while it runs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from engine.costs import EitherOr
from engine.preferences import question_budget
from engine.storage import is_simulated
from engine.study import PairWorkshop, Plan, checked_roles
from engine.text.cost_ratio import error_meanings
from engine.text.survey import Sentences
from engine.wording import counted
from pages.parts import forms, layout, studies
from pages.parts.display import explained, plain
from pages.parts.forms import number_box
from pages.parts.layout import draw_open_tab
from pages.parts.workshop import people, results
from pages.parts.workshop.survey import change_survey, design_for
from pages.parts.workshop.view import WorkshopView

_USUAL_QUESTIONS, _MOST_QUESTIONS = 25, 200
_ARRIVALS_SECONDS, _RESULTS_SECONDS = 3, 6
_STATES = {"open": "Open for answers", "paused": "Paused", "finished": "Finished"}
Tabs = dict[str, Callable[[WorkshopView], None]]


def draw_nothing_to_ask() -> None:
    layout.draw_title("Workshop")
    st.markdown(
        "In a workshop, people scan a QR code and answer on their phones. It asks them a question from "
        "**Preferences**, or the either-or questions from **Costs**, so set one of those up first."
    )
    with st.container(horizontal=True):
        studies.page_buttons("preferences", "costs")
        layout.draw_buttons("workshop")


def draw_opening(view: WorkshopView) -> None:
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
            plan = Plan(EitherOr.QUESTIONS, introduction, prevalence=analyses.open(subject).sample().prevalence)
        fields = _fields(view, plan)
        if forms.submit("Open it to the room", in_form=True, type="primary"):
            view.workshop.open(Plan(**vars(plan) | _checked(fields)))
            studies.choose(view.study.name, aspect=studies.ROOM_PEOPLE)  # where its QR code is
            st.rerun()


@st.dialog("The workshop's settings", on_dismiss="rerun")
def change_settings(view: WorkshopView) -> None:
    with st.form("workshop-settings", border=False), explained():
        fields = _fields(view, view.workshop.plan)
        if forms.submit("Save", in_form=True, type="primary"):
            plan = replace(view.workshop.plan, **_checked(fields))
            design = design_for(view, plan, is_fixed=bool(plan.survey.design))
            view.workshop.change(**_checked(fields), survey=replace(plan.survey, design=design))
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
    st.caption(f"Participants also read: “{plain(Sentences(plan.survey.wording)('stored'))}”")
    return fields


def _checked(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {"introduction": fields["introduction"].strip(), "roles": checked_roles(fields["roles"])}


def draw(view: WorkshopView) -> None:
    plan = view.workshop.plan
    with st.container(key="projector" if view.is_projected else "console"):
        _controls(view, plan)
        if view.is_projected and not plan.is_revealed:
            _refreshing(people.draw_projected, plan)(view)
            return
        tabs = {name: _refreshing(draw, plan, _RESULTS_SECONDS) for name, draw in _results(view, plan).items()}
        # A workshop that was over on arrival opens on its result. The choice then stays, so that the tabs do not jump.
        is_over = st.session_state.setdefault(f"was-over-{view.workshop.subject}", plan.phase == "finished")
        first = next(iter(tabs)) if is_over else None
        if not view.is_projected:
            parts: Tabs = {"Arrivals": _refreshing(people.draw_arrivals, plan), "Each person's answers": people.draw}
            tabs = {studies.ROOM_PEOPLE: partial(layout.draw_part, parts, key="people"), **tabs}
        draw_open_tab(tabs, view, key="aspect", first=first)


def _results(view: WorkshopView, plan: Plan) -> Tabs:
    if isinstance(view.workshop, PairWorkshop):
        parts: Tabs = {"Attributes and options": results.draw_splits, "Segments": results.draw_segments}
        parts |= {"Roles": results.draw_roles} if plan.roles else {}
        tabs: Tabs = {
            studies.ROOM_RESULT: results.draw_ranking,
            "Rules": results.draw_rules,
            "Disagreement": partial(layout.draw_part, parts, key="disagreement"),
        }
        return tabs | ({"Rounds": results.draw_moves} if plan.round > 1 else {})
    tabs = {"Cost ratio": results.draw_worth, "Impact": results.draw_stakes}
    tabs |= {"Roles": results.draw_ratio_roles} if plan.roles else {}
    return tabs | ({"Rounds": results.draw_ratio_moves} if plan.round > 1 else {})


def _refreshing(
    draw: Callable[[WorkshopView], None], shown: Plan, seconds: int = _ARRIVALS_SECONDS
) -> Callable[[WorkshopView], None]:
    def refresh(view: WorkshopView) -> None:
        with explained():
            if view.workshop.is_deleted or view.workshop.plan != shown:  # in another window
                st.rerun()
            with view.sparing_the_phones():
                draw(view)

    return st.fragment(refresh, run_every=seconds)


def _controls(view: WorkshopView, plan: Plan) -> None:
    def control(label: str, **fields: object) -> None:
        st.button(label, on_click=view.change, kwargs=fields)

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        simulated = sum(is_simulated(each.person.name) for each in view.workshop.attendees() if each.is_counted)
        note = f" · {counted(simulated, 'simulated person', 'simulated people')}" if simulated else ""
        state = "Past its last day" if plan.survey.is_past_its_date else _STATES[plan.phase]
        st.markdown(f"Round {plan.round} · **{state}**{note}", width="stretch")
        if plan.phase == "open":
            control("Pause", phase="paused")
        else:
            control("Resume", phase="open")
        if plan.phase != "finished":
            control("Finish", phase="finished")
        if plan.is_revealed:
            control("Hide the results", is_revealed=False)
        else:
            control("Reveal the results", is_revealed=True)
        if view.is_projected:
            with st.popover("Leave", type="tertiary"):
                st.button("Leave, and show names", on_click=st.query_params.update, args=({"projector": "off"},))
            return
        st.button("Projector", on_click=st.query_params.update, args=({"projector": "on"},), type="primary")
        _more(view, plan)


def _more(view: WorkshopView, plan: Plan) -> None:
    with st.popover("More", key="more", on_change="rerun"):
        actions: dict[str, Callable[[WorkshopView], None]] = {
            f"Start round {plan.round + 1}": partial(_next_round, number=plan.round + 1),
            "Change the settings": change_settings,
            "Change the survey": change_survey,
            "Replace or close the link": _change_link,
        }
        for label in actions:
            st.button(
                label, on_click=st.session_state.update, args=({"more": False, "chosen": label},), width="stretch"
            )
    if action := actions.get(st.session_state.pop("chosen", "")):
        action(view)


@st.dialog("Start another round?", on_dismiss="rerun")
def _next_round(view: WorkshopView, *, number: int) -> None:
    st.markdown(
        "Everyone answers afresh, and you see what moved. This round's answers are kept, but nobody can add to them."
    )
    with explained():
        if st.button("Start it", type="primary", key=f"start-round-{number}"):
            view.workshop.start_round(number)
            st.rerun()


@st.dialog("Replace or close the link?", on_dismiss="rerun")
def _change_link(view: WorkshopView) -> None:
    st.markdown("Either way, the present link stops working. People who scan a new one carry on where they were.")
    with st.container(horizontal=True), explained():
        for label, action in (("Replace it", view.workshop.replace_link), ("Close it", view.workshop.close_link)):
            if st.button(label):
                action()
                st.rerun()
