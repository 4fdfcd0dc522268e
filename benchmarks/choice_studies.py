"""Synthetic choice studies with known weights."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.choices import ChoiceModel, fit_choices

NUMBERS = {"cost": [10, 20, 40, 60], "risk": [1, 3, 5], "benefit": [20, 40, 60], "weeks": [1, 2, 4]}
ATTRIBUTES = [*NUMBERS, "route"]
SPREADS = np.array([np.std(levels) for levels in NUMBERS.values()] + [0.5])
SIZE = len(ATTRIBUTES)

# From a generator and a number of people: their weights for standardised attributes, and the population's mean.
Tastes = Callable[[np.random.Generator, int], tuple[np.ndarray, np.ndarray]]


def _direction(rng: np.random.Generator, length: float) -> np.ndarray:
    weights = rng.standard_normal(SIZE)
    return weights * length / np.linalg.norm(weights)


def _usual(rng: np.random.Generator) -> np.ndarray:
    return np.array([-1, -1, 1, -1, 1]) * rng.uniform([0.6, 0.4, 0.4, 0.1, 0], [1.4, 1.2, 1.2, 0.7, 0.6])


def normal(spread: float) -> Tastes:
    def tastes(rng: np.random.Generator, people: int) -> tuple[np.ndarray, np.ndarray]:
        mean = _usual(rng)
        return mean + spread * rng.standard_normal((people, SIZE)), mean

    return tastes


def along_a_line(rng: np.random.Generator, people: int) -> tuple[np.ndarray, np.ndarray]:
    mean = _usual(rng)
    return mean + np.outer(rng.uniform(-1, 1, people), _direction(rng, 2.5)) + rng.normal(0, 0.2, (people, SIZE)), mean


def log_normal(rng: np.random.Generator, people: int) -> tuple[np.ndarray, np.ndarray]:
    mean = _usual(rng)
    return mean * rng.lognormal(-0.32, 0.8, (people, SIZE)), mean


def more_or_less_sure(rng: np.random.Generator, people: int) -> tuple[np.ndarray, np.ndarray]:
    mean = _usual(rng)
    return (mean + rng.normal(0, 0.3, (people, SIZE))) * rng.lognormal(-0.25, 0.7, (people, 1)), mean


def three_segments(rng: np.random.Generator, people: int) -> tuple[np.ndarray, np.ndarray]:
    """Each segment minds one attribute most, and its people differ around that."""
    means, shares = np.tile(0.4 * _usual(rng), (3, 1)), np.array([0.45, 0.33, 0.22])
    leading = rng.permutation(SIZE)[:3]
    means[range(3), leading] = 2 * np.sign(means[0, leading])
    return means[rng.choice(3, people, p=shares)] + rng.normal(0, 0.25, (people, SIZE)), shares @ means


@dataclass(frozen=True)
class Study:
    rows: pd.DataFrame
    slopes: dict[str, float]  # the population's, for one unit more; for the route, of an injection

    @classmethod
    def of(cls, seed: int, tastes: Tastes, people: int = 200, answers: int = 12, *, one_siders: int = 0) -> "Study":
        """The first people are the one-siders."""
        rng, count = np.random.default_rng(seed), 2 * people * answers
        weights, mean = tastes(rng, people)
        rows = pd.DataFrame({name: rng.choice(levels, count) for name, levels in (NUMBERS | {"route": [0, 1]}).items()})
        utilities = (rows.to_numpy() / SPREADS * weights.repeat(2 * answers, axis=0)).sum(axis=1) + rng.gumbel(
            size=count
        )
        picks = utilities.reshape(-1, 2).argmax(axis=1)
        picks[: one_siders * answers] = 0
        design = {
            "respondent": np.arange(count) // (2 * answers),
            "choice_id": np.arange(count) // 2,
            "alternative": np.arange(count) % 2 + 1,
            "chosen": np.eye(2, dtype=int)[picks].ravel(),
        }
        slopes = dict(zip(ATTRIBUTES, mean / SPREADS, strict=True))
        return cls(rows.assign(route=np.where(rows["route"], "injection", "a pill"), **design), slopes)

    def model(self) -> ChoiceModel:
        return fit_choices(self.rows, respondent="respondent", task="choice_id", chosen="chosen", attributes=ATTRIBUTES)

    @property
    def part_worths(self) -> np.ndarray:
        levels = NUMBERS | {"route": [0, 1]}
        return np.concatenate([self.slopes[name] * (np.array(own) - np.mean(own)) for name, own in levels.items()])
