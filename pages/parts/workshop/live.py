"""A running workshop: its controls, and tabs that refresh themselves."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from engine.storage import is_simulated
from engine.study import PairWorkshop, Plan
from engine.wording import counted
from pages.parts import studies
from pages.parts.display import explained
from pages.parts.layout import draw_open_tab
from pages.parts.workshop import costs, opening, people, preferences
from pages.parts.workshop.view import WorkshopView

_ARRIVALS_SECONDS, _RESULTS_SECONDS = 3, 6
_STATES = {"open": "Open for answers", "paused": "Paused", "finished": "Finished"}

Tabs = dict[str, Callable[[WorkshopView], None]]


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
            tabs = {"Who is here?": _refreshing(people.draw_arrivals, plan), **tabs, "Who thinks what?": people.draw}
        draw_open_tab(tabs, view, key="aspect", first=first)


def _results(view: WorkshopView, plan: Plan) -> Tabs:
    tabs: Tabs = {"What is a miss worth?": costs.draw_worth, "Does it change who is flagged?": costs.draw_stakes}
    by_role, moved = costs.draw_roles, costs.draw_moves
    if isinstance(view.workshop, PairWorkshop):
        tabs = {
            studies.ROOM_RESULT: preferences.draw_ranking,
            "By what rules?": preferences.draw_rules,
            "Where does it split?": preferences.draw_splits,
            "Are there camps?": preferences.draw_camps,
        }
        by_role, moved = preferences.draw_roles, preferences.draw_moves
    return (
        tabs
        | ({"Do roles differ?": by_role} if plan.roles else {})
        | ({"What moved?": moved} if plan.round > 1 else {})
    )


def _refreshing(
    draw: Callable[[WorkshopView], None], shown: Plan, seconds: int = _ARRIVALS_SECONDS
) -> Callable[[WorkshopView], None]:
    def refresh(view: WorkshopView) -> None:
        with explained():
            if view.workshop.is_deleted or view.workshop.plan != shown:  # in another window
                st.rerun()
            draw(view)

    return st.fragment(refresh, run_every=seconds)


def _controls(view: WorkshopView, plan: Plan) -> None:
    def control(label: str, **fields: object) -> None:
        st.button(label, on_click=view.change, kwargs=fields)

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        simulated = sum(is_simulated(each.person.name) for each in view.workshop.attendees() if each.is_counted)
        note = f" · {counted(simulated, 'simulated person', 'simulated people')}" if simulated else ""
        st.markdown(f"Round {plan.round} · **{_STATES[plan.phase]}**{note}", width="stretch")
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
            "Change the settings": opening.change_settings,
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
