"""The prior covariance that options' attributes give their values: lines, steps, wording and a smooth surface."""

from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from engine.preferences._attributes import Splits

_ENTRIES_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Prior:
    """The variance of each part of an option's value, in units of the answer noise."""

    rule: float = 0  # shared within a leaf of the tree that the answers vote for
    own: float = 0
    lines: float = 0
    steps: float = 0
    wording: float = 0
    broad: float = 0  # in ranges: a smooth surface, at two length scales
    fine: float = 0

    def times(self, factor: float) -> "Prior":
        return Prior(*(factor * variance for variance in astuple(self)))


@dataclass(frozen=True)
class Points:
    """Options, known or new, in the model's terms. Arrays are attributes by options."""

    bins: np.ndarray
    declared: np.ndarray  # the declared directions' share of the value; only declared attributes have a row
    identity: np.ndarray  # options with the same number share their own term; -1 for a new one
    coordinates: np.ndarray  # of a table's lines; or of ranges, in the unit cube
    grams: tuple[csr_array, ...] = ()  # for each text, options by letter n-grams

    def __len__(self) -> int:
        return len(self.identity)

    def __getitem__(self, which: np.ndarray | slice | list[int]) -> "Points":
        grams = tuple(each[which] for each in self.grams)
        return Points(
            self.bins[:, which], self.declared[:, which], self.identity[which], self.coordinates[:, which], grams
        )


class Kernel(Protocol):
    def covariance(self, rows: Points, columns: Points) -> np.ndarray: ...

    def variance(self, points: Points) -> np.ndarray: ...

    def values(self, points: Points, seen: Points, weights: np.ndarray) -> np.ndarray:
        """Give `covariance(points, seen) @ weights`, without forming the matrix."""

    def covariance_with_mean(self, points: Points) -> np.ndarray:
        """Give each point's covariance with the average of all options."""

    def group_covariances(self, groups: np.ndarray, seen: Points) -> tuple[np.ndarray, np.ndarray]:
        """Give the covariance of groups' averages with `seen`, and with each other."""


def _averaging(groups: np.ndarray) -> csr_array:
    return csr_array((1 / np.bincount(groups)[groups], (groups, np.arange(len(groups)))))


@dataclass(frozen=True, eq=False)
class TableFeatures:
    """A table's centred splits and lines, with each one's share of the steps' variance and of the lines'."""

    splits: Splits
    options: Points
    is_stepped: np.ndarray  # by split: it cuts a number that has a line. A level's own value is among the lines too.

    def shares(self, groups: np.ndarray) -> np.ndarray:
        """Groups by splits: the share of each group's options that pass."""
        sizes, parts = np.bincount(groups), [np.empty((groups.max() + 1, 0))]
        for scale, bins in zip(self.splits.scales, self.options.bins, strict=True):
            width = len(scale.passes)
            counts = np.bincount(groups.astype(int) * width + bins, minlength=len(sizes) * width)
            parts.append(counts.reshape(-1, width) @ scale.passes.astype(float))
        return np.hstack(parts) / sizes[:, None]

    @cached_property
    def centre(self) -> np.ndarray:
        return self.shares(np.zeros(len(self.options), int))[0]

    @cached_property
    def variances(self) -> tuple[np.ndarray, np.ndarray]:
        """By split and then by line: its prior variance if the steps' is 1, and if the lines' is."""
        weights = np.concatenate([[], *(scale.weights for scale in self.splits.scales)])
        lines = np.ones(len(self.options.coordinates))
        sizes = np.append(self.centre * (1 - self.centre), lines)
        steps, straight = np.append(weights, 0 * lines), np.append(4 * weights * ~self.is_stepped, lines)
        return steps / (steps @ sizes or 1), straight / (straight @ sizes or 1)

    @cached_property
    def mean_grams(self) -> list[np.ndarray]:
        return [grams.mean(axis=0) for grams in self.options.grams]


