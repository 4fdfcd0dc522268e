"""Printing results, and putting them into the manual."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

PAGE = Path(__file__).resolve().parent.parent / "docs" / "benchmarks.md"


def names_in(page: str) -> list[str]:
    return re.findall(r"<!-- figures: (\w+) -->", page)


def with_figures(page: str, name: str, figures: str) -> str:
    before, opening, rest = page.partition(f"<!-- figures: {name} -->")
    return f"{before}{opening}\n\n{figures.strip()}\n\n{rest[rest.index('<!-- end -->') :]}"


def print_table(title: str, rows: Sequence[dict[str, str]]) -> None:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    print(f"\n*{title}*\n", *(f"| {' | '.join(cells)} |" for cells in lines), sep="\n", flush=True)


def mean_and_error(values: ArrayLike, digits: int) -> str:
    array = np.asarray(values, float)
    return f"{array.mean():.{digits}f} ± {array.std(ddof=1) / np.sqrt(len(array)):.{digits}f}"


def verdict(is_met: bool | np.bool_) -> str:
    return "met" if is_met else "**missed**"
