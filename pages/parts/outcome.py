"""Asking which labels or values of a column are the event, the flag or the acceptance."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
import streamlit as st

from engine.policies._guesses import likely_events, likely_outcomes
from engine.policies._recipe import Boundary, Outcome
from engine.policies._rows import read_labels
from engine.tables._display import shown
from engine.tables._groups import MOST_UNBANDED
from engine.tables._labels import MOST_LABELS, label_counts
from engine.tables._matching import matched
from engine.tables._quantities import is_ordered
from pages.parts.choices import kept
from pages.parts.memory import remembered
from pages.parts.numbers import number_box
from pages.parts.text import plain


@dataclass(frozen=True)
class Asking:
    purpose: str
    yes: str
    no: str
    question: str
    guess: Callable[[list[str], str], list[str]] = lambda labels, _column: likely_events(labels)


_AT_LEAST, _UNDER, _ONE_OF = "at least", "under", "one of"
EVENTS = Asking("an outcome", "The event is", "No event", "Say which label is the event that a flag should catch.")
FLAGS = Asking("a decision", "A case is flagged", "Not flagged", "Say which label is the flag, such as a refusal.")


def ask_labels(
    column: pd.Series, source: str, known: Outcome | None = None, *, asking: Asking = EVENTS
) -> Outcome | None:
    """None until the user has said. `known` is what was said of an earlier table."""
    # An answer is kept only for the very same question: what is a flag on one page is a refusal on another.
    cut, key = known.cut if known else None, f"{asking.yes}-{source}-{column.name}-{hash(known)}"
    distinct = remembered(f"distinct-{asking.purpose}", (key, len(column), column.dtype), column.nunique)
    if not (cut or (column.dtype.kind in "iuf" and distinct > MOST_UNBANDED)):
        return _ask_which(column, key, known, asking)
    sides = [_AT_LEAST, _UNDER, *([_ONE_OF] if distinct <= MOST_LABELS else [])]
    first = _ONE_OF if known and not cut else _UNDER if cut and cut.is_under else _AT_LEAST
    with st.container(horizontal=True):
        label = f"{asking.yes} when {plain(column.name)} is"
        side = st.selectbox(label, sides, sides.index(first) if first in sides else 0, width=380, **kept(f"side-{key}"))
        if side == _ONE_OF:
            return _ask_which(column, key, known, asking)
        hint = f"{shown(column.min())} to {shown(column.max())}" if is_ordered(column) else None
        low, high = (column.min(), column.max()) if column.dtype.kind in "iuf" and not known else (None, None)
        at = number_box(
            "This value",
            cut.at if cut else None,
            low=low,
            high=high,
            placeholder=hint,
            width=220,
            **kept(f"cut-{key}"),
        )
    if at is None:
        st.info("Give the value that parts the two.")
        return None
    outcome = Outcome(str(column.name), cut=Boundary(at, is_under=side == _UNDER))
    is_yes, is_known = read_labels(column.to_frame(), outcome)
    st.caption(f"That is {is_yes.sum():,} of the {is_known.sum():,} rows with a value.")
    return outcome


def _ask_which(column: pd.Series, key: str, known: Outcome | None, asking: Asking) -> Outcome | None:
    purpose = asking.purpose
    counts = remembered(purpose, (key, len(column), column.dtype), lambda: label_counts(column, purpose=purpose))
    labels, key = list(counts), f"{key}-{hash(tuple(counts))}"
    events, others = asking.guess(labels, str(column.name)), likely_outcomes(labels)
    if known:
        known_events, known_others = (list(matched(each, labels).values()) for each in (known.events, known.others))
        # Labels in another code, such as 0 and 1 where 1 and 2 were, mean nothing until they are confirmed.
        if set(others) <= {*known_events, *known_others}:
            events, others = known_events, known_others
        else:
            events = []

    def with_count(label: str) -> str:
        return f"{label} ({counts[label]:,})"

    with st.container(horizontal=True):
        events = st.multiselect(
            f"{asking.yes} when {plain(column.name)} is",
            labels,
            events,
            with_count,
            **kept(f"events-{key}"),
            select_all=False,
            width=380,
        )
        rest = [label for label in labels if label not in events]
        if len(rest) > 1 and (events or len(labels) > 2):
            default = [label for label in others if label in rest]
            rest = st.multiselect(
                asking.no,
                rest,
                default,
                with_count,
                **kept(f"others-{key}-{events}"),
                help="Rows with any other label are left out.",
            )
        else:
            rest = [label for label in rest if label in likely_outcomes(labels)]
    if not events and len(labels) > 1 and not (known and set(others) <= set(matched(known.others, labels).values())):
        st.info(asking.question)
        return None
    return Outcome(str(column.name), tuple(events), tuple(rest))
