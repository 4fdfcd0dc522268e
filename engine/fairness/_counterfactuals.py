"""Counterfactuals: matching them to their cases and columns, and the cost of recourse that they imply."""

import difflib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.intervals import UNKNOWN, Estimate
from engine.models import MOST_LEVELS
from engine.tables import as_labels, as_numbers, is_ordered, loosely, matched, respelt
from engine.wording import counted, listed, named, quoted

_RESAMPLES = 999
_MOST_RESAMPLED = 2_000

_MOST_COMPARED = 200  # labels


def rows_text(rows: pd.Index) -> str:
    return f"{'row' if len(rows) == 1 else 'rows'} {listed(rows[:4], total=len(rows))}"


def comparable(cases: pd.DataFrame, source: str) -> pd.DataFrame:
    """Copy the cases with numbers as floats, and categories as text."""
    columns = {name: _typed(cases[name]) for name in cases}
    return pd.DataFrame({name: _like(own, own, source) for name, own in columns.items()}, cases.index, cases.columns)


def _typed(column: pd.Series) -> pd.Series:
    """Infer a column's type.

    Numbers, dates and durations that pandas holds as mere objects would otherwise pass for categories.
    """
    if column.dtype != object and column.dtype.kind != "m":
        return column
    match pd.api.types.infer_dtype(column):
        case "date" | "datetime":
            return pd.to_datetime(column, utc=True)
        case "timedelta" | "timedelta64":
            return pd.to_timedelta(column).dt.total_seconds()
        case "decimal" | "floating" | "integer" | "mixed-integer-float":
            return column.mask(column.isna(), np.nan).astype(float)
    return column


def too_many_levels(log: pd.DataFrame, source: str) -> list[str]:
    counts = {name: log[name].value_counts() for name in log if not is_ordered(log[name])}
    return [
        f"{source}: {quoted(name)} has {len(own):,} levels, and the rebuild tells only the {MOST_LEVELS} commonest "
        "apart. If it holds numbers or dates, correct its type."
        for name, own in counts.items()
        if own.iloc[MOST_LEVELS:].sum() > len(log) / 10
    ]


def aligned(
    table: pd.DataFrame, log: pd.DataFrame, source: str, *, partial: bool = False
) -> tuple[pd.DataFrame, list[str]]:
    """Put a table into the `comparable` log's columns, types and spellings, with notes on new levels.

    If `partial`, a column that it lacks is blank.
    """
    found = matched(log.columns, table.columns)
    if (missing := [name for name in log if name not in found]) and not (partial and found):
        raise InputError(
            f"{source} lacks {named(missing)}, which the log has; it has {named(table.columns)}. Rename its columns, "
            "or use fewer features."
        )
    blank = pd.Series(np.nan, table.index)
    columns = {name: _like(_typed(table[found[name]]) if name in found else blank, log[name], source) for name in log}
    notes = [
        f"{source}: {quoted(name)} holds {named(unseen.unique(), most=3)} in {rows_text(unseen.index)}, which the log "
        "never does. "
        + ("Check the spelling; if it is right, the" if _is_like_any(unseen, log[name]) else "The")
        + " rebuild has no decision there to learn from."
        for name, column in columns.items()
        if not is_ordered(log[name]) and len(unseen := column[column.notna() & ~column.isin(log[name].unique())])
    ]
    return pd.DataFrame(columns, table.index, log.columns), notes


def _is_like_any(unseen: pd.Series, known: pd.Series) -> bool:
    """Whether a new label may be a known one, mistyped or abbreviated."""
    labels = [str(label).casefold() for label in known.dropna().unique()[:_MOST_COMPARED]]
    return any(
        difflib.get_close_matches(own, labels, 1, 0.9 if len(own) > 12 else 0.75)
        or any(label.startswith(own) for label in labels)
        for own in (str(label).casefold() for label in unseen.unique()[:_MOST_COMPARED])
    )


