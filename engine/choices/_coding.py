"""From attributes to the logit's features: a slope and bends for a number, and a value for each level of a category."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from engine.choices._choices import Choices
from engine.choices._mixed_logit import WeightPrior
from engine.choices._panel import Panel
from engine.errors import InputError
from engine.tables import UNKNOWN_TEXT, as_numbers, matched, shown
from engine.wording import named, quoted

MAX_FEATURES = 60
OPT_OUT = "None of these"

_DESIGNED_VALUES = 6  # up to which a number's values are levels of the design, each with a bend of its own
_RARE = 0.01  # of the alternatives; so rare a value has no part-worth
_SHOWN_QUANTILES = (0.05, 0.275, 0.5, 0.725, 0.95)
_COPY = 1e-6  # the share of a feature's variance that the others leave
# For a feature whose standard deviation within a task is 1: that of its mean weight, and its likeliest spread.
_MAIN, _BEND = (2.0, 0.6), (0.5, 0.05)


def level_names(column: pd.Series) -> np.ndarray:
    codes, values = pd.factorize(column)
    return np.array([*map(shown, values), UNKNOWN_TEXT], object)[codes]


@dataclass(frozen=True, eq=False)
class NumberCoding:
    """The first feature is the number itself. The bends are orthogonal to it, so its weight is the average slope."""

    name: str
    unit: str
    centre: float
    knots: np.ndarray
    mixing: np.ndarray  # from the number and its hinges to the features
    has_blanks: bool
    shown_values: np.ndarray

    @classmethod
    def of(cls, column: pd.Series, unit: str, duels: np.ndarray) -> "NumberCoding":
        known = column.dropna().to_numpy(float)
        values, counts = np.unique(known, return_counts=True)
        if len(values) <= _DESIGNED_VALUES and (is_common := counts >= _RARE * len(known)).sum() > 1:
            values = values[is_common]
        knots = values[1:-1]
        if len(values) > _DESIGNED_VALUES:
            values = np.unique(np.quantile(known, _SHOWN_QUANTILES, method="nearest"))
            values = values if len(values) > 1 else np.array([known.min(), known.max()])
            knots = np.unique(np.quantile(known, [1 / 3, 2 / 3], method="nearest"))
        centre = float(np.median(known))
        hinges = _hinges(column.to_numpy(float, na_value=centre), centre, knots)
        gaps = (hinges[duels[:, 1]] - hinges[duels[:, 0]]) / np.sqrt(2 * len(duels))
        kept = _independent(gaps, np.empty((len(gaps), 0)))
        mixing = np.zeros((gaps.shape[1], len(kept)))
        mixing[kept] = np.linalg.inv(np.linalg.qr(gaps[:, kept], "r"))
        return cls(str(column.name), unit, centre, knots, mixing * np.sign(mixing[0, :1]), column.hasnans, values)

    def features(self, column: pd.Series) -> np.ndarray:
        numbers = as_numbers(column, purpose="an attribute")
        if (is_blank := np.isnan(numbers)).any() and not self.has_blanks:
            raise InputError(f"{quoted(self.name)} is blank for {quoted(column.index[is_blank][0])}. Give a number.")
        features = _hinges(np.where(is_blank, self.centre, numbers), self.centre, self.knots) @ self.mixing
        return np.column_stack([features, 2.0 * is_blank]) if self.has_blanks else features

    @property
    def priors(self) -> list[tuple[float, float]]:
        return [_MAIN, *[_BEND] * (self.mixing.shape[1] - 1), *[_MAIN] * self.has_blanks]

    @property
    def levels(self) -> pd.Series:
        """The values that part-worths are given for, by their names."""
        return pd.Series(self.shown_values, [shown(value, self.unit) for value in self.shown_values], name=self.name)

    @property
    def changes(self) -> dict[str, np.ndarray]:
        """What a trade-off is stated for, as a contrast of the features."""
        one = "1 point" if self.unit == "%" else shown(1, self.unit)
        return {f"{one} more": np.eye(len(self.priors))[0] * self.mixing[0, 0]}


def _hinges(numbers: np.ndarray, centre: float, knots: np.ndarray) -> np.ndarray:
    return np.column_stack([numbers - centre, np.maximum(numbers[:, None] - knots, 0)])


@dataclass(frozen=True, eq=False)
class LevelCoding:
    """The levels' values add up to 0, and no level is a reference in the fit."""

    name: str
    names: tuple[str, ...]

    @classmethod
    def of(cls, column: pd.Series) -> "LevelCoding":
        names = list(dict.fromkeys(level_names(column.drop_duplicates().sort_values())))
        if len(names) > MAX_FEATURES:
            raise InputError(
                f"{quoted(column.name)} has {len(names):,} levels, too many to give each a value. Merge some, or "
                "leave it out."
            )
        return cls(str(column.name), tuple(names))

    @cached_property
    def _contrasts(self) -> np.ndarray:
        return helmert(len(self.names)).T * np.sqrt(2)

    def features(self, column: pd.Series) -> np.ndarray:
        codes, given = pd.factorize(level_names(column))
        spellings = matched(given, self.names)
        if strange := [level for level in given if level not in spellings]:
            raise InputError(
                f"Nobody was shown {named(strange, most=3)} for {quoted(self.name)}, so it has no value. Its levels "
                f"are {named(self.names, most=12)}."
            )
        return self._contrasts[[self.names.index(spellings[level]) for level in given]][codes]

    @property
    def priors(self) -> list[tuple[float, float]]:
        return [_MAIN] * (len(self.names) - 1)

    @property
    def levels(self) -> pd.Series:
        return pd.Series(self.names, self.names, name=self.name)

    @property
    def changes(self) -> dict[str, np.ndarray]:
        pairs = zip(self.names[1:], self._contrasts[1:] - self._contrasts[0], strict=True)
        return {f"{level} instead of {self.names[0]}": contrast for level, contrast in pairs}


