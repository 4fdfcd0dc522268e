"""Asking what happened to each case: a yes or no, or a time to the event; and how the cases were sampled."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.analyses.guesses import (
    DAYS_IN,
    label_columns,
    likely_events,
    likely_follow_up,
    likely_outcomes,
    likely_time_unit,
    named_like,
    number_columns,
)
from engine.analyses.thresholds import FollowUp, Outcome
from engine.tables import Table, label_counts, shown
from engine.text.cohort import timing_text
from engine.wording import quoted
from pages.parts.columns import ask_labels
from pages.parts.display import plain
from pages.parts.drafts import remembered
from pages.parts.forms import kept, lasting_multiselect, number_box, optional_column
from pages.parts.tables.reading import ChosenTable

_KINDS = {False: "Every case's outcome is known", True: "Follow-up varies: a time to the event, with censoring"}
_COHORT, _WEIGHTED, _CASE_CONTROL = "All cases, or a random sample", "A sample with weights", "A case-control sample"
_UNITS = ["", *DAYS_IN]


def ask_outcome(chosen: ChosenTable, column: str, before: Outcome | None, beside: DeltaGenerator) -> Outcome | None:
    """Give the outcome once the user has said all of it. Its labels are asked for `beside` its column."""
    table, key = chosen.table, chosen.source
    known = before if before and before.column == column else None
    has_time = st.radio(
        "Follow-up",
        list(_KINDS),
        int(bool(known and known.follow_up)),
        _KINDS.__getitem__,
        horizontal=True,
        label_visibility="collapsed",
        **kept(f"timed-{key}"),
    )
    if has_time:
        outcome = _time_to_event(chosen, column, known, beside)
    else:
        with beside:
            outcome = ask_labels(table.frame[column], key, known and replace(known, follow_up=None))
        _suggest_a_time(table, outcome)
    return outcome and ask_sampling(table, key, outcome, before)


def _suggest_a_time(table: Table, outcome: Outcome | None) -> None:
    if outcome and not outcome.cut and (time := likely_follow_up(table)) and named_like("time|follow", [time]):
        st.caption(
            plain(
                f"If some cases were followed for less long than others, as {quoted(time)} may show, choose "
                "Follow-up varies."
            )
        )


def _time_to_event(chosen: ChosenTable, column: str, known: Outcome | None, beside: DeltaGenerator) -> Outcome | None:
    table, key, timing = chosen.table, chosen.source, known and known.follow_up
    if column not in label_columns(table):
        st.info("As the outcome, choose the status: the column that says whether follow-up ended in the event.")
        return None
    counts = remembered(
        "statuses", (chosen.identity, column), lambda: label_counts(table.frame[column], purpose="a status")
    )
    with beside, st.container(horizontal=True):
        guess = known.events if known else likely_events(list(counts))
        events = _labels(
            f"The event is when {plain(column)} is", counts, list(counts), guess, f"timed-events-{key}-{column}"
        )
        rest = [label for label in counts if label not in events]
        competing: list[str] = []
        if events and (len(rest) > 1 or (timing and timing.competing)):
            competing = _labels(
                "A competing event", counts, rest, timing.competing if timing else (), f"competing-{key}-{column}"
            )
    censored = [label for label in likely_outcomes(rest, censored=True) if label not in competing]
    times = [name for name in number_columns(table) if name != column]
    with st.container(horizontal=True):
        first = timing.time if timing else likely_follow_up(table)
        time = st.selectbox(
            "Time to the event or the last contact",
            times,
            times.index(first) if first in times else None,
            help="From two dates, derive it under **Cohort**.",
            width=300,
            **kept(f"follow-up-{key}-{first}"),
        )
        if time is None or not events:
            st.info("Say which label is the event, and which column holds the time.")
            return None
        unit = timing.unit if timing and timing.time == time else likely_time_unit(table, time)
        unit = st.selectbox(
            "In",
            _UNITS,
            _UNITS.index(unit),
            lambda name: name or "(another unit)",
            width=150,
            **kept(f"unit-{key}-{time}"),
        )
        horizon = number_box(
            "Horizon",
            timing.horizon if timing else None,
            low=1e-9,
            placeholder=f"up to {shown(table.frame[time].max())}",
            help="An event counts if it came by this time. Take the one that the score predicts.",
            width=170,
            **kept(f"horizon-{key}"),
        )
        with st.container(width=260):
            others = [name for name in label_columns(table) if name != column]
            differs_by = optional_column(
                "Follow-up differs by", others, timing.differs_by if timing else None, f"differs-{key}"
            )
    if horizon is None:
        st.info("Give the horizon: the time by which an event counts.")
        return None
    outcome = Outcome(
        column, tuple(events), tuple(censored), follow_up=FollowUp(time, horizon, unit, tuple(competing), differs_by)
    )
    st.caption(plain(remembered("timing", (chosen.identity, outcome), lambda: timing_text(table, outcome))))
    return outcome


def _labels(title: str, counts: dict[str, int], offered: list[str], first: Sequence[str], key: str) -> list[str]:
    return lasting_multiselect(
        title,
        offered,
        key=f"{key}-{sorted(offered)}",
        default=first,
        format_func=lambda label: f"{label} ({counts[label]:,})",
        select_all=False,
        width=340,
    )


def ask_sampling(table: Table, key: str, outcome: Outcome, before: Outcome | None) -> Outcome | None:
    """Add the sampling weights or the prevalence, or give None until the user has named them."""
    kinds = [_COHORT, _WEIGHTED, *([] if outcome.follow_up else [_CASE_CONTROL])]
    first = _WEIGHTED if before and before.weights else _CASE_CONTROL if before and before.prevalence else _COHORT
    outcome = replace(outcome, weights=None, prevalence=None)
    with st.container(horizontal=True):
        kind = st.selectbox(
            "The rows are",
            kinds,
            kinds.index(first) if first in kinds else 0,
            width=300,
            **kept(f"sampling-{key}-{len(kinds)}"),
        )
        if kind == _WEIGHTED:
            numbers, known = (
                [name for name in number_columns(table) if name not in outcome.columns],
                before and before.weights,
            )
            weights = st.selectbox(
                "The weights are in",
                numbers,
                numbers.index(known) if known in numbers else None,
                help="How many of the population each row stands for.",
                width=300,
                **kept(f"weights-{key}"),
            )
            return replace(outcome, weights=weights) if weights else None
        if kind == _CASE_CONTROL:
            share = number_box(
                "Prevalence in the population",
                round(100 * before.prevalence, 10) if before and before.prevalence else None,
                unit="%",
                low=0.0001,
                high=99.9999,
                width=300,
                **kept(f"prevalence-{key}"),
            )
            return replace(outcome, prevalence=share / 100) if share else None
    return outcome