@dataclass(frozen=True, eq=False)
class TableKernel:
    table: TableFeatures
    prior: Prior

    @cached_property
    def _scale(self) -> np.ndarray:
        steps, lines = self.table.variances
        return np.sqrt(self.prior.steps * steps + self.prior.lines * lines)

    @property
    def _wording(self) -> float:
        return self.prior.wording / max(len(self.table.options.grams), 1)

    def _features(self, points: Points) -> np.ndarray:
        return (
            np.hstack([self.table.splits.passes(points.bins) - self.table.centre, points.coordinates.T]) * self._scale
        )

    def covariance(self, rows: Points, columns: Points) -> np.ndarray:
        features = self._features(rows)
        covariance = features @ (features if columns is rows else self._features(columns)).T
        for own, other in zip(rows.grams, columns.grams, strict=True) if self._wording else ():
            covariance += self._wording * (own @ other.T).toarray()
        return covariance

    def variance(self, points: Points) -> np.ndarray:
        return (self._features(points) ** 2).sum(axis=1) + self._wording * sum(
            each.power(2).sum(1) for each in points.grams
        )

    def values(self, points: Points, seen: Points, weights: np.ndarray) -> np.ndarray:
        splits, slopes = self.table.splits, self._scale * (weights @ self._features(seen))
        values = slopes[len(splits) :] @ points.coordinates - slopes[: len(splits)] @ self.table.centre
        for attribute, (scale, bins) in enumerate(zip(splits.scales, points.bins, strict=True)):
            if (own := slopes[splits.of_attribute(attribute)]).any():
                values += (scale.passes @ own).take(bins)
        for grams, other in zip(points.grams, seen.grams, strict=True):
            values += grams @ (self._wording * weights @ other)
        return values

    def covariance_with_mean(self, points: Points) -> np.ndarray:
        pairs = zip(points.grams, self.table.mean_grams, strict=True)  # the other features are centred
        return self._wording * sum((grams @ mean for grams, mean in pairs), np.zeros(len(points)))

    def group_covariances(self, groups: np.ndarray, seen: Points) -> tuple[np.ndarray, np.ndarray]:
        table, averaging = self.table, _averaging(groups)
        means = np.hstack([table.shares(groups) - table.centre, averaging @ table.options.coordinates.T]) * self._scale
        with_seen, among = means @ self._features(seen).T, means @ means.T
        for grams, other in zip(table.options.grams, seen.grams, strict=True):
            mean_grams = averaging @ grams
            with_seen += self._wording * (mean_grams @ other.T).toarray()
            among += self._wording * (mean_grams @ mean_grams.T).toarray()
        return with_seen, among


@dataclass(frozen=True, eq=False)
class RangeKernel:
    """In the unit cube: steps at every cut, 1 - 3 mean|x - x'|; lines; and squared exponentials."""

    BROAD, FINE = 0.2, 0.07  # length scales, in the root mean square of the coordinates' differences

    options: Points
    prior: Prior

    def covariance(self, rows: Points, columns: Points) -> np.ndarray:
        prior, size = self.prior, len(rows.coordinates)
        here, there = rows.coordinates.T - 0.5, columns.coordinates.T - 0.5
        covariance = 12 * prior.lines / size * here @ there.T
        if prior.steps:
            covariance += prior.steps * (1 - 3 / size * cdist(here, there, "cityblock"))
        if prior.broad or prior.fine:
            squares = cdist(here, there, "sqeuclidean") / (-2 * size)
            covariance += prior.broad * np.exp(squares / self.BROAD**2) + prior.fine * np.exp(squares / self.FINE**2)
        return covariance

    def variance(self, points: Points) -> np.ndarray:
        prior = self.prior
        return (
            prior.steps + prior.broad + prior.fine + 12 * prior.lines * ((points.coordinates - 0.5) ** 2).mean(axis=0)
        )

    def values(self, points: Points, seen: Points, weights: np.ndarray) -> np.ndarray:
        step = _ENTRIES_AT_ONCE // max(len(seen), 1) + 1
        batches = (points[start : start + step] for start in range(0, len(points), step))
        return np.concatenate([[], *(self.covariance(batch, seen) @ weights for batch in batches)])

    def covariance_with_mean(self, points: Points) -> np.ndarray:
        return self.values(points, self.options, np.full(len(self.options), 1 / len(self.options)))

    def group_covariances(self, groups: np.ndarray, seen: Points) -> tuple[np.ndarray, np.ndarray]:
        averaging = _averaging(groups)
        with_all = averaging @ self.covariance(self.options, self.options)
        return with_all[:, seen.identity], with_all @ averaging.T
