"""A locked trial's protocol, the ways to change it, and its audit trail."""

from typing import Any

import streamlit as st

from engine.study import audit_trail, evidence_of
from engine.tables import check_units
from engine.text.trial import approval_text, cases_table, version_text
from engine.text.trial_design import guarantee, not_covered, protocol_table, scenarios_table
from engine.trials import Recorder, Standard, StandardChanged
from engine.wording import capitalised, listed, shortened
from pages.parts import forms
from pages.parts.display import bullets, explained, plain, show_table, table_downloads
from pages.parts.forms import kept
from pages.parts.tables.step import table_step
from pages.parts.trial import setup_design
from pages.parts.trial.setup_outcomes import ask_worthwhile
from pages.parts.trial.view import ACTION_WIDTH, TrialView, document_buttons


def draw(view: TrialView) -> None:
    listing, state = view.listing, view.state
    with st.container(horizontal=True, vertical_alignment="center"):
        document_buttons(view.study, listing, "protocol", "protocol")
        standing = (
            f"Version {version_text(listing.version, state)}. Approval: {approval_text(listing.approval, state)}."
        )
        st.markdown(plain(standing), width="content")
    parts = {
        "Protocol": _draw_protocol,
        "Operating characteristics": _draw_characteristics,
        "Amendment": _amend,
        "Change in standard care": _change_standard_care,
        "Audit trail": _draw_trail,
    }
    part = st.segmented_control(
        "Part", list(parts), default="Protocol", required=True, key="part-of-protocol", label_visibility="collapsed"
    )
    parts[part](view)


def _draw_protocol(view: TrialView) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        show_table(protocol_table(view.protocol), alt="The protocol")
        if view.listing.history:
            st.caption(f"The limits come from {plain(view.listing.history)}.")
    promise = plain(guarantee(view.state))
    right.markdown(
        f"**Guarantee.** {promise}" if view.state.guarantee_holds else f"**The guarantee is void.** It was: {promise}"
    )
    right.markdown(f"**What it does not cover**\n{bullets(not_covered(view.protocol))}")


def _draw_characteristics(view: TrialView) -> None:
    listing, evidence = view.listing, evidence_of(view.contents, view.listing)
    if not (evidence.characteristics or listing.history):
        st.info("This trial was started from a program, which does not store the history. Simulate it there.")
        return
    show_table(scenarios_table(listing.protocol, evidence.scenarios), alt="The scenarios")
    setup_design.draw_characteristics(view.contents, listing, evidence)


def _amend(view: TrialView) -> None:
    if view.state.stop:
        st.info(view.state.why_closed)
    if view.state.stop or not view.takes_entries():
        return
    protocol, key = view.protocol, f"amend-{view.listing.id}-{len(view.state.amendments)}"
    with st.form(key, enter_to_submit=False), explained():
        with st.container(horizontal=True):
            changes: dict[str, Any] = {
                "planned": setup_design.ask_planned(protocol.planned, key),
                "largest_step": setup_design.ask_largest_step(protocol.actions, protocol.largest_step, key),
                "worthwhile": ask_worthwhile(protocol.objective, protocol.worthwhile, key),
            }
            every_action, text = range(len(protocol.actions)), protocol.actions.text
            withdrawn = st.multiselect(
                "Withdrawn actions",
                every_action,
                protocol.withdrawn,
                text,
                **kept(f"{key}-withdrawn"),
                select_all=False,
                width=380,
            )
        changes |= {
            "stopping": setup_design.ask_stopping(protocol.stopping, key),
            "withdrawn": tuple(sorted(withdrawn)),
        }
        changes |= setup_design.ask_purpose(protocol.aim, protocol.eligibility, key)
        with st.container(horizontal=True):
            why = st.text_input("Reason for the amendment", max_chars=500, **kept(f"{key}-why"), width=480)
            approval = st.text_input("Its approval's reference", max_chars=200, **kept(f"{key}-approval"), width=280)
        resume = bool(view.state.to_review) and st.checkbox(
            plain(f"It has been reviewed that {listed(view.state.to_review)}, and enrolment may resume"),
            key=f"{key}-resume-{list(view.state.to_review)}",
        )
        st.caption("The safety budget follows the planned number. Actions, outcomes and margins cannot be amended.")
        if forms.submit("Amend the protocol", in_form=True, type="primary"):
            view.write(
                lambda state: Recorder(state).amended(changes, why, approval, resume=resume), "The protocol is amended."
            )


def _change_standard_care(view: TrialView) -> None:
    if view.state.stop:
        st.info(view.state.why_closed)
    if view.state.stop or not view.takes_entries():
        return
    protocol = view.protocol
    key = f"change-{view.listing.id}-{sum(isinstance(each, StandardChanged) for each in view.state.events)}"
    st.markdown(
        "Declare it if standard care is now another action, or gives other outcomes. Every case then gets standard "
        "care until you bring a history of cases since the change. Cases that are enrolled keep their limits."
    )
    if view.state.awaits_history:
        st.warning("A change has been declared, and the trial is waiting for that history.")
    action = st.selectbox(
        "Standard care is now",
        range(len(protocol.actions)),
        None,
        lambda each: capitalised(protocol.actions.text(each)),
        placeholder=shortened(f"As before: {protocol.standard.text(protocol.actions)}", 60),
        width=ACTION_WIDTH,
        **kept(f"{key}-action"),
    )
    why = st.text_input("What changed?", max_chars=500, **kept(f"{key}-why"), width=ACTION_WIDTH)
    has_history = st.checkbox("I have a history of cases since the change", **kept(f"{key}-has-history"))
    columns = [*protocol.case_columns, *protocol.actions.columns, *protocol.outcome_columns]
    chosen = table_step(key, example=",".join(columns), study=view.contents) if has_history else None
    if forms.submit("Declare the change", type="primary", key=key, disabled=has_history and not chosen):
        if chosen:
            check_units(chosen.table.units, protocol.row_units)
        standard, frame = None if action is None else Standard(action), chosen.table.frame if chosen else None
        view.write(lambda state: Recorder(state).standard_changed(standard, frame, why), "The change is declared.")


def _draw_trail(view: TrialView) -> None:
    trail = audit_trail(view.contents, view.listing)
    sheets = {
        "Audit trail": lambda: trail,
        "Cases": lambda: cases_table(view.state),
        "Protocol": lambda: protocol_table(view.protocol),
    }
    table_downloads("audit trail", sheets)
    show_table(trail[::-1], alt="The audit trail, latest first")
