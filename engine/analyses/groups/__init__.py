"""How each group fares under a policy or a log of decisions, in outcomes and in explanations."""

from engine.analyses.groups._gesd_audit import (
    MOST_ROWS,
    AuditedModel,
    CaseExplanation,
    GesdAudit,
    GesdConfig,
    drawn_cases,
    encoded_predictor,
    risks_from_matrix,
)
from engine.analyses.groups._metrics import (
    COMPARED,
    DecidedCases,
    GroupMetrics,
    GroupSpec,
    LogConfig,
    ModelFile,
    check_unchanged,
    first_group,
    group_spec_for,
    offered_groups,
    scored_by,
    scored_later,
)

__all__ = [
    "COMPARED",
    "MOST_ROWS",
    "AuditedModel",
    "CaseExplanation",
    "DecidedCases",
    "GesdAudit",
    "GesdConfig",
    "GroupMetrics",
    "GroupSpec",
    "LogConfig",
    "ModelFile",
    "check_unchanged",
    "drawn_cases",
    "encoded_predictor",
    "first_group",
    "group_spec_for",
    "offered_groups",
    "risks_from_matrix",
    "scored_by",
    "scored_later",
]
