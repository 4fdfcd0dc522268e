"""The auditor's log, advice and population, checked against each other."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from engine.analyses.groups import offered_groups
from engine.analyses.thresholds import Outcome, read_labels
from engine.errors import InputError
from engine.fairness import (
    Counterfactuals,
    SurrogateEnsemble,
    aligned,
    comparable,
    left_out,
    rows_text,
    tied,
    too_many_levels,
    untied,
)
from engine.models import Quantity
from engine.outcomes import numbered_ids
from engine.tables import Table, check_units, folded, matched, shown
from engine.wording import named, quoted


def one_row_each(
    table: pd.DataFrame, ids: pd.Series, log: pd.DataFrame, source: str
) -> tuple[pd.DataFrame, pd.Series, list[str]]:
    """Turn advice with a feature on each line into a row for each piece, and give that with its ids and notes.

    A table that is no such list comes back as it is.
    """
    known = [folded(name) for name in log]
    naming = [] if matched(log, table) else [name for name in table if table[name].map(folded).isin(known).mean() > 0.5]
    if not naming:
        return table, ids, []
    options = [name for name in table if re.match(r"option|alternative|piece|plan", folded(name))][:1]
    rest = [name for name in table if name not in (naming[0], *options)]
    new = (
        rest if len(rest) == 1 else [name for name in rest if re.match(r"new|to$|required|needed|target", folded(name))]
    )
    if len(new) != 1:
        raise InputError(
            f"{source} lists a feature on each line, but which of {named(rest)} holds its new value is not clear. "
            "Name that column “New value”."
        )
    features, values = table[naming[0]].map(folded), table[new[0]]
    pieces = table.groupby([ids, *options], dropna=False).ngroup()
    lines = pd.DataFrame({"row": _first_rows(pieces, features), "name": features, "value": values})
    wide = lines.pivot(index="row", columns="name", values="value")
    why = "without a new value; if they hold words among numbers, change that column's type to text"
    notes = left_out(source, table.index[values.isna()], why)
    if len(wide) < len(table) and not options:
        notes.append(
            f"{source}: a case's lines are taken as changes that are all needed. If they are alternatives, number them "
            "in a column “Option”."
        )
    return wide, ids[wide.index], notes


def _first_rows(pieces: pd.Series, features: pd.Series) -> list[object]:
    """Find the first row of each line's piece of advice.

    A feature that comes again for the same id begins another piece.
    """
    open_pieces: dict[int, tuple[object, set[str]]] = {}
    found = []
    for row, case, feature in zip(pieces.index, pieces, features, strict=True):
        if case not in open_pieces or feature in open_pieces[case][1]:
            open_pieces[case] = row, set()
        open_pieces[case][1].add(feature)
        found.append(open_pieces[case][0])
    return found


@dataclass(frozen=True)
class LogColumns:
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
class AuditFile:
    name: str
    table: Table


@dataclass(frozen=True, eq=False)
class AuditCases:
    frame: pd.DataFrame  # every column
    features: pd.DataFrame
    is_good: np.ndarray
    is_known: np.ndarray  # the outcome


@dataclass(frozen=True, eq=False)
class AuditData:
    columns: LogColumns
    table: Table  # the log as it came
    log: AuditCases
    accepted: np.ndarray
    people: np.ndarray
    counterfactuals: Counterfactuals
    population: AuditCases | None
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


def compile_audit_data(
    columns: LogColumns, log_file: AuditFile, advice: AuditFile | None = None, population: AuditFile | None = None
) -> AuditData:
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
    if len(frame) < SurrogateEnsemble.FEW_CASES:
        notes.append(f"{source}: with fewer than {SurrogateEnsemble.FEW_CASES} decisions, every figure is rough.")
    log = AuditCases(frame, comparable(frame[list(columns.features)], source), *read_labels(frame, columns.outcome))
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
    return AuditData(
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


def _counterfactuals(columns: LogColumns, log: AuditCases, accepted: np.ndarray, advice: AuditFile) -> Counterfactuals:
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
    if len(np.unique(found.cases) if found.are_tied else found.cases) < SurrogateEnsemble.FEWEST_COUNTERFACTUALS:
        found.notes.append(
            f"{source}: advice for fewer than {SurrogateEnsemble.FEWEST_COUNTERFACTUALS} cases is not used in "
            "the rebuild."
        )
    return found


def _population(columns: LogColumns, log: AuditCases, file: AuditFile) -> tuple[AuditCases, list[str]]:
    frame = file.table.frame
    frame = frame.rename(columns={theirs: name for name, theirs in matched(log.frame, frame).items()})
    features, notes = aligned(frame, log.features, quoted(file.name))
    for name, own in log.features.select_dtypes("number").items():
        if own.nunique() > 2 and Quantity.learn(own).is_far_from(features[name]):
            raise InputError(
                f"{quoted(file.name)}: {quoted(name)} is typically {shown(features[name].median())}, and in the log "
                f"{shown(own.median())}. Put both in the same units, or do without this population."
            )
    cases = AuditCases(frame, features, *read_labels(frame, columns.outcome))
    if columns.outcome and columns.outcome.column in frame:
        outcomes = frame[columns.outcome.column].dropna()
        if len(unknown := outcomes[~cases.is_known[frame[columns.outcome.column].notna()]]):
            notes.append(
                f"{quoted(file.name)}: {quoted(columns.outcome.column)} holds {named(unknown.unique(), most=3)} in "
                f"{rows_text(unknown.index)}, which is taken as not known."
            )
    return cases, notes
