"""A case's course: enrolling it, accepting or overriding its recommendation, and recording its outcomes."""

import time
import uuid
from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from engine.analyses.guesses import likely_case_id
from engine.demos import demo_cohort, hidden_truth, is_over, step
from engine.errors import InputError
from engine.figures import benefit_chart, safety_chart
from engine.rounding import rounded
from engine.tables import check_units, shown, with_units
from engine.text.trial import open_recommendations, outcome_text, second_thoughts
from engine.trials import Case, Recorder, Screener, enrol, request_of
from engine.wording import counted, moment, quoted
from pages.parts import forms
from pages.parts.display import chart, explained, plain, show_table
from pages.parts.drafts import remembered
from pages.parts.forms import ask_case, number_box, optional_column, tied
from pages.parts.layout import level_row
from pages.parts.tables.step import table_step
from pages.parts.trial.view import TrialView, is_confirmed

_PAUSE_SECONDS = 0.4
_MOST_DOUBTS = 10


def show(view: TrialView, number: int) -> None:
    st.session_state[f"wanted-{view.listing.id}"] = number


def draw_recommendation(view: TrialView) -> None:
    """Draw an open recommendation, with a choice of case, at first the one that this user enrolled last."""
    cases = view.state.cases
    wanted = st.session_state.setdefault(f"wanted-{view.listing.id}", len(cases))
    text, picker = st.columns([4, 1])
    number = picker.selectbox(
        "Show",
        range(len(cases), 0, -1),
        len(cases) - wanted,
        lambda each: view.title_of(cases[each - 1]),
        **tied(f"shown-{view.listing.id}", wanted, partial(show, view)),
        label_visibility="collapsed",
    )
    with text:
        draw_point(view, cases[number - 1])
    draw_pictures(view, cases[number - 1])
    if len(open_recommendations(view.state)) > 1:
        st.header("Not yet accepted")
        show_table(open_recommendations(view.state), alt="Open recommendations")


def draw_point(view: TrialView, case: Case) -> None:
    enrolled, text = case.enrolled, view.protocol.actions.text
    cells = "; ".join(
        f"{name} {shown(cell, view.protocol.units.get(name, ''))}" for name, cell in enrolled.cells.items()
    )
    usual = f", in place of {text(enrolled.standard)}" if enrolled.action != enrolled.standard else ""
    title, reason = f"{text(enrolled.action)}{usual}", enrolled.reason
    if case.action != enrolled.action:
        title, reason = (
            f"overridden with {text(case.action)}",
            f"The recommendation was {text(enrolled.action)}. {reason}",
        )
    doubt = second_thoughts(view.state, case)
    if doubt:
        title, reason = f"{text(enrolled.action)} is now in doubt", doubt
    with st.container(key="finding", gap="xxsmall"):
        st.subheader(plain(f"{view.title_of(case)}: {title}"))
        if enrolled.why == "probe" and not case.is_confirmed:
            st.warning("This action is not yet known to be safe. Check that it suits this case before you accept it.")
        st.markdown(f"{plain(reason)}  \n:small[Enrolled {moment(enrolled.when)}. {plain(cells)}]")
    if not (case.is_confirmed or case.is_lost) and (view.state.stop or view.state.account.left < 0):
        st.warning(
            "Since then the trial was stopped or its budget overspent. Record what was given under Record outcomes."
        )
        return
    with level_row("following"):
        if case.is_confirmed or case.is_lost:
            given = f"Given: {text(case.action)}. " if case.is_confirmed else ""
            st.markdown(plain(given + outcome_text(view.state, case.number)))
            return
        # The key holds the doubt, so a press that was made before it arose does not count.
        if forms.submit("Accept all the same" if doubt else "Accept", key=f"accept-{case.number}-{hash(doubt)}"):
            view.write(lambda state: Recorder(state).taken(case.number, enrolled.action, doubt), "Accepted.")
        if forms.submit("Override", key=f"override-{case.number}"):
            _override(view, case)


