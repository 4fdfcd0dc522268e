"""The standard of care for each case, and the actions that are ruled out for it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from engine.tables._display import shown
from engine.tables._labels import has_label
from engine.trials._actions import UNLISTED, Actions

Test = Literal["is", "is under", "is at least", "is blank"]


@dataclass(frozen=True)
class Condition:
    column: str
    test: Test
    limit: float = 0
    labels: tuple[str, ...] = ()  # for "is"

    def holds(self, cases: pd.DataFrame) -> np.ndarray:
        cells = cases[self.column]
        if self.test == "is":
            return has_label(cells, self.labels)
        if self.test == "is blank":
            return cells.isna().to_numpy()
        return (cells < self.limit if self.test == "is under" else cells >= self.limit).to_numpy()

    def is_unknown(self, cases: pd.DataFrame) -> np.ndarray:
        return cases[self.column].isna().to_numpy() & (self.test != "is blank")

    def __str__(self) -> str:
        value = " or ".join(self.labels) if self.test == "is" else "" if self.test == "is blank" else shown(self.limit)
        return f"{self.column} {self.test} {value}".strip()


@dataclass(frozen=True)
class Rule:
    condition: Condition
    action: int


@dataclass(frozen=True)
class Standard:
    """Read from `columns`, one for each setting. Without them: the first rule that holds, or else `otherwise`."""

    otherwise: int = UNLISTED
    rules: tuple[Rule, ...] = ()
    columns: tuple[str, ...] = ()

    @property
    def needs(self) -> list[str]:
        return list(dict.fromkeys([*self.columns, *(rule.condition.column for rule in self.rules)]))

    def of(self, cases: pd.DataFrame, actions: Actions) -> np.ndarray:
        """UNLISTED where it is not an allowed action, or a blank leaves it open."""
        if self.columns:
            return actions.find_all(cases[list(self.columns)])
        found = np.full(len(cases), self.otherwise)
        for rule in reversed(self.rules):
            found[rule.condition.holds(cases)] = rule.action
            found[rule.condition.is_unknown(cases)] = UNLISTED
        return found

    def text(self, actions: Actions) -> str:
        if self.columns:
            return f"given with each case, in {' and '.join(self.columns)}"
        rules = "".join(f"{actions.text(rule.action)} if {rule.condition}; " for rule in self.rules)
        return f"{rules}{'otherwise ' * bool(rules)}{actions.text(self.otherwise)}"


@dataclass(frozen=True)
class Exclusion:
    """It also applies to a case whose cell is blank."""

    condition: Condition
    actions: tuple[int, ...]


def allowed_for(cases: pd.DataFrame, exclusions: tuple[Exclusion, ...], count: int) -> np.ndarray:
    """By case and action."""
    allowed = np.ones((len(cases), count), bool)
    for each in exclusions:
        allowed[np.ix_(each.condition.holds(cases) | each.condition.is_unknown(cases), each.actions)] = False
    return allowed