AttributeCoding = NumberCoding | LevelCoding


def _independent(gaps: np.ndarray, others: np.ndarray) -> list[int]:
    """Find the columns that neither the `others` nor the columns before them can make up."""
    both = np.column_stack([others, gaps])
    products, kept = both.T @ both, list(range(others.shape[1]))
    for column in range(others.shape[1], both.shape[1]):
        sizes = np.sqrt(products.diagonal()[kept]) + 1e-300
        links = products[kept, column] / sizes
        explained = links @ np.linalg.pinv(products[np.ix_(kept, kept)] / np.outer(sizes, sizes), 1e-10) @ links
        if products[column, column] - explained > _COPY * products[column, column]:
            kept.append(column)
    return [column - others.shape[1] for column in kept[others.shape[1] :]]


@dataclass(frozen=True, eq=False)
class EffectsCoding:
    attributes: dict[str, AttributeCoding]
    opt_out: np.ndarray | None  # the features of the average alternative, if "none of these" was offered
    notes: list[str]

    @classmethod
    def of(cls, choices: Choices) -> "EffectsCoding":
        """Code the attributes that the choices can tell apart, and note the others."""
        is_none = choices.options.isna().all(axis=1).to_numpy()
        options, duels = choices.options[~is_none], choices.duels
        duels = (np.cumsum(~is_none) - 1)[duels[~is_none[duels].any(axis=1)]]
        if is_none.any() and len(duels) < len(choices) / 10:  # one offer at a time, to take or to leave
            duels = np.column_stack([np.arange(len(options)), np.random.default_rng(0).permutation(len(options))])
        kept: dict[str, AttributeCoding] = {}
        gaps: dict[str, np.ndarray] = {}
        notes = []
        for name, column in options.items():
            codes = pd.factorize(column)[0][duels]
            is_number = column.dtype.kind in "iuf"
            if (codes[:, 0] == codes[:, 1]).all() or (is_number and column.nunique() < 2):
                notes.append(f"{quoted(name)} never differs within a task, so it is left out.")
                continue
            own = NumberCoding.of(column, choices.units.get(name, ""), duels) if is_number else LevelCoding.of(column)
            own_gaps = np.subtract(*own.features(column)[duels.T])
            if note := _confounding(name, own_gaps[:, :1] if is_number else own_gaps, gaps):
                notes.append(note)
            if not note.endswith("left out."):
                kept[name], gaps[name] = own, own_gaps
            if (count := sum(each.shape[1] for each in gaps.values())) > MAX_FEATURES:
                raise InputError(
                    f"Up to {quoted(name)}, the attributes need {count} weights, and the limit is {MAX_FEATURES}. "
                    "Leave some out, or merge levels."
                )
        if not kept:
            raise InputError(f"No attribute differs within a task. {' '.join(notes)} Choose other attributes.")
        coding = cls(kept, None, notes)
        return cls(kept, coding.features(options).mean(axis=0), notes) if is_none.any() else coding

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each attribute's features are."""
        ends = np.cumsum([0, *(len(each.priors) for each in self.attributes.values())])
        return {name: slice(ends[place], ends[place + 1]) for place, name in enumerate(self.attributes)}

    @cached_property
    def prior(self) -> WeightPrior:
        priors = [prior for each in self.attributes.values() for prior in each.priors]
        priors += [_MAIN] * (self.opt_out is not None)
        of_means, spreads = np.array(priors).T
        return WeightPrior(of_means, spreads, np.array([prior == _BEND for prior in priors]))

    def features(self, options: pd.DataFrame) -> np.ndarray:
        """Options by features. A row with no value at all is "none of these", if that was offered."""
        if self.opt_out is None:
            return np.hstack([each.features(options[name]) for name, each in self.attributes.items()])
        is_none = options.isna().all(axis=1).to_numpy()
        features = np.tile(np.append(self.opt_out, 2), (len(options), 1))
        features[~is_none] = np.pad(
            EffectsCoding(self.attributes, None, []).features(options[~is_none]), [(0, 0), (0, 1)]
        )
        return features

    def contrast(self, name: str, own: np.ndarray) -> np.ndarray:
        """Widen rows of one attribute's features to all the features."""
        rows = np.zeros((*own.shape[:-1], len(self.prior.spreads)))
        rows[..., self.spans[name]] = own
        return rows

    @cached_property
    def part_worths(self) -> pd.DataFrame:
        """By attribute and level, the contrast of the weights that gives its value, around its attribute's mean."""
        parts = {}
        for name, each in self.attributes.items():
            features = each.features(each.levels)
            parts[name] = pd.DataFrame(self.contrast(name, features - features.mean(axis=0)), each.levels.index)
        return pd.concat(parts, names=["attribute", "level"])

    def panel(self, choices: Choices) -> Panel:
        features, (chosen, rejected) = self.features(choices.options), choices.duels.T
        return Panel.of(features[rejected] - features[chosen], choices.task_of_row[rejected], choices.person_of_task)


def _confounding(name: str, gaps: np.ndarray, earlier: dict[str, np.ndarray]) -> str:
    others = np.hstack([np.empty((len(gaps), 0)), *earlier.values()])
    if (free := len(_independent(gaps, others))) == gaps.shape[1] or len(gaps) <= others.shape[1] + gaps.shape[1]:
        return ""
    if free:
        return f"Some levels of {quoted(name)} always come with certain others, so their values are not told apart."
    twins = [other for other, own in earlier.items() if not _independent(gaps, own)]
    return f"{quoted(name)} only repeats {quoted(twins[0]) if twins else 'other attributes'}, so it is left out."
