"""What may be done for a case, which action is its standard of care, and which are ruled out."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.tables import as_labels, folded, has_label, loosely, shown
from engine.wording import counted, listed, named, quoted

Setting = bool | int | float | str
_FEWEST_FOR_A_TERM, _FEW_ARMS = 10, 4
UNLISTED = -1  # in place of an action's number
Test = Literal["is", "is under", "is at least", "is blank"]


def _key(setting: object) -> object:
    """0.1 + 0.2 is 0.3, also in single precision; 5.0 is "5"; True is "true"; and "Drug A" is "drug a"."""
    setting = setting.item() if isinstance(setting, np.generic) else setting
    if isinstance(setting, Real):
        setting = (
            int(float(setting))
            if float(setting).is_integer()
            else np.format_float_positional(float(setting), 7, fractional=False, trim="-")
        )
    return {"true": 1, "false": 0}.get(folded(setting), loosely(setting))


@dataclass(frozen=True)
class Actions:
    """Numbered from 0. Each has a setting for each column."""

    MOST_ACTIONS = 500

    columns: tuple[str, ...]
    settings: tuple[tuple[Setting, ...], ...]
    units: tuple[str, ...] = ()

    @classmethod
    def checked(cls, columns: Sequence[str], allowed: Iterable[object], units: Sequence[str] = ()) -> "Actions":
        if not 1 <= len(columns) <= 2:
            raise InputError(f"An action has one setting or two, not {len(columns)}. Choose one or two columns.")
        if not pd.api.types.is_list_like(allowed):
            raise InputError(f"actions must list the allowed values, not be {allowed!r}.")
        settings = tuple(_checked_settings(action, columns) for action in allowed)
        found = cls(tuple(columns), settings, tuple(units))
        if not 2 <= len(settings) <= Actions.MOST_ACTIONS:
            raise InputError(f"There are {len(settings):,} allowed actions. Give from 2 to {Actions.MOST_ACTIONS}.")
        if len(found._numbers) < len(settings):
            raise InputError("An allowed action is listed twice. List each once.")
        for column, own in zip(columns, zip(*settings, strict=True), strict=True):
            if len({isinstance(setting, str) for setting in own}) > 1:
                raise InputError(f"The actions of {quoted(column)} mix numbers and names. Use one or the other.")
        return found

    @classmethod
    def on_a_grid(cls, levels: Mapping[str, Sequence[Setting]], units: Sequence[str] = ()) -> "Actions":
        if (count := math.prod(map(len, levels.values()))) > Actions.MOST_ACTIONS:
            raise InputError(
                f"That makes {count:,} actions, and the limit is {Actions.MOST_ACTIONS}. Use larger steps."
            )
        return cls.checked(list(levels), product(*levels.values()), units)

    def __len__(self) -> int:
        return len(self.settings)

    @cached_property
    def _numbers(self) -> dict[tuple[object, ...], int]:
        return {tuple(map(_key, settings)): number for number, settings in enumerate(self.settings)}

    def find(self, action: object) -> int:
        return self._numbers.get(tuple(map(_key, _as_tuple(action, self.columns))), UNLISTED)

    def find_all(self, frame: pd.DataFrame) -> np.ndarray:
        """Number the actions of a frame with a column for each setting."""
        codes, distinct = pd.MultiIndex.from_frame(frame.astype(object).fillna("")).factorize()
        return np.array([self.find(action) for action in distinct], int)[codes]

    def number_of(self, action: object, what: str) -> int:
        if (number := self.find(action)) == UNLISTED:
            allowed = listed((" with ".join(map(shown, each)) for each in self.settings), most=6)
            raise InputError(f"{what} is {quoted(action)}, which is not among the allowed actions ({allowed}).")
        return number

    def value(self, number: int) -> Setting | tuple[Setting, ...]:
        return self.settings[number] if len(self.columns) > 1 else self.settings[number][0]

    def text(self, number: int) -> str:
        if number == UNLISTED:
            return "something not on the list"
        parts = zip(self.columns, self.settings[number], self.units or [""] * len(self.columns), strict=True)
        return ", ".join(
            own if isinstance(own, str) and not own.isdigit() else f"{column} {shown(own, unit)}"
            for column, own, unit in parts
        )

    @property
    def are_numbers(self) -> bool:
        return bool(self.is_amount.all())

    @cached_property
    def is_amount(self) -> np.ndarray:
        """Mark the settings that are numbers."""
        return np.array([not isinstance(setting, str | bool) for setting in self.settings[0]])

    @cached_property
    def places(self) -> np.ndarray:
        """By action and setting, its place among that setting's values, from the lowest."""
        return np.column_stack([np.unique(own, return_inverse=True)[1] for own in zip(*self.settings, strict=True)])

    @cached_property
    def amounts(self) -> np.ndarray | None:
        """Each action's amount, if an action is one number."""
        return np.ravel(self.settings).astype(float) if self.is_amount.tolist() == [True] else None

    def moves(self, standards: np.ndarray, taken: np.ndarray) -> np.ndarray:
        """Describe actions by setting: as steps from standard care for an amount, and as its place for a name."""
        return self.places[taken] - self.is_amount * self.places[standards]

    def move_text(self, move: Sequence[int], standards: Collection[int]) -> str:
        """Name a move by its action if these standards of care all lead to the same, or else by its steps."""
        ends = {tuple(move + self.is_amount * self.places[standard]) for standard in standards}
        if len(ends) == 1 and (is_it := (self.places == ends.pop()).all(axis=1)).any():
            return self.text(int(is_it.argmax()))
        parts = []
        for setting, (column, step) in enumerate(zip(self.columns, move, strict=True)):
            if not self.is_amount[setting]:
                parts.append(shown(self.settings[int((self.places[:, setting] == step).argmax())][setting]))
            elif step:
                parts.append(f"{column} {counted(abs(int(step)), 'step')} {'above' if step > 0 else 'below'} standard")
        return ", ".join(parts)

    def within(self, steps: int | None, standard: int, went_well: Collection[int]) -> np.ndarray:
        """Mark which actions are at most that many values away from one of these, in every setting that is a number.

        Any named treatment may start near standard care, but one drug's doses do not vouch for another's.
        """
        if not steps:
            return np.ones(len(self), bool)
        gaps = np.abs(self.places[:, None] - self.places[[standard, *went_well]])
        is_near = gaps <= steps * self.is_amount
        is_near[:, 0] |= ~self.is_amount
        return np.asarray(is_near.all(axis=2).any(axis=1))

    def is_on_the_way(self, action: int, start: int, end: int) -> bool:
        """Whether it is `end`, or lies between the two in every setting."""
        if action == UNLISTED:
            return False
        return all(
            own == last
            if isinstance(own, str)
            else min(float(first), float(last)) <= own <= max(float(first), float(last))
            for own, first, last in zip(self.settings[action], self.settings[start], self.settings[end], strict=True)
        )

    def kernel(self, length: float) -> np.ndarray:
        """The kernel between actions. Numbers are scaled to run from 0 to 1, and two names are unrelated."""
        found = np.ones((len(self), len(self)))
        for own in map(np.array, zip(*self.settings, strict=True)):
            if own.dtype.kind in "Ub":
                found *= own[:, None] == own
            else:
                found *= np.exp(-(((own[:, None] - own) / (np.ptp(own) or 1) / length) ** 2) / 2)
        return found


