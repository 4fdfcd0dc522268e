"""Every chart that a page shows: a result in, a Plotly or Graphviz object out."""

from engine.figures._costs import (
    comparison_chart,
    cost_by_threshold,
    cost_curve_chart,
    decision_curve_chart,
    icon_array,
    precision_chart,
    regret_chart,
    reliability_chart,
    roc_chart,
)
from engine.figures._fairness import (
    MOST_FEATURES,
    MOST_LINES,
    case_chart,
    causes_chart,
    front_chart,
    gaps_by_threshold,
    rate_chart,
    stability_chart,
)
from engine.figures._outside import distributions_chart, fidelity_chart, map_chart, thresholds_chart
from engine.figures._preferences import (
    camps_chart,
    difference_chart,
    ranking_chart,
    ratios_chart,
    scorecard_chart,
    sides_chart,
    spread_chart,
)
from engine.figures._style import enlarged, estimates_chart, narrowed
from engine.figures._tree import LEGEND, ROOM_LEGEND, tree_graph, tree_outline, tree_svg
from engine.figures._trial import benefit_chart, budget_chart, experiment_chart, safety_chart

__all__ = [
    "LEGEND",
    "MOST_FEATURES",
    "MOST_LINES",
    "ROOM_LEGEND",
    "benefit_chart",
    "budget_chart",
    "camps_chart",
    "case_chart",
    "causes_chart",
    "comparison_chart",
    "cost_by_threshold",
    "cost_curve_chart",
    "decision_curve_chart",
    "difference_chart",
    "distributions_chart",
    "enlarged",
    "estimates_chart",
    "experiment_chart",
    "fidelity_chart",
    "front_chart",
    "gaps_by_threshold",
    "icon_array",
    "map_chart",
    "narrowed",
    "precision_chart",
    "ranking_chart",
    "rate_chart",
    "ratios_chart",
    "regret_chart",
    "reliability_chart",
    "roc_chart",
    "safety_chart",
    "scorecard_chart",
    "sides_chart",
    "spread_chart",
    "stability_chart",
    "thresholds_chart",
    "tree_graph",
    "tree_outline",
    "tree_svg",
]
