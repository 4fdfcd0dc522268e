"""A fixed design: blocks of pairs with balanced levels, found by exchanging options for a lower D-error."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from engine.errors import InputError
from engine.preferences._space import TableSpace
from engine.threads import one_thread

Blocks = tuple[tuple[tuple[int, int], ...], ...]  # of pairs of rows

_MOST_BLOCKS, _CANDIDATES, _PASSES = 4, 600, 3
_RIDGE = 1e-3
_EMPTY = -1
_FOR_POWER = 2.8  # standard errors, for 80% power in a two-sided test at 5%
_DESIGN_EFFECT = 1.5  # since people differ, and each gives several answers


def _levels(space: TableSpace, rows: np.ndarray) -> np.ndarray:
    """Rows by the splits of their attributes, which span all the levels."""
    return space.splits.passes(space.points.bins[:, rows]).astype(float)


def _dominates(space: TableSpace, rows: np.ndarray, other: int) -> np.ndarray:
    """Mark the rows that are plainly better or worse than another, so that the answer would teach nothing."""
    if len(space.directions) < len(space.splits.scales):
        return np.zeros(len(rows), bool)
    gaps = space.points.declared[:, rows] - space.points.declared[:, [other]]
    return (gaps >= 0).all(axis=0) | (gaps <= 0).all(axis=0)


def _first_by(*keys: np.ndarray) -> int:
    """Find the place with the lowest first key. Each further key breaks ties."""
    return int(np.lexsort(keys[::-1])[0])


@one_thread()
def fixed_design(space: TableSpace, questions: int, random_state: int = 0) -> Blocks:
    """Choose up to four blocks of so many pairs (modified Fedorov, with all weights taken as 0).

    No pair comes twice, and no option twice in a block while there are others.
    """
    rng, options = np.random.default_rng(random_state), np.unique(space.first_copy)
    if not len(space.splits) or math.comb(len(options), 2) < questions:
        raise InputError(f"A fixed design of {questions} questions needs more options, with attributes that differ.")
    rows = rng.choice(options, min(len(options), max(_CANDIDATES, 2 * questions)), replace=False)
    levels, count = _levels(space, rows), min(_MOST_BLOCKS, math.comb(len(rows), 2) // (2 * questions) or 1)
    pairs, information = np.full((count * questions, 2), _EMPTY), _RIDGE * np.eye(levels.shape[1])

    def information_of(place: int) -> np.ndarray:
        gap = levels[pairs[place, 0]] - levels[pairs[place, 1]]
        return np.outer(gap, gap)

    for _, place, side in product(range(_PASSES), range(len(pairs)), (0, 1)):
        if pairs[place, 0] != _EMPTY:
            information -= information_of(place)
        staying, pairs[place] = pairs[place, 1 - side], _EMPTY
        block = pairs[place - place % questions :][:questions]
        in_block, in_all = (np.bincount(own[own != _EMPTY], minlength=len(rows)) for own in (block, pairs))
        if staying == _EMPTY:
            has_met_all = in_all >= len(rows) - 1
            staying = _first_by(has_met_all, in_block, in_all, rng.random(len(rows)))
        gaps = levels - levels[staying]
        gains = (gaps @ np.linalg.inv(information) * gaps).sum(axis=1)
        has_met = np.isin(np.arange(len(rows)), [staying, *pairs[(pairs == staying).any(axis=1)].ravel()])
        teaches_nothing = _dominates(space, rows, rows[staying]) | ~gaps.any(axis=1)
        pairs[place, [1 - side, side]] = staying, _first_by(has_met, teaches_nothing, in_block, -gains)
        information += information_of(place)
    return tuple(tuple(map(tuple, block)) for block in rows[pairs].reshape(count, questions, 2).tolist())


@dataclass(frozen=True)
class SampleSize:
    by_rule_of_thumb: int  # Johnson and Orme's: each level is shown 500 times
    for_power: int | None  # None if the design cannot tell some levels apart


def sample_size(space: TableSpace, design: Blocks, effect: float = 0.3) -> SampleSize:
    """Estimate the respondents that a design needs, to find a gap of `effect` between an attribute's extreme levels."""
    first, second = np.concatenate(design).T
    gaps = _levels(space, first) - _levels(space, second)
    bins = [
        np.unique(own[space.options[scale.name].notna()])  # a blank is no level
        for scale, own in zip(space.splits.scales, space.points.bins, strict=True)
    ]
    information = gaps.T @ gaps / (4 * len(design))  # of one respondent who finds every pair close
    inverse, variances = np.linalg.pinv(information, 1e-8, hermitian=True), []
    for attribute, scale in enumerate(space.splits.scales):
        contrast = np.zeros(len(information))
        contrast[space.splits.of_attribute(attribute)] = np.subtract(
            *scale.passes[bins[attribute][[0, -1]]].astype(float)
        )
        is_told_apart = np.allclose(information @ inverse @ contrast, contrast, atol=1e-6)
        variances.append(contrast @ inverse @ contrast if is_told_apart else math.inf)
    needed, most_levels = (
        _DESIGN_EFFECT * max(variances) * (_FOR_POWER / effect) ** 2,
        max(map(len, bins)),
    )
    return SampleSize(
        math.ceil(500 * most_levels / (2 * len(design[0]))), math.ceil(needed) if needed < math.inf else None
    )
