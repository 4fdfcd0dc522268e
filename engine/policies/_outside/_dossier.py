"""The auditor's files, checked against each other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from engine._wording import counted, named, quoted
from engine.errors import InputError
from engine.fairness._comparisons import numbered_ids
from engine.fairness._rebuild._alignment import aligned, comparable, left_out, rows_text, too_many_levels
from engine.fairness._rebuild._blend import FEW_CASES, FEWEST_COUNTERFACTUALS
from engine.fairness._rebuild._counterfactuals import Counterfactuals, tied, untied
from engine.models._encoding import Quantity
from engine.policies._lens import offered_groups
from engine.policies._outside._advice_lists import one_row_each
from engine.policies._recipe import Outcome
from engine.policies._rows import read_labels
from engine.tables._display import shown
from engine.tables._matching import matched
from engine.tables._new_rows import check_units
from engine.tables._table import Table


@dataclass(frozen=True)
class Columns:
    """What the log's columns are."""

    decision: Outcome  # its "events" are the labels of an acceptance
    features: tuple[str, ...] = ()
    id: str | None = None
    outcome: Outcome | None = None  # its "events" are the good outcomes
    reasons: tuple[str, ...] = ()
    is_random: bool = True  # the log is all the decisions, or a random sample of them
    advice_id: str | None = None  # in the table of counterfactuals
    advice_in_differences: bool = False  # its numbers are to be added to the case's


@dataclass(frozen=True, eq=False)
class File:
    name: str
    table: Table


@dataclass(frozen=True, eq=False)
class Cases:
    frame: pd.DataFrame  # every column
    features: pd.DataFrame
    is_good: np.ndarray
    is_known: np.ndarray  # the outcome


@dataclass(frozen=True, eq=False)
class Dossier:
    columns: Columns
    table: Table  # the log as it came
    log: Cases
    accepted: np.ndarray
    people: np.ndarray
    counterfactuals: Counterfactuals
    population: Cases | None
    population_name: str
    notes: list[str]  # what was left out, or needs a look

    @property
    def units(self) -> dict[str, str]:
        return self.table.units

    @cached_property
    def group_columns(self) -> list[str]:
        own = self.columns
        taken = own.decision.column, own.id, own.outcome and own.outcome.column, *own.reasons
        return [name for name in offered_groups(self.table) if name not in taken]

    @property
    def account(self) -> str:
        refused, given = int((~self.accepted).sum()), self.counterfactuals
        text = f"{counted(len(self.accepted), 'decision')}: {self.accepted.sum():,} accepted and {refused:,} refused."
        if len(given.cases):
            advised = f", for {len(np.unique(given.cases)):,} of the {refused:,} refused" * given.are_tied
            text += f" {counted(len(given.cases), 'piece')} of advice{advised}."
        return text + (f" A population of {len(self.population.frame):,}." if self.population else "")


def compile_dossier(
    columns: Columns, log_file: File, advice: File | None = None, population: File | None = None
) -> Dossier:
    frame, source, decision = log_file.table.frame, quoted(log_file.name), columns.decision
    is_decided = read_labels(frame, decision)[1]
    notes, frame = (
        left_out(source, frame.index[~is_decided], f"neither accepted nor refused in {quoted(decision.column)}"),
        frame[is_decided],
    )
    if columns.id:
        is_copy = frame.duplicated() & frame[columns.id].notna()
        notes, frame = (
            notes + left_out(source, frame.index[is_copy], "that an earlier row repeats exactly"),
            frame[~is_copy],
        )
    accepted = read_labels(frame, decision)[0]
    if accepted.all() or not accepted.any():
        only = "accepted" if accepted.any() else "refused"
        raise InputError(
            f"{source}: in {quoted(decision.column)}, all {len(frame):,} rows are {only}, so there is nothing to "
            "compare. Ask for both kinds of decision, or check which label is an acceptance."
        )
    if len(frame) < FEW_CASES:
        notes.append(f"{source}: with fewer than {FEW_CASES} decisions, every figure is rough.")
    log = Cases(frame, comparable(frame[list(columns.features)], source), *read_labels(frame, columns.outcome))
    people, notes = np.arange(len(frame)), notes + too_many_levels(log.features, source)
    if columns.id:
        people = numbered_ids(frame[columns.id])
        if len(repeated := frame.index[pd.Series(people).duplicated(keep=False)]):
            notes.append(
                f"{source}: {quoted(columns.id)} repeats in {rows_text(repeated)}. Each is counted as a decision, and "
                "the intervals allow for that."
            )
    for other in filter(None, (advice, population)):
        check_units(other.table.units, {name: log_file.table.units.get(name, "") for name in columns.features})
    given = (
        _counterfactuals(columns, log, accepted, advice)
        if advice and columns.features
        else Counterfactuals.none(log.features)
    )
    others, more = _population(columns, log, population) if population and columns.features else (None, [])
    return Dossier(
        columns,
        log_file.table,
        log,
        accepted,
        people,
        given,
        others,
        quoted(population.name) if population else "",
        notes + given.notes + more,
    )


def _counterfactuals(columns: Columns, log: Cases, accepted: np.ndarray, advice: File) -> Counterfactuals:
    source, table = quoted(advice.name), advice.table.frame
    # Columns of the log that are not features, such as the decision, say nothing here.
    others = log.frame.columns.difference([*columns.features])
    if columns.id and columns.advice_id:
        table, ids, notes = one_row_each(
            table.drop(columns=columns.advice_id), table[columns.advice_id], log.features, source
        )
        table = table.drop(columns=[*matched(others, table).values()])
        found = tied(
            log.features,
            accepted,
            log.frame[columns.id],
            table,
            ids,
            source,
            in_differences=columns.advice_in_differences,
        )
        found.notes.extend(notes)
    else:
        found = untied(log.features, table.drop(columns=[*matched(others, table).values()]), source)
    if len(np.unique(found.cases) if found.are_tied else found.cases) < FEWEST_COUNTERFACTUALS:
        found.notes.append(
            f"{source}: advice for fewer than {FEWEST_COUNTERFACTUALS} cases is not used in the rebuild."
        )
    return found


def _population(columns: Columns, log: Cases, file: File) -> tuple[Cases, list[str]]:
    frame = file.table.frame
    frame = frame.rename(columns={theirs: name for name, theirs in matched(log.frame, frame).items()})
    features, notes = aligned(frame, log.features, quoted(file.name))
    for name, own in log.features.select_dtypes("number").items():
        if own.nunique() > 2 and Quantity.learn(own).is_far_from(features[name]):
            raise InputError(
                f"{quoted(file.name)}: {quoted(name)} is typically {shown(features[name].median())}, and in the log "
                f"{shown(own.median())}. Put both in the same units, or do without this population."
            )
    cases = Cases(frame, features, *read_labels(frame, columns.outcome))
    if columns.outcome and columns.outcome.column in frame:
        outcomes = frame[columns.outcome.column].dropna()
        if len(unknown := outcomes[~cases.is_known[frame[columns.outcome.column].notna()]]):
            notes.append(
                f"{quoted(file.name)}: {quoted(columns.outcome.column)} holds {named(unknown.unique(), most=3)} in "
                f"{rows_text(unknown.index)}, which is taken as not known."
            )
    return cases, notes
