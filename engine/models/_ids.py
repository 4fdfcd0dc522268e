"""Finding the columns that identify a person or a case, by their content as well as by their names."""

import re

import numpy as np
import pandas as pd

from engine.models._splitting import joined
from engine.tables._labels import MOST_LABELS
from engine.tables._matching import folded
from engine.tables._table import Table

_NAME = re.compile(
    r"(^|\W)(id|[psu]id|uuid|mrn|ssn|identifier|(pat|pt|subj|usubj)(id|no))$|^id\W|"
    r"(^|\W)(subject|patient|participant|person|admission|stay|encounter|customer|account|case)(\W?(id|no|number))?$|"
    r"(^|\W)(nhs|chi|record|hospital|member|client|security)\W?(no|nr|number)$"
)
_TIME_NAME = re.compile(r"(^|\W)(time|timestamp|date|year|month|week|day|hour|minute)s?($|\W)")
_MOST_ROWS = 50_000
_FEWEST_IDS = 30  # fewer are more often sites or kinds
_OLDEST_AGE = 120  # a table sorted by age also counts up in runs
_LONG_NUMBER = 7  # digits
_MOST_WITNESSES = 60
_MOST_PAIRS = 2_000
_FEWEST_PAIRS = 30
_SLIPS = 0.02  # the share of an id's rows that may disagree on something that belongs to the person


def is_named_like_an_id(name: str) -> bool:
    return bool(_NAME.search(folded(re.sub(r"(?<=[a-z])(?=I[dD]$)", " ", str(name)))))


def id_columns(table: Table) -> list[str]:
    """Find the ids, whether or not their values repeat.

    An id holds many whole numbers or short texts. It is named like an id, or is written like a code, or numbers the
    rows or runs of them, or else its rows share something, such as the sex or the outcome, which the rows of the next
    id do not.
    """
    head = table.frame.head(_MOST_ROWS)
    ids: list[str] = []
    undecided: list[str] = []
    for name in head:
        column = head[name].dropna()
        if not _is_whole_or_text(column):
            continue
        counts = column.value_counts()
        # A "Checking account" of four kinds is no id, nor is a "Length of stay" in days.
        if is_named_like_an_id(name) and not re.search(r"\b(of|per|in|since)\b", folded(name)):
            if len(counts) > max(min(len(column) / 4, 9), 2):
                ids.append(name)
        elif _are_many_and_even(counts) and name not in table.units and not _TIME_NAME.search(folded(name)):
            (ids if _is_code(counts.index) or _numbers_runs(column, counts) else undecided).append(name)
    repeated = [name for name in ids if _repeats(head[name])]
    witnesses = _witnesses(head) if undecided else {}
    for name in sorted(undecided, key=lambda name: -head[name].nunique()):
        # A person's income also marks out their rows, so a case that already has an id counts once.
        rows = ~head.duplicated(repeated[0]).to_numpy() if repeated else np.ones(len(head), bool)
        others = {other: values[rows] for other, values in witnesses.items() if other != name}
        if _rows_share_a_trait(head[name][rows], others):
            ids.append(name)
            repeated.append(name)
    return [name for name in head if name in ids]


def repeated_ids(table: Table) -> list[str]:
    """Find the ids that several rows share. The widest comes first: the patient before the admission."""
    repeated = [name for name in id_columns(table) if _repeats(table.frame[name])]
    return sorted(repeated, key=lambda name: table.frame[name].nunique())


def units_of(table: Table) -> np.ndarray:
    """Number the rows so that those which share the widest id share a number. Without an id, each has its own."""
    units = np.arange(len(table.frame))
    for name in repeated_ids(table)[:1]:
        units = joined(units, pd.factorize(table.frame[name])[0])
    return units


def _repeats(column: pd.Series) -> bool:
    return column.nunique() < column.count()


def _is_whole_or_text(column: pd.Series) -> bool:
    if column.dtype.kind == "f":
        return bool((column % 1 == 0).all())
    return column.dtype.kind in "iuO"


def _are_many_and_even(counts: pd.Series) -> bool:
    """Whether no value is common, as a usual diagnosis or a count of 0 is."""
    return len(counts) >= _FEWEST_IDS and counts.iloc[0] / counts.sum() <= max(0.02, 4 / len(counts))


