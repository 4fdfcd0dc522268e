"""The options in order, with intervals, and why they are in that order."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from engine.preferences._attributes import LevelScale, NumberScale
from engine.preferences._kernels import Points
from engine.preferences._posterior import Fit
from engine.preferences._range_space import RangeSpace
from engine.preferences._space import Space, why_not_scored
from engine.preferences._state import ElicitationState
from engine.preferences._tree import Z_90
from engine.preferences._tree_growth import Shape, leaves_of
from engine.tables import shown

# Values closer than this differ only by rounding.
_SAME_VALUE = 1e-7
NOT_SCORED = "why_not_scored"
_RIVALS = 1_000
_RANK_REACH = 1.4 * Z_90  # the posterior alone is too sure of ranks, since it leaves out that the model may be wrong
_GRID = 400
_GUESSES = 20
OWN = "Answers about these options themselves"
_CURVE_POINTS = 11
_OTHERS, _DONORS, _MOST_DONORS = 30, 10, 600


def tier_ranks(values: np.ndarray) -> np.ndarray:
    """1 for the best. Options that the model cannot tell apart share the best rank of their tier."""
    order = np.argsort(-values, kind="stable")
    starts_tier = np.diff(values[order], prepend=np.inf) < -_SAME_VALUE
    ranks = np.empty(len(values), int)
    ranks[order] = np.maximum.accumulate(np.where(starts_tier, np.arange(1, len(values) + 1), 0))
    return ranks


@dataclass(frozen=True)
class Results:
    """What one person's fit says of the options: their ranking, their scores and the parts of each score."""

    fit: Fit

    def ranking(self, following: Shape | None = None) -> pd.DataFrame:
        """Rank the options; if `following` a tree, by its leaves first."""
        points = self.fit.space.points
        values = spreads = np.empty(0)
        if len(points):
            values, spreads = self.fit.means - self.fit.zero, self.fit.spreads(points)
        ranks = tier_ranks(values)
        if following is not None and len(points):
            leaves = leaves_of(following, self.fit.space.splits, points.bins)
            ranks = tier_ranks(-(tier_ranks(self.fit.group_values(leaves)[0])[leaves] * (len(ranks) + 1.0) + ranks))
        table = _with_intervals(ranks, values, spreads, self.fit.space.options.index)
        last_of_tier = ranks + np.bincount(ranks)[ranks] - 1
        # Rounded outwards, unless the next place is less than one chance in ten.
        table["rank_low"] = np.clip(np.floor(_rank_at(_RANK_REACH, values, spreads) + 0.1), 1, ranks).astype(int)
        table["rank_high"] = np.clip(
            np.ceil(_rank_at(-_RANK_REACH, values, spreads) - 0.1), last_of_tier, len(ranks)
        ).astype(int)
        table["comparisons"] = np.bincount(points.identity[self.fit.pairs].ravel(), minlength=len(points))[
            points.identity
        ]
        return table.sort_values("rank", kind="stable")

    def scores(self, options: pd.DataFrame, units: Mapping[str, str] | None = None) -> pd.DataFrame:
        """Options that took no part, on the same scale as those that did. In the order given.

        `units` are by default those that `read_table` found.
        """
        reasons = why_not_scored(options, self.fit.space, units)
        if (is_usable := reasons == "").all():
            return _scores(self.fit, options)
        scored = (
            _scores(self.fit, options[is_usable])
            if is_usable.any()
            else pd.DataFrame(columns=["rank", "value", "value_low", "value_high"], dtype=float)
        )
        scored = scored.set_axis(np.flatnonzero(is_usable)).reindex(range(len(options))).set_axis(options.index)
        return scored.assign(**{NOT_SCORED: reasons})

    def difference(self, first: int, second: int) -> pd.DataFrame:
        """The gap in value between two rows, in parts that add up to it, with what each option has."""
        space = self.fit.space
        pair, scales = space.points[[first, second]], space.splits.scales
        # Attributes change from the second option's to the first's one at a time, in their order and in reverse. What
        # two of them are worth only together is then shared between them.
        forward = np.tri(len(scales), len(scales) + 1, dtype=int)
        values = self.fit.values(space.mixed(pair, np.hstack([forward, 1 - forward]))).reshape(2, -1)
        points = (np.diff(values[0]) - np.diff(values[1])) / 2
        rows = [
            (
                scale.name,
                *(
                    shown(space.options[scale.name].iloc[row], space.units.get(scale.name, ""))
                    for row in (first, second)
                ),
                own,
            )
            for scale, own in zip(scales, points, strict=True)
        ]
        rows.append((OWN, "", "", self.fit.means[first] - self.fit.means[second] - points.sum()))
        return pd.DataFrame(rows, columns=["part", "first", "second", "points"])

    def chance_of_order(self, first: int, second: int) -> float:
        """The model's belief that the first row is really worth more than the second."""
        points = self.fit.space.points[[first, second]]
        sides = np.array([1, -1])
        spread = np.sqrt(max(sides @ self.fit.joint_covariance(points) @ sides, 1e-12))
        return float(ndtr((self.fit.means[first] - self.fit.means[second]) / spread))

    def scorecard(self) -> pd.DataFrame:
        """The points that each level of each attribute adds, attributes with the widest span first."""
        space, rows = self.fit.space, []
        if isinstance(space, RangeSpace):
            curve = space.values_at(np.linspace(0, 1, _CURVE_POINTS)[:, None].repeat(len(space.ranges), axis=1))
            others = space.values_at(np.random.default_rng(0).random((_OTHERS, len(space.ranges))))
            points = space.at(np.vstack([curve, others]))
            for attribute, (name, column) in enumerate(zip(space.ranges, curve.T, strict=True)):
                own = self._effects(points, attribute, np.arange(len(curve)), len(curve) + np.arange(_OTHERS))
                levels = dict(zip(column, own - own.mean(), strict=True))
                rows += [(name, shown(value, space.units.get(name, "")), each) for value, each in levels.items()]
        else:
            for attribute, scale in enumerate(space.splits.scales):
                rows += [(scale.name, *level) for level in self._levels(attribute)] if scale.passes.size else []
        table = pd.DataFrame(rows, columns=["attribute", "level", "points"])
        span = table.groupby("attribute")["points"].transform(lambda points: points.max() - points.min())
        return table.iloc[np.argsort(-span.to_numpy(float), kind="stable")].reset_index(drop=True)

    def _effects(self, points: Points, attribute: int, donors: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Give the `others` each donor's value of one attribute, and average their values: partial dependence."""
        mix = np.tile(others, (len(points.bins), len(donors)))
        mix[attribute] = donors.repeat(len(others))
        return self.fit.values(self.fit.space.mixed(points, mix)).reshape(len(donors), -1).mean(axis=1)

    def _levels(self, attribute: int) -> list[tuple[str, float]]:
        points, scale = self.fit.space.points, self.fit.space.splits.scales[attribute]
        bins, order = points.bins[attribute], np.random.default_rng(0).permutation(len(points))
        donors = order[pd.Series(bins[order]).groupby(bins[order]).cumcount() < _DONORS][:_MOST_DONORS]
        own = np.bincount(bins[donors], self._effects(points, attribute, donors, order[:_OTHERS]), len(scale.passes))
        sampled = np.bincount(bins[donors], minlength=len(own))
        sizes = np.bincount(bins, minlength=len(own)) * (sampled > 0)
        means = own / np.maximum(sampled, 1)
        points_of_bin = means - np.average(means, weights=sizes)
        if isinstance(scale, NumberScale | LevelScale):
            return [(scale.bin_names[level], points_of_bin[level]) for level in np.flatnonzero(sizes)]
        words = [
            (
                scale.condition(place).if_true.removeprefix(f"{scale.name} "),
                np.average(points_of_bin, weights=sizes * marks),
            )
            for place, marks in enumerate(scale.passes.T)
            if sizes @ marks
        ]
        return sorted(words, key=lambda word: -word[1])


def _scores(fit: Fit, options: pd.DataFrame) -> pd.DataFrame:
    guesses = _with_levels_guessed(fit.space.locate(options), fit.space)
    totals = np.array([fit.values(points) for points in guesses])
    values = totals.mean(axis=0) - fit.zero
    spreads = np.sqrt(fit.spreads(guesses[0]) ** 2 + totals.var(axis=0))
    return _with_intervals(tier_ranks(values), values, spreads, options.index)


def _with_levels_guessed(points: Points, space: Space) -> list[Points]:
    """A level that no original option has could stand for any of theirs, so it is averaged over them."""
    strange = {
        attribute: cells
        for attribute, scale in enumerate(space.splits.scales)
        if isinstance(scale, LevelScale) and not scale.has_others
        if (cells := points.bins[attribute] == len(scale.levels)).any()
    }
    if not strange:
        return [points]
    copies = [replace(points, bins=points.bins.copy()) for _ in range(_GUESSES)]
    for attribute, cells in strange.items():
        levels = np.quantile(space.points.bins[attribute], (np.arange(_GUESSES) + 0.5) / _GUESSES, method="nearest")
        for copy, level in zip(copies, np.random.default_rng(attribute).permutation(levels), strict=True):
            copy.bins[attribute, cells] = level
    return copies


def _with_intervals(ranks: np.ndarray, values: np.ndarray, spreads: np.ndarray, ids: pd.Index) -> pd.DataFrame:
    low, high = values - Z_90 * spreads, values + Z_90 * spreads
    return pd.DataFrame({"rank": ranks, "value": values, "value_low": low, "value_high": high}, index=ids)


def _rank_at(shift: float, values: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """Give each option's expected rank if its value were `shift` standard deviations above the estimate."""
    if not len(values):
        return values
    spreads = np.maximum(spreads, _SAME_VALUE)
    levels = values + shift * spreads
    rivals = np.argsort(values)[np.linspace(0, len(values) - 1, min(len(values), _RIVALS)).round().astype(int)]
    grid = np.unique(np.quantile(levels, np.linspace(0, 1, _GRID), method="nearest"))
    above = ndtr((values[rivals] - grid[:, None]) / spreads[rivals]).mean(axis=1) * len(values)
    return 1 + np.interp(levels, grid, above) - ndtr(-shift)


def disagreements(state: ElicitationState) -> pd.Series:
    """Rank the answers by how far the model, which has seen them, still leans the other way."""
    first, second = state.fit.means[state.pairs].T
    lean = ndtr((first - second) / np.sqrt(2))
    # An "about equal" is at odds only with a clear gap.
    excess = pd.Series(np.abs(state.wins - lean) - np.where(state.wins == 0.5, 0.35, 0.5))
    return excess[excess > 1e-9].sort_values(ascending=False, kind="stable")
