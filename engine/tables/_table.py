"""A user's table, with its columns' kinds and units and the reader's notes."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

import pandas as pd
import pyarrow as pa

from engine.errors import InputError
from engine.tables._columns import Kind, text_kind
from engine.tables._labels import as_labels, merged_levels
from engine.wording import listed, named, quoted

_LEFT_OUT = "Left out as "


def note_on_rows(reason: str, places: Iterable[str], total: int) -> str:
    return f"{_LEFT_OUT}{reason}: {listed(places, total=total)}."


def notes_without(notes: Iterable[str], columns: Collection[str]) -> list[str]:
    """Drop the notes about these columns, and the cells that notes on rows quote, which may come from them."""
    if not columns:
        return list(notes)
    about = re.compile(rf"(In |The cell in row [\d,]+ of )?({'|'.join(re.escape(quoted(name)) for name in columns)})")
    return [_without_cells(note) for note in notes if not about.match(note)]


def _without_cells(note: str) -> str:
    if not note.startswith(_LEFT_OUT) or not (places := re.findall(r"(row [\d,]+) \(“", note)):
        return note
    further = re.search(r" and ([\d,]+) more\.$", note)
    total = len(places) + (int(further[1].replace(",", "")) if further else 0)
    return note_on_rows(note.removeprefix(_LEFT_OUT).partition(": ")[0], places, total)


@dataclass(frozen=True)
class Table:
    """A typed table, with what a DataFrame does not record."""

    frame: pd.DataFrame
    kinds: dict[str, Kind]
    units: dict[str, str]
    notes: list[str] = field(default_factory=list)  # what the reader left out or changed

    @classmethod
    def of(cls, frame: object, argument: str = "table") -> "Table":
        """Take a library user's DataFrame in the types that the reader would have given it."""
        if not isinstance(frame, pd.DataFrame) or frame.empty or frame.columns.astype(str).has_duplicates:
            raise InputError(
                f"{argument} must be a DataFrame with at least one row, and a name of its own for each column."
            )
        columns: dict[str, pd.Series] = {}
        kinds: dict[str, Kind] = {}
        for name, column in frame.rename(columns=str).infer_objects().items():
            if column.dtype.kind == "m":
                columns[name], kinds[name] = column / pd.Timedelta(hours=1), "number"
            elif column.dtype.kind in "iuf":
                columns[name] = column.astype(float) if column.hasnans else pd.Series(column.to_numpy(), frame.index)
                kinds[name] = "number"
            elif column.dtype.kind == "M":
                columns[name], kinds[name] = column, "date"
            else:
                columns[name] = pd.Series(as_labels(column), frame.index).astype("str")
                kinds[name] = text_kind(pa.array(columns[name].dropna().tolist(), pa.string()).dictionary_encode())
        units = {name: unit for name, unit in frame.attrs.get("units", {}).items() if name in columns}
        return cls(pd.DataFrame(columns), kinds, units)

    def check_columns(self, **by_argument: Iterable[str]) -> None:
        """Refuse an argument that names a column which the table lacks."""
        for argument, names in by_argument.items():
            if unknown := [name for name in names if name not in self.kinds]:
                raise InputError(f"{argument} names {named(unknown)}, but the table's columns are {named(self.kinds)}.")

    def without(self, columns: list[str]) -> "Table":
        """The table with no trace of these columns, in its notes either."""
        return Table(
            self.frame.drop(columns=columns),
            {name: kind for name, kind in self.kinds.items() if name not in columns},
            {name: unit for name, unit in self.units.items() if name not in columns},
            notes_without(self.notes, columns),
        )

    def with_merged_levels(self, merges: Mapping[str, Mapping[str, str]]) -> "Table":
        """Merge levels.

        `merges` gives, by column, the new name of each level that changes. Such a column becomes categories.
        """
        frame, kinds, units, notes = self.frame.copy(deep=False), dict(self.kinds), dict(self.units), list(self.notes)
        for name, new_names in merges.items():
            column, changes = merged_levels(frame[name], new_names)
            if changes:
                frame[name], kinds[name] = column, "category"
                units.pop(name, None)
                pairs = (f"{quoted(old)} into {quoted(new)}" for old, new in changes.items())
                notes.append(f"In {quoted(name)}, merged {listed(pairs, most=12)}.")
        return Table(frame, kinds, units, notes)
