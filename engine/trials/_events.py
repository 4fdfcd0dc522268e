"""What happens in a trial. Each event holds what was shown or said at the time, and is never recomputed."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from engine.trials._cases import Cell
from engine.trials._choosing import Choice, Why
from engine.trials._conformal import Calibration


@dataclass(frozen=True, eq=False)
class Picture:
    """What a recommendation rested on, by action. Higher is better."""

    safety: np.ndarray  # by outcome too, like `reaches`
    reaches: np.ndarray
    gains: np.ndarray  # in the objective, over standard care
    gain_spreads: np.ndarray
    is_safe: np.ndarray
    is_allowed: np.ndarray

    @classmethod
    def of(cls, choice: Choice, standard: int, allowed: np.ndarray) -> "Picture | None":
        if (outlook := choice.outlook) is None or choice.reaches is None or choice.is_safe is None:
            return None
        gains, spreads = outlook.means[-1] - outlook.means[-1, standard], np.sqrt(outlook.variances[-1])
        return cls(outlook.means[:-1], choice.reaches, gains, spreads, choice.is_safe, allowed)


@dataclass(frozen=True, eq=False, kw_only=True)
class Event:
    when: datetime = field(default_factory=lambda: datetime.now(UTC))
    note: str = ""


@dataclass(frozen=True, eq=False)
class Enrolled(Event):
    number: int
    request: str
    label: str
    cells: dict[str, Cell]
    standard: int
    action: int  # the recommended one
    why: Why
    reason: str
    bounds: tuple[float, ...]  # by safety outcome, with higher as better
    thresholds: tuple[float, ...]
    caution: float
    picture: Picture | None


@dataclass(frozen=True, eq=False)
class Taken(Event):
    number: int
    action: int


@dataclass(frozen=True, eq=False)
class Recorded(Event):
    number: int
    action: int
    outcomes: dict[str, float]  # by column, as they were typed


@dataclass(frozen=True, eq=False)
class Corrected(Event):
    number: int
    action: int
    outcomes: dict[str, float] | None


@dataclass(frozen=True, eq=False)
class Lost(Event):
    number: int


@dataclass(frozen=True, eq=False)
class ControlsAdded(Event):
    rows: Calibration
    latest: float  # the time of the last of them
    fingerprints: list[str]  # so that none is added twice


@dataclass(frozen=True, eq=False)
class Stopped(Event):
    pass
