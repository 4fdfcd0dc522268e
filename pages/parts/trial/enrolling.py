"""The next case: enter it, or a table of them."""

import uuid

import pandas as pd
import streamlit as st

from engine._wording import counted, quoted
from engine.policies._guesses import likely_case_id
from engine.tables._new_rows import with_units
from engine.trials._enrolling import doubts_about, enrol, new_cases, request_of
from pages.parts import forms
from pages.parts.cases import ask_case
from pages.parts.choices import optional_column
from pages.parts.memory import remembered
from pages.parts.tables.step import table_step
from pages.parts.text import explained, plain
from pages.parts.trial import playing, recommendation
from pages.parts.trial.view import View, is_confirmed

_MOST_DOUBTS = 10


def draw(view: View) -> None:
    if view.listing.demo:
        playing.draw(view, view.listing.demo)
        return
    if done := view.ledger.enrolled_by(request_of(st.session_state.get(f"token-{view.listing.id}"))):
        del st.session_state[f"token-{view.listing.id}"]
        recommendation.show(view, done.number)
    if view.ledger.why_closed:
        st.info(view.ledger.why_closed)
    # While a new case is being asked about, an earlier one's recommendation could be taken for its own.
    is_asking = not view.ledger.why_closed and _one_case(view)
    if view.ledger.cases and not is_asking:
        recommendation.draw(view)
    if not view.ledger.why_closed:
        with (
            st.expander("Enrol a table of cases", key=f"many-{len(view.ledger.cases)}", on_change="rerun") as fold,
            explained(),
        ):
            if fold.open:
                _many_cases(view)


def _one_case(view: View) -> bool:
    """Whether a case was sent, and is not yet enrolled."""
    # The form's token is the request's key, so however often it is sent, it enrols one case.
    token, fields = (
        st.session_state.setdefault(f"token-{view.listing.id}", uuid.uuid4().hex),
        view.ledger.baseline.fields,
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
        if is_sent and is_confirmed(doubts_about(view.ledger, case), token):
            with st.spinner("Weighing the actions…"):
                enrol(view.journal, case, key=token, label=label)
            st.rerun()
    return is_sent


def _many_cases(view: View) -> None:
    ledger, fields = view.ledger, view.ledger.baseline.fields
    st.markdown(
        "A row for each case, with a reference and "
        f"{plain(with_units(view.protocol.case_columns, view.protocol.units))}. Each departure "
        f"holds a place in the budget until its outcome is in, so at most {max(ledger.account.left, 0)} of them can "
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
    cases = remembered("new-cases", (ledger, chosen.identity, column), lambda: new_cases(ledger, chosen.table, column))
    doubts = remembered(
        "doubts",
        (ledger, chosen.identity, column),
        lambda: [f"{quoted(label)}: {doubt}" for label, case in cases.items() for doubt in doubts_about(ledger, case)],
    )
    shown = doubts[:_MOST_DOUBTS] + [f"And {len(doubts) - _MOST_DOUBTS:,} more."] * (len(doubts) > _MOST_DOUBTS)
    is_ready = is_confirmed(shown, "table")
    if forms.submit(f"Enrol {counted(len(cases), 'new case')}", type="primary", disabled=not is_ready):
        bar = st.progress(0.0)
        for done, (label, case) in enumerate(cases.items()):
            enrolled = enrol(view.journal, case, key=f"reference {label}", label=label)
            bar.progress((done + 1) / len(cases))
        recommendation.show(view, enrolled.number)
        st.rerun()
