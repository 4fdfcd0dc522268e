"""Everything that is fixed before the first case."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from engine.checks import check_choice, check_whole
from engine.errors import InputError
from engine.rounding import percent, points, rounded
from engine.tables import as_labels, folded
from engine.trials._actions import Actions, CaseCondition, Exclusion, Standard
from engine.wording import quoted

YES_OR_NO = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
TrialMethod = Literal["adapted", "published"]
Change = Literal["none", "population", "outcomes", "drift"]
Side = Literal["", "too low", "too high", "in range"]


def is_yes_no(column: pd.Series) -> bool:
    """Whether a column holds nothing but 0 and 1, or yes and no."""
    distinct = column.dropna().unique()
    return 0 < len(distinct) <= 8 and all(cell in (0, 1) or folded(cell) in YES_OR_NO for cell in distinct)


@dataclass(frozen=True)
class Measure:
    """An outcome. Inside the method, it is multiplied by `sign`, so that higher is better."""

    column: str
    lower_is_better: bool = False
    margin: float = 0  # of a safety outcome; for a yes/no one, the tolerated extra harms per case
    unit: str = ""
    is_yes_no: bool = False
    labels: tuple[str, ...] = ()  # the column's words for 0 and 1, unless they are no and yes
    target: tuple[float, float] | None = None
    side: Side = ""  # of the target
    due_days: int | None = None  # after enrolment

    def __post_init__(self) -> None:
        if self.target is not None and not (-math.inf < self.target[0] < self.target[1] < math.inf):
            raise InputError(f"The target range of {quoted(self.column)} must run from a lower number to a higher one.")

    @classmethod
    def of(cls, column: pd.Series, unit: str = "") -> "Measure":
        """Describe a column as an outcome. Any that has two values is a yes/no one."""
        if is_yes_no(column):
            return cls(str(column.name), is_yes_no=True)
        labels = tuple(as_labels(column).categories) if column.nunique() == 2 else ()
        return cls(str(column.name), unit="" if labels else unit, is_yes_no=bool(labels), labels=labels)

    def as_safety(self) -> tuple["Measure", ...]:
        """Give it as safety outcomes: two one-sided ones if it has a target range."""
        if not self.target:
            return (self,)
        return replace(self, lower_is_better=False, side="too low"), replace(
            self, lower_is_better=True, side="too high"
        )

    def as_objective(self) -> "Measure":
        """Give it as the objective, which for a target range is being in it."""
        return replace(self, margin=0, side="in range" if self.target else "")

    @property
    def name(self) -> str:
        return f"{self.column} {self.side}".strip()

    @property
    def sign(self) -> int:
        return -1 if self.lower_is_better else 1

    @property
    def is_a_risk(self) -> bool:
        """Whether its values are 0 and 1, so that its means are risks."""
        return self.is_yes_no or self.side == "in range"

    @property
    def best(self) -> float:
        """The oriented value beyond which nothing counts as better."""
        if self.is_a_risk:
            return max(self.sign, 0)
        return self.sign * self.target[self.lower_is_better] if self.target else math.inf

    def oriented(self, recorded: np.ndarray) -> np.ndarray:
        """Turn recorded values into ones of which higher is better. NaN stays NaN."""
        if self.target and self.side == "in range":
            return np.where(np.isnan(recorded), np.nan, (self.target[0] <= recorded) & (recorded <= self.target[1]))
        return self.sign * recorded

    def value_text(self, recorded: float) -> str:
        return (self.labels or ("no", "yes"))[int(recorded)] if self.is_yes_no else f"{recorded:.10g}"

    def margin_text(self) -> str:
        """Write a margin with every digit, since it is part of the protocol."""
        if self.is_yes_no:
            return f"{100 * self.margin:.12g} extra per 100 cases"
        return f"{self.margin:,.15g} {self.unit}".strip()


@dataclass(frozen=True)
class StoppingRules:
    """When enrolment halts before the planned number."""

    for_harm: bool = False  # once known outcomes have used a budget up
    for_futility: bool = False  # at half and three quarters, if no action can still reach the worthwhile gain
    grade: int | None = None  # of an adverse event after a departure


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
    aim: str = ""
    eligibility: str = ""
    worthwhile: float = 0  # the smallest gain in the objective that matters
    stopping: StoppingRules = field(default_factory=StoppingRules)
    withdrawn: tuple[int, ...] = ()  # actions that an amendment has stopped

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
        outcomes = [each.column for each in self.safety if each.side != "too high"]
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
        if self.harms and self.method == "published":
            raise InputError("The published form has no yes/no safety outcomes. Use the adapted one.")
        if self.harms and self.shift.change == "drift":
            raise InputError(
                "A yes/no safety outcome cannot follow a drifting history. Bring only the rows since it settled, and "
                "declare any later change during the trial."
            )
        if self.stopping.for_futility and not self.worthwhile:
            raise InputError(
                "Stopping for futility needs the smallest gain that would be worthwhile. Give one above 0."
            )

    def _check_numbers(self) -> None:
        for each in self.safety:
            if not (isinstance(each.margin, Real) and 0 <= each.margin < math.inf):
                raise InputError(
                    f"The margin of {quoted(each.column)} must be a number, 0 or more, not {each.margin!r}."
                )
            if each.is_yes_no and each.margin >= 1:
                raise InputError(
                    f"{quoted(each.column)} is a yes/no outcome, so its margin is the tolerated extra harms per case, "
                    f"such as 0.05 for 5 per 100. It cannot be {each.margin:g}."
                )
        if not (
            isinstance(self.worthwhile, Real) and 0 <= self.worthwhile < (1 if self.objective.is_a_risk else math.inf)
        ):
            raise InputError(
                f"worthwhile must be a gain of 0 or more, and under 1 for a yes/no objective, not {self.worthwhile!r}."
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
    def graded(self) -> tuple[Measure, ...]:
        """The safety outcomes that have a limit for each case."""
        return tuple(each for each in self.safety if not each.is_yes_no)

    @property
    def harms(self) -> tuple[Measure, ...]:
        """The yes/no safety outcomes, which have a budget of extra harms."""
        return tuple(each for each in self.safety if each.is_yes_no)

    @cached_property
    def is_harm(self) -> np.ndarray:
        """Mark the yes/no ones among the safety outcomes."""
        return np.array([each.is_yes_no for each in self.safety])

    @cached_property
    def by_column(self) -> dict[str, Measure]:
        """The first measure of each outcome's column."""
        found: dict[str, Measure] = {}
        for each in self.measures:
            found.setdefault(each.column, each)
        return found

    @property
    def outcome_columns(self) -> list[str]:
        return list(self.by_column)

    def oriented(self, recorded: Mapping[str, Any]) -> np.ndarray:
        """Stack recorded outcomes by measure along a last axis, with higher as better and NaN for a missing one."""
        return np.stack(
            [each.oriented(np.asarray(recorded.get(each.column, np.nan), float)) for each in self.measures], axis=-1
        )

    def allowed_for(self, cases: pd.DataFrame) -> np.ndarray:
        """Mark what is not ruled out, by case and action."""
        allowed = np.ones((len(cases), len(self.actions)), bool)
        for each in self.exclusions:
            allowed[np.ix_(each.condition.holds(cases) | each.condition.is_unknown(cases), each.actions)] = False
        allowed[:, list(self.withdrawn)] = False
        return allowed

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

    @cached_property
    def margins(self) -> np.ndarray:
        return np.array([each.margin for each in self.safety], float)

    @cached_property
    def bests(self) -> np.ndarray:
        return np.array([each.best for each in self.safety], float)

    @property
    def breach_rate(self) -> float:
        """The share of cases that may be breaches.

        Every violation is a breach or a miss of the bound, and each gets half of the tolerated rate.
        """
        return self.alpha / 2

    @property
    def miss_rate(self) -> float:
        """The miss rate of each safety outcome's bound."""
        return self.alpha / 2 / max(len(self.graded), 1)

    @property
    def decay(self) -> float:
        """The decay of a row's weight, with each case. Any faster, and the weights could barely add up to a bound."""
        return 1 - 0.6 * self.miss_rate if self.shift.change == "drift" else 1.0

    @property
    def budget(self) -> int:
        return budget(self.breach_rate, self.planned)

    @property
    def futility_looks(self) -> tuple[int, ...]:
        """The numbers of enrolled cases at which futility is tested."""
        return (math.ceil(self.planned / 2), math.ceil(3 * self.planned / 4)) if self.stopping.for_futility else ()


def budget(breach_rate: float, planned: int) -> int:
    return math.floor(breach_rate * planned + 1e-9)


def amount(value: float, measure: Measure) -> str:
    """Write an amount with its unit, in the measure's own direction."""
    return percent(value) if measure.is_a_risk else f"{rounded(value, 3)} {measure.unit}".strip()


def difference(value: float, measure: Measure) -> str:
    """Write a difference between amounts. One between risks is in cases per 100."""
    return f"{points(value)} per 100" if measure.is_a_risk else f"{rounded(value)} {measure.unit}".strip()


def harm_name(measure: Measure) -> str:
    """Name the bad value of a yes/no outcome."""
    if measure.labels:
        return f"{measure.column} being {measure.labels[measure.lower_is_better]}"
    return measure.column if measure.lower_is_better else f"no {measure.column}"
