"""Synthetic options, simulated people, and how well a ranking matches a person's true taste."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.preferences import Verdict

KINDS = ("rules", "linear", "mixed")
_LEVELS = (2, 3, 4)


@dataclass
class Person:
    options: pd.DataFrame
    utility: np.ndarray
    rng: np.random.Generator
    slips: float

    def answer(self, first: int, second: int) -> Verdict:
        return "first" if (self.utility[first] > self.utility[second]) != (self.rng.random() < self.slips) else "second"


def make_person(run: int, *, count: int = 100, slips: float = 0.1) -> Person:
    """Options have four uniform numbers and three categories. Runs take the three kinds of taste in turn."""
    rng = np.random.default_rng([run, count])
    numbers = {f"x{number}": rng.random(count) for number in range(4)}
    options = pd.DataFrame(numbers | {f"c{size}": rng.choice(list("abcd")[:size], count) for size in _LEVELS})
    taste = {"rules": _rules, "linear": _linear, "mixed": _mixed}[KINDS[run % 3]](options, rng)
    return Person(options, standardised(taste) + rng.normal(0, 0.15, count), rng, slips)


def make_taste(options: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Of any of the three kinds."""
    return standardised((_rules, _linear, _mixed)[rng.integers(3)](options, rng))


def standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / np.where(values.std(axis=0) > 0, values.std(axis=0), 1)


def _condition(column: pd.Series, rng: np.random.Generator) -> np.ndarray:
    if column.dtype.kind == "f":
        return (column > rng.uniform(0.25, 0.75)).to_numpy()
    return (column == rng.choice(sorted(set(column)))).to_numpy()


def _rules(options: pd.DataFrame, rng: np.random.Generator, depth: int = 0) -> np.ndarray:
    if depth == 3:
        return np.zeros(len(options))
    name = rng.choice(list(options))
    step = rng.choice([-1, 1]) * 0.75**depth / 2
    yes, no = (_rules(options.drop(columns=name), rng, depth + 1) for _ in range(2))
    return np.where(_condition(options[name], rng), yes + step, no - step)


def _linear(options: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    columns = standardised(pd.get_dummies(options).to_numpy(float))
    return columns @ rng.standard_normal(columns.shape[1])


def _mixed(options: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    ideal = -((options.iloc[:, rng.choice(4, 2, replace=False)].to_numpy() - rng.random(2)) ** 2).sum(axis=1)
    first, second = (_condition(options[name], rng) for name in rng.choice(list(options), 2, replace=False))
    both = rng.choice([-1.0, 1.0]) * (first & second)
    return standardised(ideal) + standardised(both) + 0.5 * standardised(_linear(options, rng))


def true_ranks(utility: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(-utility)) + 1


def leaders(values: np.ndarray) -> np.ndarray:
    return values >= values.max() - 1e-7


def rank_of_pick(values: np.ndarray, utility: np.ndarray) -> float:
    """Averaged over tied leaders."""
    return float(true_ranks(utility)[leaders(values)].mean())


def tau(values: np.ndarray, utility: np.ndarray) -> float:
    """Kendall's tau-a, in which a tie earns nothing."""
    agreement = np.sign(np.round(values[:, None] - values, 7)) * np.sign(utility[:, None] - utility)
    return float(agreement.sum() / (len(values) * (len(values) - 1)))
