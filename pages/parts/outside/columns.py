"""Asking what the log's columns are."""

from dataclasses import replace

import streamlit as st

from engine._wording import named
from engine.errors import InputError
from engine.policies._column_kinds import label_columns, outcome_columns
from engine.policies._guesses import likely_case_id, likely_decision, likely_features, rival_outcomes
from engine.policies._outside._dossier import Columns
from engine.policies._outside._guesses import (
    likely_acceptances,
    likely_give_aways,
    likely_good_outcomes,
    likely_reasons,
    likely_result,
    likely_set_afterwards,
)
from engine.policies._recipe import Outcome
from engine.policies._rows import read_labels
from pages.parts.choices import kept, lasting_multiselect, optional_column
from pages.parts.features import are_known_in_time
from pages.parts.memory import remembered
from pages.parts.outcome import Asking, ask_labels
from pages.parts.tables.chosen import ChosenTable
from pages.parts.text import plain

_ACCEPTANCES = Asking("a decision", "Accepted", "Refused", "Say which label is an acceptance.", likely_acceptances)
_GOOD = Asking(
    "an outcome", "It went well", "It went badly", "Say which label is the good outcome.", likely_good_outcomes
)
_SAMPLES = {
    True: "All the decisions, or a random sample",
    False: "A selection, such as complaints or equal numbers of each",
}


def ask_columns(log: ChosenTable, before: Columns | None) -> Columns | None:
    """None while a question is open. The answers start as they were `before`, or else as guesses."""
    st.header("2. Its columns")
    table, key = log.table, log.source
    if not (labelled := remembered("labelled", log.identity, lambda: outcome_columns(table))):
        raise InputError("No column holds a decision. Add one with a few labels, such as accepted and refused.")
    few = remembered("few-labels", log.identity, lambda: label_columns(table))
    guess = likely_decision([name for name in few if name not in likely_reasons(few)])
    name, decision = _labelled(log, "The decision is in", labelled, before.decision if before else guess, _ACCEPTANCES)
    if name is None:
        st.info("Choose the column that holds the decision.")
    if decision is None:
        return None
    rest = [each for each in labelled if each != name]
    first = before.outcome if before else likely_result([each for each in rest if each in few])
    known, outcome = _labelled(log, "The true outcome, if known, is in", rest, first, _GOOD)
    if known and outcome is None:
        return None
    free = [each for each in table.frame if each not in (name, known)]
    left, right = st.columns([1, 3], gap="medium")
    with left:
        case = optional_column(
            "The case's id is in", free, before.id if before else likely_case_id(table, free), f"id-{key}"
        )
    free = [each for each in free if each != case]
    with right:
        reasons = lasting_multiselect(
            "Stated reasons for refusal",
            free,
            default=before.reasons if before else likely_reasons(free),
            key=f"why-{key}",
        )
    accepted = read_labels(table.frame, decision)[0]
    late = [each for each in likely_set_afterwards(table.frame[free], accepted) if each not in reasons]
    outcomes = [each for each in rival_outcomes(table, name or "") if each in free]
    usable = [each for each in likely_features(table) if each in free and each not in (*late, *reasons, *outcomes)]
    telling = remembered(
        "give-aways", (log.identity, decision, usable), lambda: likely_give_aways(table.frame[usable], accepted)
    )
    features = lasting_multiselect(
        "Features: what the model may have known. Leave out anything that was set after the decision.",
        [each for each in free if each not in reasons],
        default=before.features if before else [each for each in usable if each not in telling],
        key=f"known-{key}",
    )
    if late:
        st.warning(
            f"Filled in mostly for one kind of decision, and so probably set after it: {plain(named(late))}. "
            + ("With that as a feature, the rebuild only looks faithful." if set(late) & set(features) else "Left out.")
        )
    if telling:
        st.warning(
            f"The decision can be read from {plain(named(telling, last='or'))} alone. If that is the model's own "
            "score, it hides what drives the decision. "
            + ("**In use.**" if set(telling) & set(features) else "Left out.")
        )
    if left_out := [each for each in outcomes if each not in features]:
        st.caption(f"Left out, as probably what became of the case: {plain(named(left_out))}.")
    if features and not are_known_in_time(features, key, before.features if before else ()):
        return None
    was_selected = before is not None and not before.is_random
    is_random = st.radio(
        "The log is", list(_SAMPLES), int(was_selected), _SAMPLES.__getitem__, **kept(f"random-{key}"), horizontal=True
    )
    return replace(
        before or Columns(decision),
        decision=decision,
        features=tuple(features),
        id=case,
        outcome=outcome,
        reasons=tuple(reasons),
        is_random=is_random,
    )


def _labelled(
    log: ChosenTable, label: str, columns: list[str], first: Outcome | str | None, asking: Asking
) -> tuple[str | None, Outcome | None]:
    """`first` is an earlier answer, or the column that is guessed."""
    before, guess = (first, first.column) if isinstance(first, Outcome) else (None, first)
    left, right = st.columns([1, 3], gap="medium")
    with left:
        name = optional_column(label, columns, guess, f"{asking.purpose}-{log.source}")
    with right:
        known = before if name == guess else None
        return name, ask_labels(log.table.frame[name], log.source, known, asking=asking) if name else None
