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


_USUAL_VARIANCES = {"hybrid": 2.8, "tree": 2.0}  # of an option's value; for the hybrid, in its most cautious prior


def default_noise_to_prior(model: ModelName) -> float:
    return 1 / _USUAL_VARIANCES[model]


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
    def stretch(self) -> float:
        """The factor on every prior variance."""
        return 1.0 if self.noise_to_prior is None else default_noise_to_prior(self.model) / self.noise_to_prior

    @property
    def direction_weight(self) -> float:
        """The scale of declared directions. They belong to the scorecard, which the plain tree lacks."""
        return math.sqrt(self.stretch) if self.model == "hybrid" else 0.0
