"""One case's recommendation: the action, why, what it rested on, and whether it is followed."""

from functools import partial

import numpy as np
import streamlit as st

from engine._wording import moment
from engine.figures._trial import benefit_chart, safety_chart
from engine.tables._display import shown
from engine.trials._ledger import Case
from engine.trials._logs import open_recommendations, outcome_text
from engine.trials._reasons import second_thoughts
from engine.trials._recording import taken, warnings_for
from pages.parts import forms
from pages.parts.charts import chart, show_table
from pages.parts.choices import tied
from pages.parts.layout import level_row
from pages.parts.text import explained, plain
from pages.parts.trial.view import View, is_confirmed


def show(view: View, number: int) -> None:
    st.session_state[f"wanted-{view.listing.id}"] = number


def draw(view: View) -> None:
    """With a choice of case, at first the one that this user enrolled last."""
    cases = view.ledger.cases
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
        draw_advice(view, cases[number - 1])
    draw_pictures(view, cases[number - 1])
    if len(open_recommendations(view.ledger)) > 1:
        st.header("Not yet accepted")
        show_table(open_recommendations(view.ledger), alt="Open recommendations")


def draw_advice(view: View, case: Case) -> None:
    enrolled, text = case.enrolled, view.protocol.actions.text
    cells = "; ".join(
        f"{name} {shown(cell, view.protocol.units.get(name, ''))}" for name, cell in enrolled.cells.items()
    )
    usual = f", in place of {text(enrolled.standard)}" * (enrolled.action != enrolled.standard)
    title, reason = f"{text(enrolled.action)}{usual}", enrolled.reason
    if case.action != enrolled.action:
        title, reason = (
            f"overridden with {text(case.action)}",
            f"The recommendation was {text(enrolled.action)}. {reason}",
        )
    doubt = second_thoughts(view.ledger, case)
    if doubt:
        title, reason = f"{text(enrolled.action)} is now in doubt", doubt
    with st.container(key="finding", gap="xxsmall"):
        st.subheader(plain(f"{view.title_of(case)}: {title}"))
        if enrolled.why == "probe" and not case.is_confirmed:
            st.warning("This action is not yet known to be safe. Check that it suits this case before you accept it.")
        st.markdown(f"{plain(reason)}  \n:small[Enrolled {moment(enrolled.when)}. {plain(cells)}]")
    if not (case.is_confirmed or case.is_lost) and (view.ledger.stop or view.ledger.account.left < 0):
        st.warning(
            "Since then the trial was stopped or its budget overspent. Record what was given under Record outcomes."
        )
        return
    with level_row("following"):
        if case.is_confirmed or case.is_lost:
            given = f"Given: {text(case.action)}. " * case.is_confirmed
            st.markdown(plain(given + outcome_text(view.ledger, case.number)))
            return
        # The key holds the doubt, so a press that was made before it arose does not count.
        if forms.submit("Accept all the same" if doubt else "Accept", key=f"accept-{case.number}-{hash(doubt)}"):
            view.write(lambda ledger: taken(ledger, case.number, enrolled.action, doubt), "Accepted.")
        if forms.submit("Override", key=f"override-{case.number}"):
            _override(view, case)


@st.dialog("Override the recommendation")
def _override(view: View, case: Case) -> None:
    with st.form(f"override-{case.number}", border=False), explained():
        action = view.ask_action("What is given instead?", None, f"instead-{case.number}")
        why = st.text_input("Why?", max_chars=500)
        if not st.form_submit_button("Log the override", type="primary"):
            return
        if action is None:
            st.error("Choose the action that is given.")
        elif is_confirmed(
            warnings_for(view.journal.read(), taken(view.journal.read(), case.number, action, why)), "override"
        ):
            view.write(lambda ledger: taken(ledger, case.number, action, why), "The override is logged.")


def draw_pictures(view: View, case: Case, truth: np.ndarray | None = None) -> None:
    protocol, enrolled = view.protocol, case.enrolled
    if enrolled.picture is None:
        return
    outcome = 0
    if len(names := [each.column for each in protocol.safety]) > 1:
        outcome = names.index(st.selectbox("Safety outcome", names, key=f"safety-{view.listing.id}", width=320))
    left, right = st.columns(2, gap="medium")
    with left:
        chart(
            safety_chart(protocol, enrolled, outcome, truth),
            key="safety",
            alt="Each action's safety, against the limit",
        )
    with right:
        chart(benefit_chart(protocol, enrolled, truth), key="benefit", alt="Each action's expected benefit")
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
