"""The tables in sample_data/."""

import pandas as pd

from engine._paths import APP_FOLDER
from engine.tables._files import load_grid, read_bytes
from engine.tables._reading import Corrections, Table, interpret


def sample_table(file: str, units: dict[str, str]) -> Table:
    reading = interpret(load_grid(read_bytes(APP_FOLDER / "sample_data" / file)), Corrections())
    return Table(reading.table.frame.set_axis(pd.Index(reading.row_numbers, name="Row")), reading.table.kinds, units)
