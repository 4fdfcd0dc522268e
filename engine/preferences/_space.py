"""What the model needs to know about options, and the space of those that are the rows of a table."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.preferences._attributes import (
    Direction,
    LevelScale,
    Line,
    NumberScale,
    Scale,
    Splits,
    Way,
    as_levels,
    checked_way,
)
from engine.preferences._kernels import Kernel, Points, Prior, TableFeatures, TableKernel
from engine.preferences._options import (
    MAX_ATTRIBUTES,
    MAX_OPTIONS,
    OptionColumns,
    by_column,
    check_columns,
    check_count,
    checked_options,
    checked_units,
    tidied,
)
from engine.preferences._settings import USUAL_DEPTH, ElicitationSettings
from engine.preferences._texts import Mention, TextScale, is_free_text
from engine.preferences._tree_growth import TreeLimits
from engine.tables import check_units, is_ordered, matched, undefused, why_unusable
from engine.wording import named, quoted, unused_name


class Space(Protocol):
    @property
    def options(self) -> pd.DataFrame: ...

    @property
    def points(self) -> Points: ...

    @property
    def splits(self) -> Splits: ...

    @property
    def units(self) -> Mapping[str, str]: ...

    @property
    def directions(self) -> Mapping[str, Direction]: ...

    @property
    def known_values(self) -> pd.DataFrame:
        """The columns that a new option needs, with the values that the answers can speak for."""

    def tree_limits(self, settings: ElicitationSettings) -> TreeLimits: ...

    def locate(self, options: pd.DataFrame) -> Points:
        """Options that are not in the space."""

    def mixed(self, points: Points, donors: np.ndarray) -> Points:
        """Make new options from `points`. `donors`, attributes by new options, says whose value each one takes."""

    def kernel(self, prior: Prior) -> Kernel: ...


def conformed(new: pd.DataFrame, original: pd.DataFrame) -> pd.DataFrame:
    """The columns of `original`, taken from `new`, with its spellings of names and levels."""
    if not isinstance(new, pd.DataFrame) or not len(new):
        raise InputError("The new options must be a DataFrame with at least one row.")
    if len(new) > MAX_OPTIONS:
        check_count(len(new))
    new = tidied(new).rename(columns=undefused)
    names = matched(original.columns, new.columns)
    if missing := [name for name in original if name not in names]:
        raise InputError(
            f"The new options lack {named(missing)}; they have {named(new.columns)}. Add or rename those columns."
        )
    columns = {name: _conformed_column(new[names[name]], original[name]).array for name in original}
    return pd.DataFrame(columns, index=new.index)


def _conformed_column(column: pd.Series, original: pd.Series) -> pd.Series:
    if not is_ordered(original):
        levels = as_levels(column).map(undefused)
        return levels.replace(matched(levels.unique(), as_levels(original).unique()))
    if column.isna().all():
        return pd.Series(float("nan"), index=column.index)
    dated = original.dtype.kind == "M"
    if is_ordered(column) and (column.dtype.kind == "M") == dated:
        return column
    unreadable = column.dropna() if dated else column[pd.to_numeric(column, errors="coerce").isna()].dropna()
    example = unreadable if len(unreadable) else column.dropna()
    raise InputError(
        f"{quoted(column.name)} must hold {'dates' if dated else 'numbers'}, as in the first table, but it holds "
        f"{quoted(example.iloc[0])}. Correct the cell or the column's type."
    )


def why_not_scored(options: pd.DataFrame, space: Space, units: Mapping[str, str] | None) -> np.ndarray:
    """Say for each new option why it cannot be scored, or give "". Options in other units are refused."""
    known = space.known_values
    known = known.drop(columns=[name for name in known if is_free_text(known[name])])  # any wording can be scored
    new = conformed(options, space.known_values)[list(known)]
    units = options.attrs.get("units", {}) if units is None else units
    check_units(units, {name: space.units.get(name, "") for name in known})
    in_percent = [name for name in known if space.units.get(name) == "%" and not matched([name], units)]
    # A new level is averaged over the known ones, and its interval shows that.
    return why_unusable(new, known, in_percent=in_percent, takes_new_levels=True)


@dataclass(frozen=True, eq=False)
class TableSpace:
    """Options that are the rows of a table."""

    table: pd.DataFrame
    attributes: Sequence[str]
    ways: Mapping[str, Way] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    merge_duplicates: bool = False  # rows that agree in every column are one option
    mentions: Sequence[Mention] = ()
    also_shown: Sequence[str] | None = None  # on the cards, beside the attributes; by default the free text

    @classmethod
    def checked(
        cls,
        options: pd.DataFrame,
        *,
        attributes: Sequence[str] | None = None,
        directions: Mapping[str, Way] | None = None,
        units: Mapping[str, str] | None = None,
        merge_duplicates: bool = False,
        also_shown: Sequence[str] | None = None,
    ) -> "TableSpace":
        table = checked_options(options)
        if units is None:
            units = {name: unit for name, unit in options.attrs.get("units", {}).items() if name in table}
        if attributes is None:
            attributes = OptionColumns(table).likely_attributes()
        if not pd.api.types.is_list_like(attributes):
            raise InputError(f"attributes must be a list of column names, not {attributes!r}.")
        attributes = list(dict.fromkeys(map(str, attributes)))
        check_columns("attributes", attributes, table)
        if len(attributes) > MAX_ATTRIBUTES:
            raise InputError(
                f"There are {len(attributes):,} attributes, and the limit is {MAX_ATTRIBUTES}. Keep those that "
                "a person would weigh."
            )
        declared = by_column("directions", directions, attributes)
        ways = {name: checked_way(table[name], way) for name, way in declared.items()}
        return cls(table, attributes, ways, checked_units(units, table), merge_duplicates, also_shown=also_shown)

    def with_mention(self, mention: Mention) -> "TableSpace":
        check_columns("The text column", [mention.column], self.table)
        found = mention.found_in(self.table[mention.column])
        if mention in self.mentions:
            raise InputError(f"{quoted(mention.name)} is an attribute already. Type other words.")
        if found.all() or not found.any():
            raise InputError(
                f"{'Every' if found.any() else 'No'} option {mention.name}, so that cannot tell options apart. "
                "Try other words."
            )
        return replace(self, mentions=(*self.mentions, mention))

    @cached_property
    def mention_names(self) -> dict[str, Mention]:
        names: dict[str, Mention] = {}
        for mention in self.mentions:
            names[unused_name(mention.name, [*self.table, *names])] = mention
        return names

    def _with_mentions(self, table: pd.DataFrame) -> pd.DataFrame:
        table = table.copy(deep=False)
        for name, mention in self.mention_names.items():
            table[name] = mention.found_in(table[mention.column])
        return table

    @cached_property
    def options(self) -> pd.DataFrame:
        return self._with_mentions(self.table)

    @cached_property
    def splits(self) -> Splits:
        return Splits([self._scale(name, self.options[name]) for name in (*self.attributes, *self.mention_names)])

    def _scale(self, name: str, column: pd.Series) -> Scale:
        if is_ordered(column):
            return NumberScale.of(name, column, self.units.get(name, ""))
        return TextScale.of(name, column) if name in self.texts else LevelScale.of(name, column)

    @cached_property
    def texts(self) -> list[str]:
        """The attributes that are free text."""
        return [name for name in self.attributes if name not in self.ways and is_free_text(self.table[name])]

    @cached_property
    def _lines(self) -> list[Line]:
        return [line for name in self.attributes if (line := Line.of(name, self.table[name]))]

    @cached_property
    def directions(self) -> dict[str, Direction]:
        return {name: Direction(way, self.table[name]) for name, way in self.ways.items()}

    @cached_property
    def first_copy(self) -> np.ndarray:
        """For each row, the first row that agrees with it in every column."""
        if self.table.columns.empty:
            return np.zeros(len(self.table), int)
        hashes = pd.util.hash_pandas_object(self.table, index=False).to_numpy()
        _, first, of_row = np.unique(hashes, return_index=True, return_inverse=True)
        return first[of_row]

    @cached_property
    def points(self) -> Points:
        return self._points(self.options, self.first_copy if self.merge_duplicates else np.arange(len(self.table)))

    @cached_property
    def distinct(self) -> np.ndarray:
        """One row for each option."""
        return np.unique(self.points.identity)

    @property
    def needed_columns(self) -> list[str]:
        varying = {*self.texts, *(scale.name for scale in self.splits.scales if scale.passes.size)}
        return list(
            dict.fromkeys(
                [*(name for name in self.attributes if name in varying), *(mention.column for mention in self.mentions)]
            )
        )

    @property
    def known_values(self) -> pd.DataFrame:
        return self.table[self.needed_columns]

    @cached_property
    def card_columns(self) -> list[str]:
        """All that a participant or a report's reader sees of an option. The other columns may identify a person."""
        extras = OptionColumns(self.table).likely_texts() if self.also_shown is None else self.also_shown
        return [name for name in self.table if name in self.attributes or name in extras]

    def locate(self, options: pd.DataFrame) -> Points:
        options = conformed(options, self.table[self.needed_columns])
        for name in set(self.attributes) - set(options):
            options[name] = self.table[name].iloc[0]
        return self._points(self._with_mentions(options), np.full(len(options), -1))

    def _points(self, options: pd.DataFrame, identity: np.ndarray) -> Points:
        bins = [scale.bins(options[scale.name]) for scale in self.splits.scales]
        declared = [direction.standing(options[name]) for name, direction in self.directions.items()]
        coordinates = [line.standardised(options[line.name]) for line in self._lines]
        return Points(
            np.array(bins, np.uint16 if self.texts else np.uint8).reshape(len(bins), len(options)),
            np.array(declared).reshape(len(declared), len(options)) / math.sqrt(len(declared) or 1),
            identity,
            np.array(coordinates).reshape(len(coordinates), len(options)),
            tuple(scale.grams(options[scale.name]) for scale in self.splits.scales if isinstance(scale, TextScale)),
        )

    def mixed(self, points: Points, donors: np.ndarray) -> Points:
        by_name = dict(zip((scale.name for scale in self.splits.scales), donors, strict=True))

        def taken(rows: np.ndarray, names: Iterable[str]) -> np.ndarray:
            return np.take_along_axis(
                rows, np.array([by_name[name] for name in names], int).reshape(-1, donors.shape[1]), 1
            )

        return Points(
            taken(points.bins, by_name),
            taken(points.declared, self.directions),
            np.full(donors.shape[1], -1),
            taken(points.coordinates, (line.name for line in self._lines)),
            tuple(grams[by_name[name]] for grams, name in zip(points.grams, self.texts, strict=True)),
        )

    def tree_limits(self, settings: ElicitationSettings) -> TreeLimits:
        depth = settings.max_depth or USUAL_DEPTH
        return TreeLimits(depth, leaves=2 * depth, least_score=2, sticky=True)

    @cached_property
    def _features(self) -> TableFeatures:
        lined = {line.name for line in self._lines if line.levels is None}
        is_stepped = [
            scale.name in lined and isinstance(scale, NumberScale) and place < len(scale.cuts)
            for scale in self.splits.scales
            for place in range(scale.passes.shape[1])
        ]
        return TableFeatures(self.splits, self.points, np.array(is_stepped, bool))

    def kernel(self, prior: Prior) -> Kernel:
        return TableKernel(self._features, prior)