def _as_tuple(action: object, columns: Sequence[str]) -> tuple[object, ...]:
    if isinstance(action, Mapping):
        return tuple(action.get(column) for column in columns)
    return tuple(action) if isinstance(action, tuple | list | np.ndarray) else (action,)


def _checked_settings(action: object, columns: Sequence[str]) -> tuple[Setting, ...]:
    settings = [own.item() if isinstance(own, np.generic) else own for own in _as_tuple(action, columns)]
    usable = [own for own in settings if isinstance(own, str) or (isinstance(own, int | float) and math.isfinite(own))]
    if not len(columns) == len(settings) == len(usable):
        raise InputError(f"An action needs a number or a name for each of {named(columns)}, and one is {action!r}.")
    return tuple(usable)


def steps(column: str, low: float, high: float, step: float) -> list[Setting]:
    if not (step > 0 and low < high):
        raise InputError(f"For {quoted(column)}, the lowest must be below the highest, and the step above 0.")
    if (count := math.floor((high - low) / step + 1e-9) + 1) > Actions.MOST_ACTIONS:
        raise InputError(
            f"That makes {count:,} values of {quoted(column)}; the limit is {Actions.MOST_ACTIONS}. Use larger steps."
        )
    return [round(low + step * number, 10) + 0.0 for number in range(count)]


def varies_by_case(history: pd.DataFrame, actions: Actions) -> bool:
    """Whether past amounts were set case by case, so that no single one is the standard of care."""
    if actions.amounts is None:
        return False
    shares = history[actions.columns[0]].value_counts(normalize=True)
    return len(shares) > _FEW_ARMS and shares.iloc[0] < 0.5


@dataclass(frozen=True)
class CaseCondition:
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
class CareRule:
    condition: CaseCondition
    action: int


@dataclass(frozen=True)
class Term:
    """A part of a formula: so much for each unit of a column, or for one of its levels. The level "" is a blank."""

    column: str
    weight: float
    level: str | None = None

    def values(self, cases: pd.DataFrame) -> np.ndarray:
        cells = cases[self.column]
        if self.level is None:
            return cells.to_numpy(float, na_value=np.nan)
        return (has_label(cells, [self.level]) if self.level else cells.isna().to_numpy()).astype(float)

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column} is {self.level or 'blank'}"


