"""Whom to flag, given what each kind of error costs. Everywhere, a case is flagged when score >= threshold."""

from engine.costs._costs import Costs
from engine.costs._curve import CostCurve, cost_curve

__all__ = ["CostCurve", "Costs", "cost_curve"]
