"""A black-box audit of somebody else's model, from a log of its decisions."""

from engine.analyses.outside._audit import (
    AuditConfig,
    BlackBoxAudit,
    ScoredSurrogate,
    audit_black_box,
    features_for,
    first_audit_config,
    group_labels,
    share,
    try_surrogate,
    why_no_error_rates,
)
from engine.analyses.outside._behaviour import SURE, Driver, drivers, map_of
from engine.analyses.outside._data import AuditData, AuditFile, LogColumns, compile_audit_data

__all__ = [
    "SURE",
    "AuditConfig",
    "AuditData",
    "AuditFile",
    "BlackBoxAudit",
    "Driver",
    "LogColumns",
    "ScoredSurrogate",
    "audit_black_box",
    "compile_audit_data",
    "drivers",
    "features_for",
    "first_audit_config",
    "group_labels",
    "map_of",
    "share",
    "try_surrogate",
    "why_no_error_rates",
]
