"""Record outcomes: now or later, in any order. Also losses, corrections and control rows."""

from collections.abc import Iterable

import streamlit as st

from engine.errors import InputError
from engine.rounding import rounded
from engine.tables import check_units, with_units
from engine.text.trial import outcome_text
from engine.trials import Case, controls_added, corrected, lost, recorded, warnings_for
from engine.wording import counted
from pages.parts import forms
from pages.parts.display import explained, plain
from pages.parts.forms import number_box
from pages.parts.tables.step import table_step
from pages.parts.trial.view import TrialView, is_confirmed


def draw(view: TrialView) -> None:
    cases = view.state.cases
    if awaited := sorted((case for case in cases if not case.is_complete), key=lambda case: case.is_lost):
        if case := _ask_case(view, f"Which case? {len(awaited):,} with an outcome to come", awaited, "awaited"):
            _record(view, case)
    else:
        st.info("No outcome is awaited.")
    if confirmed := [case for case in reversed(cases) if case.is_confirmed]:
        with st.expander("Correct a typing mistake"):
            if case := _ask_case(view, "Case to correct", confirmed, "mistaken"):
                _correct(view, case)
    if view.protocol.shift.change == "drift":
        with explained():
            _controls(view)


def _ask_case(view: TrialView, label: str, cases: list[Case], key: str) -> Case | None:
    """Ask which case is meant.

    No case is chosen for the user, so that values can never land on one that they did not pick.
    """
    titles = {
        case.number: f"{view.title_of(case)}: {view.protocol.actions.text(case.action)}"
        + (" (lost)" if case.is_lost else "")
        for case in cases
    }
    key = f"{key}-{view.listing.id}"
    if st.session_state.get(key) not in titles:
        st.session_state[key] = None
    number = st.selectbox(
        label, list(titles), None, titles.__getitem__, key=key, placeholder="Choose a case", width=480
    )
    return None if number is None else view.state.case(number)


def _ask_outcomes(view: TrialView, key: str, names: Iterable[str], before: dict[str, float]) -> dict[str, object]:
    units = view.protocol.row_units
    return {
        name: number_box(plain(name), before.get(name), key=f"{key}-{name}", unit=units[name], width=200)
        for name in names
    }


def _record(view: TrialView, case: Case) -> None:
    # With what is logged, so that a press on a form that another window has overtaken does not count.
    key = f"record-{view.listing.id}-{case.number}-{case.action}-{case.outcomes}"
    awaited = [name for name in view.protocol.outcome_columns if name not in case.outcomes]
    with st.form(key, enter_to_submit=False), explained():
        if case.outcomes:
            st.markdown(plain(outcome_text(view.state, case.number)))
        with st.container(horizontal=True):
            action = view.ask_action("What was given?", case.action, f"{key}-given")
            outcomes = _ask_outcomes(view, f"{key}-value", awaited, {})
            note = st.text_input("A note, or why it differs from the plan", key=f"{key}-note", max_chars=500, width=320)
        with st.container(horizontal=True, vertical_alignment="center"):
            is_sent = forms.submit("Record", in_form=True, type="primary")
            is_lost = forms.submit("It is lost", in_form=True, disabled=case.is_lost)
            if len(awaited) > 1:
                st.caption("Record what is known now, and the rest later.")
        assert action is not None
        if (is_sent or is_lost) and action != case.action and not (note.strip() and is_sent):
            raise InputError("That action differs from the plan. Say why in the note, and give the outcome with it.")
        if is_lost and is_confirmed(["A lost departure keeps its place in the safety budget."] * case.departs, key):
            view.write(lambda state: lost(state, case.number, note), f"Case {case.number} is marked as lost.")
        if is_sent:
            event = recorded(view.state, case.number, action, outcomes, note)
            if is_confirmed(warnings_for(view.state, event), key):
                done = outcome_text(view.state.after(event), case.number)
                view.journal.write(lambda state: recorded(state, case.number, action, outcomes, note))
                st.toast(plain(done), duration="long")
                st.rerun()


def _correct(view: TrialView, case: Case) -> None:
    key = f"correct-{view.listing.id}-{case.number}-{case.action}-{case.outcomes}"
    with st.form(key, border=False, enter_to_submit=False), explained():
        with st.container(horizontal=True):
            action = view.ask_action("What was really given?", case.action, f"{key}-given")
            outcomes = _ask_outcomes(view, f"{key}-value", case.outcomes, case.outcomes)
            note = st.text_input("What was wrong?", key=f"{key}-note", max_chars=500, width=320)
        if forms.submit("Correct it", in_form=True, help="The earlier entry stays in the log."):
            if not note.strip():
                raise InputError("A correction needs a reason. Say what was wrong.")
            event = corrected(view.state, case.number, action, outcomes, note)
            if is_confirmed(warnings_for(view.state, event), key):
                view.write(
                    lambda state: corrected(state, case.number, action, outcomes, note),
                    f"Case {case.number} is corrected.",
                )


def _controls(view: TrialView) -> None:
    protocol, state = view.protocol, view.state
    columns = [
        str(protocol.shift.time_column),
        *protocol.case_columns,
        *protocol.actions.columns,
        *protocol.outcome_columns,
    ]
    st.header("New control rows")
    st.markdown(
        "The control rows that set the limits are now worth "
        f"{rounded(state.calibration.aged(len(state.cases), protocol.decay).sum())} new ones, and fade with each "
        "case. Add about one for each case, from a control group that is not chosen by hand, with "
        f"{plain(with_units(columns, protocol.row_units))}."
    )
    chosen = table_step(f"controls-{view.listing.id}", example=",".join(columns))
    if chosen and st.button("Add the rows that are new"):
        check_units(chosen.table.units, protocol.row_units)
        frame = chosen.table.frame
        done = f"Added {counted(len(controls_added(state, frame, '').fingerprints), 'new row')}."
        view.write(lambda now: controls_added(now, frame, chosen.name), done)
