"""Gaps between two groups that hold at every threshold (TIDP and TIEO), and the corrected gap in acceptance."""

import math
from dataclasses import asdict, dataclass, fields

import numpy as np
import pandas as pd

from engine.intervals import Estimate, Z

_SHUFFLES = 999
_STEPS = 200


@dataclass(frozen=True)
class ScoreDistance:
    """The Wasserstein distance between two groups' scores: the area between their distribution functions."""

    FEWEST_IN_A_CELL = 5

    raw: float
    by_rank: float  # from 0 to 0.5; no increasing rescaling of the scores changes it
    raw_chance: float  # what shuffled groups stay below 19 times in 20
    rank_chance: float
    lead: float  # the first group's mean rank less the second's

    @property
    def exceeds_chance(self) -> bool:
        return self.by_rank > self.rank_chance


def ranks(scores: np.ndarray) -> np.ndarray:
    """Turn scores into ranks from 0 to 1. Take them once, over the whole population."""
    return (pd.Series(scores).rank().to_numpy() - 0.5) / len(scores)


def tidp_distance(scores: np.ndarray, ranked: np.ndarray, own: np.ndarray, other: np.ndarray) -> ScoreDistance:
    """Measure the Wasserstein distance between two groups' scores, raw and by rank, and what chance gives.

    `own` and `other` are places in `scores`.
    """
    both = np.concatenate([own, other])
    values, firsts, places, sizes = np.unique(scores[both], return_index=True, return_inverse=True, return_counts=True)
    widths = np.diff([values, ranked[both][firsts]], axis=1).T
    raw, by_rank = _area(np.bincount(places[: len(own)], minlength=len(values)), sizes, widths)
    # Shuffling the groups only redraws how many of each lie between two quantiles, which takes no pass over the rows.
    step_of = np.unique((np.cumsum(sizes) - sizes) * _STEPS // len(both), return_inverse=True)[1]
    steps = np.bincount(step_of, sizes).astype(int)
    centres = [np.bincount(step_of, sizes * each) / steps for each in (values, ranked[both][firsts])]
    drawn = np.random.default_rng(0).multivariate_hypergeometric(steps, len(own), _SHUFFLES)
    raw_chance, rank_chance = np.quantile(_area(drawn, steps, np.diff(centres, axis=1).T), 0.95, axis=0).tolist()
    lead = float(ranked[own].mean() - ranked[other].mean())
    return ScoreDistance(float(raw), float(by_rank), raw_chance, rank_chance, lead)


def distances_by_group(scores: np.ndarray, codes: np.ndarray, groups: pd.Index, among: np.ndarray) -> pd.DataFrame:
    """Tabulate each group's `tidp_distance` to the largest, among the marked cases. Ranks are taken over all cases."""
    ranked, largest = ranks(scores), int(np.bincount(codes).argmax())
    reference, others = np.flatnonzero(among & (codes == largest)), np.delete(np.arange(len(groups)), largest)
    rows = [
        asdict(tidp_distance(scores, ranked, members, reference))
        if min(len(members), len(reference)) >= ScoreDistance.FEWEST_IN_A_CELL
        else {}
        for members in (np.flatnonzero(among & (codes == code)) for code in others)
    ]
    return pd.DataFrame(rows, groups[others], [column.name for column in fields(ScoreDistance)], float)


def _area(counts: np.ndarray, sizes: np.ndarray, widths: np.ndarray) -> np.ndarray:
    own, other = np.cumsum(counts, axis=-1), np.cumsum(sizes - counts, axis=-1)
    return np.abs(own / own[..., -1:] - other / other[..., -1:])[..., :-1] @ widths


def corrected_rate(population_rate: float, residuals: np.ndarray, population: float = math.inf) -> Estimate:
    """The rebuild's acceptance rate in the population, plus its mean error on the log's held-out cases.

    It errs on the `population`'s own cases too. The added 1 keeps the interval open when it made no error. It
    may leave the range from 0 to 1.
    """
    value = population_rate + float(residuals.mean())
    half = Z * math.sqrt((residuals.var() + 1 / len(residuals)) * (1 / len(residuals) + 1 / population))
    return Estimate(value, value - half, value + half)
