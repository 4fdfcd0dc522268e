"""From a table's columns to the score that is cut, and to the risk that it stands for."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine._wording import quoted
from engine.errors import InputError
from engine.models._calibration import Calibrator
from engine.models._model import Model
from engine.policies._recipe import ScoreColumn
from engine.tables._quantities import as_numbers

TOPS = {"probability": 1, "percent": 100}


def column_scores(column: ScoreColumn, frame: pd.DataFrame) -> np.ndarray:
    """Negated if they fall with the risk, which, unlike 1 - x, loses no digit. NaN for a blank."""
    values = as_numbers(frame[column.name], purpose="a score")
    top = TOPS.get(column.scale)
    if top and (is_outside := (values < 0) | (values > top)).any():
        row = int(is_outside.argmax())
        raise InputError(
            f"{quoted(column.name)} is read as {'probabilities' if top == 1 else 'percentages'}, from 0 to {top}, but "
            f"row {frame.index[row]} holds {values[row]:g}. Correct such cells, or choose another kind of score."
        )
    return values if column.rises else -values


@dataclass(frozen=True, eq=False)
class Scorer:
    """A column is cut in its own units, and its calibration only says what the cut means. A model is cut by risk."""

    name: str
    source: ScoreColumn | Model
    calibrator: Calibrator | None = None

    @property
    def columns(self) -> list[str]:
        return self.source.columns if isinstance(self.source, Model) else [self.source.name]

    @property
    def states_risks(self) -> bool:
        return isinstance(self.source, ScoreColumn) and self.source.scale in TOPS

    @property
    def rises(self) -> bool:
        """As the user knows it, with the risk."""
        return isinstance(self.source, Model) or self.source.rises

    @property
    def has_risks(self) -> bool:
        return self.states_risks or self.calibrator is not None

    @property
    def is_risk(self) -> bool:
        """The score as the user knows it is the risk itself."""
        return isinstance(self.source, Model) or (self.states_risks and self.source.rises and not self.calibrator)

    def raw(self, frame: pd.DataFrame) -> np.ndarray:
        return self.source.margins(frame) if isinstance(self.source, Model) else column_scores(self.source, frame)

    def stated(self, raw: np.ndarray) -> np.ndarray:
        """What the calibrator takes: the probability that a column states, or else the raw score."""
        if isinstance(self.source, Model) or not (top := TOPS.get(self.source.scale)):
            return raw
        if self.source.rises and top == 1:
            return raw
        return np.round(raw / top + (not self.source.rises), 14)  # so that 1 - 0.8 is 0.2

    def risks(self, raw: np.ndarray) -> np.ndarray | None:
        if self.calibrator is None:
            return self.stated(raw) if self.states_risks else None
        return np.round(self.calibrator(self.stated(raw)), 14)

    def scores(self, raw: np.ndarray, risks: np.ndarray | None) -> np.ndarray:
        return risks if isinstance(self.source, Model) and risks is not None else raw

    def risks_at(self, scores: np.ndarray) -> np.ndarray | None:
        return scores if isinstance(self.source, Model) else self.risks(scores)

    def risk_at(self, threshold: float) -> float | None:
        risks = self.risks_at(np.array([threshold])) if math.isfinite(threshold) else None
        return None if risks is None else float(np.clip(risks[0], 0, 1))

    def threshold_for(self, risk: float, falling_scores: np.ndarray) -> float:
        """The threshold that flags from this risk upwards. For a calibrated column, one of `falling_scores`."""
        if isinstance(self.source, Model) or math.isinf(risk):
            return risk
        if self.calibrator is None:
            top = TOPS[self.source.scale]
            return risk if self.source.rises and top == 1 else round((risk - (not self.source.rises)) * top, 12)
        risks = self.risks(falling_scores)
        reached = 0 if risks is None else int((risks >= round(risk, 14)).sum())
        return float(falling_scores[reached - 1]) if reached else math.inf

    def as_written(self, scores: np.ndarray) -> np.ndarray:
        """Scores as the table has them, or the other way about."""
        return scores if self.rises else -scores + 0.0
