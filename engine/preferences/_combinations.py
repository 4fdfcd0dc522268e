"""Options as every combination of attributes' levels, minus those that are ruled out."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from engine._wording import quoted
from engine.errors import InputError
from engine.preferences._new_options import folded
from engine.preferences._options import MAX_OPTIONS
from engine.tables._reading import Table, typed_table

# Before any are ruled out.
_MOST_COMBINATIONS = 10 * MAX_OPTIONS


def typed_levels(text: str) -> list[str]:
    """Levels separated by semicolons or, failing those, by commas that are not inside a number like 1,500."""
    pieces = text.split(";") if ";" in text else re.split(r"(?<!\d),|,(?!\d{3}(?!\d))", text)
    if len(pieces) == 1:  # one level would be no attribute, so 100,200 is two
        pieces = text.split(",")
    levels: dict[str, str] = {}
    for piece in filter(None, map(str.strip, pieces)):
        levels.setdefault(folded(piece), piece)
    return list(levels.values())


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

    typed = {name: typed_table(name, values) for name, values in levels.items()}
    return Table(
        pd.DataFrame({name: table.frame[name].take(codes[name][kept]).array for name, table in typed.items()}),
        {name: table.kinds[name] for name, table in typed.items()},
        {name: table.units[name] for name, table in typed.items() if table.units},
    )
