"""One person's answers at one moment, the events that change them, and all that follows from them."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import pandas as pd

from engine.checks import check_choice
from engine.errors import InputError
from engine.preferences._acquisition import OPENING_PAIRS, next_points, next_rows, opening_length
from engine.preferences._kernels import Prior
from engine.preferences._posterior import Fit, win_chance
from engine.preferences._priors import answers_weighed, weighed_prior
from engine.preferences._range_space import Point, RangeSpace
from engine.preferences._settings import ElicitationSettings, Goal
from engine.preferences._space import TableSpace
from engine.preferences._tree import Z_90, Tree, by_answers, describe, without_rules
from engine.preferences._tree_growth import Shape, grow, grow_on_values, leaves_of
from engine.wording import listed, quoted

Verdict = Literal["first", "second", "equal", "skip"]
WINS: dict[Verdict, float] = {"first": 1.0, "second": 0.0, "equal": 0.5}
MAX_ANSWERS = 5_000
# The tree prefers its earlier splits, so it depends on the order of the answers and must be replayed. It
# starts afresh at every multiple of this number, which bounds the replay.
_STICKY_SPAN = 250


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
    seconds: float | None = None  # from when a page showed the question
    is_neither: bool | None = None  # None if that was not offered. Its verdict is "skip", since it favours no option.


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


AnswerEvent = Answered | Undone | Changed


@dataclass(frozen=True)
class Question:
    first: int
    second: int
    new_points: tuple[Point, ...] = ()

    def is_about(self, first: int, second: int) -> bool:
        return {first, second} == {self.first, self.second}

    def left_open_by(self, answers: Answers) -> "Question | None":
        if any(self.is_about(answer.first, answer.second) for answer in answers):
            return None
        numbered = tuple(point for answer in answers for point in answer.new_points)
        if not numbered:
            return self
        # Its points have their numbers now, unless another writer gave those numbers to other points.
        return Question(self.first, self.second) if numbered == self.new_points else None


class ElicitationState:
    def __init__(self, start: TableSpace | RangeSpace, settings: ElicitationSettings, answers: Answers = ()) -> None:
        self.start, self.settings, self.answers = start, settings, answers
        self._shapes: dict[int, Shape] = {}  # by the number of decisive answers
        self._prior: tuple[int, Prior] | None = None  # with the number of answers that chose it
        self._asked: Question | None = None

    def after(self, *events: AnswerEvent) -> "ElicitationState":
        answers = self.answers
        for event in events:
            answers = event.applied_to(answers)
        later = ElicitationState(self.start, self.settings, answers)
        unchanged = min(len(answers), len(self.answers))
        if answers[:unchanged] == self.answers[:unchanged]:
            later._prior = self._prior if self._prior and self._prior[0] <= unchanged else None
            decisive = sum(answer.verdict in ("first", "second") for answer in answers[:unchanged])
            later._shapes = {count: shape for count, shape in self._shapes.copy().items() if count <= decisive}
        if self._asked and not any(isinstance(event, Undone) for event in events):
            later._asked = self._asked.left_open_by(answers[unchanged:])
        return later

    def over(self, space: TableSpace | RangeSpace) -> "ElicitationState":
        """The same answers and open question, about the same options with other attributes."""
        other = ElicitationState(space, self.settings, self.answers)
        other._asked = self._asked
        return other

    @cached_property
    def space(self) -> TableSpace | RangeSpace:
        if isinstance(self.start, TableSpace):
            return self.start
        return self.start.with_points([point for answer in self.answers for point in answer.new_points])

    @property
    def options(self) -> pd.DataFrame:
        """The options, with the points of the open question, in ranges."""
        if self._asked and isinstance(self.space, RangeSpace):
            return self.space.with_points(self._asked.new_points).options
        return self.space.options

    @cached_property
    def pairs(self) -> np.ndarray:
        return np.array([(answer.first, answer.second) for answer in self.answers], int).reshape(-1, 2)

    @cached_property
    def wins(self) -> np.ndarray:
        """The first option's share of each answer: 1, 0.5 or 0, and NaN where skipped."""
        return np.array([WINS.get(answer.verdict, np.nan) for answer in self.answers])

    @cached_property
    def duels(self) -> np.ndarray:
        """The winner and the loser of each answer that had them."""
        ordered = np.where((self.wins == 0)[:, None], self.pairs[:, ::-1], self.pairs)
        return ordered[(self.wins == 0) | (self.wins == 1)]

    @cached_property
    def fit(self) -> Fit:
        given = ~np.isnan(self.wins)
        return Fit(self.space, self.settings, self._weighed_prior(), self._shape(), self.pairs[given], self.wins[given])

    def _weighed_prior(self) -> Prior:
        count = answers_weighed(len(self.answers))
        if self._prior is None or self._prior[0] != count:
            given = np.flatnonzero(~np.isnan(self.wins[:count]))
            self._prior = count, weighed_prior(self.space, self.settings, self.pairs[given], self.wins[given])
        return self._prior[1]

    def _shape(self) -> Shape:
        space, count = self.space, len(self.duels)
        limits = space.tree_limits(self.settings)
        winners, losers = (space.splits.passes(space.points.bins[:, rows]) for rows in self.duels.T)
        if not limits.sticky:
            return grow(winners, losers, limits, {})
        afresh = count - count % _STICKY_SPAN
        shapes = {known: shape for known, shape in self._shapes.items() if known >= afresh}
        for step in range(max(shapes, default=afresh - 1) + 1, count + 1):
            shapes[step] = grow(winners[:step], losers[:step], limits, shapes.get(step - 1, {}))
        self._shapes = shapes
        return shapes[count]

    @cached_property
    def shown_shape(self) -> Shape:
        """The plain tree is the model. The hybrid shows the tree that best sums up its values."""
        if self.settings.model == "tree" or not len(self.duels):
            return self.fit.shape
        limits = self.space.tree_limits(self.settings)
        return grow_on_values(self.space.splits, self.space.points.bins, self.fit.means, limits, self.duels)

    @cached_property
    def tree(self) -> Tree:
        if not (shape := self.shown_shape):
            return without_rules(len(self.space.points))
        values, spreads = self.fit.group_values(leaves_of(shape, self.space.splits, self.space.points.bins))
        return describe(self.space, shape, values, Z_90 * spreads, by_answers(self.duels))

    @property
    def opening_length(self) -> int:
        return opening_length(self.space) if isinstance(self.space, TableSpace) else OPENING_PAIRS

    def ask(self) -> Question | None:
        """The open question: a function of the answers and the seed, and the same until it is answered."""
        if self._asked is None and len(self.answers) < MAX_ANSWERS:
            self._asked = self._next_question()
        return self._asked

    def _next_question(self) -> Question | None:
        rng = np.random.default_rng([self.settings.random_state, len(self.answers)])
        goal: Goal = self.settings.goal
        if goal == "both":
            goal = "rank" if (len(self.answers) - self.opening_length) % 2 else "best"
        left = int(rng.integers(2))
        if isinstance(self.space, TableSpace):
            rows = next_rows(self.space, self.fit, self.pairs, goal, rng)
            return None if rows is None else Question(rows[left], rows[1 - left])
        if (points := next_points(self.space, self.fit, self.pairs, goal, rng)) is None:
            return None
        points = points[left], points[1 - left]
        new_points = tuple(point for point in points if point not in self.space.shown)
        first, second = map((self.space.shown + new_points).index, points)
        return Question(first, second, new_points)

    def row_of(self, option: Hashable) -> int:
        if isinstance(self.space, RangeSpace) and self._asked is None:
            self.ask()  # after a restart, the points of the open question must be drawn again
        ids = self.options.index
        row = ids.get_loc(option) if pd.api.types.is_hashable(option) and option in ids else None
        if not isinstance(row, int | np.integer):
            examples = listed(map(repr, ids[:3].tolist()), total=len(ids))
            raise InputError(f"There is no option {option!r}. The ids are {examples}.")
        return int(row)

    def answered(self, verdicts: Iterable[tuple[int, int, Verdict]]) -> Answered:
        """The event for answers about any pairs of rows."""
        answers: list[Answer] = []
        for first, second, verdict in verdicts:
            check_choice("answer", verdict, get_args(Verdict))
            if first == second:
                raise InputError(
                    f"{quoted(self.options.index[first])} cannot be compared with itself. Give two options."
                )
            # Only the first of several can answer the open question, and it numbers that question's points.
            asked = None if answers else self._asked
            was_asked = asked is not None and asked.is_about(first, second)
            forecast = self._forecast(first, second, verdict) if was_asked else None
            answers.append(Answer(first, second, verdict, forecast, asked.new_points if asked else (), was_asked))
        if len(self.answers) + len(answers) > MAX_ANSWERS:
            raise InputError(f"The limit is {MAX_ANSWERS:,} answers from one person. Start another elicitation.")
        return Answered(tuple(answers))

    def _forecast(self, first: int, second: int, verdict: Verdict) -> float | None:
        if verdict not in ("first", "second") or len(self.answers) < self.opening_length:
            return None
        rows = [first, second] if verdict == "first" else [second, first]
        if isinstance(self.space, RangeSpace):
            points = self.space.at_known_or_new(list(map(tuple, self.options.to_numpy()[rows].tolist())))
        else:
            points = self.space.points[rows]
        sides = np.array([1, -1])
        return float(win_chance(sides @ self.fit.values(points), sides @ self.fit.joint_covariance(points) @ sides))

    def undone(self) -> Undone:
        if not self.answers:
            raise InputError("There is no answer to undo.")
        return Undone()

    def answer_table(self) -> pd.DataFrame:
        ids = self.space.options.index.to_flat_index()
        return pd.DataFrame(
            {
                "first": ids[self.pairs[:, 0]],
                "second": ids[self.pairs[:, 1]],
                "answer": pd.array(
                    ["neither" if each.is_neither else each.verdict for each in self.answers], dtype="str"
                ),
            }
        )

    def answer_to(self, *, question: Question, verdict: Verdict, seconds: float | None = None) -> Answered:
        """Make the event for a press, unless another window has answered that pair or replaced those points."""
        is_answered = any(question.is_about(answer.first, answer.second) for answer in self.answers)
        if is_answered or (self.ask() != question and isinstance(self.start, RangeSpace)):
            raise InputError(
                "That pair was already dealt with in another tab, so this press was not counted. Here is the "
                "current question."
            )
        (answer,) = self.answered([(question.first, question.second, verdict)]).answers
        return Answered((replace(answer, seconds=seconds),))

    def change_of(self, *, shown: "ElicitationState", position: int, verdict: Verdict) -> Changed:
        _check_unchanged(self.answers[: position + 1], shown.answers[: position + 1])
        return Changed(position, verdict)

    def undo_of(self, *, shown: "ElicitationState", count: int = 1) -> Undone:
        _check_unchanged(self.answers, shown.answers)
        return Undone(count)


AnswerDecision = Callable[[ElicitationState], AnswerEvent]


def _check_unchanged(now: Answers, shown: Answers) -> None:
    if now != shown:
        raise InputError("The answers were changed in another tab, so nothing was done. Look again, then repeat it.")
