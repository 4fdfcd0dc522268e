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
from engine.analyses.policy._exports import Dating, MonitoredRule, later_outcome
from engine.analyses.policy._matrix_policy import MatrixAdoption, MatrixPolicy, apply_matrix_policy
from engine.analyses.policy._monitoring import Monitoring, Remedy, Revision
from engine.analyses.policy._policy import (
    Application,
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
    "Application",
    "Dating",
    "Effect",
    "HoldoutLook",
    "MatrixAdoption",
    "MatrixPolicy",
    "MonitoredRule",
    "Monitoring",
    "Performance",
    "Policy",
    "PolicyComparison",
    "Provenance",
    "Rejection",
    "Remedy",
    "Revision",
    "Standing",
    "apply_matrix_policy",
    "apply_policy",
    "check_policy",
    "columns_to_check",
    "decisions_behind",
    "harms_side_by_side",
    "holds_the_test_rows",
    "later_outcome",
    "needed_columns",
    "prepared",
]
