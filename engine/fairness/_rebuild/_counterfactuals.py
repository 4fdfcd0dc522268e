"""Matching counterfactuals to their cases, and filling in the cells that they leave unchanged."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine._wording import named, quoted
from engine.errors import InputError
from engine.fairness._rebuild._alignment import aligned, left_out
from engine.tables._matching import loosely, matched
from engine.tables._quantities import is_ordered

UNTIED = -1


@dataclass(frozen=True, eq=False)
class Counterfactuals:
    rows: pd.DataFrame  # whole, in the log's columns
    cases: np.ndarray  # each one's place in the log, or UNTIED where they came without ids
    notes: list[str]
    look_wrong: bool = False

    @classmethod
    def none(cls, log: pd.DataFrame) -> "Counterfactuals":
        return cls(log.head(0), np.empty(0, int), [])

    @property
    def are_tied(self) -> bool:
        return bool((self.cases != UNTIED).all())

    def changes(self, log: pd.DataFrame) -> np.ndarray:
        """By counterfactual and feature."""
        return _differs(self.rows, log.iloc[self.cases])


def _differs(one: pd.DataFrame, other: pd.DataFrame) -> np.ndarray:
    one, other = one.reset_index(drop=True), other.reset_index(drop=True)
    differs = (one != other) & (one.notna() | other.notna())
    for name in one.select_dtypes("number"):  # a number that was saved with fewer digits has not changed
        differs[name] &= ~np.isclose(one[name], other[name], rtol=2e-7, atol=0)
    return differs.to_numpy(bool)


def tied(
    log: pd.DataFrame,
    accepted: np.ndarray,
    ids: pd.Series,
    table: pd.DataFrame,
    table_ids: pd.Series,
    source: str,
    *,
    in_differences: bool = False,
) -> Counterfactuals:
    """A blank cell, or a column that is not there, means unchanged."""
    rows, notes = aligned(table, log, source, partial=True)
    own, theirs = _keys(ids, table_ids)
    refusals = np.bincount(own[~accepted & (own >= 0)], minlength=max(own.max(), theirs.max()) + 2)[theirs]
    if not (is_known := np.isin(theirs, own[own >= 0])).any():
        raise InputError(
            f"{source}: none of its ids ({named(table_ids.dropna().unique(), most=3)}) is in the log, whose ids are "
            f"like {named(ids.dropna().unique()[:3])}. Give each counterfactual the id of its case."
        )
    notes += left_out(source, table.index[~is_known], "whose id is blank or not in the log")
    notes += left_out(source, table.index[is_known & (refusals == 0)], "whose case was accepted")
    notes += left_out(source, table.index[refusals > 1], "whose id has several refusals in the log")
    place_of = np.zeros(len(own) + len(theirs) + 1, int)
    place_of[own[~accepted]] = np.flatnonzero(~accepted)
    rows, cases = rows[refusals == 1], place_of[theirs[refusals == 1]]
    before = log.iloc[cases]
    for name in rows.select_dtypes("number") if in_differences else ():
        rows[name] = rows[name] + before[name].array
    whole = pd.DataFrame(
        {name: rows[name].mask(rows[name].isna(), before[name].array) for name in rows}, rows.index, rows.columns
    )
    is_changed = _differs(whole, before).any(axis=1)
    notes += left_out(source, rows.index[~is_changed], "with no change to any feature")
    found = Counterfactuals(whole[is_changed], cases[is_changed], notes + _unused(table, log, source))
    doubts = _look_like_differences(found, log, source)
    return Counterfactuals(found.rows, found.cases, found.notes + doubts, bool(doubts))


def untied(log: pd.DataFrame, table: pd.DataFrame, source: str) -> Counterfactuals:
    """Without ids, nothing can be filled in, so every column is needed."""
    rows, notes = aligned(table, log, source)
    if (rows.isna().mean() - log.isna().mean()).max() > 0.5:
        raise InputError(
            f"{source} seems to hold only the changed cells, and without ids the others cannot be filled in. Choose "
            "the column of ids, or give whole rows."
        )
    caution = (
        f"{source} has no ids, so a counterfactual cannot be held out with its case. The fidelity may be too high, "
        "and the cost of following the advice is not known."
    )
    return Counterfactuals(rows, np.full(len(rows), UNTIED), [caution, *notes, *_unused(table, log, source)])


def _keys(ids: pd.Series, others: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Equal ids get equal numbers, and a blank gets -1. An id that is not found as written is sought loosely."""
    own, values = pd.factorize(ids)
    theirs = pd.Index(values, dtype=object).get_indexer(others.astype(object))
    if (is_lost := (theirs < 0) & others.notna().to_numpy()).any():
        places = {loosely(value): place for place, value in enumerate(values)}
        theirs[is_lost] = [places.get(loosely(value), -1) for value in others[is_lost]]
    return own, theirs


def _unused(table: pd.DataFrame, log: pd.DataFrame, source: str) -> list[str]:
    unused = table.columns.difference(list(matched(log.columns, table.columns).values()), sort=False)
    return [f"{source}: {named(unused)} is not among the log's features, and is not used."] if len(unused) else []


def _look_like_differences(found: Counterfactuals, log: pd.DataFrame, source: str) -> list[str]:
    notes = []
    for name, is_changed in zip(log, found.changes(log).T, strict=True):
        new = found.rows[name][is_changed]
        if is_ordered(new) and len(new) >= 3 and (~new.between(log[name].min(), log[name].max())).mean() > 0.5:
            notes.append(
                f"{source}: most new values of {quoted(name)} lie outside the log's. Check the units, and "
                "whether they are differences."
            )
    return notes
