"""A room fitted together: each person's values are the room's plus a taste of their own, and both are learned.

The model is the probit with Laplace's approximation, as for one person. MacKay's (1992) updates find how much of the
values is shared.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.preferences._kernels import Kernel, Points
from engine.preferences._posterior import derivatives

_TOGETHER, _OWN = 0.3, 0.1  # beside the attributes' variance of 1: that of two at once, and of the option itself
_KEPT = 0.98  # of the variance
_BATCH = 5_000
_ROUNDS, _SETTLED = 30, 0.02
_USUAL_VARIANCE, _PRIOR_WEIGHT = 2.0, 4  # of the shared and the personal part, and as how many known weights it counts


@dataclass(frozen=True, eq=False)
class Basis:
    """Features whose products give the prior covariance of a few hundred options, and nearly that of any other."""

    kernel: Kernel
    panel: Points

    @cached_property
    def _size(self) -> float:
        return float(self.kernel.variance(self.panel).mean()) or 1

    def _with_panel(self, points: Points) -> np.ndarray:
        shared = self.kernel.covariance(points, self.panel) / self._size
        is_same = (points.identity[:, None] == self.panel.identity) & (self.panel.identity >= 0)
        return shared + _TOGETHER * shared**2 + self._own * is_same

    @cached_property
    def _own(self) -> float:
        return _OWN if self.kernel.variance(self.panel).any() else 1

    @cached_property
    def _projection(self) -> np.ndarray:
        sizes, directions = np.linalg.eigh(self._with_panel(self.panel))
        is_kept = sizes >= sizes[np.searchsorted(np.cumsum(sizes.clip(0)), (1 - _KEPT) * sizes.sum())] * (1 - 1e-9)
        return directions[:, is_kept] / np.sqrt(sizes[is_kept])

    def features(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """Give the points' features, and the variance of each that those leave out."""
        batches = [points[start : start + _BATCH] for start in range(0, len(points), _BATCH)]
        features = np.vstack([(self._with_panel(batch) @ self._projection).astype(np.float32) for batch in batches])
        shared = np.concatenate([self.kernel.variance(batch) for batch in batches]) / self._size
        whole = shared + _TOGETHER * shared**2 + self._own
        return features, np.maximum(whole - np.einsum("ij,ij->i", features, features), 0)


@dataclass(frozen=True, eq=False)
class AnswerGaps:
    """One person's answers, in the terms of a basis."""

    gaps: np.ndarray  # by answer and feature: the first option's less the second's
    covariance: np.ndarray  # of the gaps in value, if the weights have a variance of 1
    wins: np.ndarray
    rows: np.ndarray  # of the options that were compared
    leftovers: np.ndarray  # by those and answer: their covariance with the gap, beyond the features

    @classmethod
    def of(cls, basis: Basis, points: Points, pairs: np.ndarray, wins: np.ndarray) -> "AnswerGaps":
        rows, places = np.unique(points.identity[pairs], return_inverse=True)
        features, leftover = basis.features(points[rows])
        sides = np.subtract(*np.eye(len(rows))[places.reshape(-1, 2).T])
        gaps = sides @ features
        return cls(
            gaps.astype(np.float32), gaps @ gaps.T + sides * leftover @ sides.T, wins, rows, (sides * leftover).T
        )


@dataclass(frozen=True, eq=False)
class PooledFit:
    weights: np.ndarray  # by person and feature
    pulls: list[np.ndarray]  # by person and answer: what multiplies their `leftovers`
    errors: np.ndarray  # the covariance of the people's mean weights
    leftover_variance: float  # of their mean, for each unit that the features leave out


def _stacked(people: Sequence[AnswerGaps]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Pad everybody to the most answers: the gaps, their covariances, the wins, and a mark on the real answers."""
    longest = max(len(each.wins) for each in people)
    gaps = np.zeros((len(people), longest, people[0].gaps.shape[1]), np.float32)
    covariances, wins = np.zeros((len(people), longest, longest)), np.full(gaps.shape[:2], np.nan)
    for place, each in enumerate(people):
        count = len(each.wins)
        gaps[place, :count], covariances[place, :count, :count], wins[place, :count] = (
            each.gaps,
            each.covariance,
            each.wins,
        )
    return gaps, covariances, np.nan_to_num(wins), ~np.isnan(wins)


def fit_together(people: Sequence[AnswerGaps]) -> PooledFit:
    gaps, covariances, wins, is_given = _stacked(people)
    count, longest, size = gaps.shape
    flat, fitted = gaps.reshape(-1, size), np.zeros(wins.shape)
    shared = personal = _USUAL_VARIANCE
    for _ in range(_ROUNDS):
        slope, curvature = (each * is_given for each in derivatives(fitted, wins))
        inverse = np.linalg.inv(np.eye(longest) + personal * curvature[..., None] * covariances)
        precision, pull = inverse * curvature[:, None], (inverse @ (curvature * fitted + slope)[..., None])[..., 0]
        information = (flat.T @ (precision.astype(np.float32) @ gaps).reshape(-1, size)).astype(float)
        unsure = np.linalg.inv(information + np.eye(size) / shared)
        mean = unsure @ (pull.ravel().astype(np.float32) @ flat)
        by_the_room = gaps @ mean.astype(np.float32)
        pulls = personal * (pull - (precision @ by_the_room[..., None])[..., 0])
        own = (covariances @ pulls[..., None])[..., 0]
        fitted, before, used = by_the_room + own, fitted, personal
        if abs(fitted - before).max() < _SETTLED:
            break
        shared = _variance(mean @ mean, size - np.trace(unsure) / shared)
        personal = _variance((pulls * own).sum(), personal * (precision * covariances).sum())
    carried = np.eye(size) - used * information / count  # how far an error in the room's weights reaches its people's
    return PooledFit(
        mean + (pulls[:, None].astype(np.float32) @ gaps)[:, 0],
        [own[: len(each.wins)] for own, each in zip(pulls, people, strict=True)],
        carried @ unsure @ carried.T + used * carried / count,
        shared + used / count,
    )


def _variance(squares: float, known: float) -> float:
    """Estimate a prior variance from the fitted weights' sum of squares, and the number that the answers settle."""
    return float(squares + _PRIOR_WEIGHT * _USUAL_VARIANCE) / float(known + _PRIOR_WEIGHT)
