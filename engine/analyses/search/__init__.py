"""The FEU search for better trade-offs, and the baselines that it is set against."""

from engine.analyses.search._candidates import BY_GROUP
from engine.analyses.search._evaluation import check_searchable
from engine.analyses.search._feu import as_analysis, found_name, run_search
from engine.analyses.search._pareto import (
    FURTHER_OBJECTIVES,
    INACCURATE,
    SIZES,
    USUAL_OBJECTIVES,
    Candidate,
    Figures,
    Objective,
    SearchConfig,
    SearchResult,
    losses,
    pareto_front,
    pick,
    regrets,
    spread,
)

__all__ = [
    "BY_GROUP",
    "FURTHER_OBJECTIVES",
    "INACCURATE",
    "SIZES",
    "USUAL_OBJECTIVES",
    "Candidate",
    "Figures",
    "Objective",
    "SearchConfig",
    "SearchResult",
    "as_analysis",
    "check_searchable",
    "found_name",
    "losses",
    "pareto_front",
    "pick",
    "regrets",
    "run_search",
    "spread",
]
