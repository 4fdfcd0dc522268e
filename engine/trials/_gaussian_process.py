"""One Gaussian process for each outcome, and its NumPy form, which is updated a case at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol as Interface

import numpy as np

from engine.trials._baseline import Baseline, Observation
from engine.trials._protocol import Protocol

ACTION_LENGTH = 0.5  # of a setting's range
_HARM_LENGTH = 0.25  # of that, since toxicity can rise steeply from one dose to the next


class Process(Interface):
    """A Gaussian process with zero mean, and the kernel exp(-|place - place'|² / 2) times one between actions.

    That is likeness[a, a'], or, `against_standard`, the same for the differences a - s and a' - s'.
    """

    def add(self, place: np.ndarray, action: int, standard: int, value: float, noise_variance: float) -> None: ...

    def at(self, place: np.ndarray, standard: int) -> tuple[np.ndarray, np.ndarray]:
        """Give each action's mean and variance; unless `against_standard`, their covariance matrix."""


MakeProcess = Callable[[np.ndarray, bool], Process]  # from `kernel` and `against_standard`


@dataclass(frozen=True, eq=False)
class ActionPosterior:
    """The posterior for one case, by measure and action. The last measure is the objective."""

    means: np.ndarray
    variances: np.ndarray
    noises: np.ndarray  # by measure
    prior_spreads: np.ndarray
    covariances: np.ndarray | None = None  # only in the published form


class OutcomeModels:
    """The adapted form learns the difference from standard care, and the published one the outcome itself."""

    def __init__(
        self,
        protocol: Protocol,
        baseline: Baseline,
        make: MakeProcess,
        *,
        length: float = ACTION_LENGTH,
        width: float = 2,
    ) -> None:
        """Set up the processes. `width` is the prior's standard deviation, in those of the history."""
        self._is_adapted = protocol.method == "adapted"
        lengths = [length * (_HARM_LENGTH if is_harm else 1) for is_harm in (*protocol.is_harm, False)]
        self._processes = [make(protocol.actions.kernel(own), self._is_adapted) for own in lengths]
        self._spreads = width * np.array([each.spread for each in baseline.expectations])
        self._levels = np.array([each.level for each in baseline.expectations])
        for observation in baseline.warm_start:
            self.add(observation)

    def add(self, seen: Observation) -> None:
        if self._is_adapted and seen.action == seen.standard:
            return
        values = (seen.values - (seen.means if self._is_adapted else self._levels)) / self._spreads
        for process, value, noise in zip(self._processes, values, seen.noises / self._spreads, strict=True):
            if not np.isnan(value):  # an outcome that is not in yet
                process.add(seen.place, seen.action, seen.standard, value, noise**2)

    def posterior(self, place: np.ndarray, standard: int, means: np.ndarray, noises: np.ndarray) -> ActionPosterior:
        """Give each action's posterior for one case. `means` and `noises` are standard care's."""
        shifts, spreads = map(np.array, zip(*(process.at(place, standard) for process in self._processes), strict=True))
        scale, covariances = self._spreads[:, None], None
        if not self._is_adapted:
            means, covariances = self._levels, spreads * scale[:, None] ** 2
            spreads = np.diagonal(spreads, axis1=1, axis2=2)
        variances = np.maximum(spreads, 0) * scale**2
        return ActionPosterior(means[:, None] + scale * shifts, variances, noises, self._spreads, covariances)


class ArrayProcess:
    def __init__(self, kernel: np.ndarray, against_standard: bool) -> None:
        self._kernel, self._against_standard, self._count = kernel, against_standard, 0
        self._places, self._rows = np.empty((0, 0)), np.empty((0, len(kernel)))  # rows of `kernel`, or differences
        self._whitening, self._whitened = (
            np.empty((0, 0)),
            np.empty(0),
        )  # the inverse Cholesky factor, and the values by it

    def add(self, place: np.ndarray, action: int, standard: int, value: float, noise_variance: float) -> None:
        count = self._count
        if count == len(self._rows):
            self._grow(len(place))
        row = self._kernel[action] - self._against_standard * self._kernel[standard]
        whitening = self._whitening[:count, :count]
        known = whitening @ self._between(place, standard, slice(action, action + 1))[:, 0]
        root = np.sqrt(row[action] - self._against_standard * row[standard] + noise_variance - known @ known)
        self._whitening[count, :count], self._whitening[count, count] = -(known @ whitening) / root, 1 / root
        self._whitened[count] = (value - known @ self._whitened[:count]) / root
        self._places[count], self._rows[count], self._count = place, row, count + 1

    def _grow(self, width: int) -> None:
        more = max(self._count, 64)
        self._places = np.pad(self._places.reshape(self._count, width), ((0, more), (0, 0)))
        self._rows = np.pad(self._rows, ((0, more), (0, 0)))
        self._whitening, self._whitened = np.pad(self._whitening, (0, more)), np.pad(self._whitened, (0, more))

    def _between(self, place: np.ndarray, standard: int, actions: slice) -> np.ndarray:
        """The kernel between what has been seen and these actions."""
        rows = self._rows[: self._count]
        nearness = np.exp(-((self._places[: self._count].reshape(-1, len(place)) - place) ** 2).sum(axis=1) / 2)
        return nearness[:, None] * (rows[:, actions] - self._against_standard * rows[:, standard, None])

    def at(self, place: np.ndarray, standard: int) -> tuple[np.ndarray, np.ndarray]:
        count = self._count
        known = self._whitening[:count, :count] @ self._between(place, standard, slice(None))
        mean = self._whitened[:count] @ known
        if self._against_standard:
            return mean, 2 - 2 * self._kernel[standard] - np.einsum("ij,ij->j", known, known)
        return mean, self._kernel - known.T @ known
