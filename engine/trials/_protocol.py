"""Everything that is fixed before the first case."""

import math
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Literal, get_args

import numpy as np

from engine.checks import check_choice, check_whole
from engine.errors import InputError
from engine.rounding import rounded
from engine.tables import folded
from engine.trials._actions import Actions, CaseCondition, Exclusion, Standard
from engine.wording import quoted

TrialMethod = Literal["adapted", "published"]
Change = Literal["none", "population", "outcomes", "drift"]


@dataclass(frozen=True)
class Measure:
    """An outcome. Inside the method, it is multiplied by `sign`, so that higher is better."""

    column: str
    lower_is_better: bool = False
    margin: float = 0  # of a safety outcome
    unit: str = ""

    @property
    def sign(self) -> int:
        return -1 if self.lower_is_better else 1

    def margin_text(self) -> str:
        """Write a margin with every digit, since it is part of the protocol."""
        return f"{self.margin:,.15g} {self.unit}".strip()


@dataclass(frozen=True)
class Shift:
    """How the history differs from the cases to come."""

    is_randomised: bool = False  # otherwise each row's chance of standard care is logged, or else estimated
    chance_column: str | None = None
    change: Change = "none"
    time_column: str | None = None
    since: float = 0  # of a change; a date counts in days from 1970


@dataclass(frozen=True)
class Protocol:
    MOST_PLANNED = 2_000
    MOST_SAFETY_OUTCOMES = 5

    context: tuple[str, ...]
    actions: Actions
    standard: Standard
    safety: tuple[Measure, ...]
    objective: Measure
    alpha: float = 0.1
    planned: int = 200
    exclusions: tuple[Exclusion, ...] = ()
    shift: Shift = field(default_factory=Shift)
    learns_from_history: bool = False  # from all its departures from standard care, and not only the harmful ones
    method: TrialMethod = "adapted"
    random_state: int = 0
    largest_step: int | None = None  # along the grid, from standard care or an action that has gone well
    units: dict[str, str] = field(default_factory=dict)  # of the columns that describe a case

    def __post_init__(self) -> None:
        self._check_numbers()
        # As they will be once stored, which NumPy's numbers are not.
        plain = {
            "planned": int(self.planned),
            "random_state": int(self.random_state),
            "largest_step": self.largest_step and int(self.largest_step),
            "alpha": float(f"{float(self.alpha):.7g}"),
        }
        for name, value in plain.items():
            object.__setattr__(self, name, value)
        outcomes = [each.column for each in self.safety]
        if not 1 <= len(set(outcomes)) == len(outcomes) <= Protocol.MOST_SAFETY_OUTCOMES:
            raise InputError(
                f"Name from 1 to {Protocol.MOST_SAFETY_OUTCOMES} different safety outcomes, not {len(outcomes)}."
            )
        if late := [
            name
            for name in self.case_columns
            if folded(name) in map(folded, (*self.outcome_columns, *self.actions.columns))
        ]:
            raise InputError(
                f"{quoted(late[0])} is an action or an outcome, so it is not known before acting. Leave it out of the "
                "context and the rules."
            )
        if both := [name for name in self.outcome_columns if name in self.actions.columns]:
            raise InputError(f"{quoted(both[0])} cannot be both the action and an outcome. Choose another column.")
        check_choice("method", self.method, get_args(TrialMethod))

    def _check_numbers(self) -> None:
        for each in self.safety:
            if not (isinstance(each.margin, Real) and 0 <= each.margin < math.inf):
                raise InputError(
                    f"The margin of {quoted(each.column)} must be a number, 0 or more, not {each.margin!r}."
                )
        if not (isinstance(self.alpha, Real) and 0 < self.alpha < 1):
            raise InputError(f"alpha, the tolerated rate, must be between 0 and 1, such as 0.1, not {self.alpha!r}.")
        if not (isinstance(self.planned, Integral) and 1 <= self.planned <= Protocol.MOST_PLANNED):
            raise InputError(
                f"planned must be a number of cases from 1 to {Protocol.MOST_PLANNED:,}, not {self.planned!r}."
            )
        check_whole("random_state", self.random_state)
        if self.largest_step is not None:
            check_whole("largest_step", self.largest_step, 1)

    @property
    def measures(self) -> tuple[Measure, ...]:
        """The objective comes last, even if it is a safety outcome too."""
        return (*self.safety, self.objective)

    @property
    def outcome_columns(self) -> list[str]:
        return list(dict.fromkeys(each.column for each in self.measures))

    @property
    def conditions(self) -> list[CaseCondition]:
        return [each.condition for each in self.standard.rules] + [each.condition for each in self.exclusions]

    @property
    def case_columns(self) -> list[str]:
        """What must be said of a new case."""
        tested = [each.column for each in self.conditions]
        return list(dict.fromkeys([*self.context, *self.standard.needs, *tested]))

    @property
    def case_units(self) -> dict[str, str]:
        """The unit for each of the case's columns, with "" where it has none."""
        return {name: self.units.get(name, "") for name in self.case_columns}

    @property
    def row_units(self) -> dict[str, str]:
        """The same for a whole row: the case, its action and its outcomes."""
        of_actions = dict(zip(self.actions.columns, self.actions.units, strict=False))
        return self.case_units | of_actions | {each.column: each.unit for each in self.measures}

    @property
    def signs(self) -> np.ndarray:
        return np.array([each.sign for each in self.measures])

    @property
    def margins(self) -> np.ndarray:
        return np.array([each.margin for each in self.safety], float)

    @property
    def breach_rate(self) -> float:
        """The share of cases that may be breaches.

        Every violation is a breach or a miss of the bound, and each gets half of the tolerated rate.
        """
        return self.alpha / 2

    @property
    def miss_rate(self) -> float:
        """The miss rate of each safety outcome's bound."""
        return self.alpha / 2 / len(self.safety)

    @property
    def decay(self) -> float:
        """The decay of a row's weight, with each case. Any faster, and the weights could barely add up to a bound."""
        return 1 - 0.6 * self.miss_rate if self.shift.change == "drift" else 1.0

    @property
    def budget(self) -> int:
        return budget(self.breach_rate, self.planned)


def budget(breach_rate: float, planned: int) -> int:
    return math.floor(breach_rate * planned + 1e-9)


def amount(value: float, measure: Measure) -> str:
    """Write an amount with its unit, in the measure's own direction."""
    return f"{rounded(value, 3)} {measure.unit}".strip()
