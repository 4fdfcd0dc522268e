"""What a search is asked for, and what it finds."""

from dataclasses import dataclass, field

import numpy as np

from engine._intervals import Estimate
from engine._wording import counted, listed
from engine.fairness._groups import Grouping
from engine.fairness._probe import Form
from engine.policies._scorers import Scorer
from engine.policies._terms import Terms

# The measures. Their names are stored.
AUC, PARITY, GESD, ODDS, COST = "AUC", "Parity gap", "GESD", "Equalised odds gap", "Cost"
ACCURACY, F1, FLAGGED = "Balanced accuracy", "F1", "Flagged"
HIGHER_IS_BETTER = (AUC, ACCURACY, F1)
USUAL_OBJECTIVES, FURTHER_OBJECTIVES = (AUC, PARITY, GESD), (ACCURACY, ODDS, COST)
SIZES = {60: (12, 5), 200: (20, 10), 450: (30, 15)}  # population and generations, by the number of candidates
Figures = dict[str, Estimate]


@dataclass(frozen=True)
class Wishes:
    grouping: Grouping
    features: tuple[str, ...]
    terms: Terms  # for the costs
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
class Search:
    groups: list[str]
    too_small: list[str]  # their cases count for accuracy, but not for the gaps
    cases: dict[str, int]  # by use
    baselines: list[Candidate]  # the plain model first
    candidates: list[Candidate]
    roles: np.ndarray | None = None  # of the analysis's rows; None while the search runs