@st.dialog("Override the recommendation")
def _override(view: TrialView, case: Case) -> None:
    with st.form(f"override-{case.number}", border=False), explained():
        action = view.ask_action("What is given instead?", None, f"instead-{case.number}")
        why = st.text_input("Why?", max_chars=500)
        if not st.form_submit_button("Log the override", type="primary"):
            return
        if action is None:
            st.error("Choose the action that is given.")
        elif is_confirmed(
            Recorder(view.journal.read()).warnings_for(Recorder(view.journal.read()).taken(case.number, action, why)),
            "override",
        ):
            view.write(lambda state: Recorder(state).taken(case.number, action, why), "The override is logged.")


def draw_pictures(view: TrialView, case: Case, truth: np.ndarray | None = None) -> None:
    protocol, enrolled = view.protocol, case.enrolled
    if enrolled.picture is None:
        return
    outcome = 0
    if len(names := [each.column for each in protocol.safety]) > 1:
        outcome = names.index(st.selectbox("Safety outcome", names, key=f"safety-{view.listing.id}", width=320))
    left, right = st.columns(2, gap="medium")
    with left:
        chart(
            safety_chart(view.state, enrolled.number, outcome, truth),
            key="safety",
            alt="Each action's safety, against the limit",
        )
    with right:
        chart(benefit_chart(view.state, enrolled.number, truth), key="benefit", alt="Each action's expected benefit")
    reading = (
        "An action looks safe when its whole band is on the good side of the limit. Standard care is always allowed."
    )
    if len(protocol.actions.columns) > 1:
        reading = f"Room is how far a cautious estimate of {plain(names[outcome])} stays on the good side of its limit."
    if protocol.largest_step:
        reading += " An action beyond the largest step does not yet count as safe."
    st.caption(
        f"As it stood when the case was enrolled. {reading} The limit is the best that standard care would plausibly "
        "give this case, worsened by the margin."
    )


def draw_playing(view: TrialView, key: str) -> None:
    state = view.state
    is_done = is_over(state)
    with st.container(horizontal=True, vertical_alignment="center"):
        is_stepping = st.button("Next case", type="primary", disabled=is_done)
        is_playing = st.toggle("Play", key=f"play-{view.listing.id}", disabled=is_done) and not is_done
        is_running = st.button("Run to the end", disabled=is_done)
        shows_truth = st.toggle("Show the hidden truth", key="truth", persist_state="page")
        bar = st.container(width=220).empty()
    if state.cases:
        case = state.cases[-1]
        if shows_truth:
            st.info(plain(hidden_truth(state, key)))
        draw_point(view, case)
        draw_pictures(view, case, demo_cohort(key).means[case.number - 1] if shows_truth else None)
    else:
        st.markdown("Each step brings a synthetic case, and the simulated outcome of the one before. You can override.")
    while is_running and not is_over(now := view.journal.read()):
        step(view.journal, key)
        bar.progress(len(now.cases) / view.protocol.planned)
    if is_stepping or is_playing:
        time.sleep(_PAUSE_SECONDS * is_playing)
        with bar, st.spinner("Weighing the actions…"):
            step(view.journal, key)
    if is_stepping or is_playing or is_running:
        st.rerun()


def draw(view: TrialView) -> None:
    if view.listing.demo:
        draw_playing(view, view.listing.demo)
        return
    if done := view.state.enrolled_by(request_of(st.session_state.get(f"token-{view.listing.id}"))):
        del st.session_state[f"token-{view.listing.id}"]
        show(view, done.number)
    if view.state.why_closed:
        st.info(view.state.why_closed)
    # While a new case is being asked about, an earlier one's recommendation could be taken for its own.
    is_asking = not view.state.why_closed and _one_case(view)
    if view.state.cases and not is_asking:
        draw_recommendation(view)
    if not view.state.why_closed:
        with (
            st.expander("Enrol a table of cases", key=f"many-{len(view.state.cases)}", on_change="rerun") as fold,
            explained(),
        ):
            if fold.open:
                _many_cases(view)


