"""A user's table, with its columns' kinds and units and the reader's notes."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import pandas as pd
import pyarrow as pa

from engine.errors import InputError
from engine.tables._codebook import Codebook
from engine.tables._columns import Kind, text_kind
from engine.tables._labels import as_labels, matched, merged_levels
from engine.tables._steps import Bands, Derived, Keep, Merge, Step, Translation
from engine.wording import counted, listed, named, quoted

_LEFT_OUT = "Left out as "
_INELIGIBLE = "counted as not eligible."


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

    DURATION = "h"  # the unit in which timedeltas are held

    frame: pd.DataFrame
    kinds: dict[str, Kind]
    units: dict[str, str]
    notes: list[str] = field(default_factory=list)  # what the reader left out or changed
    steps: tuple[Step, ...] = ()  # that have been taken since it was read
    removed: tuple[int, ...] = ()  # the rows that each step left out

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
        units |= {str(name): cls.DURATION for name in frame.select_dtypes("timedelta")}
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
            self.steps,
            self.removed,
        )

    def with_merged_levels(self, merges: Mapping[str, Mapping[str, str]]) -> "Table":
        """Merge levels. `merges` gives, by column, the new name of each level that changes."""
        table = self
        for name, new_names in merges.items():
            if changes := merged_levels(self.frame[name], new_names)[1]:
                step = Merge(name, changes)
                table = replace(table.with_step(step), notes=[*table.notes, f"{step.text}."])
        return table

    def as_labelled(self, attrs: Mapping[Any, Any], steps: Iterable[Step]) -> "Table":
        """Apply the labels of codes that `read_table` left in `attrs`, then the steps, then the columns' labels."""
        # A column that holds numbers again has been recoded since, and its labels would be wrong.
        values = {
            name: labels for name, labels in attrs.get("value_labels", {}).items() if self.kinds.get(name) != "number"
        }
        return self.with_steps([Codebook(values=values), *steps, Codebook(attrs.get("labels", {}))])

    def with_steps(self, steps: Iterable[Step]) -> "Table":
        return reduce(Table.with_step, steps, self)

    def with_step(self, step: Step) -> "Table":
        if isinstance(step, Codebook):
            return self._with_labels(step.for_columns(self.kinds))
        if not isinstance(step, Keep | Merge | Bands | Derived):
            raise InputError(f"A step must be a Keep, Merge, Bands or Derived, not {step!r}.")
        self.check_columns(**{"A step": step.inputs})
        columns = [self.frame[name] for name in step.inputs]
        if isinstance(step, Keep):
            if not (passes := step.passes(columns[0])).any():
                raise InputError(
                    f"None of the {counted(len(passes), 'row')} is left where {step.text}. Change or remove that step."
                )
            blanks = int(columns[0][~passes].isna().sum())
            notes = [f"In {quoted(step.column)}, {counted(blanks, 'blank')} {_INELIGIBLE}"] if blanks else []
            return self._after(step, frame=self.frame[passes], notes=[*self.notes, *notes])
        if not isinstance(step, Merge) and (not step.name.strip() or matched([step.name], self.kinds)):
            raise InputError(f"The new column needs a name of its own, and {quoted(step.name)} is taken or blank.")
        units = {name: unit for name, unit in self.units.items() if name != step.name}
        if isinstance(step, Derived) and step.operation == "difference":
            unit = "days" if self.kinds[step.first] == "date" else self.units.get(step.first)
            units |= {step.name: unit} if unit else {}
        frame = self.frame.copy(deep=False)
        frame[step.name] = step.values(*columns)
        kinds = self.kinds | {step.name: "number" if isinstance(step, Derived) else "category"}
        return self._after(step, frame=frame, kinds=kinds, units=units)

    def _with_labels(self, codebook: Codebook) -> "Table":
        if not codebook:
            return self
        names = codebook.names
        kinds = {
            names.get(name, name): "category" if name in codebook.values else kind for name, kind in self.kinds.items()
        }
        units = {names.get(name, name): unit for name, unit in self.units.items() if name not in codebook.values}
        return self._after(codebook, frame=codebook.apply(self.frame), kinds=kinds, units=units)

    def _after(self, step: Step, **changes: Any) -> "Table":
        removed = len(self.frame) - len(changes["frame"])
        return replace(self, steps=(*self.steps, step), removed=(*self.removed, removed), **changes)

    @property
    def ineligible_blanks(self) -> list[str]:
        """The notes on rows that a filter left out for lack of a value."""
        return [note for note in self.notes if note.endswith(_INELIGIBLE)]

    def known_as(self, name: str) -> str:
        """Give a column's name here, from that or from the code that it had in the file."""
        return name if name in self.kinds else Translation((), self.steps).name(name)
