"""What a search is asked for and finds, the guards, the Pareto front, and the pick from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from engine.analyses.thresholds import CostSettings, Scorer
from engine.costs import DecisionRule, GroupThresholds
from engine.fairness import Form, Grouping
from engine.intervals import UNKNOWN, Estimate
from engine.wording import counted, listed


class Objective(StrEnum):
    """What is measured of each candidate. The values are stored."""

    AUC = "AUC"
    PARITY = "Parity gap"
    GESD = "GESD"
    ODDS = "Equalised odds gap"
    COST = "Cost"
    ACCURACY = "Balanced accuracy"
    F1 = "F1"
    FLAGGED = "Flagged"
    MISSED = "Missed"
    SENSITIVITY = "Sensitivity gap"
    FALSE_POSITIVES = "False positive rate gap"


HIGHER_IS_BETTER = (Objective.AUC, Objective.ACCURACY, Objective.F1)
FEU_OBJECTIVES = (Objective.AUC, Objective.PARITY, Objective.GESD)
FURTHER_OBJECTIVES = (Objective.ACCURACY, Objective.ODDS, Objective.COST)
SIZES = {60: (12, 5), 200: (20, 10), 450: (30, 15)}  # population and generations, by the number of candidates
Figures = dict[str, Estimate]
TOO_FEW, TOO_MANY, CONSTANT = "flags too few", "flags too many", "is constant"
INACCURATE = "gives up too much balanced accuracy", "gives up too much AUC"
USELESS = "is no cheaper than one decision for everybody"
_LEAST_SHARE = 0.05
_GESD_LEVEL = 0.005  # stricter than an audit's, since dozens of models are tested


def cost_objectives(gap: str = Objective.PARITY) -> tuple[str, ...]:
    return Objective.COST, gap, Objective.GESD


@dataclass(frozen=True)
class SearchConfig:
    grouping: Grouping
    features: tuple[str, ...]  # with none, only the score in use is tried
    settings: CostSettings  # for the costs, the limits and the rule in use
    objectives: tuple[str, ...] = cost_objectives()  # the first two are the chart's axes
    slack: float = 0.03  # the AUC and balanced accuracy that FEU's objectives may give up
    population: int = 12
    generations: int = 5
    genes: Form = "adapted"
    random_state: int = 0

    @property
    def is_on_costs(self) -> bool:
        return self.objectives[0] == Objective.COST

    @property
    def gap(self) -> str:
        return self.objectives[1]

    @property
    def title(self) -> str:
        aim = self.gap.lower() if self.is_on_costs else "FEU"
        return f"{aim} by {listed(self.grouping.columns)}, {counted(len(self.features), 'feature')}"


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    figures: Figures  # on the search's own rows
    gesd_p_value: float
    about: str = ""
    scorer: Scorer | None = None  # a new model, kept for the baselines and the front
    threshold: float = 0
    broken_guards: list[str] = field(default_factory=list)
    tested: Figures | None = None  # hidden until a look is counted
    has_risks: bool = True  # not so for the reductions in stored searches, whose AUC and GESD are of hard votes
    by_group: GroupThresholds | None = None
    has_score_in_use: bool = False

    @property
    def rule(self) -> DecisionRule:
        return DecisionRule(self.threshold, by_group=self.by_group)

    @property
    def can_be_saved(self) -> bool:
        return bool(self.scorer or self.has_score_in_use)

    def figure(self, measure: str, *, on_test: bool = False) -> Estimate:
        return (self.tested if on_test and self.tested else self.figures).get(measure, UNKNOWN)


@dataclass(frozen=True, eq=False)
class SearchResult:
    groups: list[str]
    too_small: list[str]  # their cases count for accuracy, but not for the gaps
    cases: dict[str, int]  # by use
    baselines: list[Candidate]  # the one that the others are set against first
    candidates: list[Candidate]
    roles: np.ndarray | None = None  # of the analysis's rows; None while the search runs
    idle_cost: float = 0  # per case, of one decision for everybody

    @cached_property
    def without_test_figures(self) -> "SearchResult":
        baselines, candidates = (
            [replace(candidate, tested=None) for candidate in models] for models in (self.baselines, self.candidates)
        )
        return replace(self, baselines=baselines, candidates=candidates)


def guards(figures: Figures, plain: Figures, prevalence: float, slack: float) -> dict[str, float]:
    """Say by how much a candidate breaks each guard.

    Without them, giving everybody one decision would win: its parity gap is 0.
    """
    flagged = figures[Objective.FLAGGED].value
    return {
        TOO_FEW: min(_LEAST_SHARE, prevalence / 2) - flagged,
        TOO_MANY: flagged - max(1 - _LEAST_SHARE, (1 + prevalence) / 2),
        INACCURATE[0]: plain[Objective.ACCURACY].value - slack - figures[Objective.ACCURACY].value,
        INACCURATE[1]: plain[Objective.AUC].value - slack - figures[Objective.AUC].value,
        CONSTANT: float(not figures[Objective.GESD].is_known),
    }


def losses(candidates: Sequence[Candidate], objectives: Sequence[str]) -> np.ndarray:
    """Tabulate each candidate's objectives, turned so that lower is better."""
    signs = [-1 if name in HIGHER_IS_BETTER else 1 for name in objectives]
    values = [[each.figures[name].value for name in objectives] for each in candidates]
    return np.reshape(values, (-1, len(objectives))) * signs


