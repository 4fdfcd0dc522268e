"""The options in order, with intervals."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from engine.preferences._fit import Fit
from engine.preferences._new_options import why_not_scored
from engine.preferences._scales import LevelScale
from engine.preferences._space import Points, Space
from engine.preferences._tree import Z_90

# Values closer than this differ only by rounding.
_SAME_VALUE = 1e-7
NOT_SCORED = "why_not_scored"
_RIVALS = 1_000
_GRID = 400
_GUESSES = 20


def tier_ranks(values: np.ndarray) -> np.ndarray:
    """1 for the best. Options that the model cannot tell apart share the best rank of their tier."""
    order = np.argsort(-values, kind="stable")
    starts_tier = np.diff(values[order], prepend=np.inf) < -_SAME_VALUE
    ranks = np.empty(len(values), int)
    ranks[order] = np.maximum.accumulate(np.where(starts_tier, np.arange(1, len(values) + 1), 0))
    return ranks


def ranking(fit: Fit, *, follow_tree: bool = False) -> pd.DataFrame:
    points = fit.space.points
    values = spreads = np.empty(0)
    if len(points):
        values, spreads = fit.means - fit.zero, fit.spreads(points)
    ranks = tier_ranks(values)
    if follow_tree and len(points):
        ranks = tier_ranks(-(tier_ranks(fit.leaf_values()[0])[fit.leaves] * (len(ranks) + 1.0) + ranks))
    table = _with_intervals(ranks, values, spreads, fit.space.options.index)
    last_of_tier = ranks + np.bincount(ranks)[ranks] - 1
    # Rounded outwards, unless the next place is less than one chance in ten.
    table["rank_low"] = np.clip(np.floor(_rank_at(Z_90, values, spreads) + 0.1), 1, ranks).astype(int)
    table["rank_high"] = np.clip(np.ceil(_rank_at(-Z_90, values, spreads) - 0.1), last_of_tier, len(ranks)).astype(int)
    table["comparisons"] = np.bincount(points.identity[fit.pairs].ravel(), minlength=len(points))[points.identity]
    return table.sort_values("rank", kind="stable")


def scores(fit: Fit, options: pd.DataFrame, units: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Options that took no part, on the same scale as those that did. In the order given.

    `units` are by default those that `read_table` found.
    """
    reasons = why_not_scored(options, fit.space, units)
    if (is_usable := reasons == "").all():
        return _scores(fit, options)
    scored = (
        _scores(fit, options[is_usable])
        if is_usable.any()
        else pd.DataFrame(columns=["rank", "value", "value_low", "value_high"], dtype=float)
    )
    scored = scored.set_axis(np.flatnonzero(is_usable)).reindex(range(len(options))).set_axis(options.index)
    return scored.assign(**{NOT_SCORED: reasons})


def _scores(fit: Fit, options: pd.DataFrame) -> pd.DataFrame:
    guesses = _with_levels_guessed(fit.space.locate(options), fit.space)
    totals = np.array([fit.parts(points).total for points in guesses])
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
    """Each option's expected rank if its value were `shift` standard deviations above the estimate."""
    if not len(values):
        return values
    spreads = np.maximum(spreads, _SAME_VALUE)
    levels = values + shift * spreads
    rivals = np.argsort(values)[np.linspace(0, len(values) - 1, min(len(values), _RIVALS)).round().astype(int)]
    grid = np.unique(np.quantile(levels, np.linspace(0, 1, _GRID), method="nearest"))
    above = ndtr((values[rivals] - grid[:, None]) / spreads[rivals]).mean(axis=1) * len(values)
    return 1 + np.interp(levels, grid, above) - ndtr(-shift)
