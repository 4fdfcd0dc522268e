"""What has been learned of each action: one Gaussian process for each measure."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol as Interface

import numpy as np

from engine.trials._baseline import Baseline, Observation
from engine.trials._protocol import Protocol

ACTION_LENGTH = 0.5  # of a setting's range


class Process(Interface):
    """With zero mean, and the kernel exp(-|place - place'|² / 2) times one between actions.

    That is likeness[a, a'], or, `against_standard`, the same for the differences a - s and a' - s'.
    """

    def add(self, place: np.ndarray, action: int, standard: int, value: float, noise_variance: float) -> None: ...

    def at(self, place: np.ndarray, standard: int) -> tuple[np.ndarray, np.ndarray]:
        """Each action's mean and variance; unless `against_standard`, their covariance matrix."""


MakeProcess = Callable[[np.ndarray, bool], Process]  # from `likeness` and `against_standard`


@dataclass(frozen=True, eq=False)
class Outlook:
    """For one case, by measure and action. The last measure is the objective."""

    means: np.ndarray
    variances: np.ndarray
    noises: np.ndarray  # by measure
    prior_spreads: np.ndarray
    covariances: np.ndarray | None = None  # only in the published form


class Beliefs:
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
        """`width` is the prior's standard deviation, in those of the history."""
        self._is_adapted, likeness = protocol.method == "adapted", protocol.actions.likeness(length)
        self._processes = [make(likeness, self._is_adapted) for _ in protocol.measures]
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

    def outlook(self, place: np.ndarray, standard: int, means: np.ndarray, noises: np.ndarray) -> Outlook:
        """`means` and `noises` are standard care's."""
        shifts, spreads = map(np.array, zip(*(process.at(place, standard) for process in self._processes), strict=True))
        scale, covariances = self._spreads[:, None], None
        if not self._is_adapted:
            means, covariances = self._levels, spreads * scale[:, None] ** 2
            spreads = np.diagonal(spreads, axis1=1, axis2=2)
        variances = np.maximum(spreads, 0) * scale**2
        return Outlook(means[:, None] + scale * shifts, variances, noises, self._spreads, covariances)