@dataclass(frozen=True)
class Formula:
    """An amount as a sum of terms."""

    MOST_TERMS = 30

    constant: float
    terms: tuple[Term, ...]

    @classmethod
    def fitted(cls, cases: pd.DataFrame, amounts: np.ndarray) -> "Formula":
        """Fit past amounts by least squares, to four digits. Rare levels count as the commonest one."""
        terms: list[Term] = []
        for name in map(str, cases):
            if cases[name].dtype.kind in "iuf":
                terms.append(Term(name, 0))
                continue
            counts = pd.Series(as_labels(cases[name]), dtype=object).fillna("").value_counts()
            terms += [Term(name, 0, level) for level in sorted(counts.index[1:][counts.iloc[1:] >= _FEWEST_FOR_A_TERM])]
        if len(terms) > Formula.MOST_TERMS:
            raise InputError(
                f"That makes {len(terms)} terms, and the limit is {Formula.MOST_TERMS}. Use fewer columns."
            )
        design = np.column_stack([np.ones(len(cases)), *(term.values(cases) for term in terms)])
        is_known = ~np.isnan(design).any(axis=1) & ~np.isnan(amounts)
        if is_known.sum() < _FEWEST_FOR_A_TERM * design.shape[1]:
            raise InputError(f"Only {is_known.sum():,} past cases have all these columns, too few to fit. Use fewer.")
        constant, *weights = (float(f"{own:.4g}") for own in np.linalg.lstsq(design[is_known], amounts[is_known])[0])
        return cls(constant, tuple(replace(term, weight=own) for term, own in zip(terms, weights, strict=True)))

    def of(self, cases: pd.DataFrame) -> np.ndarray:
        return sum((term.weight * term.values(cases) for term in self.terms), np.full(len(cases), self.constant))

    def __str__(self) -> str:
        parts = (
            f" {'−' if term.weight < 0 else '+'} {abs(term.weight):.15g} "
            f"{'×' if term.level is None else 'if'} {term.name}"
            for term in self.terms
        )
        return f"{self.constant:.15g}{''.join(parts)}"


@dataclass(frozen=True)
class Standard:
    """Read from `columns`, one for each setting; or the allowed amount nearest to a `formula`.

    Without either, it is the first rule that holds, or else `otherwise`.
    """

    otherwise: int = UNLISTED
    rules: tuple[CareRule, ...] = ()
    columns: tuple[str, ...] = ()
    formula: Formula | None = None

    @property
    def needs(self) -> list[str]:
        summed = [term.column for term in self.formula.terms] if self.formula else []
        return list(dict.fromkeys([*self.columns, *summed, *(rule.condition.column for rule in self.rules)]))

    def of(self, cases: pd.DataFrame, actions: Actions) -> np.ndarray:
        """UNLISTED where it is not an allowed action, or a blank leaves it open."""
        if self.columns:
            return actions.find_all(cases[list(self.columns)])
        if self.formula and actions.amounts is not None:
            amounts = self.formula.of(cases)
            return np.where(np.isnan(amounts), UNLISTED, np.abs(amounts[:, None] - actions.amounts).argmin(axis=1))
        found = np.full(len(cases), self.otherwise)
        for rule in reversed(self.rules):
            found[rule.condition.holds(cases)] = rule.action
            found[rule.condition.is_unknown(cases)] = UNLISTED
        return found

    def carried_over(self, old: Actions, new: Actions) -> "Standard":
        """Restate it for other actions. An action that they lack becomes UNLISTED."""

        def renumbered(action: int) -> int:
            return UNLISTED if action == UNLISTED else new.find(old.settings[action])

        rules = tuple(replace(rule, action=renumbered(rule.action)) for rule in self.rules)
        return replace(
            self, otherwise=renumbered(self.otherwise), rules=rules, columns=self.columns[: len(new.columns)]
        )

    def text(self, actions: Actions) -> str:
        if self.columns:
            return f"given with each case, in {' and '.join(self.columns)}"
        if self.formula:
            return f"the allowed {actions.columns[0]} nearest to {self.formula}"
        rules = "".join(f"{actions.text(rule.action)} if {rule.condition}; " for rule in self.rules)
        return f"{rules}{'otherwise ' if rules else ''}{actions.text(self.otherwise)}"


@dataclass(frozen=True)
class Exclusion:
    """Actions that are ruled out for some cases. It also applies to a case whose cell is blank."""

    condition: CaseCondition
    actions: tuple[int, ...]

    def carried_over(self, old: Actions, new: Actions) -> "Exclusion":
        """Restate it for other actions. If it rules out the highest amounts, or the lowest, it takes in any beyond."""
        ruled_out = np.isin(np.arange(len(old)), self.actions)
        for setting in range(len(old.columns)) if old.columns == new.columns else ():
            before, now = (np.array([own[setting] for own in each.settings], object) for each in (old, new))
            values = before[ruled_out]
            if (np.isin(before, values) != ruled_out).any():
                continue
            is_out = np.isin(now, values)
            if old.is_amount[setting] and new.is_amount[setting]:
                is_out |= (now >= values.min()) & (before[~ruled_out] < values.min()).all()
                is_out |= (now <= values.max()) & (before[~ruled_out] > values.max()).all()
            return replace(self, actions=tuple(np.flatnonzero(is_out).tolist()))
        return replace(self, actions=())