def _one_case(view: TrialView) -> bool:
    """Whether a case was sent, and is not yet enrolled."""
    # The form's token is the request's key, so however often it is sent, it enrols one case.
    token, fields = (
        st.session_state.setdefault(f"token-{view.listing.id}", uuid.uuid4().hex),
        view.state.baseline.fields,
    )
    like = {each.name: pd.Series(each.levels or (), dtype=float if each.levels is None else "str") for each in fields}
    with st.form(f"case-{token}", enter_to_submit=False), explained():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            label = st.text_input("Your reference (optional)", key=f"label-{token}", max_chars=60, width=200)
            case = ask_case(like, token, units=view.protocol.units, takes_new_levels=True)
            is_sent = forms.submit("Enrol and recommend", in_form=True, type="primary")
        if is_sent and not label and all(cell is None for cell in case.values()):  # as after a double click
            st.caption("The form is empty, so nobody else was enrolled.")
            return False
        if is_sent and is_confirmed(Screener(view.state).doubts_about(case), token):
            with st.spinner("Weighing the actions…"):
                enrol(view.journal, case, key=token, label=label)
            st.rerun()
    return is_sent


def _many_cases(view: TrialView) -> None:
    state, fields = view.state, view.state.baseline.fields
    st.markdown(
        "A row for each case, with a reference and "
        f"{plain(with_units(view.protocol.case_columns, view.protocol.units))}. Each departure "
        f"holds a place in the budget until its outcome is in, so at most {max(state.account.left, 0)} of them can "
        "leave standard care."
    )
    chosen = table_step(f"new-cases-{view.listing.id}", example=",".join(each.name for each in fields))
    if chosen is None:
        return
    frame = chosen.table.frame
    others = [name for name in frame if name not in view.protocol.case_columns]
    with st.container(width=320):
        column = optional_column("Your references are in", others, likely_case_id(chosen.table, others), "references")
    if column is None:
        st.info("A table needs a column with your own reference for each case, so that none is enrolled twice.")
        return
    cases = remembered(
        "new-cases", (state, chosen.identity, column), lambda: Screener(state).new_cases(chosen.table, column)
    )
    doubts = remembered(
        "doubts",
        (state, chosen.identity, column),
        lambda: [
            f"{quoted(label)}: {doubt}" for label, case in cases.items() for doubt in Screener(state).doubts_about(case)
        ],
    )
    shown = doubts[:_MOST_DOUBTS] + (
        [f"And {len(doubts) - _MOST_DOUBTS:,} more."] if len(doubts) > _MOST_DOUBTS else []
    )
    is_ready = is_confirmed(shown, "table")
    if forms.submit(f"Enrol {counted(len(cases), 'new case')}", type="primary", disabled=not is_ready):
        bar = st.progress(0.0)
        for done, (label, case) in enumerate(cases.items()):
            enrolled = enrol(view.journal, case, key=f"reference {label}", label=label)
            bar.progress((done + 1) / len(cases))
        show(view, enrolled.number)
        st.rerun()


def draw_outcomes(view: TrialView) -> None:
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
            view.write(lambda state: Recorder(state).lost(case.number, note), f"Case {case.number} is marked as lost.")
        if is_sent:
            event = Recorder(view.state).recorded(case.number, action, outcomes, note)
            if is_confirmed(Recorder(view.state).warnings_for(event), key):
                done = outcome_text(view.state.after(event), case.number)
                view.journal.write(lambda state: Recorder(state).recorded(case.number, action, outcomes, note))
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
            event = Recorder(view.state).corrected(case.number, action, outcomes, note)
            if is_confirmed(Recorder(view.state).warnings_for(event), key):
                view.write(
                    lambda state: Recorder(state).corrected(case.number, action, outcomes, note),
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
        done = f"Added {counted(len(Recorder(state).controls_added(frame, '').fingerprints), 'new row')}."
        view.write(lambda now: Recorder(now).controls_added(frame, chosen.name), done)
