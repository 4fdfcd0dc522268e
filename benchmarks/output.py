"""Printing results."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike


def print_table(title: str, rows: Sequence[dict[str, str]]) -> None:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    print(f"\n### {title}\n", *(f"| {' | '.join(cells)} |" for cells in lines), sep="\n", flush=True)


def mean_and_error(values: ArrayLike, digits: int) -> str:
    array = np.asarray(values, float)
    return f"{array.mean():.{digits}f} ± {array.std(ddof=1) / np.sqrt(len(array)):.{digits}f}"


def verdict(is_met: bool | np.bool_) -> str:
    return "met" if is_met else "**missed**"
