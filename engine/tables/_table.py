"""A user's table, with what is known of its columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from engine._wording import listed, quoted
from engine.tables._columns import Kind
from engine.tables._merging import merged_levels
from engine.tables._notes import notes_without


@dataclass(frozen=True)
class Table:
    """A typed table, with what a DataFrame does not record."""

    frame: pd.DataFrame
    kinds: dict[str, Kind]
    units: dict[str, str]
    notes: list[str] = field(default_factory=list)  # what the reader left out or changed

    def without(self, columns: list[str]) -> "Table":
        """The table with no trace of these columns, in its notes either."""
        return Table(
            self.frame.drop(columns=columns),
            {name: kind for name, kind in self.kinds.items() if name not in columns},
            {name: unit for name, unit in self.units.items() if name not in columns},
            notes_without(self.notes, columns),
        )

    def with_merged_levels(self, merges: Mapping[str, Mapping[str, str]]) -> "Table":
        """`merges` gives, by column, the new name of each level that changes. Such a column becomes categories."""
        frame, kinds, units, notes = self.frame.copy(deep=False), dict(self.kinds), dict(self.units), list(self.notes)
        for name, new_names in merges.items():
            column, changes = merged_levels(frame[name], new_names)
            if changes:
                frame[name], kinds[name] = column, "category"
                units.pop(name, None)
                pairs = (f"{quoted(old)} into {quoted(new)}" for old, new in changes.items())
                notes.append(f"In {quoted(name)}, merged {listed(pairs, most=12)}.")
        return Table(frame, kinds, units, notes)
