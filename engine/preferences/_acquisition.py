"""Choosing the next pair, by EUBO or by BALD, among a table's rows or in ranges."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import entr, ndtr

from engine.preferences._posterior import Fit, win_chance
from engine.preferences._range_space import Point, RangeSpace
from engine.preferences._settings import Goal
from engine.preferences._space import TableSpace
from engine.preferences._tree_growth import ROOT, leaf_nodes

_OPENING_PAIRS = 5
_LEADERS = 50
_CANDIDATES = 200
OPENING_PAIRS = 10
_LEADING_POINTS = 5
_UNIFORM = 70
_NEAR_LEADERS = 50
_CLIMBS, _CLIMBERS, _TRIED = 3, 5, 100
_STEP_SIZES = (0.01, 0.04, 0.15)
# A grid this small is searched whole, so that "no pair left" is never a guess.
_WHOLE_GRID = 200


def eubo(first: np.ndarray, second: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """EUBO: the expected value of the better of two options, from their means and the variance of their gap."""
    spread = np.sqrt(np.maximum(variance, 1e-14))
    gap = first - second
    return second + gap * ndtr(gap / spread) + spread * np.exp(-0.5 * (gap / spread) ** 2) / np.sqrt(2 * np.pi)


def bald(first: np.ndarray, second: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """What the answer is expected to tell about the gap, in bits (Houlsby et al., 2011)."""
    gap, c = first - second, np.pi * np.log(2)
    chance = win_chance(gap, variance)
    entropy = (entr(chance) + entr(1 - chance)) / np.log(2)
    return entropy - np.sqrt(c / (c + variance)) * np.exp(-(gap**2) / (2 * (c + variance)))


def best_pair(
    means: np.ndarray, covariance: np.ndarray, allowed: np.ndarray, goal: Goal, rng: np.random.Generator
) -> tuple[int, int] | None:
    """The best of the pairs that `allowed` marks, for the goal "best" or "rank". Ties are drawn."""
    first, second = np.nonzero(np.triu(allowed, 1))
    if not len(first):
        return None
    own = np.diag(covariance)
    variance = np.maximum(own[first] + own[second] - 2 * covariance[first, second], 0)
    worth = (eubo if goal == "best" else bald)(means[first], means[second], variance)
    chosen = rng.choice(np.flatnonzero(worth >= worth.max() - 1e-9))
    return int(first[chosen]), int(second[chosen])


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

    rows = _candidate_rows(space.distinct, fit.means, rng)
    allowed = ~np.eye(len(rows), dtype=bool)
    first, second = np.searchsorted(rows, asked[np.isin(asked, rows).all(axis=1)]).T
    allowed[first, second] = allowed[second, first] = False
    # Two cards that show the same thing are a last resort.
    differing = allowed & (space.first_copy[rows][:, None] != space.first_copy[rows])
    covariance = fit.joint_covariance(space.points[rows])
    pair = best_pair(fit.means[rows], covariance, differing if differing.any() else allowed, goal, rng)
    return None if pair is None else (int(rows[pair[0]]), int(rows[pair[1]]))


def _candidate_rows(rows: np.ndarray, means: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Take all rows of a small table; the leaders and a random draw from a large one. In order."""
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


def next_points(
    space: RangeSpace, fit: Fit, asked: np.ndarray, goal: Goal, rng: np.random.Generator
) -> tuple[Point, Point] | None:
    """A pair of points, shown before or new, that is not among the `asked` pairs of rows."""
    is_opening = len(asked) < OPENING_PAIRS
    if not is_opening and fit.settings.model == "tree":
        drawn = _points_in_leaves(space, fit, goal, rng, within_best=len(asked) % 2 == 1)
        if _unasked(space, drawn, asked)[0, 1]:
            return drawn[0], drawn[1]

    candidates = _candidate_points(space, fit, rng, near_leaders=not is_opening)
    allowed = _unasked(space, candidates, asked)
    if is_opening:
        pair = tuple(rng.choice(np.argwhere(allowed))) if allowed.any() else None
    else:
        points = space.at_known_or_new(candidates)
        pair = best_pair(fit.values(points), fit.joint_covariance(points), allowed, goal, rng)
    return None if pair is None else (candidates[pair[0]], candidates[pair[1]])


