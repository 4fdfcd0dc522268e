"""How much of a person's taste is lines, steps, wording or a smooth surface: a blend of priors, by their evidence."""

from dataclasses import astuple, fields, replace

import numpy as np
from scipy.special import softmax

from engine.preferences._kernels import Prior
from engine.preferences._posterior import log_evidences
from engine.preferences._range_space import RangeSpace
from engine.preferences._settings import ElicitationSettings
from engine.preferences._space import Space
from engine.threads import one_thread

_PLAIN_TREE = Prior(rule=2)
# Each with its weight before any answer. Real people mostly trade numbers off along lines.
_FOR_TABLES = {
    Prior(rule=0.05, own=0.05, lines=30, steps=0.3): 1,
    Prior(rule=0.05, own=0.05, lines=9, steps=0.1): 4,
    Prior(rule=0.5, own=0.2, lines=4, steps=3): 1,
    Prior(rule=1.5, own=0.3, lines=0.3, steps=6): 0.5,
    Prior(rule=0.4, own=0.3, lines=1, steps=1.1): 1,
}
_WORDING = {1.0: 1, 6.0: 1}
_FOR_RANGES = {
    Prior(rule=0.5, own=0.3, steps=2): 1,
    Prior(rule=0.5, own=0.1, steps=8): 1,
    Prior(own=0.02, steps=0.5, broad=20): 1,
    Prior(own=0.02, steps=0.5, broad=4, fine=4): 1,
}
_EVERY_ANSWER, _MOST_ANSWERS = 5, 320


def answers_weighed(count: int) -> int:
    """How many of the first answers choose the prior. It settles, and working it out again each time would be slow."""
    return count if count <= _EVERY_ANSWER else min(count - count % (5 if count < 60 else 20), _MOST_ANSWERS)


def _candidates(space: Space) -> dict[Prior, float]:
    if isinstance(space, RangeSpace):
        return dict(_FOR_RANGES)
    steps = any(scale.weights.any() for scale in space.splits.scales)
    priors = _FOR_TABLES if steps else {Prior(rule=0.3, own=0.3): 1.0} if space.points.grams else {Prior(own=2.8): 1.0}
    if not space.points.grams:
        return dict(priors)
    return {
        replace(prior, wording=variance): weight * share
        for prior, weight in priors.items()
        for variance, share in _WORDING.items()
    }


@one_thread()
def weighed_prior(space: Space, settings: ElicitationSettings, pairs: np.ndarray, wins: np.ndarray) -> Prior:
    """Blend the priors. The rule's term is no part of the evidence, since its tree was fitted to these answers."""
    if settings.model == "tree":
        return _PLAIN_TREE.times(settings.stretch)
    candidates = _candidates(space)
    variances = np.array(list(map(astuple, candidates))) * settings.stretch
    logs = np.log(list(candidates.values()))
    if len(wins) and len(candidates) > 1:
        rows, places = np.unique(space.points.identity[pairs], return_inverse=True)
        seen, sides = space.points[rows], np.subtract(*np.eye(len(rows))[places.reshape(-1, 2).T])
        covariances = np.zeros((len(candidates), len(wins), len(wins)))
        for part, own in zip(fields(Prior), variances.T, strict=True):
            if part.name != "rule" and own.any():
                kernel = space.kernel(Prior(**{part.name: 1}))
                between = np.eye(len(rows)) if part.name == "own" else kernel.covariance(seen, seen)
                covariances += own[:, None, None] * (sides @ between @ sides.T)
        logs += log_evidences(covariances, settings.direction_weight * sides @ seen.declared.sum(axis=0), wins)
    return Prior(*softmax(logs) @ variances)
