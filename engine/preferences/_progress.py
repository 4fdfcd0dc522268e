"""When to stop, and how far to trust the answers."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from engine.preferences._fit import Fit
from engine.preferences._interview import Interview
from engine.preferences._table_space import TableSpace

BUDGET = 40
_LEAST_ANSWERS = {"best": 15, "both": 25}
_CONTENDERS = 100
_CONVINCING = 10


@dataclass(frozen=True)
class Progress:
    answered: int  # skips do not count
    budget: int
    leader_rank: float | None  # the expected true rank of the option in first place; None in ranges
    leader_is_clear: bool
    is_exhausted: bool
    suggests_stop: bool
    beats_chance: bool


def progress(interview: Interview) -> Progress:
    fit, goal, space = interview.fit, interview.settings.goal, interview.space
    answered, budget, leader_rank, is_clear = len(fit.wins), BUDGET, None, False
    if isinstance(space, TableSpace):
        count = len(space.distinct)
        budget = min(BUDGET, count * (count - 1) // 2)
        leader_rank = expected_rank_of_leader(fit, space.distinct)
        # A full ranking gained nothing from a rule of its own, so that goal runs to the budget.
        is_clear = goal != "rank" and answered >= _LEAST_ANSWERS[goal] and leader_rank <= clear_rank(count)
    is_exhausted = interview.ask() is None
    suggests_stop = is_exhausted or is_clear or answered >= budget
    return Progress(answered, budget, leader_rank, is_clear, is_exhausted, suggests_stop, beats_chance(interview))


def clear_rank(count: int) -> float:
    """The leader is clear when it is expected to trail at most 4 in 99 of the other options."""
    return 1 + 4 * (count - 1) / 99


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


def beats_chance(interview: Interview) -> bool:
    """Whether betting on the model's forecasts ever multiplied the stake by ten.

    Against coin flips the bet is fair, so that happens in at most one run in ten (Ville's inequality).
    """
    forecasts = np.array([answer.forecast for answer in interview.answers if answer.forecast is not None])
    return bool((np.cumsum(np.log(2 * (0.1 + 0.8 * forecasts))) >= np.log(_CONVINCING)).any())
