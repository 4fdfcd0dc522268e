"""A black-box audit of somebody else's model, from a log of its decisions."""

from engine.analyses.outside._audit import (
    AuditConfig,
    BlackBoxAudit,
    ScoredSurrogate,
    error_cases,
    features_for,
    first_audit_config,
    fixed_features,
    gap_within_bands,
    group_labels,
    reasons,
    recourse_of,
    share,
    try_surrogate,
    why_no_error_rates,
    within_bands,
)
from engine.analyses.outside._behaviour import SURE, BoundaryMap, Driver, drivers, map_of
from engine.analyses.outside._data import AuditData, AuditFile, LogColumns, compile_audit_data

__all__ = [
    "SURE",
    "AuditConfig",
    "AuditData",
    "AuditFile",
    "BlackBoxAudit",
    "BoundaryMap",
    "Driver",
    "LogColumns",
    "ScoredSurrogate",
    "compile_audit_data",
    "drivers",
    "error_cases",
    "features_for",
    "first_audit_config",
    "fixed_features",
    "gap_within_bands",
    "group_labels",
    "map_of",
    "reasons",
    "recourse_of",
    "share",
    "try_surrogate",
    "why_no_error_rates",
    "within_bands",
]
