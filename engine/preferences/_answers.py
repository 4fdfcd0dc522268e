"""Answers, and the things that can happen to a list of them. Options are named by their row."""

from dataclasses import dataclass, replace
from typing import Literal

from engine.preferences._range_space import Point

Verdict = Literal["first", "second", "equal", "skip"]
WINS: dict[Verdict, float] = {"first": 1.0, "second": 0.0, "equal": 0.5}


@dataclass(frozen=True)
class Answer:
    first: int
    second: int
    verdict: Verdict
    # The chance that the model gave, beforehand, to the option then chosen. Changing the answer later does
    # not change it, or correcting answers towards the model would pass for consistency.
    forecast: float | None = None
    new_points: tuple[Point, ...] = ()  # in ranges: the points that were first shown with this question
    was_asked: bool = False  # it answered the open question; otherwise it was imported or told


Answers = tuple[Answer, ...]


@dataclass(frozen=True)
class Answered:
    answers: Answers

    def applied_to(self, answers: Answers) -> Answers:
        return answers + self.answers


@dataclass(frozen=True)
class Undone:
    count: int = 1

    def applied_to(self, answers: Answers) -> Answers:
        return answers[: len(answers) - self.count]


@dataclass(frozen=True)
class Changed:
    position: int
    verdict: Verdict

    def applied_to(self, answers: Answers) -> Answers:
        changed = replace(answers[self.position], verdict=self.verdict)
        return (*answers[: self.position], changed, *answers[self.position + 1 :])


Event = Answered | Undone | Changed
