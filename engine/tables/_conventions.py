"""Is 1,250 a thousand or one? Is 01/02/2024 in January? The file decides where it can; else the user does."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from engine._wording import quoted
from engine.tables._dates import Dates
from engine.tables._numbers import Numbers, looks_grouped

T = TypeVar("T")


@dataclass(frozen=True)
class Doubt:
    """A cell with two readings. `option` names the argument of `read_table` that settles it."""

    option: Literal["decimal", "day_first", "missing"]
    column: str
    row: int
    cell: str
    readings: dict[Any, str]  # by the value of the option

    def __str__(self) -> str:
        either = " or ".join(self.readings.values())
        return f"{quoted(self.cell)} in row {self.row:,} of {quoted(self.column)} could be {either}."

    @property
    def arguments(self) -> list[str]:
        """Each reading, as it is passed to `read_table`."""
        if self.option == "missing":
            return [f"missing={ {self.column: list(codes)} }" for codes in self.readings]
        return [f"{self.option}={value!r}" for value in self.readings]


def agreed(proofs: Iterable[frozenset[T]]) -> T | None:
    """The one convention that the proofs point to, if there is exactly one."""
    found = frozenset().union(*proofs)
    return next(iter(found)) if len(found) == 1 else None


def decimal_mark(cells: pa.Array, numbers: Numbers, *, separator: str | None, elsewhere: str | None) -> str | None:
    """The mark by which to read the column's doubtful cells, or None if only the user can tell."""
    if not numbers.doubtful.any():
        return "."
    if numbers.proven_marks:
        return agreed([numbers.proven_marks])
    written = "," if pc.any(pc.match_substring(cells.filter(numbers.doubtful), ",")).as_py() else "."
    if separator is None and written == ".":
        return "."  # a workbook's own numbers
    if elsewhere:
        return elsewhere
    if numbers.unit in ("$", "£"):
        return "."
    grouped = looks_grouped(cells, numbers)
    if written == ",":
        return "." if separator == "," or (grouped and separator != ";") else None
    if separator == ";":
        return "," if grouped else None
    return None if grouped or numbers.unit == "€" else "."


def day_order(dates: Dates, *, elsewhere: bool | None) -> bool | None:
    """Whether the day comes first, or None if only the user can tell."""
    if not dates.doubtful.any():
        return True
    return agreed([dates.proven_orders]) if dates.proven_orders else elsewhere
