"""Choosing the next pair of a table's rows."""

import numpy as np

from engine.preferences._criteria import best_pair
from engine.preferences._fit import Fit
from engine.preferences._settings import Goal
from engine.preferences._table_space import TableSpace

_OPENING_PAIRS = 5
_LEADERS = 50
_CANDIDATES = 200


def opening_length(space: TableSpace) -> int:
    return min(_OPENING_PAIRS, len(space.distinct) // 2)


def next_rows(
    space: TableSpace, fit: Fit, asked: np.ndarray, goal: Goal, rng: np.random.Generator
) -> tuple[int, int] | None:
    """A pair that is not among the `asked` pairs of rows, or None if there is none left."""
    asked = space.points.identity[asked]
    if len(asked) < opening_length(space):
        unseen = np.setdiff1d(space.distinct, asked, assume_unique=True)
        first, *others = rng.choice(unseen, min(len(unseen), _CANDIDATES), replace=False).tolist()
        return first, min(others, key=lambda other: space.first_copy[other] == space.first_copy[first])

    rows = _candidates(space.distinct, fit.means, rng)
    allowed = ~np.eye(len(rows), dtype=bool)
    first, second = np.searchsorted(rows, asked[np.isin(asked, rows).all(axis=1)]).T
    allowed[first, second] = allowed[second, first] = False
    # Two cards that show the same thing are a last resort.
    differing = allowed & (space.first_copy[rows][:, None] != space.first_copy[rows])
    covariance = fit.joint_covariance(space.points[rows])
    pair = best_pair(fit.means[rows], covariance, differing if differing.any() else allowed, goal, rng)
    return None if pair is None else (int(rows[pair[0]]), int(rows[pair[1]]))


def _candidates(rows: np.ndarray, means: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """All rows of a small table; the leaders and a random draw from a large one. In order."""
    if len(rows) <= _CANDIDATES:
        return rows
    leaders = leading(means[rows], _LEADERS, rng)
    drawn = rng.choice(len(rows), _CANDIDATES, replace=False)
    return np.sort(rows[np.concatenate([leaders, drawn[~np.isin(drawn, leaders)]])[:_CANDIDATES]])


def leading(means: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The positions of the highest means. A tie for the last places is drawn, not left to the row order."""
    if len(means) <= count:
        return np.arange(len(means))
    least = np.sort(means)[-count]
    above = np.flatnonzero(means > least + 1e-9)
    tied = np.flatnonzero(np.abs(means - least) <= 1e-9)
    return np.concatenate([above, rng.choice(tied, count - len(above), replace=False)])
