"""Outcomes that need weights: censored follow-up, unequal sampling and case-control samples."""

from engine.outcomes._arguments import finite_numbers, given_ids, numbered_ids, weighted_outcomes, yes_or_no
from engine.outcomes._censoring import FollowUpTimes
from engine.outcomes._weights import CaseWeights

__all__ = [
    "CaseWeights",
    "FollowUpTimes",
    "finite_numbers",
    "given_ids",
    "numbered_ids",
    "weighted_outcomes",
    "yes_or_no",
]
