"""Validating a risk score: discrimination, calibration, net benefit, and the precision of each."""

from engine.validation._calibration import expected_calibration_error
from engine.validation._cases import ScoredCases
from engine.validation._decision_curve import Flagging
from engine.validation._validation import Validation, validate

__all__ = ["Flagging", "ScoredCases", "Validation", "expected_calibration_error", "validate"]
