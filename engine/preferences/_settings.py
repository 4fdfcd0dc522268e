"""How an elicitation is run."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args

from engine.checks import check_choice, check_whole
from engine.errors import InputError

Goal = Literal["best", "rank", "both"]
ModelName = Literal["hybrid", "tree"]

USUAL_DEPTH, MAX_DEPTH = 4, 12


@dataclass(frozen=True)
class Prior:
    """Prior variances of the three parts of an option's value, in units of the answer noise."""

    rule: float
    scorecard: float
    own: float

    @property
    def total(self) -> float:
        return self.rule + self.scorecard + self.own


_PRIORS = {"hybrid": Prior(rule=0.5, scorecard=2.0, own=0.3), "tree": Prior(rule=2.0, scorecard=0.0, own=0.0)}


def default_noise_to_prior(model: ModelName) -> float:
    return 1 / _PRIORS[model].total


@dataclass(frozen=True)
class ElicitationSettings:
    goal: Goal = "both"
    model: ModelName = "hybrid"
    noise_to_prior: float | None = None
    max_depth: int | None = None
    random_state: int = 0

    def __post_init__(self) -> None:
        check_choice("goal", self.goal, get_args(Goal))
        check_choice("model", self.model, get_args(ModelName))
        ratio, depth = self.noise_to_prior, self.max_depth
        if ratio is not None and not (isinstance(ratio, Real) and 0.01 <= ratio <= 100):
            raise InputError(f"noise_to_prior must be a number from 0.01 to 100, not {ratio!r}.")
        if depth is not None and not (isinstance(depth, Integral) and 1 <= depth <= MAX_DEPTH):
            raise InputError(f"max_depth must be a whole number from 1 to {MAX_DEPTH}, not {depth!r}.")
        check_whole("random_state", self.random_state)

    @property
    def _stretch(self) -> float:
        return 1.0 if self.noise_to_prior is None else default_noise_to_prior(self.model) / self.noise_to_prior

    @property
    def prior(self) -> Prior:
        base = _PRIORS[self.model]
        return Prior(base.rule * self._stretch, base.scorecard * self._stretch, base.own * self._stretch)

    @property
    def direction_weight(self) -> float:
        """The scale of declared directions. They belong to the scorecard, which the plain tree lacks."""
        return math.sqrt(self._stretch) if self.model == "hybrid" else 0.0
