"""A score's validation in an analysis: overall, at its threshold, by subgroup and against other scores."""

from engine.analyses.performance._cohort import Flow, MissingData, characteristics, outcome_groups
from engine.analyses.performance._plan import Background, ValidationPlan, describable_columns
from engine.analyses.performance._rule import Rival, ValidatedRule
from engine.analyses.performance._score import Recalibration, ValidatedScore
from engine.analyses.performance._subgroups import Subgroup, SubgroupGap, Subgroups

__all__ = [
    "Background",
    "Flow",
    "MissingData",
    "Recalibration",
    "Rival",
    "Subgroup",
    "SubgroupGap",
    "Subgroups",
    "ValidatedRule",
    "ValidatedScore",
    "ValidationPlan",
    "characteristics",
    "describable_columns",
    "outcome_groups",
]
