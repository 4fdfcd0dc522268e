"""The next case: enter it, or a table of them."""

import uuid

import pandas as pd
import streamlit as st

from engine._wording import named
from engine.policies._guesses import likely_case_id
from engine.trials._enrolling import eligible, enrol, enrol_table, forecast_for, request_of
from pages.parts.cases import ask_case
from pages.parts.choices import optional_column
from pages.parts.table_step import table_step
from pages.parts.text import explained, plain
from pages.parts.trial import playing, recommendation
from pages.parts.trial.view import View, is_confirmed


def draw(view: View) -> None:
    if view.listing.demo:
        playing.draw(view, view.listing.demo)
        return
    if done := view.ledger.enrolled_by(request_of(st.session_state.get(f"token-{view.listing.id}"))):
        del st.session_state[f"token-{view.listing.id}"]
        recommendation.show(view, done.number)
    if view.ledger.why_closed:
        st.info(view.ledger.why_closed)
    else:
        _one_case(view)
    if view.ledger.cases:
        recommendation.draw(view)
    if not view.ledger.why_closed:
        with (
            st.expander("Enrol a table of cases", key=f"many-{len(view.ledger.cases)}", on_change="rerun") as fold,
            explained(),
        ):
            if fold.open:
                _many_cases(view)


def _one_case(view: View) -> None:
    # The form's token is the request's key, so however often it is sent, it enrols one case.
    token, fields = (
        st.session_state.setdefault(f"token-{view.listing.id}", uuid.uuid4().hex),
        view.ledger.baseline.fields,
    )
    like = {each.name: pd.Series(each.levels or (), dtype=float if each.levels is None else "str") for each in fields}
    with st.form(f"case-{token}", enter_to_submit=False), explained():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            label = st.text_input("Your reference (optional)", key=f"label-{token}", max_chars=60, width=200)
            case = ask_case(like, token, takes_new_levels=True)
            is_sent = st.form_submit_button("Enrol and recommend", type="primary")
        if is_sent and is_confirmed(_doubts(view, case), token):
            with st.spinner("Weighing the actions…"):
                enrol(view.journal, case, key=token, label=label)
            st.rerun()


def _doubts(view: View, case: dict[str, object]) -> list[str]:
    """An enrolment cannot be taken back, so what looks like a slip is asked about first."""
    cells, standard, _ = eligible(view.ledger, case)
    if blank := [name for name, cell in cells.items() if cell is None]:
        return [f"Left blank: {named(blank)}."]
    oddity = forecast_for(view.ledger, cells, standard).oddities[0]
    return [f"The history has too few cases with {oddity}, so this one would get standard care."] * bool(oddity)


def _many_cases(view: View) -> None:
    ledger, fields = view.ledger, view.ledger.baseline.fields
    st.markdown(
        f"A row for each case, with a reference and {plain(named(each.name for each in fields))}. Each departure "
        f"holds a place in the budget until its outcome is in, so at most {max(ledger.account.left, 0)} of them can "
        "leave standard care."
    )
    if (chosen := table_step("new-cases", example=",".join(each.name for each in fields))) is None:
        return
    frame = chosen.table.frame
    others = [name for name in frame if name not in view.protocol.case_columns]
    with st.container(width=320):
        column = optional_column("Your references are in", others, likely_case_id(chosen.table, others), "references")
    if column is None:
        st.info("A table needs a column with your own reference for each case, so that none is enrolled twice.")
    elif st.button("Enrol those that are new", type="primary"):
        numbers = enrol_table(view.journal, frame, column, st.progress(0.0).progress)
        recommendation.show(view, numbers[0])
        st.toast(
            f"They are cases {numbers[0]} to {numbers[-1]}. Their recommendations are also in the log.", duration="long"
        )
        st.rerun()
