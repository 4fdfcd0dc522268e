"""Features that seem to know the outcome already, or that give away the group."""

import re

import numpy as np
import pandas as pd

from engine._wording import quoted
from engine.tables._groups import as_groups
from engine.tables._labels import MOST_LABELS
from engine.tables._matching import folded
from engine.tables._quantities import is_ordered

_SUSPICIOUS_AUC = 0.9
_SURE = 30  # rows expected on the other side, where none was seen
_BANDS = 20
_TWIN_ODDS_RATIO = 10
_MOST_ROWS = 100_000
_KNOWN_LATER = re.compile(
    r"follow.?up|(time|days) to (death|event)|(survival|death|event|\bd).?time|length of stay|^s?los$|discharge|"
    r"disposition|cause of death|^(total )?charges$|total cost"
)


def leak_signs(frame: pd.DataFrame, events: np.ndarray) -> dict[str, str]:
    """By column, why it looks as if it was recorded after the outcome. Most leaks are too subtle to show here."""
    rows = _sample(events)
    signs = {name: _sign(frame[name].iloc[rows], events[rows]) for name in frame if len(rows)}
    return {name: sign for name, sign in signs.items() if sign}


def strengths(frame: pd.DataFrame, events: np.ndarray) -> dict[str, float]:
    """Each column's AUC by itself, the highest first."""
    rows = _sample(events)
    found = {name: _held_out_auc(_levels(frame[name].iloc[rows]).codes, events[rows]) for name in frame if len(rows)}
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def goes_with(column: pd.Series, events: np.ndarray) -> bool:
    """Whether a column of two values is tied to the event more closely than a risk factor usually is."""
    counts = pd.crosstab(column.to_numpy(), events).to_numpy() + 0.5
    return counts.shape == (2, 2) and bool(abs(np.diff(np.diff(np.log(counts)), axis=0)) >= np.log(_TWIN_ODDS_RATIO))


def _sample(events: np.ndarray) -> np.ndarray:
    """Empty if either outcome is too rare to tell anything."""
    rows = np.random.default_rng(0).permutation(len(events))[:_MOST_ROWS]
    return rows if min(events[rows].sum(), (~events[rows]).sum()) >= 10 else rows[:0]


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


def _sign(column: pd.Series, events: np.ndarray) -> str | None:
    groups = _levels(column)
    sizes, hits = np.bincount(groups.codes), np.bincount(groups.codes, events)
    if (auc := _held_out_auc(groups.codes, events)) >= _SUSPICIOUS_AUC:
        return f"predicts the outcome almost by itself (AUC {auc:.2f})"
    if _KNOWN_LATER.search(folded(column.name)):
        return "is named like something that is known only later"
    if is_ordered(column) and column.nunique() > 2:  # the far end of an honest measurement can be free of events
        return None
    for word, seen, share in (("never", hits, events.mean()), ("always", sizes - hits, 1 - events.mean())):
        if (is_pure := (seen == 0) & (sizes * share >= _SURE)).any():
            group = int(is_pure.argmax())
            return f"is {quoted(groups.categories[group])} in {sizes[group]:,} rows, and those {word} have the event"
    return None


def _held_out_auc(groups: np.ndarray, events: np.ndarray) -> float:
    """Of each group's event rate, learned on one half of the rows and judged on the other."""
    predicted = np.empty(len(events))
    for half in (0, 1):
        judged = np.arange(len(events)) % 2 == half
        sizes, hits = (np.bincount(groups[~judged], w, groups.max() + 1) for w in (None, events[~judged]))
        predicted[judged] = ((hits + events.mean()) / (sizes + 1))[groups[judged]]
    ranks, count = pd.Series(predicted).rank().to_numpy(), events.sum()
    return float((ranks[events].mean() - (count + 1) / 2) / (len(events) - count))
