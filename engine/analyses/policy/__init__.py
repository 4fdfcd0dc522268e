"""Policies: saved rules, their use on new tables, their comparison and their adoption."""

from engine.analyses.policy._comparison import (
    Adoption,
    Effect,
    PolicyComparison,
    Provenance,
    Rejection,
    Standing,
    harms_side_by_side,
)
from engine.analyses.policy._policy import (
    HoldoutLook,
    Performance,
    Policy,
    apply_policy,
    check_policy,
    columns_to_check,
    decisions_behind,
    holds_the_test_rows,
    needed_columns,
    prepared,
)

__all__ = [
    "Adoption",
    "Effect",
    "HoldoutLook",
    "Performance",
    "Policy",
    "PolicyComparison",
    "Provenance",
    "Rejection",
    "Standing",
    "apply_policy",
    "check_policy",
    "columns_to_check",
    "decisions_behind",
    "harms_side_by_side",
    "holds_the_test_rows",
    "needed_columns",
    "prepared",
]
