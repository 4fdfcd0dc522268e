"""The same Gaussian process in NumPy, updated a case at a time, for simulating many trials."""

import numpy as np


class ArrayProcess:
    def __init__(self, likeness: np.ndarray, against_standard: bool) -> None:
        self._likeness, self._against_standard, self._count = likeness, against_standard, 0
        self._places, self._rows = np.empty((0, 0)), np.empty((0, len(likeness)))  # rows of `likeness`, or differences
        self._whitening, self._whitened = (
            np.empty((0, 0)),
            np.empty(0),
        )  # the inverse Cholesky factor, and the values by it

    def add(self, place: np.ndarray, action: int, standard: int, value: float, noise_variance: float) -> None:
        count = self._count
        if count == len(self._rows):
            self._grow(len(place))
        row = self._likeness[action] - self._against_standard * self._likeness[standard]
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
            return mean, 2 - 2 * self._likeness[standard] - np.einsum("ij,ij->j", known, known)
        return mean, self._likeness - known.T @ known
