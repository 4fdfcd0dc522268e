"""Asking what a table's columns are: its outcome, its features and its groups."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import pandas as pd
import streamlit as st

from engine.analyses.guesses import (
    Screening,
    likely_events,
    likely_outcomes,
    looks_like_follow_up,
    number_columns,
    screen_features,
)
from engine.analyses.thresholds import AnalysisConfig, Boundary, Outcome, read_labels
from engine.errors import InputError
from engine.fairness import Grouping
from engine.tables import MOST_LABELS, MOST_UNBANDED, Table, is_ordered, label_counts, matched, shown, typed_numbers
from engine.wording import listed, quoted
from pages.parts.display import plain
from pages.parts.drafts import remembered
from pages.parts.forms import kept, lasting_multiselect, number_box, tied
from pages.parts.tables.reading import ChosenTable

_AT_LEAST, _UNDER, _ONE_OF = "at least", "under", "one of"
_STRONGEST = 6
Remark = Callable[[list[str]], None]
_MOST_COLUMNS = 4
Save = Callable[..., None]  # takes `grouping`, `reference` or both


@dataclass(frozen=True)
class Asking:
    purpose: str
    yes: str
    no: str
    question: str
    guess: Callable[[list[str], str], list[str]] = lambda labels, _column: likely_events(labels)


EVENTS = Asking("an outcome", "The event is", "No event", "Say which label is the event that a flag should catch.")
FLAGS = Asking("a decision", "A case is flagged", "Not flagged", "Say which label is the flag, such as a refusal.")


def ask_labels(
    column: pd.Series, source: str, known: Outcome | None = None, *, asking: Asking = EVENTS
) -> Outcome | None:
    """Ask which labels are the event, and give None until the user has said.

    `known` is what was said of an earlier table.
    """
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
    if asking is EVENTS and not cut and looks_like_follow_up(outcome.column):
        st.warning(
            f"{plain(quoted(outcome.column))} looks like a time. Cutting it counts a case whose follow-up "
            "ended early as "
            "if its outcome were known. If any did, take the status as the outcome, and choose **Follow-up varies** in "
            "the set-up of Validation or Costs."
        )
        if not st.checkbox("No case's follow-up ended early", **kept(f"uncensored-{key}")):
            return None
    return outcome


def _ask_which(column: pd.Series, key: str, known: Outcome | None, asking: Asking) -> Outcome | None:
    purpose = asking.purpose
    counts = remembered(purpose, (key, len(column), column.dtype), lambda: label_counts(column, purpose=purpose))
    labels, key = list(counts), f"{key}-{hash(frozenset(counts))}"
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
        events = lasting_multiselect(
            f"{asking.yes} when {plain(column.name)} is",
            labels,
            key=f"events-{key}",
            default=events,
            format_func=with_count,
            select_all=False,
            width=380,
        )
        rest = [label for label in labels if label not in events]
        if len(rest) > 1 and (events or len(labels) > 2):
            default = [label for label in others if label in rest]
            rest = lasting_multiselect(
                asking.no,
                rest,
                key=f"others-{key}-{events}",
                default=default,
                format_func=with_count,
                help="Rows with any other label are left out.",
            )
        else:
            rest = [label for label in rest if label in likely_outcomes(labels)]
    if not events and len(labels) > 1 and not (known and set(others) <= set(matched(known.others, labels).values())):
        st.info(asking.question)
        return None
    return Outcome(str(column.name), tuple(events), tuple(rest))


def ask_features(
    chosen: ChosenTable,
    config: AnalysisConfig,
    before: Sequence[str],
    *,
    shunned: Collection[str] = (),
    remark: Remark | None = None,
) -> list[str]:
    """Ask for a model's features. There are none until the user has confirmed them.

    At first they are those `before`, which count as confirmed, or else all that look usable; in both cases without
    the `shunned`. `remark` may say something about those chosen, above the confirmation.
    """
    with st.spinner("Checking the features…"):
        inputs = chosen.identity, config.what_draws_the_test, config.not_ids
        screening = remembered("screening", inputs, lambda: screen_features(chosen.table, config))
    key = f"features-{chosen.source}"
    return confirmed_features(screening, key, config.outcome.column, before, shunned=shunned, remark=remark)


def confirmed_features(
    screening: Screening,
    key: str,
    outcome: str,
    before: Sequence[str] = (),
    *,
    shunned: Collection[str] = (),
    remark: Remark | None = None,
) -> list[str]:
    """Show the features with their suspects, and give them once the user says that they are known in time."""
    features = lasting_multiselect(
        "Features to learn from: only what is known at the time of the decision",
        screening.offered,
        default=[name for name in before or screening.usual if name not in shunned],
        key=key,
    )
    if screening.suspects:
        lines = [
            f"- {plain(quoted(name))} {plain(sign)}. {'**In use.**' if name in features else 'Left out.'}"
            for name, sign in screening.suspects.items()
        ]
        st.warning(
            "These may have been recorded after the outcome. Use one only if it is known in time.\n" + "\n".join(lines)
        )
    if not features:
        st.info("Choose at least one feature.")
        return []
    if leading := [f"{name} ({auc:.2f})" for name, auc in screening.strengths.items() if name in features]:
        st.markdown(
            "A leak is likeliest among those that tell most by themselves (AUC): "
            f"{plain(listed(leading[:_STRONGEST], most=_STRONGEST))}."
        )
    if remark:
        remark(features)
    return features if are_known_in_time(features, f"{key}-{outcome}", before) else []


def are_known_in_time(features: Sequence[str], key: str, before: Sequence[str] = ()) -> bool:
    """Ask the user to vouch for the features. Those that were confirmed `before` need no second tick."""
    # The key holds the features, so that a tick given for one list never vouches for another.
    return st.checkbox(
        "**Each of these features is known at the time of the decision**",
        set(features) <= set(before),
        **kept(f"confirmed-{key}-{sorted(features)}"),
    )


def ask_groups(
    key: str,
    table: Table,
    offered: list[str],
    grouping: Grouping,
    save: Save,
    labels: Callable[[Grouping], pd.Categorical],
    groups_and_reference: Callable[[], tuple[list[str], str]],
) -> None:
    """A grouping that cannot be used is not explained here. The page says why, where its result would be."""
    _columns(key, offered, grouping, save)
    if not grouping.columns:
        return
    reference_box = st.container(width=220)
    with suppress(InputError):
        with st.popover("Bands and groups"):
            for column in grouping.columns:
                if column in number_columns(table):
                    ask_bands(key, column, grouping, save)
            _left_out(key, labels, grouping, save)
        names, reference = groups_and_reference()
        tie = tied(f"reference-{key}-{grouping}", reference, lambda new: save(reference=new))
        reference_box.selectbox("Compared with", names, names.index(reference), **tie)


def _columns(key: str, offered: list[str], before: Grouping, save: Save) -> None:
    def change(columns: list[str]) -> None:
        cuts = {name: own for name, own in before.cuts.items() if name in columns}
        save(grouping=Grouping(tuple(columns), cuts), reference=None)

    st.multiselect(
        "Groups by",
        offered,
        before.columns,
        max_selections=_MOST_COLUMNS,
        select_all=False,
        help="Several columns give their intersections. A number is cut into bands, and blanks are a group.",
        width=360,
        **tied(f"columns-{key}", list(before.columns), change),
    )


def ask_bands(key: str, column: str, grouping: Grouping, save: Save) -> None:
    shown = "; ".join(f"{cut:.15g}" for cut in grouping.cuts.get(column, ()))

    def change(typed: str) -> None:
        try:
            save(
                grouping=Grouping(grouping.columns, grouping.cuts | {column: tuple(sorted(set(typed_numbers(typed))))}),
                reference=None,
            )
        except InputError as error:  # a callback would draw it above the title
            st.session_state[f"cut-error-{column}"] = error

    tie = tied(f"cuts-{key}-{column}", shown, change)
    st.text_input(f"Cut {plain(quoted(column))} at", shown, placeholder="Automatic, or such as 25; 45; 65", **tie)
    if problem := st.session_state.pop(f"cut-error-{column}", None):
        st.error(plain(problem))


def _left_out(key: str, labels: Callable[[Grouping], pd.Categorical], grouping: Grouping, save: Save) -> None:
    every = replace(grouping, left_out=())
    names = remembered("group-names", (key, every), lambda: list(labels(every).categories))
    left_out = [name for name in grouping.left_out if name in names]
    tie = tied(f"left-out-{key}-{every}", left_out, lambda new: save(grouping=replace(grouping, left_out=tuple(new))))
    st.multiselect("Leave out these groups", names, left_out, select_all=False, width=380, **tie)
