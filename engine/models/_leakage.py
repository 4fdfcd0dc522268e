"""Finding data leakage: columns that identify a case, know the outcome already, or give away the group."""

import re

import numpy as np
import pandas as pd

from engine.models._preprocessing import joined
from engine.tables import MOST_LABELS, MOST_UNBANDED, Table, as_groups, folded, is_ordered
from engine.wording import quoted

_ONE = "(subject|patient|participant|person|admission|stay|encounter|customer|account|case)"
_NAME = re.compile(
    r"(^|\W)(id|[psu]id|uuid|mrn|ssn|identifier|(pat|pt|subj|usubj)(id|no))$|^id\W|"
    rf"^{_ONE}$|(^|\W){_ONE}\W?(id|no|number)$|"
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
_SUSPICIOUS_AUC = 0.9
_SURE = 30  # rows expected on the other side, where none was seen
_BANDS = 20
_TWIN_ODDS_RATIO = 10
_CERTAIN_AUC = 0.97
_MOST_SCREENED_ROWS = 100_000
_KNOWN_LATER = re.compile(
    r"follow.?up|(time|days) to (death|event)|(survival|death|event|\bd).?time|length of stay|^s?los$|discharge|"
    r"disposition|cause of death|^(total )?charges$|total cost|final diagnos|mis(triage|class|diagnos)"
)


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
        # A "Case" of four kinds is no id, nor is a "Count per patient id".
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


def leak_signs(frame: pd.DataFrame, labels: np.ndarray) -> dict[str, str]:
    """Say for each suspect column why it looks as if it was recorded after the outcome.

    `labels` are events, or numbered classes.
    """
    rows = _sample(labels)
    if not len(rows) or frame.columns.empty:
        return {}
    frame, labels = frame.iloc[rows], labels[rows]
    levels = {name: _levels(frame[name]) for name in frame}
    aucs = {name: _held_out_auc(own.codes, labels) for name, own in levels.items()}
    signs = {name: _sign(frame[name], levels[name], aucs[name], labels) for name in frame}
    # A column that grades an earlier judgement, such as "too low" or "too high", gives the truth away beside it.
    best = max(aucs, key=aucs.__getitem__)
    for name, own in levels.items():
        if not signs[name] and not _is_measured(frame[name]):
            joint = _held_out_auc(levels[best].codes.astype(int) * len(own.categories) + own.codes, labels)
            if joint >= _CERTAIN_AUC and 1 - joint < (1 - aucs[best]) / 3:
                signs[name] = f"gives the outcome away together with {quoted(best)} (AUC {joint:.2f})"
    return {name: sign for name, sign in signs.items() if sign}


def strengths(frame: pd.DataFrame, labels: np.ndarray) -> dict[str, float]:
    """Give each column's AUC by itself, the highest first."""
    rows = _sample(labels)
    found = {name: _held_out_auc(_levels(frame[name].iloc[rows]).codes, labels[rows]) for name in frame if len(rows)}
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def goes_with(column: pd.Series, events: np.ndarray) -> bool:
    """Whether a column of two values is tied to the event more closely than a risk factor usually is."""
    counts = pd.crosstab(column.to_numpy(), events).to_numpy() + 0.5
    return counts.shape == (2, 2) and bool(abs(np.diff(np.diff(np.log(counts)), axis=0)) >= np.log(_TWIN_ODDS_RATIO))


def _sample(labels: np.ndarray) -> np.ndarray:
    """Draw rows to screen, or none if all but one class are too rare to tell anything."""
    rows = np.random.default_rng(0).permutation(len(labels))[:_MOST_SCREENED_ROWS]
    return rows if (np.bincount(labels[rows]) >= 10).sum() >= 2 else rows[:0]


def proxies(frame: pd.DataFrame, groups: pd.Categorical) -> list[str]:
    """The columns that, by themselves, tell the largest group from the rest. Several together may do it too."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(groups.codes >= 0))[:_MOST_SCREENED_ROWS]
    is_largest = groups.codes[rows] == np.bincount(groups.codes[rows]).argmax()
    if is_largest.all():
        return []
    return [
        name for name in frame if _held_out_auc(_levels(frame[name].iloc[rows]).codes, is_largest) >= _SUSPICIOUS_AUC
    ]


def _levels(column: pd.Series) -> pd.Categorical:
    if not is_ordered(column) and column.nunique() > MOST_LABELS:
        column = column.notna().map({True: "filled in"})
    return as_groups(column, bands=int(np.clip(len(column) // 25, 2, _BANDS)))


def _is_measured(column: pd.Series) -> bool:
    return is_ordered(column) and column.nunique() > MOST_UNBANDED


def _sign(column: pd.Series, groups: pd.Categorical, auc: float, labels: np.ndarray) -> str | None:
    if auc >= _SUSPICIOUS_AUC:
        return f"predicts the outcome almost by itself (AUC {auc:.2f})"
    if _KNOWN_LATER.search(folded(column.name)):
        return "is named like something that is known only later"
    # The far end of an honest measurement can be free of events, and an honest level free of one class among many.
    if (is_ordered(column) and column.nunique() > 2) or labels.max() > 1:
        return None
    events = labels.astype(bool)
    sizes, hits = np.bincount(groups.codes), np.bincount(groups.codes, events)
    for word, seen, share in (("never", hits, events.mean()), ("always", sizes - hits, 1 - events.mean())):
        if (is_pure := (seen == 0) & (sizes * share >= _SURE)).any():
            group = int(is_pure.argmax())
            return f"is {quoted(groups.categories[group])} in {sizes[group]:,} rows, and those {word} have the event"
    return None


def _held_out_auc(groups: np.ndarray, labels: np.ndarray) -> float:
    """Give a grouping's held-out AUC. With more than two classes, each is set against the rest and weighed by size."""
    classes, sizes = np.unique(labels, return_counts=True)
    if len(classes) == 2:
        return _auc_of_rates(groups, labels == classes[1])
    return float(np.average([_auc_of_rates(groups, labels == each) for each in classes], weights=sizes))


def _auc_of_rates(groups: np.ndarray, events: np.ndarray) -> float:
    """Give the AUC of each group's event rate, learned on one half of the rows and judged on the other."""
    predicted = np.empty(len(events))
    for half in (0, 1):
        judged = np.arange(len(events)) % 2 == half
        sizes, hits = (np.bincount(groups[~judged], w, groups.max() + 1) for w in (None, events[~judged]))
        predicted[judged] = ((hits + events.mean()) / (sizes + 1))[groups[judged]]
    ranks, count = pd.Series(predicted).rank().to_numpy(), events.sum()
    return float((ranks[events].mean() - (count + 1) / 2) / (len(events) - count))
