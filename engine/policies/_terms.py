"""What the people who decide have set: costs, words, limits and the kind of rule."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from engine._intervals import Estimate
from engine._wording import counted, listed
from engine.costs._costs import Costs
from engine.costs._limits import Limits
from engine.costs._prices import Prices, Reviewer
from engine.errors import InputError
from engine.tables._labels import has_label
from engine.tables._quantities import as_numbers


@dataclass(frozen=True)
class Noun:
    one: str
    many: str

    @classmethod
    def of(cls, one: str) -> "Noun":
        """With a plural that is usually right. The user can correct it."""
        if one.endswith("is") or re.search(r" (of|in|on|to|at|for|with|by|from|that|who) ", one):
            return cls(one, f"cases of {one}")
        if one.endswith("y") and one[-2:-1] not in "aeiou":
            return cls(one, f"{one[:-1]}ies")
        return cls(one, one + ("es" if one.endswith(("s", "x", "ch", "sh")) else "s"))


@dataclass(frozen=True)
class Words:
    case: Noun = Noun("case", "cases")
    miss: Noun = Noun("miss", "misses")
    false_alarm: Noun = Noun("false alarm", "false alarms")
    unit: str = ""


@dataclass(frozen=True)
class Practice:
    """What is done today: flagging where `column` has one of the `labels`, or else from a `threshold`."""

    column: str
    labels: tuple[str, ...] = ()
    threshold: float | None = None
    rises: bool = True
    blank_is_no_flag: bool = False  # otherwise what was done there is not known

    def flags(self, column: pd.Series) -> np.ndarray:
        if self.threshold is None:
            return has_label(column, self.labels)
        values = as_numbers(column, purpose="compared with a threshold")
        return values >= self.threshold if self.rises else values <= self.threshold


@dataclass(frozen=True)
class Source:
    """The either-or answers that a miss's cost was taken from."""

    ratio: Estimate  # one person's, with its 80% interval, or a room's, with its middle half
    people: int = 1


@dataclass(frozen=True)
class Terms:
    costs: Costs = field(default_factory=lambda: Costs(false_positive=1, false_negative=5))
    words: Words = field(default_factory=Words)
    score: str | None = None  # by default the first
    by_formula: bool = False  # and not by the cheapest cut on the rows
    threshold: float | None = None  # set by hand
    limits: Limits = field(default_factory=Limits)
    reviewer: Reviewer | None = None
    cost_columns: dict[str, str] = field(default_factory=dict)  # by the cost that each replaces
    practice: Practice | None = None
    source: Source | None = None  # it no longer applies once the costs are moved
    costs_are_confirmed: bool = False

    @property
    def has_example_costs(self) -> bool:
        return self.costs == Terms().costs and not (self.costs_are_confirmed or self.source or self.cost_columns)

    @property
    def without_a_rule(self) -> "Terms":
        """Only what judges a rule, whichever way it was found."""
        return replace(self, score=None, by_formula=False, threshold=None, limits=Limits(), reviewer=None)


def prices_in(frame: pd.DataFrame, costs: Costs, cost_columns: Mapping[str, str]) -> Prices:
    """A blank cost is NaN."""
    per_case = {cost: as_numbers(frame[column], purpose="a cost") for cost, column in cost_columns.items()}
    prices = Prices.of(costs, **per_case)
    if len(swapped := frame.index[np.broadcast_to((prices.false_alarm < 0) & (prices.miss < 0), len(frame))]):
        raise InputError(
            f"In {counted(len(swapped), 'row')} ({listed(swapped[:3], total=len(swapped))}) both errors cost less "
            "than being right. The cost columns are probably swapped, or hold benefits. Give harms as positive numbers."
        )
    return prices


def lacks_a_cost(frame: pd.DataFrame, cost_columns: Mapping[str, str]) -> np.ndarray:
    return frame[list(set(cost_columns.values()))].isna().any(axis=1).to_numpy()
