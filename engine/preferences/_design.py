"""A fixed design: blocks of pairs with balanced levels, found by exchanging options for a lower D-error."""

import math
from dataclasses import dataclass

import numpy as np

from engine.errors import InputError
from engine.preferences._space import TableSpace
from engine.threads import one_thread

Blocks = tuple[tuple[tuple[int, int], ...], ...]  # of pairs of rows

_MOST_BLOCKS, _CANDIDATES, _PASSES = 4, 600, 3
_RIDGE = 1e-3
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
    pairs, information = np.full((count * questions, 2), -1), _RIDGE * np.eye(levels.shape[1])
    for place, side in [(place, side) for _ in range(_PASSES) for place in range(len(pairs)) for side in (0, 1)]:
        if pairs[place, 0] >= 0:
            information -= np.outer(*[np.subtract(*levels[pairs[place]])] * 2)
        staying, pairs[place] = pairs[place, 1 - side], -1
        block = pairs[place - place % questions :][:questions]
        uses, in_all = (np.bincount(own[own >= 0], minlength=len(rows)) for own in (block, pairs))
        if staying < 0:
            staying = np.argmin((in_all >= len(rows) - 1) * 1e6 + 1e3 * uses + in_all + rng.random(len(rows)))
        gaps = levels - levels[staying]
        gains = (gaps @ np.linalg.inv(information) * gaps).sum(axis=1)
        is_barred = np.isin(np.arange(len(rows)), [staying, *pairs[(pairs == staying).any(axis=1)].ravel()])
        is_idle = _dominates(space, rows, rows[staying]) | ~gaps.any(axis=1)
        pairs[place, [1 - side, side]] = staying, np.lexsort((-gains, uses, is_idle, is_barred))[0]
        information += np.outer(*[np.subtract(*levels[pairs[place]])] * 2)
    return tuple(tuple(map(tuple, block)) for block in rows[pairs].reshape(count, questions, 2).tolist())


@dataclass(frozen=True)
class SampleSize:
    by_rule_of_thumb: int  # Johnson and Orme's: each level is shown 500 times
    for_power: int | None  # None if the design cannot tell some levels apart


def sample_size(space: TableSpace, design: Blocks, effect: float = 0.3) -> SampleSize:
    """Estimate the respondents that a design needs, to find a gap of `effect` between an attribute's extreme levels."""
    first, second = np.concatenate(design).T
    gaps, bins = _levels(space, first) - _levels(space, second), space.points.bins
    information = gaps.T @ gaps / (4 * len(design))  # of one respondent who finds every pair close
    inverse, variances = np.linalg.pinv(information, 1e-8, hermitian=True), []
    for attribute, scale in enumerate(space.splits.scales):
        contrast = np.zeros(len(information))
        contrast[space.splits.of_attribute(attribute)] = np.subtract(
            *scale.passes[np.unique(bins[attribute])[[0, -1]]].astype(float)
        )
        is_told_apart = np.allclose(information @ inverse @ contrast, contrast, atol=1e-6)
        variances.append(contrast @ inverse @ contrast if is_told_apart else math.inf)
    needed, most_levels = (
        _DESIGN_EFFECT * max(variances) * (_FOR_POWER / effect) ** 2,
        max(len(set(own)) for own in bins),
    )
    return SampleSize(
        math.ceil(500 * most_levels / (2 * len(design[0]))), math.ceil(needed) if needed < math.inf else None
    )