def pareto_front(candidates: Sequence[Candidate], objectives: Sequence[str]) -> list[Candidate]:
    """List the candidates that keep the guards and that no other such dominates."""
    feasible = [each for each in candidates if not each.broken_guards]
    return _unbeaten(feasible, losses(feasible, objectives))


def _unbeaten(candidates: Sequence[Candidate], values: np.ndarray) -> list[Candidate]:
    return [
        each
        for each, own in zip(candidates, values, strict=True)
        if not ((values <= own).all(axis=1) & (values < own).any(axis=1)).any()
    ]


def feu_pick(on_front: Sequence[Candidate], weights: Mapping[str, float]) -> Candidate:
    """Take FEU's pick: the least worst weighted objective, each from 0 to 1 over the front. Their sum breaks ties."""
    values = losses(on_front, list(weights))
    spans = np.ptp(values, axis=0)
    scaled = (values - values.min(axis=0)) / np.where(spans > 0, spans, np.inf)
    scaled *= list(weights.values()) if any(weights.values()) else 1
    return on_front[int(np.lexsort((scaled.sum(axis=1), scaled.max(axis=1)))[0])]


@dataclass(frozen=True, eq=False)
class Front:
    """What a search offers to choose from."""

    search: SearchResult
    config: SearchConfig
    may_use_groups: bool = True  # at the time of the decision

    @cached_property
    def members(self) -> list[Candidate]:
        """The remedies that no other beats. On the user's costs, the baselines compete too."""
        if not self.config.is_on_costs:
            return pareto_front(self.search.candidates, self.config.objectives)
        return _unbeaten(self._allowed, search_losses(self._allowed, self.config))

    @cached_property
    def _allowed(self) -> list[Candidate]:
        everything = (*self.search.baselines, *self.search.candidates)
        return [each for each in everything if not each.broken_guards and (self.may_use_groups or not each.by_group)]

    @property
    def axes(self) -> tuple[str, str]:
        return self.config.gap, self.config.objectives[0]

    @property
    def first_weights(self) -> dict[str, int]:
        """From 0 to 10. On costs, GESD has a weight only if some member's stands out from chance."""
        weights = dict.fromkeys(self.config.objectives, 5)
        if self.config.is_on_costs:
            del weights[Objective.GESD]
            if search_losses(self.members, self.config)[:, 2].any():
                weights[Objective.GESD] = 2
        return weights

    def pick(self, weights: Mapping[str, float] | None = None) -> Candidate | None:
        """Take the member whose worst weighted loss is least (Chebyshev), or None if there are no members.

        On costs, the losses are the share of the cheapest remedy's benefit that is given up, and the share of its gap
        that is left. Neither scale is finer than its noise. Unless GESD weighs most, none beats the pick on both axes.
        """
        weights = weights if weights and any(weights.values()) else self.first_weights
        if not self.members or not self.config.is_on_costs:
            return feu_pick(self.members, weights) if self.members else None
        factors, pool = np.array([weights.get(name, 0) for name in self.config.objectives]), self.members
        if factors[2] <= factors[:2].max():
            pool = _unbeaten(pool, search_losses(pool, self.config)[:, :2])
        values = search_losses(pool, self.config)
        cheapest = pool[int(values[:, 0].argmin())]
        cost, gap = (cheapest.figure(name) for name in self.config.objectives[:2])
        scales = (
            max(abs(self.search.idle_cost - cost.value), cost.high - cost.value),
            np.fmax(gap.value, gap.high - gap.low),
            values[:, 2].max(),
        )
        scaled = factors * (values - [cost.value, 0, 0]) / np.fmax(scales, 1e-12)
        return pool[int(np.lexsort((scaled.sum(axis=1), scaled.max(axis=1)))[0])]


def search_losses(candidates: Sequence[Candidate], config: SearchConfig) -> np.ndarray:
    """Give `losses` as the search goes by them. On costs, a GESD that chance could make counts as 0."""
    values = losses(candidates, config.objectives)
    if config.is_on_costs:
        values[[not each.gesd_p_value <= _GESD_LEVEL for each in candidates], 2] = 0
    return np.nan_to_num(values, nan=1)


def spread(on_front: Sequence[Candidate], chosen: Candidate, most: int, gap: str) -> list[Candidate]:
    """The chosen one, and then those that differ most from the others in whom they flag and how evenly."""
    places = np.nan_to_num(losses(on_front, (Objective.FLAGGED, gap, Objective.ACCURACY)))
    places = places / np.maximum(np.ptp(places, axis=0), 1e-9)
    taken = [list(on_front).index(chosen)]
    while len(taken) < most:
        distances = np.linalg.norm(places[:, None] - places[taken], axis=2).min(axis=1)
        if not distances.any():
            break
        taken.append(int(distances.argmax()))
    return [on_front[place] for place in taken]
