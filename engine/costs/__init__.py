"""Whom to flag, given what each kind of error costs. Everywhere, a case is flagged when score >= threshold."""

from engine.costs._confusion import ConfusionCounts, DecisionOutcomes, GroupCosts, Rate, design_effects
from engine.costs._cost_ratio import HIGHEST, LOWEST, CostRoom, Dilemma, EitherOr, EitherOrAnswer
from engine.costs._costs import (
    Costs,
    PerCaseCosts,
    Reviewer,
    cost_ratio,
    extra_costs,
    implied_cost_ratio,
    with_cost_ratio,
)
from engine.costs._curve import NEARLY, CostCurve, Cut, RocHull, ThresholdSweep, cost_curve, reweighed, share_at_stake
from engine.costs._group_thresholds import (
    GroupCuts,
    GroupThreshold,
    GroupThresholds,
    cheapest_even_choice,
    nearly_even_cuts,
)
from engine.costs._matrix import CostMatrix
from engine.costs._rules import (
    ACTION_NAMES,
    DEFER,
    FLAG,
    PASS,
    Capacity,
    DecisionRule,
    Limits,
    limited_band,
    limited_cut,
)

__all__ = [
    "ACTION_NAMES",
    "DEFER",
    "FLAG",
    "HIGHEST",
    "LOWEST",
    "NEARLY",
    "PASS",
    "Capacity",
    "ConfusionCounts",
    "CostCurve",
    "CostMatrix",
    "CostRoom",
    "Costs",
    "Cut",
    "DecisionOutcomes",
    "DecisionRule",
    "Dilemma",
    "EitherOr",
    "EitherOrAnswer",
    "GroupCosts",
    "GroupCuts",
    "GroupThreshold",
    "GroupThresholds",
    "Limits",
    "PerCaseCosts",
    "Rate",
    "Reviewer",
    "RocHull",
    "ThresholdSweep",
    "cheapest_even_choice",
    "cost_curve",
    "cost_ratio",
    "design_effects",
    "extra_costs",
    "implied_cost_ratio",
    "limited_band",
    "limited_cut",
    "nearly_even_cuts",
    "reweighed",
    "share_at_stake",
    "with_cost_ratio",
]
