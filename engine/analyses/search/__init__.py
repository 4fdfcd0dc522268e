"""The FEU search for better trade-offs, and the baselines that it is set against."""

from engine.analyses.search._candidates import BY_GROUP, IN_USE
from engine.analyses.search._evaluation import check_searchable
from engine.analyses.search._feu import as_analysis, run_search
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
    losses,
    pareto_front,
    pick,
    spread,
)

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
    "losses",
    "pareto_front",
    "pick",
    "run_search",
    "spread",
]
