"""Validating a risk score: discrimination, calibration, net benefit, and the precision of each."""

from engine.validation._calibration import expected_calibration_error
from engine.validation._cases import ScoredCases
from engine.validation._control_limits import (
    PERIODS_IN_TWO_YEARS,
    ControlCharts,
    ControlCheck,
    FlaggedCases,
    PeriodCases,
    PeriodLength,
)
from engine.validation._decision_curve import Flagging
from engine.validation._monitor import InputShift, as_dates, by_period, grouped, input_shifts, monitor
from engine.validation._validation import Validation, validate

__all__ = [
    "PERIODS_IN_TWO_YEARS",
    "ControlCharts",
    "ControlCheck",
    "FlaggedCases",
    "Flagging",
    "InputShift",
    "PeriodCases",
    "PeriodLength",
    "ScoredCases",
    "Validation",
    "as_dates",
    "by_period",
    "expected_calibration_error",
    "grouped",
    "input_shifts",
    "monitor",
    "validate",
]
