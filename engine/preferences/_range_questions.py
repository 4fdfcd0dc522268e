"""Choosing the next pair of points in ranges."""

import math

import numpy as np

from engine.preferences._criteria import best_pair
from engine.preferences._fit import Fit
from engine.preferences._growth import ROOT, leaf_nodes
from engine.preferences._questions import leading
from engine.preferences._range_space import Point, RangeSpace
from engine.preferences._settings import Goal

OPENING_PAIRS = 10
_LEADERS = 5
_UNIFORM = 100
_NEAR_LEADERS = 60
_STEP_SIZES = (0.01, 0.04, 0.15)
# A grid this small is searched whole, so that "no pair left" is never a guess.
_WHOLE_GRID = 200


def next_points(
    space: RangeSpace, fit: Fit, asked: np.ndarray, goal: Goal, rng: np.random.Generator
) -> tuple[Point, Point] | None:
    """A pair of points, shown before or new, that is not among the `asked` pairs of rows."""
    is_opening = len(asked) < OPENING_PAIRS
    if not is_opening and fit.settings.model == "tree":
        drawn = _points_in_leaves(space, fit, goal, rng, within_best=len(asked) % 2 == 1)
        if _unasked(space, drawn, asked)[0, 1]:
            return drawn[0], drawn[1]

    candidates = _candidates(space, fit, rng, near_leaders=not is_opening)
    allowed = _unasked(space, candidates, asked)
    if is_opening:
        pair = tuple(rng.choice(np.argwhere(allowed))) if allowed.any() else None
    else:
        points = space.at_known_or_new(candidates)
        pair = best_pair(fit.parts(points).total, fit.joint_covariance(points), allowed, goal, rng)
    return None if pair is None else (candidates[pair[0]], candidates[pair[1]])


def _unasked(space: RangeSpace, points: list[Point], asked: np.ndarray) -> np.ndarray:
    values, rows = np.array(points), space.rows_of(points)
    allowed = (values[:, None] != values).any(axis=2)
    for first, second in asked[np.isin(asked, rows).all(axis=1)]:
        either = (rows == first) | (rows == second)
        allowed[np.ix_(either, either)] = False
    return allowed


def _candidates(space: RangeSpace, fit: Fit, rng: np.random.Generator, *, near_leaders: bool) -> list[Point]:
    spans = list(space.ranges.values())
    if math.prod(span.count for span in spans) <= _WHOLE_GRID:
        axes = [np.arange(span.count) * (span.step or 0) / (span.high - span.low) for span in spans]
        return _as_points(space, np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(spans)))
    uniform = rng.random((_UNIFORM, len(spans)))
    if not near_leaders:
        return list(dict.fromkeys(_as_points(space, uniform)))
    leaders = leading(fit.means, _LEADERS, rng)
    centres = space.points.coordinates.T[rng.choice(leaders, _NEAR_LEADERS)]
    near = centres + rng.choice(_STEP_SIZES, (_NEAR_LEADERS, 1)) * rng.standard_normal(centres.shape)
    return list(dict.fromkeys([*(space.shown[row] for row in leaders), *_as_points(space, np.vstack([uniform, near]))]))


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
