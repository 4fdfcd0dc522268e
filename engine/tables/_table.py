"""A user's table, with what is known of its columns."""

from dataclasses import dataclass, field

import pandas as pd

from engine.tables._columns import Kind


@dataclass(frozen=True)
class Table:
    """A typed table, with what a DataFrame does not record."""

    frame: pd.DataFrame
    kinds: dict[str, Kind]
    units: dict[str, str]
    notes: list[str] = field(default_factory=list)  # what the reader left out or changed

    def without(self, columns: list[str]) -> "Table":
        return Table(
            self.frame.drop(columns=columns),
            {name: kind for name, kind in self.kinds.items() if name not in columns},
            {name: unit for name, unit in self.units.items() if name not in columns},
            self.notes,
        )
