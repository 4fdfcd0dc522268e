"""Eliciting the cost ratio of a miss to a false alarm by either-or questions, from one person or a room."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import bdtr, expit

from engine.intervals import FEWEST_IN_A_ROLE, Estimate, roles_p_value

LOWEST, HIGHEST = 0.2, 1000
_GRID = np.linspace(math.log(LOWEST), math.log(HIGHEST), 200)
_SLIP = 0.05
_VAGUENESS = 0.3  # in log ratio; a sharp step here makes the interval far too narrow
_FEWEST_OF_A_CLASS = 20
_ROUND_NUMBERS = np.outer(10 ** np.arange(9), [1, 2, 5]).ravel()


@dataclass(frozen=True)
class Errors:
    missed: int
    false_alarms: int


@dataclass(frozen=True)
class Dilemma:
    people: int
    first: Errors
    second: Errors

    @property
    def break_even(self) -> float:
        """Someone to whom a miss is worth this many false alarms cannot choose."""
        return (self.first.false_alarms - self.second.false_alarms) / (self.second.missed - self.first.missed)


@dataclass(frozen=True)
class EitherOrAnswer:
    dilemma: Dilemma
    took_first: bool

    @property
    def avoids_misses(self) -> bool:
        return self.took_first == (self.dilemma.first.missed < self.dilemma.second.missed)


@dataclass(frozen=True)
class EitherOr:
    """One person's choices so far, and a flat prior on the logarithm of the ratio."""

    QUESTIONS = 10
    FEWEST_CHOICES = 5  # with fewer, a ratio mostly reflects where the questions start

    choices: tuple[EitherOrAnswer, ...] = ()

    @property
    def is_finished(self) -> bool:
        return len(self.choices) >= EitherOr.QUESTIONS

    @cached_property
    def ratio(self) -> Estimate:
        """The posterior median, with its 80% interval."""
        weights = np.ones(len(_GRID))
        for choice in self.choices:
            above = _SLIP + (1 - 2 * _SLIP) * expit((_GRID - math.log(choice.dilemma.break_even)) / _VAGUENESS)
            weights *= above if choice.avoids_misses else 1 - above
        below = (np.cumsum(weights) - weights / 2) / weights.sum()
        return Estimate(*np.exp(np.interp([0.5, 0.1, 0.9], below, _GRID)).tolist())

    @property
    def contrary(self) -> int:
        """How many choices go against the whole interval."""
        return sum(
            choice.dilemma.break_even > self.ratio.high
            if choice.avoids_misses
            else choice.dilemma.break_even < self.ratio.low
            for choice in self.choices
        )

    @property
    def is_one_sided(self) -> bool:
        """Whether every choice went the same way, so that the ratio may lie beyond what the questions cover."""
        return len({choice.avoids_misses for choice in self.choices}) == 1

    def ask(self, prevalence: float) -> Dilemma:
        """A question that breaks even at the median, in round numbers that the prevalence allows."""
        number, ratio = len(self.choices), self.ratio.value
        prevalence = min(max(prevalence, 1e-4), 1 - 1e-4)
        people = 1000
        while min(prevalence, 1 - prevalence) * people < _FEWEST_OF_A_CLASS or not len(
            steps := _possible_steps(ratio, prevalence * people, (1 - prevalence) * people)
        ):
            people *= 10
        # Alternating sizes, so that a settled median does not show the same question again.
        step = int(steps[-1 - number % min(len(steps), 2)])
        extra_alarms = round(float(f"{ratio * step:.2g}"))
        spare_alarms = min(((1 - prevalence) * people - extra_alarms) / 2, max(extra_alarms, step))
        missed, alarms = _round_below(min(step, prevalence * people - step)), _round_below(spare_alarms)
        cautious, sparing = Errors(missed, alarms + extra_alarms), Errors(missed + step, alarms)
        cautious_first = np.random.default_rng([number, extra_alarms]).random() < 0.5
        return Dilemma(people, *((cautious, sparing) if cautious_first else (sparing, cautious)))


def _possible_steps(ratio: float, events: float, others: float) -> np.ndarray:
    """Differences in misses that fit the people, and leave enough false alarms to round."""
    steps = _ROUND_NUMBERS
    return steps[(steps <= events / 2) & (ratio * steps <= 0.8 * others) & (ratio * steps >= 2)]


def _round_below(number: float) -> int:
    return int(np.max(_ROUND_NUMBERS[number >= _ROUND_NUMBERS], initial=0))


@dataclass(frozen=True, eq=False)
class CostRoom:
    ratios: dict[str, Estimate]  # by person
    roles: dict[str, str]

    @classmethod
    def of(cls, answers: Mapping[str, tuple[EitherOr, str]]) -> "CostRoom":
        ratios = {
            person: own.ratio for person, (own, _) in answers.items() if len(own.choices) >= EitherOr.FEWEST_CHOICES
        }
        return cls(ratios, {person: answers[person][1] for person in ratios})

    def __len__(self) -> int:
        return len(self.ratios)

    @cached_property
    def _logs(self) -> np.ndarray:
        return np.log([ratio.value for ratio in self.ratios.values()])

    @cached_property
    def spread(self) -> Estimate:
        """The median person's ratio, between the ends of the middle half of people. No one person can drag it."""
        return Estimate(*np.exp(np.quantile(self._logs, [0.5, 0.25, 0.75])).tolist())

    def _among(self, people: list[str]) -> "CostRoom":
        return CostRoom({each: self.ratios[each] for each in people}, {each: self.roles[each] for each in people})

    @cached_property
    def by_role(self) -> dict[str, "CostRoom"]:
        """The result of each role that has enough people to hide one among them."""
        rooms = {
            role: self._among([person for person, own in self.roles.items() if own == role])
            for role in sorted(set(self.roles.values()) - {""})
        }
        return {role: room for role, room in rooms.items() if len(room) >= FEWEST_IN_A_ROLE}

    @cached_property
    def roles_p_value(self) -> float | None:
        return roles_p_value([room._logs[:, None] for room in self.by_role.values()])

    def shared_with(self, other: "CostRoom") -> tuple["CostRoom", "CostRoom"]:
        """Cut two rounds down to the people in both, in one order."""
        people = [person for person in self.ratios if person in other.ratios]
        return self._among(people), other._among(people)

    def shifts_to(self, after: "CostRoom") -> tuple[int, int, float]:
        """Count who went up and who went down between two rounds, and give the sign test's p-value."""
        changes = after._logs - self._logs
        up, down = int((changes > 1e-9).sum()), int((changes < -1e-9).sum())
        return up, down, min(2 * float(bdtr(min(up, down), up + down, 0.5)), 1)