def _like(column: pd.Series, model: pd.Series, source: str) -> pd.Series:
    if model.dtype.kind == "M":
        if column.notna().any() and column.dtype.kind != "M":
            example = column.dropna().head(1)
            raise InputError(
                f"{source}: {quoted(column.name)} must hold dates, as in the log, but {rows_text(example.index)} holds "
                f"{quoted(example.iloc[0])}. Correct the cell or the column's type."
            )
        return pd.to_datetime(column, utc=True).dt.tz_convert(None).dt.as_unit("us")
    if is_ordered(model):
        try:
            return pd.Series(as_numbers(column, purpose="a feature, as it is in the log"), column.index)
        except InputError as error:
            raise InputError(f"{source}: {error}") from error
    return respelt(column, as_labels(model).categories)


def left_out(source: str, rows: pd.Index, why: str) -> list[str]:
    """A note, if there are any such rows."""
    return [f"{source}: left out {counted(len(rows), 'row')} {why} ({rows_text(rows)})."] if len(rows) else []


@dataclass(frozen=True, eq=False)
class Counterfactuals:
    UNTIED = -1

    rows: pd.DataFrame  # whole, in the log's columns
    cases: np.ndarray  # each one's place in the log, or UNTIED where they came without ids
    notes: list[str]
    look_wrong: bool = False

    @classmethod
    def none(cls, log: pd.DataFrame) -> "Counterfactuals":
        return cls(log.head(0), np.empty(0, int), [])

    @property
    def are_tied(self) -> bool:
        return bool((self.cases != Counterfactuals.UNTIED).all())

    def changes(self, log: pd.DataFrame) -> np.ndarray:
        """Mark which features each counterfactual changes."""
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
    """Take counterfactuals that name no case. Without ids, nothing can be filled in, so every column is needed."""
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
    return Counterfactuals(
        rows, np.full(len(rows), Counterfactuals.UNTIED), [caution, *notes, *_unused(table, log, source)]
    )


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


@dataclass(frozen=True, eq=False)
class Recourse:
    """The cost of recourse for each case in the log."""

    FEWEST_FOR_A_RATIO = 10

    costs: np.ndarray  # of its cheapest counterfactual; NaN with none
    is_impossible: np.ndarray  # every one of its counterfactuals changes something that cannot be changed

    @classmethod
    def of(cls, log: pd.DataFrame, given: Counterfactuals, spread_of: pd.DataFrame, fixed: list[str]) -> "Recourse":
        """A change costs its size in standard deviations of `spread_of`, or 1 for a category or a blank filled in."""
        changes, before = given.changes(log), log.iloc[given.cases].set_axis(given.rows.index)
        costs = changes.astype(float)
        for place, name in enumerate(log):
            if is_ordered(log[name]) and spread_of[name].nunique() > 1:
                sizes = np.abs((given.rows[name].array - before[name].array) / spread_of[name].std(ddof=0))
                costs[:, place] = np.where(np.isnan(sizes), costs[:, place], sizes)
        cheapest, possible = np.full(len(log), np.nan), np.zeros(len(log), bool)
        np.fmin.at(cheapest, given.cases, costs.sum(axis=1))
        possible[given.cases[~changes[:, log.columns.isin(fixed)].any(axis=1)]] = True
        return cls(cheapest, ~np.isnan(cheapest) & ~possible)


def ratio_of_means(own: np.ndarray, other: np.ndarray) -> Estimate:
    """Estimate the ratio of two means, with a percentile bootstrap."""
    if min(len(own), len(other)) < Recourse.FEWEST_FOR_A_RATIO:
        return UNKNOWN
    rng = np.random.default_rng(0)

    def resampled(costs: np.ndarray) -> np.ndarray:
        size = min(len(costs), _MOST_RESAMPLED)  # beyond that, the spread of the mean is simply rescaled
        means = rng.choice(costs, (_RESAMPLES, size)).mean(axis=1)
        return costs.mean() + (means - costs.mean()) * np.sqrt(size / len(costs))

    return Estimate(
        float(own.mean() / other.mean()), *np.quantile(resampled(own) / resampled(other), [0.025, 0.975]).tolist()
    )
