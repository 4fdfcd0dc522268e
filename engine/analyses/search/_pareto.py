"""What a search is asked for and finds, the guards, the Pareto front, and the pick from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from engine.analyses.thresholds import CostSettings, Scorer
from engine.fairness import Form, Grouping
from engine.intervals import Estimate
from engine.wording import counted, listed


# The measures. Their names are stored.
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


HIGHER_IS_BETTER = (Objective.AUC, Objective.ACCURACY, Objective.F1)
USUAL_OBJECTIVES, FURTHER_OBJECTIVES = (
    (Objective.AUC, Objective.PARITY, Objective.GESD),
    (Objective.ACCURACY, Objective.ODDS, Objective.COST),
)
SIZES = {60: (12, 5), 200: (20, 10), 450: (30, 15)}  # population and generations, by the number of candidates
Figures = dict[str, Estimate]
TOO_FEW, TOO_MANY, CONSTANT = "flags too few", "flags too many", "is constant"
INACCURATE = "gives up too much balanced accuracy", "gives up too much AUC"
_LEAST_SHARE = 0.05


@dataclass(frozen=True)
class SearchConfig:
    grouping: Grouping
    features: tuple[str, ...]
    settings: CostSettings  # for the costs
    objectives: tuple[str, ...] = USUAL_OBJECTIVES
    slack: float = 0.03  # the AUC and balanced accuracy that may be given up
    population: int = 12
    generations: int = 5
    genes: Form = "adapted"
    random_state: int = 0

    @property
    def title(self) -> str:
        return (
            f"by {listed(self.grouping.columns)}, {counted(len(self.features), 'feature')}, up to "
            f"{100 * self.slack:g} points given up"
        )


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    figures: Figures  # on the search's own rows
    gesd_p_value: float
    about: str = ""
    scorer: Scorer | None = None  # kept only if it can be saved as a policy
    threshold: float = 0
    broken_guards: list[str] = field(default_factory=list)
    tested: Figures | None = None  # hidden until a look is counted
    has_risks: bool = True  # otherwise its AUC and GESD are of hard votes, and not comparable


@dataclass(frozen=True, eq=False)
class SearchResult:
    groups: list[str]
    too_small: list[str]  # their cases count for accuracy, but not for the gaps
    cases: dict[str, int]  # by use
    baselines: list[Candidate]  # the plain model first
    candidates: list[Candidate]
    roles: np.ndarray | None = None  # of the analysis's rows; None while the search runs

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
    """Tabulate each candidate's objectives, turned so that lower is better. Lower is better."""
    signs = [-1 if name in HIGHER_IS_BETTER else 1 for name in objectives]
    values = [[each.figures[name].value for name in objectives] for each in candidates]
    return np.reshape(values, (-1, len(objectives))) * signs


def pareto_front(candidates: Sequence[Candidate], objectives: Sequence[str]) -> list[Candidate]:
    """List the candidates that keep the guards and that no other such dominates."""
    feasible = [each for each in candidates if not each.broken_guards]
    values = losses(feasible, objectives)
    return [
        each
        for each, own in zip(feasible, values, strict=True)
        if not ((values <= own).all(axis=1) & (values < own).any(axis=1)).any()
    ]


def regrets(
    candidates: Sequence[Candidate], scale: Sequence[Candidate], weights: Mapping[str, float]
) -> list[tuple[float, float]]:
    """Chebyshev's measure: the worst weighted objective, each from 0 to 1 over `scale`. Their sum breaks ties."""
    ends = losses(scale, list(weights))
    spans = np.ptp(ends, axis=0)
    scaled = (losses(candidates, list(weights)) - ends.min(axis=0)) / np.where(spans > 0, spans, np.inf)
    return [(float(row.max()), float(row.sum())) for row in scaled * list(weights.values())]


def pick(on_front: Sequence[Candidate], weights: Mapping[str, float]) -> Candidate:
    """Take the candidate of least Chebyshev regret. Weights that are all 0 count as equal."""
    found = regrets(on_front, on_front, weights if any(weights.values()) else dict.fromkeys(weights, 1))
    return on_front[found.index(min(found))]


def spread(on_front: Sequence[Candidate], chosen: Candidate, most: int) -> list[Candidate]:
    """The chosen one, and then those that differ most from the others in whom they flag and how evenly."""
    places = np.nan_to_num(losses(on_front, (Objective.FLAGGED, Objective.PARITY, Objective.ACCURACY)))
    places = places / np.maximum(np.ptp(places, axis=0), 1e-9)
    taken = [list(on_front).index(chosen)]
    while len(taken) < most:
        distances = np.linalg.norm(places[:, None] - places[taken], axis=2).min(axis=1)
        if not distances.any():
            break
        taken.append(int(distances.argmax()))
    return [on_front[place] for place in taken]