def _is_code(values: pd.Index) -> bool:
    """Whether the values are long numbers of one length, or texts such as P0042 that follow one pattern."""
    if values.dtype.kind in "iuf":
        low, high = values.min(), values.max()
        is_date = 19_000_000 < low <= high < 21_000_000
        is_rounded = (values % 100 == 0).mean() > 0.2
        digits = len(str(int(low)))
        return low > 0 and _LONG_NUMBER <= digits == len(str(int(high))) and not is_date and not is_rounded
    texts = values[:1_000].astype(str)
    if texts.str.fullmatch(r"[0-9a-fA-F-]{16,}").all():
        return True
    patterns = texts.str.replace(r"\d+", "0", regex=True)
    is_numbered = texts.str.count(r"\d").max() >= 4 or len(values) > MOST_LABELS
    is_measure = texts.str.fullmatch(r"\d{1,3}([/:.,]\d{1,3})+").all()  # such as 120/80 or 08:30
    return bool(patterns.nunique() == 1 and "0" in patterns[0] and is_numbered and not is_measure)


def _numbers_runs(column: pd.Series, counts: pd.Series) -> bool:
    """Whether the values number the rows, or runs of rows, one after the other."""
    if column.dtype.kind not in "iuf":
        return False
    values = column.to_numpy()
    has_no_gaps = values.max() - values.min() < 1.02 * len(counts)
    if len(counts) == len(values):
        return bool(has_no_gaps and (values.min() <= 1 or len(counts) > _OLDEST_AGE))
    if 1 + np.count_nonzero(np.diff(values)) > len(counts):
        return False
    return bool(counts.nunique() == 1 or (has_no_gaps and (values.min() == 1 or len(counts) > _OLDEST_AGE)))


def _witnesses(frame: pd.DataFrame) -> dict[str, np.ndarray]:
    """Some columns in a form that rows can be compared on: ranks (floats) for quantities, and codes for labels."""
    names = list(frame)
    if len(names) > _MOST_WITNESSES:
        names = names[: _MOST_WITNESSES // 2] + names[-_MOST_WITNESSES // 2 :]
    witnesses = {}
    for name in names:
        column = frame[name]
        if column.dtype.kind in "iufM":
            witnesses[name] = column.rank(na_option="bottom").to_numpy(float)
        elif column.nunique() < _FEWEST_IDS:  # a diagnosis has one description, and is no id for that
            witnesses[name] = pd.factorize(column)[0]
    return witnesses


def _rows_share_a_trait(column: pd.Series, witnesses: dict[str, np.ndarray]) -> bool:
    """Whether some other column agrees within each value, yet is unrelated between neighbouring values.

    An age band agrees within each age too, but it also agrees between neighbouring ages.
    """
    codes = pd.factorize(column, sort=True)[0]
    rng = np.random.default_rng(0)
    order = rng.permutation(np.flatnonzero(codes >= 0))  # or whatever the table is sorted by would seem to be shared
    order = order[np.argsort(codes[order], kind="stable")]
    pairs, is_same = np.array([order[:-1], order[1:]]), np.diff(codes[order]) == 0
    same, neighbours = (
        each[:, :: each.shape[1] // _MOST_PAIRS + 1] for each in (pairs[:, is_same], pairs[:, ~is_same])
    )
    # A row that was entered twice agrees with itself on everything.
    is_copy = np.all([values[same[0]] == values[same[1]] for values in witnesses.values()], axis=0)
    if not witnesses or (is_copy.mean() if is_copy.size else 1) > 0.9 or same.shape[1] < _FEWEST_PAIRS:
        return False
    same = same[:, ~is_copy]
    strangers = rng.choice(order, (2, _MOST_PAIRS))

    def distance(values: np.ndarray, rows: np.ndarray) -> float:
        gaps = values[rows[0]] - values[rows[1]]
        return float(np.mean(abs(gaps) if values.dtype.kind == "f" else gaps != 0))

    for values in witnesses.values():
        by_chance = np.mean(values[strangers[0]] != values[strangers[1]])
        if (
            by_chance * same.shape[1] >= _FEWEST_PAIRS / 2
            and np.mean(values[same[0]] != values[same[1]]) <= _SLIPS * by_chance
            and distance(values, neighbours) >= 0.6 * distance(values, strangers)
        ):
            return True
    return False
