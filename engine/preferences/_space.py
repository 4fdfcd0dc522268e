"""What the model needs to know about options, whether they are the rows of a table or points in ranges."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from engine.preferences._directions import Direction
from engine.preferences._growth import TreeLimits
from engine.preferences._settings import Settings
from engine.preferences._splits import Splits


@dataclass(frozen=True)
class Points:
    """Options, known or new, in the model's terms. Arrays are attributes by options."""

    bins: np.ndarray
    declared: np.ndarray  # the declared directions' share of the value; only declared attributes have a row
    identity: np.ndarray  # options with the same number share their own term; -1 for a new one
    coordinates: np.ndarray  # in the unit cube; no rows for a table

    def __len__(self) -> int:
        return len(self.identity)

    def __getitem__(self, which: np.ndarray | slice | list[int]) -> "Points":
        return Points(self.bins[:, which], self.declared[:, which], self.identity[which], self.coordinates[:, which])


class Space(Protocol):
    """The covariances here are the scorecard's, scaled to average 1."""

    @property
    def options(self) -> pd.DataFrame: ...

    @property
    def points(self) -> Points: ...

    @property
    def splits(self) -> Splits: ...

    @property
    def units(self) -> Mapping[str, str]: ...

    @property
    def directions(self) -> Mapping[str, Direction]: ...

    @property
    def known_values(self) -> pd.DataFrame:
        """The columns that a new option needs, with the values that the answers can speak for."""

    def tree_limits(self, settings: Settings) -> TreeLimits: ...

    def locate(self, options: pd.DataFrame) -> Points:
        """Options that are not in the space."""

    def covariance(self, rows: Points, columns: Points) -> np.ndarray: ...

    def variance(self, points: Points) -> np.ndarray: ...

    def covariance_with_mean(self, points: Points) -> np.ndarray:
        """Each point's covariance with the average of all options."""

    def group_covariances(self, groups: np.ndarray, seen: Points) -> tuple[np.ndarray, np.ndarray]:
        """For the averages of groups of all options: their covariance with `seen`, and with each other."""

    def scorecard(self, points: Points, seen: Points, weights: np.ndarray) -> np.ndarray:
        """Attributes by points. The rows add up to `covariance(points, seen) @ weights`."""
