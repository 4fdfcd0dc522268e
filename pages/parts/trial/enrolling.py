"""Enrolling a case, and accepting or overriding its recommendation."""

import time
import uuid
from functools import partial

import numpy as np
import streamlit as st

from engine.analyses.guesses import likely_case_id
from engine.demos import demo_cohort, hidden_truth, is_over, step
from engine.figures import benefit_chart, safety_chart
from engine.tables import shown, with_units
from engine.text.trial import open_recommendations, outcome_text, second_thoughts
from engine.trials import Case, Recorder, Screener, enrol, request_of
from engine.wording import counted, moment, quoted
from pages.parts import forms
from pages.parts.display import chart, explained, plain, show_table
from pages.parts.drafts import remembered
from pages.parts.forms import optional_column, tied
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
    elif enrolled.is_unsuited:
        title = f"standard care, {text(enrolled.standard)}, may not suit it"
    doubt = second_thoughts(view.state, case)
    if doubt:
        title, reason = f"{text(enrolled.action)} is now in doubt", doubt
    with st.container(key="finding", gap="xxsmall"):
        st.subheader(plain(f"{view.title_of(case)}: {title}"))
        if enrolled.why == "probe" and not case.is_confirmed:
            st.warning("This action is not yet known to be safe. Check that it suits this case before you accept it.")
        st.markdown(f"{plain(reason)}  \n:small[Enrolled {moment(enrolled.when)}. {plain(cells)}]")
    if not (case.is_confirmed or case.is_lost) and (view.state.stop or view.state.account.left < 0):
        st.warning("Since then the trial was stopped or its budget overspent. Record what was given under Outcomes.")
        return
    with level_row("following"):
        if case.is_confirmed or case.is_lost:
            given = f"Given: {text(case.action)}. " if case.is_confirmed else ""
            st.markdown(plain(given + outcome_text(view.state, case.number)))
            return
        # The key holds the doubt, so a press that was made before it arose does not count.
        label = "Accept all the same" if doubt or enrolled.is_unsuited else "Accept"
        if forms.submit(label, key=f"accept-{case.number}-{hash(doubt)}"):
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
    if len(names := [each.name for each in protocol.safety]) > 1:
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
    reading = "An action may be tried when its whole band is on the good side of the limit."
    limit = "the best that standard care would plausibly give this case, worsened by the margin"
    if protocol.safety[outcome].is_yes_no:
        reading, limit = "The band is an 80% range for the risk.", "standard care's risk for this case, plus the margin"
    if len(protocol.actions.columns) > 1:
        reading = f"Room is how far a cautious estimate of {plain(names[outcome])} stays on the good side of its limit."
    if protocol.largest_step:
        reading += " An action beyond the largest step may not be tried yet."
    st.caption(f"As it stood when the case was enrolled. {reading} The limit is {limit}.")


def draw_playing(view: TrialView, key: str) -> None:
    state = view.state
    is_done = is_over(state) or bool(st.session_state.get(view.running_key))
    with st.container(horizontal=True, vertical_alignment="center"):
        is_stepping = st.button("Next case", type="primary", disabled=is_done)
        is_playing = st.toggle("Play", key=f"play-{view.listing.id}", disabled=is_done) and not is_done
        st.button(
            "Run to the end", disabled=is_done, on_click=st.session_state.update, args=({view.running_key: True},)
        )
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
    if is_stepping or is_playing:
        time.sleep(_PAUSE_SECONDS * is_playing)
        with bar, st.spinner("Weighing the actions…"):
            step(view.journal, key)
        st.rerun()


def draw(view: TrialView) -> None:
    if not view.takes_entries():
        return
    if view.listing.demo:
        draw_playing(view, view.listing.demo)
        return
    if done := view.state.enrolled_by(request_of(st.session_state.get(f"token-{view.listing.id}"))):
        del st.session_state[f"token-{view.listing.id}"]
        show(view, done.number)
    if view.state.stop or len(view.state.cases) >= view.protocol.planned:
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
    token = st.session_state.setdefault(f"token-{view.listing.id}", uuid.uuid4().hex)
    with st.form(f"case-{token}", enter_to_submit=False), explained():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            label = st.text_input("Your reference (optional)", key=f"label-{token}", max_chars=60, width=200)
            case = view.ask_case(token)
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
