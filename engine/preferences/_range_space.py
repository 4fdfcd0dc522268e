"""Options that are points in numeric ranges. The space holds the points shown so far."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.preferences._attributes import Direction, NumberScale, Splits, Way, checked_way
from engine.preferences._kernels import Kernel, Points, Prior, RangeKernel
from engine.preferences._options import by_column, checked_units
from engine.preferences._settings import MAX_DEPTH, USUAL_DEPTH, ElicitationSettings
from engine.preferences._space import conformed
from engine.preferences._tree_growth import TreeLimits
from engine.wording import quoted

Point = tuple[float, ...]


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    step: float | None = None

    @classmethod
    def checked(cls, name: str, ends: Sequence[float]) -> "Range":
        given = list(ends) if isinstance(ends, list | tuple | np.ndarray) else []
        if len(given) not in (2, 3) or not all(isinstance(end, Real) and math.isfinite(end) for end in given):
            raise InputError(f"The range of {quoted(name)} must be (low, high) or (low, high, step), not {ends!r}.")
        low, high, *step = map(float, given)
        if low >= high:
            raise InputError(f"The range of {quoted(name)} runs from {low:g} to {high:g}. Give the lower end first.")
        if step and not 0 < step[0] <= (high - low) * (1 + 1e-9):
            raise InputError(f"The step of {quoted(name)} must be above 0 and at most {high - low:g}, not {step[0]:g}.")
        return cls(low, high, *step)

    @property
    def count(self) -> float:
        return math.floor((self.high - self.low) / self.step + 1e-9) + 1 if self.step else math.inf

    def at(self, shares: np.ndarray) -> np.ndarray:
        """The allowed values nearest to these shares of the way from low to high."""
        offsets = np.clip(shares, 0, 1) * (self.high - self.low)
        if self.step is None:
            return np.minimum(self.low + offsets, self.high)
        steps = np.minimum(np.round(offsets / self.step), self.count - 1)
        return np.round(self.low + steps * self.step, 9 - math.floor(math.log10(self.step)))


def readable_step(low: float, high: float) -> float:
    """A round step that gives 20 to 50 values. People cannot tell finer ones apart."""
    if high <= low:
        return 1.0
    power = 10.0 ** math.floor(math.log10((high - low) / 20))
    return max(step for step in (power, 2 * power, 5 * power) if step == power or 20 * step <= high - low)


@dataclass(frozen=True, eq=False)
class RangeSpace:
    MAX_RANGES = 30

    ranges: Mapping[str, Range]
    ways: Mapping[str, Way] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    shown: tuple[Point, ...] = ()

    @classmethod
    def checked(
        cls,
        ranges: Mapping[str, Sequence[float]],
        *,
        directions: Mapping[str, Way] | None = None,
        units: Mapping[str, str] | None = None,
    ) -> "RangeSpace":
        if not isinstance(ranges, Mapping) or not ranges:
            raise InputError("Give at least one range, by name: for example {'dose': (0, 100)}.")
        if len(ranges) > RangeSpace.MAX_RANGES:
            raise InputError(
                f"There are {len(ranges)} ranges, and the limit is {RangeSpace.MAX_RANGES}. Fix some at a value."
            )
        checked = {str(name): Range.checked(name, ends) for name, ends in ranges.items()}
        declared = by_column("directions", directions, checked)
        ways = {name: checked_way(pd.Series([0.0], name=name), way) for name, way in declared.items()}
        return cls(checked, ways, checked_units(units, checked))

    def with_points(self, points: Sequence[Point]) -> "RangeSpace":
        return replace(self, shown=(*self.shown, *points)) if points else self

    @cached_property
    def values(self) -> np.ndarray:
        return np.array(self.shown, float).reshape(-1, len(self.ranges))

    @cached_property
    def options(self) -> pd.DataFrame:
        index = pd.RangeIndex(1, len(self.shown) + 1, name="option")
        return pd.DataFrame(self.values, index=index, columns=list(self.ranges))

    @cached_property
    def directions(self) -> dict[str, Direction]:
        spans = {name: np.linspace(self.ranges[name].low, self.ranges[name].high, 1001) for name in self.ways}
        return {name: Direction(way, pd.Series(spans[name])) for name, way in self.ways.items()}

    @cached_property
    def splits(self) -> Splits:
        scales = []
        for (name, span), column in zip(self.ranges.items(), self.values.T, strict=True):
            values = np.unique(column)
            # On a grid the lower neighbour is as good a cut as the midpoint, and reads better.
            cuts = values[:-1] if span.step else (values[:-1] + values[1:]) / 2
            scales.append(NumberScale(name, cuts, (span.low + span.high) / 2, unit=self.units.get(name, "")))
        return Splits(scales)

    @cached_property
    def points(self) -> Points:
        return replace(self.at(self.values), identity=np.arange(len(self.shown)))

    def at(self, values: np.ndarray) -> Points:
        """New points, from their values (points by ranges)."""
        columns = dict(zip(self.ranges, values.T, strict=True))
        declared = [direction.standing(pd.Series(columns[name])) for name, direction in self.directions.items()]
        return Points(
            np.array([scale.bins_of_numbers(columns[scale.name]) for scale in self._scales]),
            np.array(declared).reshape(len(declared), len(values)) / math.sqrt(len(declared) or 1),
            np.full(len(values), -1),
            np.array([(columns[name] - span.low) / (span.high - span.low) for name, span in self.ranges.items()]),
        )

    def rows_of(self, points: Sequence[Point]) -> np.ndarray:
        """-1 for a point that was not shown."""
        rows = {point: row for row, point in enumerate(self.shown)}
        return np.array([rows.get(point, -1) for point in points])

    def at_known_or_new(self, points: Sequence[Point]) -> Points:
        return replace(self.at(np.array(points)), identity=self.rows_of(points))

    @property
    def _scales(self) -> list[NumberScale]:
        return [scale for scale in self.splits.scales if isinstance(scale, NumberScale)]

    def cut_of(self, split: int) -> tuple[int, float]:
        """The range that a split cuts, and where in the unit cube."""
        attribute = int(self.splits.attribute[split])
        scale = self._scales[attribute]
        span = self.ranges[scale.name]
        return attribute, (scale.cuts[split - self.splits.starts[attribute]] - span.low) / (span.high - span.low)

    def values_at(self, coordinates: np.ndarray) -> np.ndarray:
        """Turn coordinates in the unit cube into values, as points by ranges."""
        return np.column_stack(
            [span.at(shares) for span, shares in zip(self.ranges.values(), coordinates.T, strict=True)]
        )

    @property
    def needed_columns(self) -> list[str]:
        return list(self.ranges)

    @property
    def known_values(self) -> pd.DataFrame:
        return pd.DataFrame({name: np.linspace(span.low, span.high, 100) for name, span in self.ranges.items()})

    def locate(self, options: pd.DataFrame) -> Points:
        options = conformed(options, self.options)
        for name, span in self.ranges.items():
            if len(outside := options.loc[~options[name].between(span.low, span.high), name]):
                raise InputError(
                    f"{quoted(name)} must be a number from {span.low:g} to {span.high:g}, the range that was "
                    f"compared, but {quoted(outside.index[0])} has {outside.iloc[0]}. Correct or remove that row."
                )
        return self.at(options.to_numpy(float))

    def tree_limits(self, settings: ElicitationSettings) -> TreeLimits:
        if settings.model == "tree":  # with nothing else to tell points apart, the tree must go deep
            depth = settings.max_depth or MAX_DEPTH
            return TreeLimits(depth, leaves=2**depth, least_score=1, sticky=False)
        depth = settings.max_depth or USUAL_DEPTH
        return TreeLimits(depth, leaves=2 * depth, least_score=1, sticky=False)

    def mixed(self, points: Points, donors: np.ndarray) -> Points:
        declared = [list(self.ranges).index(name) for name in self.directions]
        return Points(
            np.take_along_axis(points.bins, donors, 1),
            np.take_along_axis(points.declared, donors[declared], 1),
            np.full(donors.shape[1], -1),
            np.take_along_axis(points.coordinates, donors, 1),
        )

    def kernel(self, prior: Prior) -> Kernel:
        return RangeKernel(self.points, prior)
