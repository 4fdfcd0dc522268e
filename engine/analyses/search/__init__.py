"""The FEU search for better trade-offs, and the baselines that it is set against."""

from engine.analyses.search._candidates import BY_GROUP, IN_USE
from engine.analyses.search._evaluation import check_searchable
from engine.analyses.search._pareto import (
    FEU_OBJECTIVES,
    FURTHER_OBJECTIVES,
    HIGHER_IS_BETTER,
    INACCURATE,
    SIZES,
    Candidate,
    Figures,
    Front,
    Objective,
    SearchConfig,
    SearchResult,
    cost_objectives,
    feu_pick,
    losses,
    pareto_front,
    spread,
)
from engine.analyses.search._search import as_analysis, run_search

__all__ = [
    "BY_GROUP",
    "FEU_OBJECTIVES",
    "FURTHER_OBJECTIVES",
    "HIGHER_IS_BETTER",
    "INACCURATE",
    "IN_USE",
    "SIZES",
    "Candidate",
    "Figures",
    "Front",
    "Objective",
    "SearchConfig",
    "SearchResult",
    "as_analysis",
    "check_searchable",
    "cost_objectives",
    "feu_pick",
    "losses",
    "pareto_front",
    "run_search",
    "spread",
]
