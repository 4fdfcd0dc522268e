"""Encoding, splitting, training and calibrating classifiers."""

from engine.models._calibration import (
    CalibrationMethod,
    Calibrator,
    Sigmoid,
    calibrate,
    fit_temperature,
    with_class_mix,
)
from engine.models._encoding import MOST_LEVELS, Encoder, Quantity
from engine.models._fair_training import (
    Gradients,
    adversary,
    descend,
    fair_weights,
    log_loss,
    parity_penalty,
    published_network,
)
from engine.models._leakage import (
    goes_with,
    id_columns,
    is_named_like_an_id,
    leak_signs,
    proxies,
    repeated_ids,
    strengths,
    units_of,
)
from engine.models._model_files import CONVERSION, OutsideModel, PickleError, checked_types
from engine.models._splitting import FOLDS, folds, has_rows_to_spare, joined, lots, rarer_count
from engine.models._training import MODEL_NAMES, Layers, Model, ModelKind, encoded, fit, lower_smooth_cost

__all__ = [
    "CONVERSION",
    "FOLDS",
    "MODEL_NAMES",
    "MOST_LEVELS",
    "CalibrationMethod",
    "Calibrator",
    "Encoder",
    "Gradients",
    "Layers",
    "Model",
    "ModelKind",
    "OutsideModel",
    "PickleError",
    "Quantity",
    "Sigmoid",
    "adversary",
    "calibrate",
    "checked_types",
    "descend",
    "encoded",
    "fair_weights",
    "fit",
    "fit_temperature",
    "folds",
    "goes_with",
    "has_rows_to_spare",
    "id_columns",
    "is_named_like_an_id",
    "joined",
    "leak_signs",
    "log_loss",
    "lots",
    "lower_smooth_cost",
    "parity_penalty",
    "proxies",
    "published_network",
    "rarer_count",
    "repeated_ids",
    "strengths",
    "units_of",
    "with_class_mix",
]
