"""What is entered about a case after enrolment: its outcomes, its adverse events, and corrections."""

from collections.abc import Callable, Iterable
from datetime import date

import streamlit as st

from engine.errors import InputError
from engine.rounding import rounded
from engine.tables import check_units, with_units
from engine.text.trial import GRADES, awaited_table, outcome_text
from engine.trials import Case, ContextCorrected, Corrected, Recorded, Recorder
from engine.wording import counted, listed
from pages.parts import forms
from pages.parts.access import identity
from pages.parts.display import explained, plain, show_table
from pages.parts.forms import number_box
from pages.parts.tables.step import table_step
from pages.parts.trial.view import TrialView, is_confirmed


def draw(view: TrialView) -> None:
    if not view.state.cases:
        st.info("No case has been enrolled yet.")
    elif view.takes_entries():
        _draw_entries(view)
    if view.protocol.shift.change == "drift" and not view.listing.is_archived and identity.given_name():
        with explained():
            _controls(view)


def _draw_entries(view: TrialView) -> None:
    forms_by_title = {
        "Outcome": _record,
        "Adverse event": _note_adverse_event,
        "Correction of an outcome": _correct,
        "Correction of the context": _correct_context,
    }
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        case = _ask_case(view)
        title = st.segmented_control(
            "What is entered?", list(forms_by_title), default="Outcome", required=True, key="entry"
        )
    if case:
        forms_by_title[title](view, case)
    if len(awaited := awaited_table(view.state, date.today())):
        st.header("Pending and lost outcomes")
        show_table(awaited, alt="The outcomes that are not in")


def _ask_case(view: TrialView) -> Case | None:
    """Ask which case is meant. None is chosen for the user, so that values never land on one that they did not pick."""
    cases = sorted(view.state.cases, key=lambda case: (case.is_complete, case.is_lost))
    titles, key = {case.number: view.title_of(case) for case in cases}, f"case-{view.listing.id}"
    number = st.selectbox(
        "Which case?", list(titles), None, titles.__getitem__, key=key, placeholder="Choose a case", width=320
    )
    return None if number is None else view.state.case(number)


def _ask_outcomes(view: TrialView, key: str, names: Iterable[str], before: dict[str, float]) -> dict[str, object]:
    outcomes: dict[str, object] = {}
    for name in names:
        measure, value = view.protocol.by_column[name], before.get(name)
        if measure.is_yes_no:
            words, place = [measure.value_text(0), measure.value_text(1)], None if value is None else int(value)
            outcomes[name] = st.selectbox(
                plain(name), words, place, key=f"{key}-{name}", placeholder="Not in yet", width=200
            )
        else:
            outcomes[name] = number_box(plain(name), value, key=f"{key}-{name}", unit=measure.unit, width=200)
    return outcomes


def _record(view: TrialView, case: Case) -> None:
    if case.is_complete:
        st.info(plain(outcome_text(view.state, case.number)))
        return
    # With what is logged, so that a press on a form that another window has overtaken does not count.
    key = f"record-{view.listing.id}-{case.number}-{case.action}-{case.outcomes}"
    awaited = [name for name in view.protocol.outcome_columns if name not in case.outcomes]
    with st.form(key, enter_to_submit=False), explained():
        if case.outcomes:
            st.markdown(plain(outcome_text(view.state, case.number)))
        with st.container(horizontal=True):
            action = view.ask_action("What was given?", case.action, f"{key}-given")
            outcomes = _ask_outcomes(view, f"{key}-value", awaited, {})
            day = st.date_input("Observed on", key=f"{key}-day", format="YYYY-MM-DD", width=150)
            note = st.text_input("A note, or why it differs from the plan", key=f"{key}-note", max_chars=500, width=320)
        with st.container(horizontal=True, vertical_alignment="center"):
            is_sent = forms.submit("Record the outcome", in_form=True, type="primary")
            is_lost = forms.submit("Mark as lost to follow-up", in_form=True, disabled=case.is_lost)
            if len(awaited) > 1:
                st.caption("Record what is known now, and the rest later.")
        assert action is not None
        if (is_sent or is_lost) and action != case.action and not (note.strip() and is_sent):
            raise InputError("That action differs from the plan. Say why in the note, and give the outcome with it.")
        if is_lost and is_confirmed(["A lost departure keeps its place in the safety budget."] * case.departs, key):
            view.write(lambda state: Recorder(state).lost(case.number, note), f"Case {case.number} is marked as lost.")
        if is_sent:
            _write_if_confirmed(view, key, lambda recorder: recorder.recorded(case.number, action, outcomes, note, day))


