"""Answers about pairs as a choice study, and the tree of a choice model's segment."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.choices import ChoiceModel, Choices, Segment
from engine.errors import InputError
from engine.preferences._attributes import LevelScale, as_levels, as_magnitudes
from engine.preferences._range_space import RangeSpace
from engine.preferences._space import TableSpace
from engine.preferences._state import ElicitationState
from engine.preferences._texts import TextScale
from engine.preferences._tree import Tree, by_answers, describe, without_rules
from engine.preferences._tree_growth import SHARED_TREE, grow_on_values, leaves_of
from engine.wording import counted, distinct_names

ROLE = "Role"
_MOST_WORDS = 6
_OPT_OUT = -1  # no table has this row, so its attributes are blank


def _attributes(space: TableSpace | RangeSpace) -> pd.DataFrame:
    """Give the options as a choice model can weigh them. Without any attribute, each option is a level."""
    if isinstance(space, RangeSpace):
        return space.options
    columns: dict[str, object] = {}
    for scale, bins in zip(space.splits.scales, space.points.bins, strict=True):
        column = space.options[scale.name]
        if isinstance(scale, TextScale):
            is_all_text = len(space.texts) == len(space.splits.scales)  # otherwise common words would only crowd in
            words = list(enumerate(scale.passes[bins].T))[: _MOST_WORDS * is_all_text]
            columns |= {scale.condition(place).if_true: np.where(marks, "yes", "no") for place, marks in words}
        elif isinstance(scale, LevelScale):
            is_whole = isinstance(column.dtype, pd.CategoricalDtype) and not scale.has_others
            columns[scale.name] = column.array if is_whole else np.array(scale.bin_names)[bins]
        elif column.dtype.kind == "M":
            columns[f"{scale.name} (days)"] = ((column - column.min()) / pd.Timedelta(days=1)).to_numpy()
        else:
            columns[scale.name] = as_magnitudes(column)
    return pd.DataFrame(columns or {"Option": as_levels(space.table.index.to_series()).to_numpy()})


def _as_shown(space: TableSpace | RangeSpace) -> pd.DataFrame:
    if isinstance(space, RangeSpace):
        return space.options
    table = space.table[space.card_columns].reset_index(drop=True)
    table.insert(0, "option", list(map(str, space.table.index)), allow_duplicates=True)
    return table.set_axis(distinct_names(table.columns), axis=1)


def as_choices(
    answers: Mapping[str, tuple[ElicitationState, str]],
    background: Mapping[str, Mapping[str, str]] | None = None,
    *,
    as_shown: bool = False,
) -> Choices:
    """Put each person's answers, role and background into long format, without the ties and the skips.

    `as_shown` gives the options as their cards had them, for an export, and not as the model takes them.
    """
    tabulate, rows = _as_shown if as_shown else _attributes, []
    starts: dict[TableSpace | RangeSpace, int] = {}  # in ranges, each person has seen points of their own
    tables: list[pd.DataFrame] = []
    for name, (state, _) in answers.items():
        if state.space not in starts:
            starts[state.space] = sum(map(len, tables))
            tables.append(tabulate(state.space))
        for task, answer in enumerate(state.answers, 1):
            marks = {starts[state.space] + answer.first: answer.verdict == "first"}
            marks[starts[state.space] + answer.second] = answer.verdict == "second"
            if answer.is_neither is not None:
                marks[_OPT_OUT] = answer.is_neither
            if any(marks.values()):
                rows += [(name, task, *mark, answer.seconds) for mark in marks.items()]
    if not rows:
        raise InputError("Nobody has chosen between two options yet. Add some answers.")
    long = pd.DataFrame(rows, columns=["respondent", "task", "row", "chosen", "seconds"])
    traits = {
        name: ({ROLE: role} if role else {})
        | {f"{text} (asked)" if text == ROLE else text: said for text, said in (background or {}).get(name, {}).items()}
        for name, (_, role) in answers.items()
    }
    choices = Choices.of(
        pd.concat(tables, ignore_index=True).reindex(long["row"]),
        long["respondent"],
        long["task"],
        long["chosen"],
        seconds=long["seconds"].astype(float),
        background=pd.DataFrame(traits.values(), list(traits)).loc[long["respondent"]],
    )
    space = next(iter(starts))
    undecided = sum(len(state.answers) for state, _ in answers.values()) - len(choices)
    notes = [f"Left out: {counted(undecided, 'answer')} of “about equal” or “skip”."] if undecided else []
    return replace(choices, units=space.units, directions=space.ways, notes=tuple(notes))


def segment_tree(model: ChoiceModel, segment: Segment) -> Tree:
    """Sum a segment's utilities up as a tree, with its members' choices for and against each rule."""
    choices = model.choices.among(segment.is_member)
    is_offer = choices.options.notna().any(axis=1).to_numpy()
    options = choices.options.loc[is_offer, list(model.coding.attributes)]
    duels = (np.cumsum(is_offer) - 1)[choices.duels[is_offer[choices.duels].all(axis=1)]]
    space, values = (
        TableSpace(options, list(options), units=choices.units),
        model.coding.features(options) @ segment.weights,
    )
    if not (shape := grow_on_values(space.splits, space.points.bins, values, SHARED_TREE, duels)):
        return without_rules(len(options))
    leaves = leaves_of(shape, space.splits, space.points.bins)
    return describe(
        space, shape, np.bincount(leaves, values - values.mean()) / np.bincount(leaves), None, by_answers(duels)
    )
