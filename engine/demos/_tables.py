"""The demos' tables."""

import pandas as pd

from engine._paths import APP_FOLDER
from engine.tables._columns import Kind
from engine.tables._files import load_grid, read_bytes
from engine.tables._reading import interpret
from engine.tables._table import Table
from engine.tables._values import Corrections

SOURCE = "Source: "  # how a table's note begins that gives its credit
CREDITS = {
    "cars.csv": "Fuel economy data of the US Environmental Protection Agency.",
    "loans.csv": "H. Hofmann (1994), Statlog German Credit, UCI.",
    "seriously_ill_patients.csv": "The SUPPORT study (Knaus et al., 1995). Data obtained from hbiostat.org/data "
    "courtesy of the Vanderbilt University Department of Biostatistics.",
}


def sample_table(file: str, units: dict[str, str]) -> Table:
    reading = interpret(load_grid(read_bytes(APP_FOLDER / "sample_data" / file)), Corrections())
    return Table(
        reading.table.frame.set_axis(pd.Index(reading.row_numbers, name="Row")),
        reading.table.kinds,
        units,
        [f"{SOURCE}{CREDITS[file]}"] if file in CREDITS else [],
    )


def synthetic_table(frame: pd.DataFrame) -> Table:
    kinds: dict[str, Kind] = {name: "number" if frame[name].dtype.kind in "if" else "category" for name in frame}
    return Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="Row")), kinds, {})