def _unasked(space: RangeSpace, points: list[Point], asked: np.ndarray) -> np.ndarray:
    values, rows = np.array(points), space.rows_of(points)
    allowed = (values[:, None] != values).any(axis=2)
    for first, second in asked[np.isin(asked, rows).all(axis=1)]:
        either = (rows == first) | (rows == second)
        allowed[np.ix_(either, either)] = False
    return allowed


def _candidate_points(space: RangeSpace, fit: Fit, rng: np.random.Generator, *, near_leaders: bool) -> list[Point]:
    spans = list(space.ranges.values())
    if math.prod(span.count for span in spans) <= _WHOLE_GRID:
        axes = [np.arange(span.count) * (span.step or 0) / (span.high - span.low) for span in spans]
        return _as_points(space, np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(spans)))
    uniform = rng.random((_UNIFORM, len(spans)))
    if not near_leaders:
        return list(dict.fromkeys(_as_points(space, uniform)))
    leaders = leading(fit.means, _LEADING_POINTS, rng)
    near = around(space.points.coordinates.T[leaders], lambda tried: fit.values(space.at(space.values_at(tried))), rng)
    return list(dict.fromkeys([*(space.shown[row] for row in leaders), *_as_points(space, np.vstack([uniform, near]))]))


def around(leaders: np.ndarray, values: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Draw points of the unit cube near the leaders, and near the peak of the fitted `values` between them."""
    climbers = near = _moved(rng.choice(leaders, _NEAR_LEADERS), rng)
    for _ in range(_CLIMBS):
        tried = np.vstack([climbers, _moved(rng.choice(climbers, _TRIED), rng)])
        climbers = tried[np.argsort(-values(tried))[:_CLIMBERS]]
    return np.vstack([near, climbers, _moved(rng.choice(climbers, _NEAR_LEADERS), rng)])


def _moved(centres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Take a random step from each point: in all ranges at once, or for every second point in one alone."""
    steps = rng.choice(_STEP_SIZES, (len(centres), 1)) * rng.standard_normal(centres.shape)
    steps[::2] *= 2 * np.eye(centres.shape[1])[rng.integers(centres.shape[1], size=len(steps[::2]))]
    return np.clip(centres + steps, 0, 1)


def _as_points(space: RangeSpace, coordinates: np.ndarray) -> list[Point]:
    return list(map(tuple, space.values_at(coordinates).tolist()))


def _points_in_leaves(
    space: RangeSpace, fit: Fit, goal: Goal, rng: np.random.Generator, *, within_best: bool
) -> list[Point]:
    """The plain tree knows only leaves: a point in each leaf of the best pair, or two in the best leaf."""
    one_of_each = np.unique(fit.leaves, return_index=True)[1]
    means = fit.means[one_of_each]
    pair = None
    if not within_best:  # without these turns the best leaf is never refined
        covariance = fit.joint_covariance(space.points[one_of_each])
        pair = best_pair(means, covariance, np.ones_like(covariance, bool), goal, rng)
    nodes = leaf_nodes(fit.shape)
    boxes = [_box(space, fit, nodes[leaf]) for leaf in pair or [leading(means, 1, rng)[0]] * 2]
    return _as_points(space, np.array([rng.uniform(*box) for box in boxes]))


def _box(space: RangeSpace, fit: Fit, node: int) -> np.ndarray:
    """A leaf's lower and upper corners in the unit cube."""
    box = np.array([[0.0], [1.0]]).repeat(len(space.ranges), axis=1)
    while node != ROOT:
        node, passed = divmod(node, 2)
        attribute, cut = space.cut_of(fit.shape[node])
        if passed:
            box[0, attribute] = max(box[0, attribute], cut)
        else:
            box[1, attribute] = min(box[1, attribute], cut)
    return box
