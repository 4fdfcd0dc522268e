"""Features that seem to know the outcome already, or that give away the group."""

import re

import numpy as np
import pandas as pd

from engine._wording import quoted
from engine.tables._groups import MOST_UNBANDED, as_groups
from engine.tables._labels import MOST_LABELS
from engine.tables._matching import folded
from engine.tables._quantities import is_ordered

_SUSPICIOUS_AUC = 0.9
_SURE = 30  # rows expected on the other side, where none was seen
_BANDS = 20
_TWIN_ODDS_RATIO = 10
_CERTAIN_AUC = 0.97
_MOST_ROWS = 100_000
_KNOWN_LATER = re.compile(
    r"follow.?up|(time|days) to (death|event)|(survival|death|event|\bd).?time|length of stay|^s?los$|discharge|"
    r"disposition|cause of death|^(total )?charges$|total cost|final diagnos|mis(triage|class|diagnos)"
)


def leak_signs(frame: pd.DataFrame, labels: np.ndarray) -> dict[str, str]:
    """By column, why it looks as if it was recorded after the outcome. `labels` are events, or numbered classes."""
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
    """Each column's AUC by itself, the highest first."""
    rows = _sample(labels)
    found = {name: _held_out_auc(_levels(frame[name].iloc[rows]).codes, labels[rows]) for name in frame if len(rows)}
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def goes_with(column: pd.Series, events: np.ndarray) -> bool:
    """Whether a column of two values is tied to the event more closely than a risk factor usually is."""
    counts = pd.crosstab(column.to_numpy(), events).to_numpy() + 0.5
    return counts.shape == (2, 2) and bool(abs(np.diff(np.diff(np.log(counts)), axis=0)) >= np.log(_TWIN_ODDS_RATIO))


def _sample(labels: np.ndarray) -> np.ndarray:
    """Empty if all but one class are too rare to tell anything."""
    rows = np.random.default_rng(0).permutation(len(labels))[:_MOST_ROWS]
    return rows if (np.bincount(labels[rows]) >= 10).sum() >= 2 else rows[:0]


def proxies(frame: pd.DataFrame, groups: pd.Categorical) -> list[str]:
    """The columns that, by themselves, tell the largest group from the rest. Several together may do it too."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(groups.codes >= 0))[:_MOST_ROWS]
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
    """With more than two classes, each against the rest, weighed by its size."""
    classes, sizes = np.unique(labels, return_counts=True)
    if len(classes) == 2:
        return _auc_of_rates(groups, labels == classes[1])
    return float(np.average([_auc_of_rates(groups, labels == each) for each in classes], weights=sizes))


def _auc_of_rates(groups: np.ndarray, events: np.ndarray) -> float:
    """Of each group's event rate, learned on one half of the rows and judged on the other."""
    predicted = np.empty(len(events))
    for half in (0, 1):
        judged = np.arange(len(events)) % 2 == half
        sizes, hits = (np.bincount(groups[~judged], w, groups.max() + 1) for w in (None, events[~judged]))
        predicted[judged] = ((hits + events.mean()) / (sizes + 1))[groups[judged]]
    ranks, count = pd.Series(predicted).rank().to_numpy(), events.sum()
    return float((ranks[events].mean() - (count + 1) / 2) / (len(events) - count))
