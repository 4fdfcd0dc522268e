"""Options as every combination of attributes' levels, minus those that are ruled out."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from engine._wording import quoted
from engine.errors import InputError
from engine.preferences._options import MAX_OPTIONS
from engine.tables._conventions import agreed
from engine.tables._numbers import parse_numbers
from engine.tables._table import Table

# Before any are ruled out.
_MOST_COMBINATIONS = 10 * MAX_OPTIONS


def combinations(levels: Mapping[str, Sequence[str]], ruled_out: Sequence[Sequence[tuple[str, str]]] = ()) -> Table:
    """A rule lists (attribute, level) pairs, and drops the combinations that have them all.

    Several levels of one attribute in a rule mean any of them.
    """
    if not levels:
        raise InputError("Name at least one attribute and its levels.")
    for name, values in levels.items():
        if not values:
            raise InputError(f"{quoted(name)} has no levels. Type them with commas between: low, medium, high.")
    sizes = [len(values) for values in levels.values()]
    if math.prod(sizes) > _MOST_COMBINATIONS:
        raise InputError(
            f"These levels make {math.prod(sizes):,} combinations, and the limit is {MAX_OPTIONS:,} options. "
            "Use fewer levels, or numeric ranges."
        )
    strides = [math.prod(sizes[position + 1 :]) for position in range(len(sizes))]
    numbers = np.arange(math.prod(sizes))
    codes = {name: numbers // stride % size for name, stride, size in zip(levels, strides, sizes, strict=True)}
    kept = np.ones(len(numbers), bool)
    for rule in filter(None, ruled_out):
        barred = {name: [levels[name].index(level) for other, level in rule if other == name] for name, _ in rule}
        kept &= ~np.all([np.isin(codes[name], positions) for name, positions in barred.items()], axis=0)
    if not kept.any():
        raise InputError("Every combination is ruled out. Remove one of the exclusions.")

    typed = {name: _typed_column(name, values) for name, values in levels.items()}
    return Table(
        pd.DataFrame({name: table.frame[name].take(codes[name][kept]).array for name, table in typed.items()}),
        {name: table.kinds[name] for name, table in typed.items()},
        {name: table.units[name] for name, table in typed.items() if table.units},
    )


def _typed_column(name: str, cells: Sequence[str]) -> Table:
    """One column from a typed list: numbers if every entry is one, and otherwise the entries as they are."""
    numbers = parse_numbers(pa.array(cells, pa.string()))
    values = numbers.by_mark[agreed([numbers.proven_marks]) or "."]
    if numbers.readable.all() and len(set(values)) == len(cells):
        return Table(pd.DataFrame({name: values}), {name: "number"}, {name: numbers.unit} if numbers.unit else {})
    return Table(pd.DataFrame({name: list(cells)}), {name: "category"}, {})
