"""When to stop, and how far to trust the answers."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from engine.preferences._posterior import Fit
from engine.preferences._range_space import RangeSpace
from engine.preferences._space import TableSpace
from engine.preferences._state import ElicitationState

_LEAST_ANSWERS = {"best": 15, "both": 25}
_CONTENDERS = 100
_CONVINCING = 10


@dataclass(frozen=True)
class Progress:
    BUDGET = 40

    answered: int  # skips do not count
    budget: int
    leader_is_clear: bool
    is_exhausted: bool

    @property
    def is_complete(self) -> bool:
        return self.is_exhausted or self.leader_is_clear or self.answered >= self.budget


@dataclass(frozen=True)
class StoppingRule:
    """How far one person's answers have come, and whether they say more than coin flips would."""

    state: ElicitationState

    def progress(self) -> Progress:
        fit, goal, space = self.state.fit, self.state.settings.goal, self.state.space
        answered, budget, is_clear = len(fit.wins), question_budget(space, Progress.BUDGET), False
        if isinstance(space, TableSpace):
            count = len(space.distinct)
            # A stop rule gains nothing for a full ranking, so that goal runs to the budget.
            if goal != "rank" and answered >= _LEAST_ANSWERS[goal]:
                # The model finds a leader among coin flips too, so it must first have foreseen the answers.
                is_clear = self.beats_chance() and expected_rank_of_leader(fit, space.distinct) <= _clear_rank(count)
        return Progress(answered, max(budget, 1), is_clear, is_exhausted=self.state.ask() is None)

    def leading_options(self, count: int) -> list[Hashable]:
        return self.state.space.options.index[np.argsort(-self.state.fit.means, kind="stable")[:count]].tolist()

    def beats_chance(self) -> bool:
        """Whether betting on the model's forecasts ever multiplied the stake by ten.

        Against coin flips the bet is fair, so that happens in at most one run in ten (Ville's inequality).
        """
        forecasts = np.array([answer.forecast for answer in self.state.answers if answer.forecast is not None])
        return bool((np.cumsum(np.log(2 * (0.1 + 0.8 * forecasts))) >= np.log(_CONVINCING)).any())


def _clear_rank(count: int) -> float:
    """5 among 100 options. It grows more slowly above that, or coin flips would usually find a clear leader."""
    size = (count - 1) / 99
    return 1 + 4 * min(size, size**0.8)


def expected_rank_of_leader(fit: Fit, rows: np.ndarray) -> float:
    """1 + the sum of each other option's chance to be better. The far field of a large table is sampled."""
    order = rows[np.argsort(-fit.means[rows])]
    near, far = order[:_CONTENDERS], order[_CONTENDERS:]
    stride = len(far) // (2 * _CONTENDERS) + 1
    sampled = far[stride // 2 :: stride]
    rivals = np.concatenate([near, sampled])
    stands_for = np.concatenate([np.ones(len(near)), np.full(len(sampled), len(far) / max(len(sampled), 1))])
    covariance = fit.joint_covariance(fit.space.points[rivals])
    spread = np.sqrt(np.maximum(covariance[0, 0] + np.diag(covariance) - 2 * covariance[0], 1e-12))
    return 1 + float(stands_for[1:] @ ndtr((fit.means[rivals] - fit.means[rivals[0]]) / spread)[1:])


def question_budget(space: TableSpace | RangeSpace, wanted: int) -> int:
    """Limit a number of questions to the number of pairs."""
    count = (
        len(space.distinct)
        if isinstance(space, TableSpace)
        else math.prod(span.count for span in space.ranges.values())
    )
    return int(min(wanted, count * (count - 1) / 2))