def _write_if_confirmed(
    view: TrialView, key: str, make: Callable[[Recorder], Recorded | Corrected | ContextCorrected]
) -> None:
    event = make(recorder := Recorder(view.state))
    if is_confirmed(recorder.warnings_for(event), key):
        done = outcome_text(view.state.after(event), event.number)
        view.write(lambda state: make(Recorder(state)), done if isinstance(event, Recorded) else f"Corrected. {done}")


def _correct(view: TrialView, case: Case) -> None:
    if not case.is_confirmed:
        st.info("Nothing has been recorded for this case yet.")
        return
    key = f"correct-{view.listing.id}-{case.number}-{case.action}-{case.outcomes}"
    with st.form(key, enter_to_submit=False), explained():
        with st.container(horizontal=True):
            action = view.ask_action("What was really given?", case.action, f"{key}-given")
            outcomes = _ask_outcomes(view, f"{key}-value", case.outcomes, case.outcomes)
            note = st.text_input("What was wrong?", key=f"{key}-note", max_chars=500, width=320)
        if forms.submit("Correct the outcome", in_form=True, help="The earlier entry stays in the audit trail."):
            if not note.strip():
                raise InputError("A correction needs a reason. Say what was wrong.")
            _write_if_confirmed(view, key, lambda recorder: recorder.corrected(case.number, action, outcomes, note))


def _correct_context(view: TrialView, case: Case) -> None:
    cells = case.enrolled.cells
    key = f"context-{view.listing.id}-{case.number}-{cells}"
    with st.form(key, enter_to_submit=False), explained():
        with st.container(horizontal=True):
            changes = view.ask_case(key, cells)
            note = st.text_input("What was wrong?", key=f"{key}-why", max_chars=500, width=320)
        if forms.submit("Correct the context", in_form=True, help="Its standard of care and its limits follow."):
            _write_if_confirmed(view, key, lambda recorder: recorder.context_corrected(case.number, changes, note))


def _note_adverse_event(view: TrialView, case: Case) -> None:
    events = view.state.adverse_events
    own = [each for each in events if each.number == case.number]
    key, grades = f"adverse-{view.listing.id}-{case.number}-{[(each.term, each.grade) for each in own]}", GRADES
    if own:
        grades = GRADES | {0: "Withdraw the event"}
    with st.form(key, enter_to_submit=False), explained():
        if own:
            noted = listed((f"{each.term}, grade {each.grade}" for each in own), most=len(own))
            st.markdown(plain(f"Noted so far: {noted}. The same event again replaces it."))
        with st.container(horizontal=True, vertical_alignment="bottom"):
            term = st.text_input(
                "Adverse event", key=f"{key}-term", max_chars=120, placeholder="Such as nausea", width=260
            )
            grade = st.selectbox("Grade", list(grades), None, grades.__getitem__, key=f"{key}-grade", width=220)
            note = st.text_input("A note", key=f"{key}-note", max_chars=500, width=320)
            is_serious = st.checkbox("Serious", key=f"{key}-serious", help="Grades 4 and 5 always are.")
        st.caption("It goes into the safety board's report. It does not count as a safety outcome; record that too.")
        if forms.submit("Note the adverse event", in_form=True, type="primary"):
            if grade is None:
                raise InputError("Choose the event's grade.")
            view.write(
                lambda state: Recorder(state).adverse_event(case.number, term, grade, is_serious=is_serious, note=note),
                "The adverse event is noted.",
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
        done = f"Added {counted(len(Recorder(state).controls_added(frame, '').fingerprints), 'new row')}."
        view.write(lambda now: Recorder(now).controls_added(frame, chosen.name), done)
